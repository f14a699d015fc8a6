use super::with_runs;
use crate::support::Sandbox;

const NOW: &str = "2026-04-10T12:00:00Z";

#[test]
fn whole_old_months_go_and_verify_still_passes() {
    let (sandbox, files) = with_runs(&["01-01", "02-01", "03-01", "04-01"]);
    sandbox.shell("runwatch checkpoint > kept").exits(0);
    sandbox
        .run_at(NOW, "prune --keep 30d --dry-run")
        .exits(0)
        .says("would drop 2026-01 to 2026-02");
    sandbox.run_at(NOW, "prune --keep 6m").exits(2).says("6months");
    assert_eq!(sandbox.ledger_files(), files);
    sandbox.run_at(NOW, "prune --keep 30d").exits(0);
    assert_eq!(
        files.iter().map(|file| file.exists()).collect::<Vec<_>>(),
        [false, false, true, true]
    );
    sandbox.run("verify --checkpoint kept").exits(0).says("intact");
    std::fs::remove_file(&files[2]).unwrap();
    sandbox.run("verify").exits(1).says("is missing");
}

#[test]
fn what_was_learned_and_scheduled_survives_and_pruned_time_is_unknown() {
    let sandbox = Sandbox::new();
    let export = |now: &str, rows| {
        let job = format!(
            "-j a --trigger cron --schedule '0 4 * * *' --log -o o.txt -c 'echo hi; (echo {now}; seq {rows}) > o.txt'"
        );
        sandbox.run_at(now, &job)
    };
    for day in 20..28 {
        export(&format!("2026-01-{day}T04:00:00Z"), 900).exits(0);
    }
    for now in ["2026-03-05T12:00:00Z", "2026-05-05T12:00:00Z"] {
        sandbox.run_at(now, "prune --keep 3d").exits(0).says("dropped");
    }
    sandbox.shell("ls state/local/a/logs").is_silent();
    export("2026-05-06T04:00:00Z", 10).exits(123).says("11 rows");
    let audit = sandbox.run_at("2026-05-06T12:00:00Z", "audit --from 2026-01-01 --json").json();
    assert!(audit["missed"][0].as_str().unwrap() > "2026-02");
    assert_eq!(audit["missed"].as_array().unwrap().last().unwrap(), "2026-05-05T04:00:00Z");
    sandbox.run("verify").exits(0);
}

#[test]
fn local_stays_bounded_without_pruning() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(100_000);
    for _ in 0..110 {
        sandbox.run(&format!("-j a --log -- sh -c 'echo hi' {long}")).exits(0);
    }
    let folder = |name| std::fs::read_dir(sandbox.path(name)).unwrap().flatten();
    assert!(folder("state/local/a/logs").count() <= 100);
    assert!(
        folder("state/local/a").map(|entry| entry.metadata().unwrap().len()).sum::<u64>() < 5 << 20
    );
}

#[test]
fn pruning_turns_no_job_green() {
    let sandbox = Sandbox::new();
    for (job, command) in [("bad", "false"), ("good", "true")] {
        let quarterly = format!("-j {job} --trigger cron --schedule '0 4 5 1,7 *' -- {command}");
        sandbox.run_at("2026-01-05T04:00:00Z", &quarterly);
    }
    sandbox.run_at(NOW, "prune --keep 30d").exits(0).says("good: dropped").never_says("bad");
    sandbox.run_at(NOW, "status bad").exits(1).says("failed");
    sandbox.run_at(NOW, "status good").exits(0).says("waiting").says("pruned");
}
