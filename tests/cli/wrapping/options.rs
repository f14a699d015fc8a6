use super::last_run;
use super::session::Session;
use crate::support::Sandbox;

#[test]
fn a_good_run_is_silent_and_recorded() {
    let sandbox = Sandbox::new();
    sandbox
        .run(r#"-j orders -o o.csv -c 'printf "id,note\n1,\"a\nb\"\n2,c\n" > o.csv'"#)
        .exits(0)
        .is_silent();
    let run = last_run(&sandbox);
    assert_eq!(
        (&run["job"], &run["verdict"], &run["exit_code"]),
        (&"orders".into(), &"ok".into(), &0.into())
    );
    let output = &run["outputs"][0];
    assert_eq!(
        (&output["path"], &output["rows"], &output["bytes"]),
        (&"o.csv".into(), &2.into(), &20.into())
    );
    assert_eq!(
        output["sha256"],
        hex::encode(<sha2::Sha256 as sha2::Digest>::digest(sandbox.read("o.csv")))
    );
    assert!(
        run["duration_s"].as_f64().unwrap() > 0.0
            && run["peak_memory_bytes"].as_u64().unwrap() > 100_000
    );
    assert_eq!(
        sandbox.run(&format!("show {} --json", &run["run"].as_str().unwrap()[..8])).json(),
        run
    );
}

#[test]
fn the_start_is_on_disk_before_the_job_runs() {
    let ran = Sandbox::new().run("-c 'grep -c $RUNWATCH_RUN state/ledger/*/*/*.jsonl'").exits(0);
    assert_eq!(ran.stdout, "1\n");
}

#[test]
fn a_wrong_result_says_what_was_seen_and_a_command_that_works() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("-o o.csv --min-rows 3 -c 'printf \"a\\n1\\n\" > o.csv'").exits(123);
    let look = ran.stderr.split("look: ").nth(1).unwrap().to_owned();
    ran.says("exited 0, but its result is wrong").says("o.csv: 1 row").says("3");
    sandbox.shell(&format!("unset RUNWATCH_DIR; cd /; {look}")).exits(0).says("min-rows");
}

#[test]
fn a_script_has_pipefail() {
    Sandbox::new().run("-c 'sh -c \"exit 3\" | cat'").exits(3);
}

#[test]
fn a_scheduled_failure_is_said_since_cron_mails_only_output() {
    Sandbox::new().run("--trigger cron -- false").exits(1).says("failed with exit status 1");
}

#[test]
fn bad_usage_runs_nothing() {
    let sandbox = Sandbox::new();
    for (options, cause) in [
        ("--timeout soon", "a duration such as"),
        ("--lock", "explicit name"),
        ("--schedule @daily", "explicit name"),
        ("-j a --schedule '0 15 */1 * * *'", "six"),
        ("-j ../up", "can't begin"),
        ("--tz Mars/Olympus", "unknown time zone"),
        ("--skip frsh", "fresh"),
        ("--expect 'rows >'", "expect"),
        ("-o '{date-x}'", "{date-1d}"),
        ("--must-change", "-o"),
        ("--frobnicate", "--frobnicate"),
    ] {
        sandbox.run(&format!("{options} -- touch ran")).exits(125).says(cause);
    }
    sandbox.run("touch ran").exits(125).says("comes after --");
    sandbox.run("--lock log").exits(2);
    assert!(!sandbox.path("ran").exists() && !sandbox.path("state").exists());
}

#[test]
fn the_lock_skips_an_overlap_and_does_not_outlive_the_run() {
    let sandbox = Sandbox::new();
    let hold = "-j a --lock -c '(sleep 20 >/dev/null 2>&1 &); echo ready; until [ -e stop ]; do sleep 0.02; done'";
    let mut holder = Session::start(sandbox.command(hold), false);
    holder.wait_for("ready");
    sandbox.run("-j a --lock -- touch ran").exits(122).says("holds the lock");
    assert_eq!(last_run(&sandbox)["verdict"], "skipped");
    assert!(!sandbox.path("ran").exists());
    sandbox.run("-j b --lock -- true").exits(0);
    sandbox.write("stop", "");
    assert!(holder.end().success());
    sandbox.run("-j a --lock -- true").exits(0);
}

#[test]
fn ok_exit_makes_a_code_a_success_that_is_still_checked() {
    let sandbox = Sandbox::new();
    sandbox.run("--ok-exit 1,24 -c 'exit 24'").exits(0).is_silent();
    let run = last_run(&sandbox);
    assert_eq!((&run["verdict"], &run["exit_code"]), (&"ok".into(), &24.into()));
    sandbox.run("--ok-exit 24 -o absent -c 'exit 24'").exits(123).says("exited 24, but");
    sandbox.run("--ok-exit 24 -c 'exit 23'").exits(23);
}

#[test]
fn each_attempt_is_recorded_and_the_wait_grows() {
    let sandbox = Sandbox::new();
    let job = "-j a -o out -c 'echo >> tries; case $(wc -l < tries) in *1) exit 9;; *2) ;; *) echo x > out;; esac'";
    sandbox
        .run(&format!("--retry 5 --retry-wait 10ms {job}"))
        .exits(0)
        .says("again in 10ms")
        .says("again in 20ms");
    let runs = sandbox.run("log --json").json_lines();
    let attempts: Vec<_> = runs
        .iter()
        .map(|run| format!("{} {}", run["attempt"], run["verdict"].as_str().unwrap()))
        .collect();
    assert_eq!(attempts, ["1 failed", "2 wrong", "3 ok"]);
    sandbox.run("--retry 1 --retry-wait 1ms -c 'exit 9'").exits(9);
    sandbox.run("--retry 1 -- no-such-program").exits(127).never_says("trying again");
}

