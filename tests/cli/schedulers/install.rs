use super::{CONFIG, entries, own_crontab};
use crate::support::{RUNWATCH, Ran, Sandbox};

const TARGETS: [&str; 4] = ["cron", "systemd", "launchd", "github"];

fn declare(sandbox: &Sandbox, name: &str, keys: &str) {
    let name = serde_json::to_string(name).unwrap();
    sandbox.write(CONFIG, format!("[jobs.{name}]\ncommand = ['true']\n{keys}\n"));
}

fn print(keys: &str, target: &str) -> Ran {
    let sandbox = Sandbox::new();
    declare(&sandbox, "a", keys);
    sandbox.run(&format!("install a --to {target}"))
}

#[test]
fn gives_each_of_a_few_slots_its_own_entry() {
    let keys = "schedule = '30 4,16 * * 1-5'";
    let cron = print(keys, "cron").exits(0).says(&format!("30 16 * * 1-5 {RUNWATCH} --config /"));
    assert_eq!(cron.stdout.lines().count(), 2);
    print(keys, "systemd")
        .says("OnCalendar=Mon..Fri *-*-* 04:30:00\nOnCalendar=Mon..Fri *-*-* 16:30:00");
    print(keys, "github").says("- cron: \"30 4 * * 1-5\"\n    - cron: \"30 16 * * 1-5\"");
    assert_eq!(print(keys, "launchd").stdout.matches("<key>Weekday").count(), 10);
    assert_eq!(print("schedule = '*/10 * * * *'", "cron").stdout.lines().count(), 1);
}

#[test]
fn refuses_what_the_target_cannot_express() {
    for (keys, target, cause) in [
        ("schedule = 'every 90m'", "cron", "divide"),
        ("schedule = '*:*:30'", "cron", "seconds"),
        ("schedule = '*-*~1'", "launchd", "month's end"),
        ("schedule = 'Mon *-*-1..7'", "github", "both a day and a weekday"),
        ("schedule = '*/2 * * * *'", "github", "5 minutes"),
        ("schedule = '04:00'\ntz = 'Asia/Tokyo'", "cron", "Asia/Tokyo"),
        ("schedule = '04:00 Asia/Tokyo'", "launchd", "Asia/Tokyo"),
        ("schedule = '0 0 30 2 *'", "systemd", "never fires"),
        ("", "cron", "no `schedule`"),
    ] {
        assert_eq!(print(keys, target).exits(2).says(cause).stdout, "");
    }
    print("schedule = '04:00'\ntz = 'Asia/Tokyo'", "systemd").says("04:00:00 Asia/Tokyo");
    print("schedule = '04:00'\ntz = 'Asia/Tokyo'", "github").says("timezone: \"Asia/Tokyo\"");
    print("schedule = 'every 90m'", "systemd").says("OnUnitActiveSec=5400s");
    print("schedule = 'every 15m'", "cron").says("*/15 * * * *");
}

#[test]
fn what_is_applied_is_read_back_and_can_be_removed() {
    let name = r#"it's "50%" of $HOME \\ \% <&> #1"#;
    for target in TARGETS {
        for schedule in ["0 9 1,15 * mon", "every 2h", "*:0/20"] {
            let sandbox = Sandbox::new();
            sandbox.write(".git/HEAD", "");
            declare(&sandbox, name, &format!("schedule = '{schedule}'"));
            let install = format!("install {} --to {target}", shell_words::quote(name));
            sandbox.run(&format!("{install} --apply")).exits(0).never_says("already");
            sandbox.run(&format!("{install} --apply")).exits(0).says("already");
            sandbox.run("doctor").exits(0);
            assert_eq!(entries(&sandbox)[0]["jobs"][0], name, "{target}");
            sandbox.run(&format!("{install} --remove")).exits(0).says("removed");
            sandbox.run("doctor").exits(1).says("no scheduled entries");
        }
    }
}

#[test]
fn the_rest_of_a_crontab_stays_byte_for_byte() {
    let sandbox = Sandbox::new();
    let before = b"# caf\xe9  \n\n\t@daily   ls # runwatch install ab\n".to_vec();
    let path = sandbox.write(own_crontab(), &before);
    declare(&sandbox, "a", "schedule = '0 4,16 * * *'");
    sandbox.run("install a --to cron --apply").exits(0);
    let after = b"MAILTO=\n";
    std::fs::write(&path, [&std::fs::read(&path).unwrap()[..], after].concat()).unwrap();

    declare(&sandbox, "a", "schedule = '0 5 * * *'");
    sandbox.run("install a --to cron --apply").exits(0);
    let changed = std::fs::read(&path).unwrap();
    assert!(
        changed.starts_with(&[&before[..], b"0 5 * * * "].concat()) && changed.ends_with(after)
    );
    sandbox.run("install a --to cron --remove").exits(0);
    assert_eq!(std::fs::read(&path).unwrap(), [&before[..], after].concat());
}

#[test]
fn a_file_that_install_did_not_write_is_left_alone() {
    let sandbox = Sandbox::new();
    declare(&sandbox, "a", "schedule = 'daily'");
    sandbox.write(".github/workflows/runwatch-a.yml", "on: push\n");
    sandbox.run("install a --to github --apply").exits(2).says("left alone");
    sandbox.run("install a --to github --remove").exits(2).says("left alone");
    assert_eq!(sandbox.read(".github/workflows/runwatch-a.yml"), "on: push\n");
}

#[test]
fn applying_says_when_the_job_could_not_run() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "[jobs.a]\ncommand = ['no-such-tool']\nschedule = 'daily'\n");
    sandbox.run("install a --to cron --apply").exits(1).says("not on cron's PATH");
}
