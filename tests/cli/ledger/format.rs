use serde_json::Value;

use super::{sealed, unsealed, verdicts, with_runs};
use crate::support::{Sandbox, fixture};

#[test]
fn each_line_is_hashed_and_chained_across_months() {
    let (sandbox, files) = with_runs(&["01-30", "01-31", "02-01"]);
    assert_eq!(files.len(), 2);
    let mut prev = Value::from("0".repeat(64));
    for file in &files {
        for (line, seq) in sandbox.read(file).split_inclusive('\n').zip(1..) {
            let record: Value = serde_json::from_str(line).unwrap();
            assert_eq!(sealed(unsealed(line)), line);
            assert_eq!(
                (&record["v"], &record["seq"], &record["prev"]),
                (&1.into(), &seq.into(), &prev)
            );
            prev = record["hash"].clone();
        }
    }
}

#[test]
fn a_run_is_filed_under_the_month_of_its_start() {
    let sandbox = Sandbox::new();
    sandbox.run_at("2026-01-31T23:59:59.9Z", "-- sleep 0.2").exits(0);
    assert!(sandbox.ledger_text().contains("2026-02-01T00:00:0"));
    assert_eq!(sandbox.ledger_files().len(), 1);
}

#[test]
fn a_newer_record_is_counted_and_chained_onto_and_unknown_fields_are_ignored() {
    let (sandbox, files) = with_runs(&["01-01"]);
    let text = sandbox.read(&files[0]);
    let (start, finish) = text.trim_end().split_once('\n').unwrap();
    let finish = sealed(&format!(r#"{},"novel":{{"a":[1]}}"#, unsealed(finish)));
    let head: Value = serde_json::from_str(&finish).unwrap();
    let newer = sealed(&format!(r#"{{"v":2,"seq":3,"prev":{},"shape":"other""#, head["hash"]));
    sandbox.write(&files[0], format!("{start}\n{finish}{newer}"));
    sandbox.run_at("2026-01-02T04:00:00Z", "-j a -- true").exits(0).is_silent();
    assert_eq!(verdicts(&sandbox), ["ok", "ok"]);
    sandbox.run("log").says("1 record of a newer runwatch");
    sandbox.run("verify").exits(0).says("intact: 5 records");
}

/// Made by the first release. It must never be edited or made again.
#[test]
fn a_version_1_ledger_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("cp -R '{}' state", fixture("ledger-v1").display())).exits(0);
    let run = |arguments| sandbox.run_at("2026-02-04T12:00:00Z", arguments);
    run("verify --checkpoint state/checkpoint").exits(0).says("recovered");
    let fields = [
        "run",
        "job",
        "trigger",
        "slot",
        "started",
        "verdict",
        "accepted",
        "exit_code",
        "metrics",
        "outputs",
        "checks",
        "note",
    ];
    let essence = |run: &Value| fields.map(|field| run[field].clone());
    let expected: Vec<Value> = sandbox
        .read("state/log.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        run("log --json").json_lines().iter().map(essence).collect::<Vec<_>>(),
        expected.iter().map(essence).collect::<Vec<_>>()
    );
    let audit = run("audit orders --from 2026-01-01 --json").json();
    assert_eq!(
        (&audit["expected"], &audit["ran"], &audit["missed"]),
        (&34.into(), &33.into(), &serde_json::json!(["2026-01-15T04:00:00Z"]))
    );
    // What was learned, and accepted, still holds.
    run("-j orders -o orders.csv -c '(echo id,total; seq -f %g,9 300) > orders.csv'").exits(0);
    run("-j orders -o orders.csv -c '(echo id,total; seq -f %g,8 10) > orders.csv'")
        .exits(123)
        .says("expected at least");
    run("verify").exits(0);
}