#[test]
fn what_has_been_streamed_is_not_streamed_twice() {
    let ran = Sandbox::new().run("--retry 2 --retry-wait 1ms -o - -c 'echo half; exit 1'").exits(1);
    assert_eq!(ran.stdout, "half\n");
}

#[test]
fn quiet_shows_output_only_on_failure() {
    let sandbox = Sandbox::new();
    sandbox.run("--quiet -c 'echo out; echo err >&2'").exits(0).is_silent();
    for (ending, code) in
        [("-c 'echo out; echo err >&2; exit 2'", 2), ("-o absent -c 'echo out; echo err >&2'", 123)]
    {
        let ran = sandbox.run(&format!("--quiet {ending}")).exits(code);
        assert!(ran.stdout == "out\n" && ran.stderr.starts_with("err\nrunwatch: "), "{ran:?}");
    }
    assert_eq!(
        sandbox
            .run("--quiet -o - -c 'echo data; echo chatter >&2'")
            .exits(0)
            .never_says("chatter")
            .stdout,
        "data\n"
    );
}

#[test]
fn captured_output_keeps_its_start_and_end_within_bounds() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("-j a --quiet --log -c 'echo first; yes | head -c 30000000; echo last; exit 1'")
        .exits(1);
    assert!(ran.stdout.starts_with("first\ny\n") && ran.stdout.ends_with("y\nlast\n"));
    assert!(ran.stdout.len() < 9 << 20 && ran.stdout.contains("left out"));
    let shown = sandbox.run("show a").exits(0).says("  first\n").says("  last\n");
    assert!(shown.stdout.len() < 1 << 20);
}

#[test]
fn fail_on_finds_text_on_either_stream_and_across_reads() {
    let sandbox = Sandbox::new();
    sandbox.run("--fail-on ERROR -c 'echo error'").exits(0);
    sandbox
        .run("--fail-on no --fail-on ERROR -c 'echo an ERROR >&2'")
        .exits(123)
        .says("printed \"ERROR\"");
    let split =
        "--fail-on ERROR -c 'printf ER; until [ -s out ]; do sleep 0.01; done; printf ROR' > out";
    sandbox.shell(&format!("runwatch {split}")).exits(123);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_could_not_be_written_is_wrong() {
    let sandbox = Sandbox::new();
    for option in ["-o -", "--log"] {
        sandbox
            .shell(&format!("runwatch {option} -- echo data > /dev/full"))
            .exits(123)
            .says("No space");
    }
}

#[test]
fn standard_output_is_judged_as_it_passes() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("-o - --format csv --min-rows 2 -- printf 'a,b\\n1,2\\n'")
        .exits(123)
        .says("standard output: 1 row");
    assert_eq!(ran.stdout, "a,b\n1,2\n");
    sandbox.run("-o - -- true").exits(123);
}

#[test]
fn the_date_is_the_slots_in_the_jobs_zone() {
    let sandbox = Sandbox::new();
    let job = "-j a --schedule '50 23 * * *' --tz Asia/Tokyo --trigger cron -o '{date}_{date-1d:%Y%m%d}' \
        -c 'echo $RUNWATCH_JOB $RUNWATCH_SLOT | tee ${RUNWATCH_DATE}_20260228'";
    assert_eq!(
        sandbox.run_at("2026-03-01T15:05:00Z", job).exits(0).stdout,
        "a 2026-03-01T14:50:00Z\n"
    );
    assert!(sandbox.path("2026-03-01_20260228").exists());
    assert_eq!(
        sandbox.shell("RUNWATCH_SLOT=stale runwatch -c 'echo ${RUNWATCH_SLOT-none}'").stdout,
        "none\n"
    );
}

#[test]
fn log_lists_oldest_first_and_knows_its_jobs() {
    let sandbox = Sandbox::new();
    sandbox.run("log").exits(2).says("no run is recorded");
    for (day, job) in [("01-30", "alpha"), ("01-31", "beta"), ("02-01", "alpha"), ("03-01", "beta")]
    {
        sandbox.run_at(&format!("2026-{day}T12:00:00Z"), &format!("-j {job} -- true")).exits(0);
    }
    let days = |arguments: &str| -> Vec<String> {
        sandbox
            .run(arguments)
            .json_lines()
            .iter()
            .map(|run| run["started"].as_str().unwrap()[5..10].to_owned())
            .collect()
    };
    assert_eq!(days("log --json"), ["01-30", "01-31", "02-01", "03-01"]);
    assert_eq!(days("log -n 3 --json"), ["01-31", "02-01", "03-01"]);
    assert_eq!(days("log alpha -n 1 --json"), ["02-01"]);
    sandbox.run("log alpah").exits(2).says("did you mean alpha");
    sandbox.run("show 0123abcd").exits(2).says("no run 0123abcd");
}
