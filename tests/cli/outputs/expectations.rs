//! `--expect`, and the floors.

use super::check;
use crate::support::Sandbox;

const ORDERS: &str =
    "id,price,day,email,state\n1,0.1,2027-03-09,a@b,paid\n2,0.2,\"Mar 10, 2027 4:30 AM\",,paid\n";

#[test]
fn what_holds_passes() {
    for expression in [
        "rows == 2",
        "a.csv: rows <= 2e6",
        "bytes < 1kB",
        "price > 0",
        "sum(price) == 0.3",
        "mean(id) = 1.5",
        "max(day) > now-1d",
        "day >= 2027-03-09",
        "blank(email) <= 50%",
        "state == \"paid\"",
    ] {
        check("a.csv", ORDERS, &format!("--expect '{expression}'")).exits(0);
    }
}

#[test]
fn what_does_not_says_why() {
    for (options, message) in [
        ("--expect 'min(price) > 0.15'", "min(price) is 0.1, first at row 1"),
        ("--expect 'max(day) > now-1h'", "2027-03-10 04:30:00"),
        ("--expect 'blank(email) < 5%'", "50% (1 of 2 values), first at row 2"),
        ("--expect 'email > 0'", "not a number"),
        ("--expect 'prise > 0'", "did you mean \"price\""),
        ("--expect 'b.csv: rows > 0'", "no output is named"),
        ("--min-rows 3", "2 rows; expected at least 3"),
        ("--min-size 1MB", "expected at least 1.0 MB"),
    ] {
        check("a.csv", ORDERS, options).exits(1).says(message);
    }
    check("a.csv", ORDERS, "--min-rows 3 --warn whole,min-rows").exits(0).says("warn");
    for expression in ["price", "price >", "> 1", "median(price) > 1", "price > 1 and id < 2"] {
        check("a.csv", ORDERS, &format!("--expect '{expression}'")).exits(2);
    }
}

#[test]
fn a_missing_value_never_passes() {
    let expect = "--expect 'account.balance > 0'";
    check("a.json", r#"{"account": {"balance": "12.5"}}"#, expect).exits(0);
    for second in [r#"{"balance": 0}"#, r#"{"balance": NaN}"#, r#"{"balance": null}"#, "{}"] {
        let records = format!(r#"[{{"account": {{"balance": 1}}}}, {{"account": {second}}}]"#);
        check("a.json", records, expect).exits(1).says("first at row 2");
    }
}

#[test]
fn ambiguity_is_settled_or_named() {
    let (dates, expect) = ("id,day\n1,01/02/2027\n", "--expect 'day >= 2027-02-01'");
    check("a.csv", dates, expect).exits(1).says("--date-order");
    check("a.csv", dates, &format!("{expect} --date-order dmy")).exits(0);
    check("a.csv", format!("{dates}2,13/02/2027\n"), expect).exits(0);
    check("a.csv", "id;n\n1;1.234\n", "--expect 'n > 1000'").exits(1).says("--decimal");
    check("a.csv", "id;n\n1;1.234\n2;2.000,5\n", "--expect 'n > 1000'").exits(0);
}

#[test]
fn the_ledger_gets_no_content() {
    let sandbox = Sandbox::new();
    let arguments = r#"-o a.csv --expect 'salary > 0' -c 'printf "salary\nsecret\n" > a.csv'"#;
    sandbox.run(arguments).exits(123).says("secret");
    assert!(!sandbox.ledger_text().contains("secret") && !sandbox.ledger_text().contains("salary"));
}

#[test]
fn a_number_is_exact_in_any_spelling() {
    for (cell, value) in [
        ("-0.3", "-0.3"),
        ("007.50", "7.5"),
        ("5.", "5"),
        (".5", "0.5"),
        ("1e3", "1000"),
        ("99999999999.999", "99999999999.999"),
        ("0.12345678901234567", "0.12345678901234567"),
    ] {
        let expect = format!("--expect 'min(n) == {value}'");
        check("a.csv", format!("id,n\n1,1000000000000.5\n2,{cell}\n"), &expect).exits(0);
    }
    for cell in ["1.2.3", "--1", "1x", "."] {
        let table = format!("id,n\n1,1.5\n2,{cell}\n");
        check("a.csv", table, "--expect 'n > -9'").exits(1).says("not a number");
    }
}

#[test]
fn repeated_dates_are_each_read_rightly() {
    let first = jiff::civil::date(2020, 1, 1);
    for spelling in ["%F", "%d.%m.%Y", "%-m/%-d/%Y", "%d-%b-%Y"] {
        let days = first.series(jiff::Span::new().days(1)).take(3000);
        let rows: String = days.map(|day| format!("1,{}\n", day.strftime(spelling))).collect();
        let options =
            "--tz Europe/Berlin --expect 'day >= 2025-01-01' --expect 'day != 2027-03-04'";
        check("a.csv", format!("id,day\n{}", rows.repeat(3)), options)
            .exits(1)
            .says("fails for 5,481 of 9,000 values")
            .says("fails for 3 of 9,000 values");
    }
}

#[test]
fn the_last_day_of_9999_is_a_date() {
    let table = "id,until\n1,2026-01-01\n2,9999-12-31\n3,9999-12-31 23:59:59\n";
    check("a.csv", table, "--tz Asia/Tokyo --expect 'until > 2020-01-01'").exits(0);
}
