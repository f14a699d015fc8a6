//! Calendars, triggers, and the schedulers' own files.

mod crontabs;
mod declared;
mod install;
mod next;
mod other_schedulers;
mod translate;
mod triggers;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{RUNWATCH, Ran, Sandbox};

const CONFIG: &str = ".config/runwatch/runwatch.toml";

fn user() -> String {
    let uid = nix::unistd::Uid::effective();
    nix::unistd::User::from_uid(uid).unwrap().map_or(uid.to_string(), |account| account.name)
}

fn own_crontab() -> String {
    format!("root/var/spool/cron/crontabs/{}", user())
}

/// Writes a file in which `RW` stands for the built binary, `HERE` for the sandbox, `ME` for its user.
fn place(sandbox: &Sandbox, name: &str, text: &str, mode: u32) {
    let here = sandbox.path("").display().to_string();
    let text = text.replace(" ME ", &format!(" {} ", user())).replace("RW", "\0");
    let text = text.replace("HERE/", &here).replace('\0', RUNWATCH);
    fs::set_permissions(sandbox.write(name, text), Permissions::from_mode(mode)).unwrap();
}

/// A sandbox whose user has this crontab, and a script `job.sh` at home.
fn with_crontab(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    place(&sandbox, "job.sh", "#!/bin/sh\nprintf '[%s]' \"$@\"\n", 0o755);
    place(&sandbox, &own_crontab(), &format!("{text}\n"), 0o600);
    sandbox
}

fn doctor(crontab: &str) -> Ran {
    with_crontab(crontab).run("doctor")
}

fn entries(sandbox: &Sandbox) -> Vec<Value> {
    let mut lines = sandbox.run("doctor --json").json_lines();
    lines.retain(|line| line["scheduler"].is_string());
    lines
}

#[test]
fn man_pages_and_completions_come_from_the_command_line() {
    let sandbox = Sandbox::new();
    sandbox.run("generate man").exits(0).says(".TH runwatch 1").says("min\\-rows");
    sandbox.run("generate man --into pages").exits(0).is_silent();
    assert!(sandbox.read("pages/runwatch-next.1").contains("\\-\\-due"));
    for shell in ["bash", "fish", "zsh"] {
        sandbox.run(&format!("generate {shell}")).exits(0).says("min-rows");
    }
}
