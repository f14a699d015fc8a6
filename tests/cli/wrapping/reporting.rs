//! Numbers and judgements that come from the job and the user's own commands.

use serde_json::json;

use super::last_run;
use crate::support::Sandbox;

#[test]
fn the_job_reports_lines_and_objects() {
    let sandbox = Sandbox::new();
    sandbox.write("said", "rows=1\r\nrows = 12\n{\n \"queue\": {\"pending\": \"7\"}, \"host\": \"db\"}\nnote=nothing due = fine\n");
    sandbox
        .run("--min-rows 12 --expect 'queue.pending < 8' -c 'cat said >> $RUNWATCH_METRICS'")
        .exits(0)
        .is_silent();
    let run = last_run(&sandbox);
    assert_eq!(
        (&run["metrics"]["rows"], &run["note"]),
        (&json!(12.0), &json!("nothing due = fine"))
    );
}

#[test]
fn a_job_that_collected_nothing_is_wrong() {
    let sandbox = Sandbox::new();
    sandbox.run("--min-rows 1 -c 'echo rows=0 >> $RUNWATCH_METRICS'").exits(123);
    sandbox
        .run("--min-rows 1 -c 'echo rows=NaN >> $RUNWATCH_METRICS'")
        .exits(123)
        .says("left out 1 line");
    sandbox.run("--min-rows 1 -- true").exits(123);
    sandbox.run("--backlog pending -- true").exits(123).says("pending");
    sandbox.run("--baseline pending -- true").exits(123).says("no metric pending");
}

#[test]
fn a_metric_comes_from_a_command() {
    let sandbox = Sandbox::new();
    sandbox.run("--metric 'n=echo \" 42 \"' --expect 'n == 42' -- true").exits(0).is_silent();
    sandbox
        .run("--metric 'n=echo many' -- true")
        .exits(123)
        .says("other than one number")
        .says("many");
    sandbox.run("--metric 'n=echo 1; false' -- true").exits(123).says("exited 1");
}

#[test]
fn a_check_command_must_exit_0() {
    let sandbox = Sandbox::new();
    sandbox
        .run("-o a.txt --check 'grep x \"$RUNWATCH_OUTPUT\"' -c 'echo x > a.txt'")
        .exits(0)
        .is_silent();
    sandbox
        .run("--check 'echo no good >&2; exit 4' -- true")
        .exits(123)
        .says("exited 4")
        .says("    no good");
    sandbox.run("--check false --warn check -- true").exits(0).says("warning");
    sandbox.run("--check 'touch checked' -- false").exits(1);
    assert!(!sandbox.path("checked").exists());
}

#[test]
fn the_ledger_holds_no_secret() {
    let sandbox = Sandbox::new();
    let job = |header: &str| {
        format!(
            "TOKEN=secret1 runwatch -o o.csv --log --fail-on secret2 --check 'echo secret3; false' --metric 'n=echo secret4' \
             --expect 'secret5 > 0' --ping http://127.0.0.1:1/secret6 --notify ': secret7' \
             -c 'PASS=secret8 printf \"{header}\\nsecret9,1\\n\" > o.csv; echo secret2' 2>&1"
        )
    };
    sandbox.shell("runwatch -o o.csv -- printf x; runwatch -o o.csv -c 'printf \"secret5,secret0\\n1,1\\n\" > o.csv'").exits(0);
    sandbox
        .shell(&job("secret5,other"))
        .exits(123)
        .says("secret9")
        .says("secret0")
        .never_says("secret6");
    assert!(!sandbox.ledger_text().contains("secret"), "{}", sandbox.ledger_text());
    sandbox.shell("grep -r secret6 state").exits(1);
}

#[test]
fn a_jobs_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"-j a --log -c 'printf "note=\033[2Jgone" >> $RUNWATCH_METRICS; printf "\033]0;title\007"'"#).exits(0);
    for command in ["log", "show a"] {
        let mut forced = sandbox.command(command);
        crate::support::Ran::of(forced.env("CLICOLOR_FORCE", "1"))
            .says("gone")
            .never_says("\x1b[2J")
            .never_says("\x1b]");
    }
}
