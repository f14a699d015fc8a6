use serde_json::json;

use super::{doctor, entries, place, with_crontab};
use crate::support::Sandbox;

#[test]
fn sees_runwatch_through_launchers_and_shells() {
    for command in [
        "RW -j etl -- ./job.sh",
        "cd $HOME && RW -j etl -- ./job.sh >> ~/etl.log 2>&1",
        "LANG=C nice -n 10 env A=1 RW --job=etl -- ./job.sh # nightly, 100% safe",
        "/bin/sh -c 'cd ~; exec RW -j etl -- ./job.sh'",
        "$WATCH -j etl -- ./job.sh",
        "test -x ./job.sh && (RW -j etl --timeout $LIMIT -o \"out-$(date +\\%F).csv\" -- ./job.sh)",
        ". ~/.profile; sudo -u nobody flock -n /tmp/etl.lock -c 'runwatch --dir $D -j etl -- etl'",
    ] {
        let settings = "# a comment\n\nMAILTO = \"\"\nWATCH=RW --quiet\n";
        let sandbox = with_crontab(&format!("{settings}\t30 4\t* * *  {command}"));
        sandbox.run("doctor --quiet").exits(0).is_silent();
        let entry = &entries(&sandbox)[0];
        assert_eq!(
            (&entry["watched"], &entry["jobs"]),
            (&json!(true), &json!(["etl"])),
            "{command}"
        );
        assert_eq!(entry["schedules"][0]["text"], "30 4 * * *");
    }
}

#[test]
fn a_default_name_is_the_one_that_a_run_gets() {
    let command = "-o \"orders-$(date +\\%Y\\%m\\%d).csv\" -- ./job.sh";
    let sandbox = with_crontab(&format!("@daily RW {command}\n@daily RW -o $OUT -- ./job.sh"));
    sandbox.shell(&format!("runwatch {}", command.replace('\\', "")));
    let entries = entries(&sandbox);
    let job = entries[0]["jobs"][0].as_str().unwrap();
    assert!(sandbox.path("state/ledger").join(job).is_dir(), "{job}");
    assert_eq!((&entries[1]["watched"], &entries[1]["jobs"]), (&json!(true), &json!([])));
}

#[test]
fn sound_entries_raise_no_alarm() {
    doctor(concat!(
        "@reboot sleep 30 && ./job.sh &\n",
        "5 * * * * command -v no-such-tool >/dev/null && no-such-tool 1 1\n",
        "5 * * * * if [ -x /opt/gone ]; then /opt/gone; fi\n",
        "5 * * * * for f in a b; do echo $f; done | cat > /tmp/scratch.csv\n",
        "5 * * * * cat >> notes%first line%second line\n",
        "5 * * * * d=$(cat x | sed 's/)//'); [ -d \"$d\" ] || exit 0\n",
        "5 * * * * ls ~/.local/state/runwatch\n",
        "5 9 * * 1#2 PATH=$HOME:$PATH job.sh\n",
        "43 6 * * * RW audit",
    ))
    .exits(0)
    .says("0 of 9 watched")
    .says("monitor");
}

#[test]
fn names_each_fault_of_an_entry() {
    for (line, cause) in [
        ("@daily ./job.sh $(date +%F)", "unescaped %"),
        ("@daily runwatch -- ./job.sh", "runwatch is not on cron's PATH"),
        ("@daily RW -- job.sh", "job.sh is not on cron's PATH"),
        ("@daily RW -c 'true | no-such-tool'", "no-such-tool is not on cron's PATH"),
        ("PATH=$PATH:/opt\n@daily ls", "ls is not on cron's PATH"),
        ("@daily ./gone.sh", "gone.sh doesn't exist"),
        ("@daily RW -o db.gz -- ./job.sh | cat > ~/db.gz", "outside runwatch"),
        ("@daily RW -o 'db-*' -- ./job.sh | tee ./db-1", "outside runwatch"),
        ("@daily RW -- ./job.sh >> /tmp/job.log 2>&1", "/tmp/job.log is under /tmp"),
        ("RUNWATCH_DIR=/var/tmp/w\n@daily RW -- ./job.sh", "ledger /var/tmp/w is under"),
        ("@daily RW --dir job.sh/w -- ./job.sh", "unwritable"),
        ("@daily RW -- ./job.sh a\n@weekly RW -- ./job.sh b", "share the default name job"),
        ("@daily RW --lock -- ./job.sh", "would refuse"),
        ("@daily RW run gone", "no config file"),
        ("0 9 * * sat-sun ./job.sh", "never fires"),
        ("0 15 */1 * * * ./job.sh", "six fields"),
        ("5/10 * * * * ./job.sh", "5-59/10"),
        ("@daily ./job.sh\r", "Windows line end"),
        ("0 5 * * * RW -j a --schedule 04:00 -- ./job.sh", "differs from the declared"),
    ] {
        doctor(line).exits(1).says(cause).says("cure:");
    }
}

