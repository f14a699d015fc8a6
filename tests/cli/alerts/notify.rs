use crate::support::Sandbox;

const NOTIFY: &str =
    "--notify 'echo $RUNWATCH_EVENT $RUNWATCH_FAILURES >> events; cat > message; echo chatter'";

fn events(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("events")).unwrap_or_default().replace('\n', ";")
}

#[test]
fn failures_and_the_recovery_are_told() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("-j a {NOTIFY} -- true")).exits(0).is_silent();
    let ran = sandbox.run(&format!("-j a {NOTIFY} -o '$(touch injected).csv' -- true")).exits(123);
    assert_eq!(ran.stdout, "", "standard output is the job's");
    assert!(sandbox.read("message").contains("wrong\n  $(touch injected).csv: "));
    assert!(!sandbox.path("injected").exists());
    for _ in 0..2 {
        sandbox.run(&format!("-j a {NOTIFY} -- true")).exits(0);
    }
    assert_eq!(events(&sandbox), "failure 1;recovery 1;");
    assert!(sandbox.read("message").contains("a: recovered"));
}

#[test]
fn notify_after_waits_for_failures_in_a_row_and_counts_attempts_once() {
    let sandbox = Sandbox::new();
    for code in [1, 1, 0, 1, 1, 1, 1, 1, 1, 0] {
        sandbox
            .run(&format!(
                "-j a {NOTIFY} --notify-after 5 --retry 1 --retry-wait 1ms -c 'exit {code}'"
            ))
            .exits(code);
        std::fs::remove_dir_all(sandbox.path("state/local")).unwrap();
    }
    assert_eq!(events(&sandbox), "failure 5;failure 6;recovery 6;");
}

#[test]
fn a_notifier_that_fails_changes_no_status() {
    Sandbox::new().run("--notify 'exit 9' -c 'exit 3'").exits(3).says("--notify failed: exited 9");
}

#[test]
fn status_notifies_too() {
    let sandbox = Sandbox::new();
    for code in [0, 1, 1, 0, 0] {
        sandbox.run(&format!("-j a --trigger cron -c 'exit {code}'"));
        sandbox.run(&format!("status --quiet {NOTIFY} --notify-after 2")).exits(code);
    }
    assert_eq!(events(&sandbox), "failure 2;recovery 2;");
}
