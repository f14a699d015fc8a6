//! What only the running schedulers can tell.

use std::cell::LazyCell;
use std::path::Path;
use std::process::Stdio;

use super::Case;
use crate::scheduler::detect::is_cron_daemon;
use crate::scheduler::entry::{Finding, Native};
use crate::scheduler::host::{self, list};
use crate::scheduler::systemd::systemctl;

pub fn check(cases: &mut [Case]) {
    let has_cron = LazyCell::new(cron_is_running);
    let succeeds = |words: &[&str]| host::run(words, Stdio::null()).is_ok();
    for case in cases.iter_mut().filter(|case| !case.calls.is_empty() && case.unloaded.is_none()) {
        case.unloaded = match &case.entry.native {
            Native::Cron { .. } if !*has_cron => Some(Finding::problem(
                "no cron daemon is running",
                "start one, as with `systemctl enable --now cron` or `service cron start`",
            )),
            Native::Systemd { timer, per_user, .. } => {
                let systemctl = systemctl(*per_user);
                let is_active =
                    succeeds(&[systemctl, &["is-active", "--quiet", "--", timer]].concat());
                // Under cron or sudo a user's manager can't be reached, which tells nothing.
                let is_unreachable = *per_user && std::env::var_os("XDG_RUNTIME_DIR").is_none();
                let user = case.entry.user().unwrap_or_default();
                if *per_user && !Path::new("/var/lib/systemd/linger").join(user).exists() {
                    let cause = format!("it fires only while {user} is logged in");
                    case.findings.push(Finding::advice(cause, "loginctl enable-linger"));
                }
                let cure = shell_words::join([systemctl, &["start", timer]].concat());
                (!is_active && !is_unreachable)
                    .then(|| Finding::problem(format!("{timer} is not active"), cure))
            }
            Native::Launchd { target, .. } if !succeeds(&["launchctl", "print", target]) => {
                let (domain, label) = target.rsplit_once('/').unwrap_or_default();
                let path = case.entry.source.path.to_string_lossy();
                let cure = shell_words::join(["launchctl", "bootstrap", domain, &path]);
                Some(Finding::problem(format!("{label} is not loaded"), cure))
            }
            _ => None,
        };
    }
}

/// True where it can't be told: macOS starts cron on demand, and `hidepid` hides root's processes.
fn cron_is_running() -> bool {
    let name = |process: &Path| std::fs::read_to_string(process.join("comm")).ok();
    name(Path::new("/proc/1")).is_none()
        || list(Path::new("/proc"))
            .iter()
            .filter_map(|process| name(process))
            .any(|name| is_cron_daemon(name.trim_end()))
}
