//! CSV and JSON, as people save them.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{check, gzip, seen};

#[test]
fn any_way_of_saving_gives_the_same_table() {
    let clean = "id,café,price\n1,\"a\nb\",1.5\n2,5\" disk,2.5\n";
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let texts = [
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        "id,café,price,\n1,a,1.5,\n2,b,2.5,\n".into(),
        format!("{clean}Total,,4\n"),
        format!("```csv\n{clean}```\n"),
        format!("Orders, March\n\n{clean}\n,,\n"),
        format!("Orders,,\n{clean}(2 rows)\n"),
        format!("# made by, for, with\n{clean}End of report\n"),
    ];
    let latin1 = clean.chars().map(|character| character as u8).collect();
    for content in texts.map(String::into_bytes).into_iter().chain([utf16.collect(), latin1]) {
        let ran = check("A.CSV", &content, "--json --expect 'sum(price) == 4'").exits(0);
        let file = &ran.json()["outputs"][0];
        assert_eq!((&file["rows"], &file["columns"]), (&json!(2), &json!(["id", "café", "price"])));
    }
}

#[test]
fn odd_tables_are_counted_rightly() {
    for (name, content, rows) in [
        ("a.csv", "id,name\n1,ann\0\n", 1),
        ("a.csv", "1,ann\n2,bob\n", 2),
        ("a.csv", "country,2026,2027\nUS,1,2\n", 1),
        ("a.csv", "name\nSmith, John\nDoe, Jane\n", 2),
        ("a.csv", "a,b,c\n1,2\n1,2,3\n1,2", 3),
        ("a.csv", "a,b,c\n1,2\n1,2,3\n1,2\n", 3),
        ("a.csv", "a,b,c\n1,2,3\nSum,2\n", 2),
        ("a.csv", "a,b,c\n7,2,3\n8,2,3\n2\n", 2),
        ("a.csv", "kind,n,c\nD,2,3\nT,1\n", 2),
        ("a.csv", "name,n\nnew,2\ntotal,5\n", 2),
        ("a.csv", "<DATE>,<OPEN>\n20270101,5\n", 1),
        ("a.csv", "a,b\n1,\"5\\\"\"\n2,x\n", 2),
        ("a.tsv", "a\tb\n1\t\"open\n2\tx\n3\ty\n", 3),
        ("a.json", "[{\"a\": NaN}, 2, [3]]", 3),
        ("a.json", "{\"a\": 1}\n{\"a\": 2}\n", 2),
        ("a.json", "{\"a\": [1, 2]}", 1),
        ("a.jsonl", "[1, 2]\r\n\r\n[3]", 2),
    ] {
        assert_eq!(seen(name, content)["rows"], rows, "{content}");
    }
}

#[test]
fn wrong_tables_name_their_cause() {
    for (name, content, cause) in [
        ("a.csv", "a,b\n", "a header and no rows"),
        ("a.csv", "a,b\n(0 rows)\n", "a header and no rows"),
        ("a.csv", "a,b\n1,\"x\n", "never closed"),
        ("a.csv", "a,b,c\n1,2,3\n4,5", "2 of 3 fields"),
        ("a.csv", "a,b,c\n1,2,3\n4,5\n", "2 of 3 fields"),
        ("a.tsv", "a\tb\tc\td\nx\t2\t3\t4\ny\t5\t\n", "3 of 4 fields"),
        ("a.csv", "a,b\n1,2\nERROR: lost\n", "an error message"),
        ("a.csv", "a,b\n1,2\n<html>\n<p>502</p>\n</html>\n", "an error message"),
        ("a.csv", "ERROR:  no such table\nLINE 1: SELECT\n", "an error message"),
        ("a.sql", "ERROR 1045 (28000): Access denied\n", "an error message"),
        ("a.csv", "{\"error\": 1}", "holds JSON"),
        ("a.json", "[]", "[nonempty]"),
        ("a.json", "{}", "[nonempty]"),
        ("a.json", "null", "[nonempty]"),
        ("a.json", "[{\"a\": 1},", "[whole]"),
        ("a.json", "[1,]", "[format]"),
        ("a.json", "404 page not found", "[format]"),
        ("a.jsonl", "{\"a\":\n1}\n", "--format json"),
        ("a.json", &"[".repeat(5000), "limit of 1,000 levels"),
    ] {
        check(name, content, "").exits(1).says(cause);
    }
}

/// Sizes lie on both sides of those at which windows slide and threads start.
#[test]
fn threads_and_windows_change_nothing() {
    let mut random = fastrand::Rng::with_seed(7);
    for rows in [1, 50, 3_000, 9_000, 40_000] {
        let (mut csv, mut jsonl, mut sum) = ("note,n\n".to_owned(), String::new(), 0);
        for _ in 0..rows {
            let pieces = (0..random.usize(..50))
                .map(|_| ["a", "é", ",", "\"", "\n", "\\"][random.usize(..6)]);
            let (note, n): (String, u64) = (pieces.collect(), random.u64(..1_000_000));
            csv += &format!("\"{}\",{n}\n", note.replace('"', "\"\""));
            jsonl += &format!("{}\n", json!({"note": note, "n": n}));
            sum += n;
        }
        let array = format!("[{}]", jsonl.trim_end().replace('\n', ",\n"));
        let files = [
            ("a.csv.gz", gzip(&csv)),
            ("a.csv", csv.into()),
            ("a.jsonl", jsonl.into()),
            ("a.json", array.into()),
        ];
        for (name, content) in files {
            let ran = check(name, &content, &format!("--json --expect 'sum(n) == {sum}'")).exits(0);
            assert_eq!(ran.json()["outputs"][0]["rows"], rows);
            assert_eq!(ran.json()["outputs"][0]["sha256"], hex::encode(Sha256::digest(&content)));
        }
    }
}

/// Every record but the first is read by the keys of the one before.
#[test]
fn a_later_record_is_checked_as_the_first_is() {
    let good = r#"{"a": 1, "a key of more than 16 bytes": "x", "b": {"c": true}, "d": 2.5}"#;
    let after_good = |record: &str| format!("{good}\n{record}\n{good}\n");
    let faults = [("1,", "01,"), ("1,", "1,,"), ("1,", "1"), ("x", "\\q"), ("true", "tru")];
    for (from, to) in faults.into_iter().chain([("2.5", "2."), ("2.5", "2.5,"), ("d\":", "d\"")]) {
        check("a.jsonl", after_good(&good.replace(from, to)), "").exits(1).says("at line 2");
    }
    check("a.jsonl", after_good(&good.replace("1, ", "1,\n")), "").exits(1).says("on line 2");
    let renamed = seen("a.jsonl", after_good(&good.replace("bytes", "BYTES")));
    assert_eq!(renamed["columns"][4], "a key of more than 16 BYTES");
    let indented = serde_json::to_string_pretty(&vec![json!({"a": 1, "b": 2}); 9]).unwrap();
    check("a.json", indented + "\n?", "").exits(1).says("at line 39");
}