#[test]
fn advice_does_not_fail() {
    doctor("@daily RW -- ./job.sh\n0 0 * * * RW -- ./job.sh").exits(0).says("twice");
    doctor("30 4,16 * * * RW -- ./job.sh").exits(0).says("its own entry").says("from outside");
    let two_lines =
        "30 4 * * * RW -- ./job.sh\n30 16 * * * RW --ping http://localhost/x -- ./job.sh";
    doctor(two_lines).exits(0).never_says("advice");
}

#[test]
fn says_why_debian_ignores_a_file() {
    let good = "30 4 * * * ME RW -- true\n";
    let check = |name: &str, text: &str, mode| {
        let sandbox = Sandbox::new();
        place(&sandbox, &format!("root/etc/cron.d/{name}"), text, mode);
        sandbox.run("doctor")
    };
    check("backup", good, 0o644).exits(0).says("1 of 1 watched");
    check("backup.cron", good, 0o644).exits(1).says("not loaded").says("its name has a '.'");
    check("backup", good.trim_end(), 0o644).exits(1).says("no newline");
    check("backup", good, 0o664).exits(1).says("chmod 644");
    check("backup", &format!("{good}61 * * * * ME true\n"), 0o644).exits(1).says("line 2 is bad");
    check("backup", "30 4 * * * RW -- true\n", 0o644).exits(1).says("user field");
    check("backup", &format!("{good}@daily cd /srv && ls\n"), 0o644).exits(1).says("no user");
    check("backup.dpkg-old", good, 0o644).exits(0).says("no scheduled entries");
}

#[test]
fn only_cronie_takes_a_dot_and_a_zone() {
    let sandbox = Sandbox::new();
    place(&sandbox, "root/etc/cron.d/a.cron", "CRON_TZ=Asia/Tokyo\n@daily ME RW -- true\n", 0o644);
    sandbox.run("doctor").exits(1).says("ignores CRON_TZ");
    sandbox.write("root/usr/sbin/crond", "");
    sandbox.run("doctor").exits(0);
    assert_eq!(entries(&sandbox)[0]["schedules"][0]["zone"], "Asia/Tokyo");
}

#[test]
fn a_given_file_is_read_with_or_without_a_user_field() {
    let sandbox = Sandbox::new();
    place(&sandbox, "system", "@daily root /opt/elsewhere.sh\n", 0o644);
    place(&sandbox, "own", "@daily /opt/elsewhere.sh root\n", 0o644);
    let lines = sandbox.run("doctor --json system own").exits(0).json_lines();
    assert_eq!(lines[0]["command"], "/opt/elsewhere.sh");
    assert_eq!(lines[1]["command"], "/opt/elsewhere.sh root");
    sandbox.run("doctor missing").exits(2).says("missing");
}

#[test]
fn the_wrapped_form_does_what_the_bare_one_did() {
    for command in [
        "./job.sh 'a b' \"it's\" '' $HOME",
        "cd / && A=1 nice ~/job.sh x 2>&1",
        "cd ~ && ./job.sh 'a' | tr a b && ./job.sh c # it's fine",
        "x=1; ./job.sh $x; ./job.sh \"$x\"",
        "if [ -x job.sh ]; then ./job.sh y; fi",
    ] {
        let sandbox = with_crontab(&format!("@daily {command}"));
        let wrapped = entries(&sandbox)[0]["wrapped"].as_str().unwrap().to_owned();
        let ran = sandbox.shell(wrapped.strip_prefix("@daily ").unwrap()).exits(0);
        assert_eq!(ran.stdout, sandbox.shell(command).stdout, "{wrapped}");
        assert_eq!(sandbox.run("log --json").json()["verdict"], "ok", "{wrapped}");
        doctor(&wrapped).says("1 of 1 watched");
    }
}

#[test]
fn wrapped_forms_get_one_name_for_each_command() {
    let sandbox = with_crontab("@daily ./job.sh a\n@weekly ./job.sh b\n@monthly ./job.sh a");
    let name = |entry: &serde_json::Value| {
        entry["wrapped"].as_str().unwrap().split(" -j ").nth(1).unwrap().to_owned()
    };
    let names: Vec<String> = entries(&sandbox).iter().map(name).collect();
    assert_eq!(names, ["job -- ./job.sh a", "job-2 -- ./job.sh b", "job -- ./job.sh a"]);
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("tab", "# jobs\r0 4 * * * /bin/true\r0 5 * * * /bin/true\r");
    sandbox.run("doctor tab").exits(1).says("carriage return");
}
