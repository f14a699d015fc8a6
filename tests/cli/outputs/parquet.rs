//! Parquet. The sample has four orders in two row groups, and was written by pyarrow.

use super::{check, gzip, seen};
use crate::support::fixture;

fn orders() -> Vec<u8> {
    std::fs::read(fixture("orders.parquet")).unwrap()
}

#[test]
fn expectations_hold_on_each_type() {
    for expression in [
        "rows == 4",
        "sum(id) == 10",
        "min(price) == -1.25",
        "max(ratio) == 0.4",
        "day >= 2027-03-07",
        "max(at) > now-1d",
        "blank(email) == 25%",
        "paid == true",
        "account.balance > 0",
        "max(sizes) == 3",
    ] {
        check("a.parquet", orders(), &format!("--expect '{expression}'")).exits(0);
    }
    check("a.parquet", orders(), "--expect 'price > 0'").exits(1).says("first at row 3");
    check("a.parquet", orders(), "--expect 'prise > 0'").exits(1).says("did you mean");
    assert_eq!(seen("a.parquet.gz", gzip(orders()))["rows"], 4);
}

/// A changed value may well pass. What can't be decoded must fail cleanly.
#[test]
fn damage_is_a_failure_and_never_a_crash() {
    let (whole, mut failures) = (orders(), 0);
    check("a.parquet", &whole[..whole.len() - 1], "").exits(1).says("cut short");
    for at in (4..whole.len()).step_by(37) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xff;
        let ran = check("a.parquet", damaged, "");
        assert!(matches!(ran.status.code(), Some(0 | 1)) && ran.stderr.is_empty(), "{at}: {ran:?}");
        failures += usize::from(ran.stdout.contains("damaged"));
    }
    assert!(failures > 20, "{failures}");
}
