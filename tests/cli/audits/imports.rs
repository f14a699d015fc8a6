//! Runs that were recorded elsewhere.

use serde_json::json;

use super::*;

fn github_run(id: u64, event: &str) -> Value {
    json!({
        "id": id, "event": event, "status": "completed", "conclusion": "success",
        "created_at": format!("2026-08-{id}T04:03:00Z"), "updated_at": format!("2026-08-{id}T04:04:30Z"),
        "pull_requests": [],
    })
}

fn runs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run("log j --json").json_lines()
}

#[test]
fn every_form_of_githubs_list_gives_the_same_runs() {
    let [scheduled, pushed] = [github_run(10, "schedule"), github_run(11, "push")];
    let [one, two] =
        [&scheduled, &pushed].map(|run| json!({ "total_count": 2, "workflow_runs": [run] }));
    let by_gh = |run: &Value| {
        json!({
            "databaseId": run["id"], "event": run["event"], "createdAt": run["created_at"],
            "startedAt": "0001-01-01T00:00:00Z", "updatedAt": run["updated_at"],
        })
    };
    let tsv =
        |run: &Value| format!("{}\t{}\t{}\n", run["event"], run["created_at"], run["updated_at"]);
    let all = Sandbox::new();
    for text in [
        format!("{:#}", json!({ "workflow_runs": [scheduled, pushed] })),
        format!("{one}{two}"),
        format!("[{one},{two}]"),
        format!("{scheduled}\n{pushed}\n"),
        json!([by_gh(&scheduled), by_gh(&pushed)]).to_string(),
        (tsv(&scheduled) + &tsv(&pushed)).replace('"', ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.import("", &text).exits(0).says("imported 2 runs\n");
        let runs = runs(&sandbox);
        has(
            &runs[0],
            json!({ "trigger": "github", "started": time("08-10 04:03"), "duration_s": 90.0 }),
        );
        has(&runs[1], json!({ "trigger": "manual" }));
        all.import("", &text).exits(0);
    }
    assert_eq!(runs(&all).len(), 2);
}

#[test]
fn a_tables_other_numbers_become_metrics() {
    for text in [
        r#"[{"time": "2026-08-13T04:30:00+09:00", "rows": 1500.5, "host": "a"}]"#,
        r#"{"runs": [{"date": "2026-08-13", "at": "04:30", "metrics": {"rows": 1500.5}}]}"#,
        "\u{feff}Started At,rows\r\n2026-08-13 04:30:00,1500.5\r\n",
        "Nightly runs\n\nDate;Time;rows\n13.08.2026;04:30;1.500,5\n;;\n",
        "timestamp\trows\n8/13/2026 4:30 AM\t1,500.5\n",
        "ts,rows\n1786563000000,1500.5",
    ] {
        let sandbox = Sandbox::new();
        sandbox.import("--tz Asia/Tokyo", text).exits(0).says("imported 1 run\n");
        let run = json!({ "started": time("08-12 19:30"), "trigger": "imported", "verdict": "ran", "metrics": { "rows": 1500.5 } });
        has(&runs(&sandbox)[0], run);
    }
}

#[test]
fn a_log_line_begins_with_a_time() {
    for line in [
        "2026-08-12T19:30:00Z done",
        "2026-08-13 04:30:00 -12 rows",
        "2026-08-13 04:30:00,000 INFO done",
        "2026-08-13 04:30:00 2000 rows",
        "2026-08-13 04:30: start time",
        "2026-08-12 21:30:00 +0200 done",
        "2026-08-12 19:30:00 UTC: done",
        "2026/08/13 04:30:00 done",
        "[13/Aug/2026:04:30:00 +0900] GET /",
        "[1786563000] done",
        "20260812T193000Z done",
        "Thu Aug 13 04:30:00 JST 2026",
        "Wed Aug 12 07:30:00 PM UTC 2026: done",
        "Wed, 12 Aug 2026 19:30:00 +0000 done",
    ] {
        let sandbox = Sandbox::new();
        println!("{line}");
        sandbox.import("--tz Asia/Tokyo", line).exits(0);
        assert_eq!(runs(&sandbox)[0]["started"], time("08-12 19:30"));
    }
}

#[test]
fn the_hour_that_repeats_is_read_in_order() {
    let sandbox = Sandbox::new();
    sandbox.import("--tz Europe/Berlin", "2026-10-25 02:30 a\n2026-10-25 02:30 b\n").exits(0);
    let started: Value = runs(&sandbox).iter().map(|run| run["started"].clone()).collect();
    assert_eq!(started, times(&["10-25 00:30", "10-25 01:30"]));
}

#[test]
fn what_would_need_a_guess_is_refused_whole() {
    let workflow = |id: u64| json!({ "event": "schedule", "workflow_id": id, "created_at": time("08-10 04:00") });
    let two_workflows = format!("{}\n{}", workflow(1), workflow(2));
    let sandbox = Sandbox::new();
    for (text, said) in [
        (
            "2026-08-10T04:00:00Z a\n\n2026-08-11 04:00:00 b",
            "line 3: the time 2026-08-11 04:00:00 has no offset",
        ),
        ("time\n01/02/2026 04:00Z", "--date-order"),
        (&two_workflows, "--workflow"),
        (r#"[{"databaseId": 1, "createdAt": "2026-08-10T04:00:00Z"}]"#, "`event`"),
        (r#"{"message": "Not Found", "status": "404"}"#, "no run in it"),
        ("", "it is empty"),
        (&"[\n".repeat(20_000).replacen('[', "[1,", 1), "no run in it"),
    ] {
        sandbox.import("", text).exits(2).says(said);
        assert!(sandbox.ledger_files().is_empty());
    }
    sandbox.import("--workflow 2", &two_workflows).exits(0).says("imported 1 run");
    sandbox.import("--date-order mdy", "time\n01/02/2026 04:00Z").exits(0);
    sandbox.import("", "time\n01/02/2026 04:00Z\n13/02/2026 04:00Z").exits(0);
    sandbox.run("log j --json").says(&time("01-02 04:00")).says(&time("02-01 04:00"));
}

#[test]
fn bad_lines_are_skipped_and_counted() {
    let sandbox = Sandbox::new();
    let text = "{\"time\":\"2026-08-10T04:00Z\"}\n{\"time\":\"2026-\n\nTraceback\n{\"time\":\"2026-08-11T04:00Z\"}\n";
    sandbox
        .import("", text)
        .exits(0)
        .says("imported 2 runs; skipped 2 bad lines (the first is line 2)");
    sandbox.import("", "time\n2026-08-10T04:00Z\n\nsoon\n").exits(0).says("(the first is line 4)");
}

#[test]
fn the_data_or_an_option_says_what_started_a_run_and_how_it_went() {
    let text = "time,trigger,exit_code\n2026-08-10T04:00Z,cron,0\n2026-08-11T04:00Z,manual,3\n2026-08-12T04:00Z,,\n";
    for (option, triggers) in
        [("", ["cron", "manual", "imported"]), ("--trigger nas", ["nas", "manual", "nas"])]
    {
        let sandbox = Sandbox::new();
        sandbox.import(option, text).exits(0);
        for ((run, trigger), verdict) in
            runs(&sandbox).iter().zip(triggers).zip(["ok", "failed", "ran"])
        {
            has(run, json!({ "trigger": trigger, "verdict": verdict }));
        }
    }
}

#[test]
fn importing_twice_adds_nothing_but_a_finish() {
    let sandbox = Sandbox::new();
    let mut going = github_run(10, "schedule");
    (going["status"], going["conclusion"]) = ("in_progress".into(), Value::Null);
    sandbox.import("", &going.to_string()).exits(0);
    assert_eq!(sandbox.state("08-10 04:04"), green("running"));

    sandbox.import("", &github_run(10, "schedule").to_string()).exits(0).says("imported 1 run");
    assert_eq!(sandbox.state("08-10 04:05"), green("ok"));
    let ledger = sandbox.ledger_text();
    sandbox
        .shell("runwatch import -j j - <input")
        .exits(0)
        .says("imported 0 runs; 1 already known");
    sandbox.import("", &going.to_string()).exits(0);
    assert_eq!(sandbox.ledger_text(), ledger);
    assert_eq!(runs(&sandbox).len(), 1);
    sandbox.run("verify").exits(0);
}

#[test]
fn a_github_run_that_runwatch_also_recorded_counts_once() {
    let api = github_run(10, "schedule").to_string();
    for text in [&api, "schedule\t2026-08-10T04:03:00Z\t2026-08-10T04:04:30Z"] {
        for imports_first in [true, false] {
            let sandbox = Sandbox::new();
            imports_first.then(|| sandbox.import("", text).exits(0));
            let github = "GITHUB_ACTIONS=true GITHUB_REPOSITORY=a/b GITHUB_EVENT_NAME=schedule GITHUB_RUN_ID=10";
            sandbox
                .shell(&format!(
                    "{github} RUNWATCH_NOW={} runwatch -j j -- true",
                    time("08-10 04:03:20")
                ))
                .exits(0);
            sandbox.import("", text).exits(0);
            has(
                &sandbox.audit("08-10 12:00", "--schedule '0 4 * * *'"),
                json!({ "runs": 1, "ran": 1 }),
            );
        }
    }
}

#[test]
fn two_github_runs_of_one_second_are_two() {
    let (sandbox, mut twin) = (Sandbox::new(), github_run(10, "schedule"));
    twin["id"] = 99.into();
    let text = format!("{twin}{}{twin}", github_run(10, "schedule"));
    sandbox.import("", &text).exits(0).says("imported 2 runs");
    sandbox.import("", &text).exits(0).says("imported 0 runs");
}

#[test]
fn other_tools_spell_outcomes_and_durations_in_their_own_ways() {
    for text in [
        "started,success,duration\n2026-08-10T04:00:00Z,f,65\n",
        "start_date,end_date,state\n2026-08-10T04:00:00Z,2026-08-10T04:01:05Z,failed\n",
        r#"[{"timestamp":1786334400000,"duration":65000,"result":"FAILURE"}]"#,
        r#"{"time": "2026-08-10T04:00:00Z", "ok": 0, "duration": 65, "score": NaN}"#,
    ] {
        let sandbox = Sandbox::new();
        sandbox.import("", text).exits(0).never_says("bad line");
        let run =
            json!({ "started": time("08-10 04:00"), "verdict": "failed", "duration_s": 65.0 });
        has(&sandbox.run("log --json").json(), run);
    }
}
