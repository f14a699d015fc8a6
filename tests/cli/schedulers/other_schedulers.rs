use std::os::unix::fs::symlink;

use serde_json::json;

use super::{entries, place};
use crate::support::Sandbox;

fn unit(sandbox: &Sandbox, name: &str, text: &str) {
    place(sandbox, &format!("root/{name}"), text, 0o644);
}

fn enable(sandbox: &Sandbox, timer: &str) {
    let wants = sandbox.path("root/etc/systemd/system/timers.target.wants");
    std::fs::create_dir_all(&wants).unwrap();
    symlink(format!("/lib/systemd/system/{timer}"), wants.join(timer)).unwrap();
}

#[test]
fn reads_templates_and_drop_ins() {
    let sandbox = Sandbox::new();
    unit(&sandbox, "lib/systemd/system/dump@.timer", "[Timer]\nOnCalendar=weekly\n; note\n");
    unit(&sandbox, "lib/systemd/system/dump@.service", "[Service]\nExecStart=/bin/false\n");
    let timing =
        "[Timer]\nOnCalendar=\nOnCalendar = Mon..Fri 04:30 UTC\nRandomizedDelaySec=1h 30min\n";
    unit(&sandbox, "etc/systemd/system/dump@shop.timer.d/time.conf", timing);
    let command = "[Service]\nEnvironment=\"KIND=full dump\" RUNWATCH_DIR=HERE/w\nExecStart=\nExecStart=-RW \\\n# note\n  -j \"%i ${KIND}\" -- true\n";
    unit(&sandbox, "etc/systemd/system/dump@.service.d/watch.conf", command);
    enable(&sandbox, "dump@shop.timer");

    let entries = entries(&sandbox);
    assert_eq!(entries.len(), 1);
    assert_eq!(entries[0]["jobs"], json!(["shop full dump"]));
    assert_eq!(
        entries[0]["schedules"],
        json!([{"text": "Mon..Fri 04:30 UTC", "dialect": "systemd", "zone": null}])
    );
    assert_eq!(entries[0]["delay_s"], 5460.0);
}

#[test]
fn a_timer_must_be_enabled_only_if_it_is_watched() {
    let sandbox = Sandbox::new();
    unit(&sandbox, "lib/systemd/system/a.timer", "[Timer]\nOnCalendar=daily\n");
    unit(&sandbox, "lib/systemd/system/a.service", "[Service]\nExecStart=/opt/gone\n");
    sandbox.run("doctor").exits(0).says("off");
    unit(
        &sandbox,
        "lib/systemd/system/a.service",
        "[Service]\nExecStart=RW --dir HERE/w -- true\n",
    );
    sandbox.run("doctor").exits(1).says("systemctl enable --now a.timer");
    sandbox.run("doctor root/lib/systemd/system/a.timer").exits(0);
    enable(&sandbox, "a.timer");
    sandbox.run("doctor").exits(0);
    symlink("/dev/null", sandbox.path("root/etc/systemd/system/a.timer")).unwrap();
    sandbox.run("doctor").exits(1).says("masked");
}

#[test]
fn names_the_faults_of_units() {
    for (timer, service, cause) in [
        ("OnCalendar=*:*/5", "", "0/5"),
        ("OnCalendar=0 4 * * *", "", "not in OnCalendar's syntax"),
        ("OnCalender=daily", "", "never fires"),
        ("OnCalendar=daily", "RemainAfterExit=yes", "only once"),
        ("OnCalendar=daily", "StandardOutput=append:/tmp/a.log", "under /tmp"),
        ("OnCalendar=daily", "ProtectHome=yes", "sandbox"),
    ] {
        let sandbox = Sandbox::new();
        place(&sandbox, "a.timer", &format!("[Timer]\n{timer}\n"), 0o644);
        place(
            &sandbox,
            "a.service",
            &format!("[Service]\nExecStart=RW -- true\n{service}\n"),
            0o644,
        );
        sandbox.run("doctor a.service a.timer").exits(1).says(cause).says("1 of 1 watched");
    }
}

#[test]
fn reads_xml_and_binary_plists_alike() {
    let sandbox = Sandbox::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/examples/local.orders.plist");
    let plist = plist::Value::from_file(example).unwrap();
    plist.to_file_xml(sandbox.path("a.plist")).unwrap();
    plist.to_file_binary(sandbox.path("b.plist")).unwrap();
    for name in ["a.plist", "b.plist"] {
        sandbox.run(&format!("doctor {name}")).exits(0).says("watched  orders").says("30 4 * * *");
    }
    let text = sandbox.read("a.plist").replace("<integer>4</integer>", "<string>4</string>");
    sandbox.write("a.plist", text);
    sandbox.run("doctor a.plist").exits(1).says("<integer>");
}

#[test]
fn reads_the_workflows_of_this_repository() {
    let sandbox = Sandbox::new();
    sandbox.write(".github/workflows/ci.yml", "on: [push]\njobs: {}\n");
    let workflow = "on:\n  schedule:\n    - cron: '0 4 * * *'\n      timezone: Asia/Tokyo\njobs:\n  a:\n    steps:\n      - run: |\n          set -e\n          STEP\n";
    sandbox.write(".github/workflows/a.yaml", workflow.replace("STEP", "./sync.sh"));
    sandbox
        .run("doctor")
        .exits(0)
        .says("0 of 1 watched")
        .says("on the hour")
        .says("runwatch -j a -- ./sync.sh");
    let step = "runwatch -j sync --ping ${{ secrets.PING }} -- ./sync.sh";
    sandbox.write(".github/workflows/a.yaml", workflow.replace("STEP", step));
    sandbox.run("doctor").exits(0).says("watched  sync").never_says("from outside");
    assert_eq!(entries(&sandbox)[0]["schedules"][0]["zone"], "Asia/Tokyo");
}

#[test]
fn refuses_yaml_that_would_exhaust_memory() {
    let sandbox = Sandbox::new();
    let doubling = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    sandbox.write("wide.yml", format!("a0: &a0 x\n{}", doubling.collect::<String>()));
    sandbox.write("deep.yml", "- ".repeat(100_000));
    sandbox.run("doctor wide.yml").exits(2).says("64 MiB");
    sandbox.run("doctor deep.yml").exits(2).says("nested");
}

#[test]
fn the_packaged_examples_are_sound() {
    let packaging = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging");
    let ran = Sandbox::new().run(&format!("doctor '{packaging}/examples' '{packaging}/github'"));
    ran.exits(0).says("4 of 8 watched").never_says("unwatched");
}

#[test]
fn a_deeply_nested_plist_is_refused() {
    let sandbox = Sandbox::new();
    let (open, close) = ("<array>".repeat(500_000), "</array>".repeat(500_000));
    sandbox.write("a.plist", format!("<plist>{open}{close}</plist>"));
    sandbox.run("doctor a.plist").exits(2).says("a.plist");
}
