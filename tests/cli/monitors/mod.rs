//! Prometheus text and the HTML page.

mod metrics;
mod page;

use crate::support::{Ran, Sandbox};

/// Ten minutes after the seventh daily slot.
const NOW: &str = "2027-01-07T04:10:00Z";

/// Runs `orders` at 04:00 on a day of January; it writes a dated table.
fn export(sandbox: &Sandbox, day: u32, rows: u32) -> Ran {
    sandbox.run_at(
        &format!("2027-01-{day:02}T04:00:00Z"),
        &format!(
            "-j orders --trigger cron --schedule '0 4 * * *' -o 'orders-{{date}}.csv' \
             -c '(echo secret_column,day; seq {rows} | sed s/$/,{day}/) > orders-$RUNWATCH_DATE.csv'"
        ),
    )
}

/// Six good days, and a seventh that is wrong.
fn week_of_orders() -> Sandbox {
    let sandbox = Sandbox::new();
    (1..=6).for_each(|day| drop(export(&sandbox, day, 1000).exits(0)));
    export(&sandbox, 7, 12).exits(123);
    sandbox
}

fn declare_unrun_and_broken_jobs(sandbox: &Sandbox) {
    let config = r#"
        [jobs.inbox]
        command = ["./drain", "--token=secret-token"]
        schedule = "7 * * * *"
        [jobs.typo]
        command = ["true"]
        timeout = "secret-value"
    "#;
    sandbox.write(".config/runwatch/runwatch.toml", config);
}

#[test]
fn an_empty_ledger_or_unknown_job_is_no_answer_and_leaves_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.write("old", "yesterday's");
    for command in ["metrics", "report"] {
        sandbox.run(&format!("{command} -o old")).exits(2).says("no job is recorded");
    }
    export(&sandbox, 1, 5).exits(0);
    for command in ["metrics", "report"] {
        sandbox.run(&format!("{command} ordres -o old")).exits(2).says("did you mean orders");
        sandbox.run(&format!("{command} --origin elsewhere -o old")).exits(2);
        sandbox.run(&format!("{command} -o no/folder")).exits(2).says("can't write no/folder");
    }
    assert_eq!(sandbox.read("old"), "yesterday's");
}

#[test]
fn a_link_or_a_pipe_is_written_through() {
    let sandbox = Sandbox::new();
    export(&sandbox, 1, 5).exits(0);
    let linked = "touch real && ln -s real link && runwatch report -o link && test -L link";
    sandbox.shell(linked).exits(0);
    assert!(sandbox.read("real").starts_with("<!DOCTYPE html>"));
    let piped = "mkfifo pipe; cat pipe & runwatch metrics -o pipe; wait; test -p pipe";
    sandbox.shell(piped).exits(0).says("runwatch_job_healthy");
}
