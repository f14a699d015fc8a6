//! Everything that a job has started, so that a timeout can end all of it.

use std::collections::{HashMap, HashSet};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::sys::{self, Reaped};

struct Process {
    pid: Pid,
    parent: Pid,
    group: Pid,
}

pub struct Tree {
    /// runwatch's descendants from before the job, as after `helper & exec runwatch`.
    bystanders: HashSet<Pid>,
}

impl Tree {
    /// Call it before the spawn.
    pub fn watch() -> Tree {
        // Orphans then come to runwatch instead of init, and stay in sight.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let mut tree = Tree { bystanders: HashSet::new() };
        if !matches!(sys::reap(), Reaped::NoChildren) {
            tree.bystanders = tree.members(None).iter().map(|process| process.pid).collect();
        }
        tree
    }

    /// Signals each living member once, and says whether there was any. `None` only asks.
    pub fn signal(&self, group: Option<Pid>, signal: Option<Signal>) -> bool {
        let members = self.members(group);
        if let Some(group) = group {
            let _ = killpg(group, signal);
        }
        for outsider in members.iter().filter(|process| Some(process.group) != group) {
            let _ = kill(outsider.pid, signal);
        }
        !members.is_empty()
    }

    fn members(&self, group: Option<Pid>) -> Vec<Process> {
        let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
        for process in living().into_iter().filter(|it| !self.bystanders.contains(&it.pid)) {
            // Without a subreaper, an orphan is known only by its group.
            let parent = if Some(process.group) == group { Pid::this() } else { process.parent };
            children.entry(parent).or_default().push(process);
        }
        let mut members = children.remove(&Pid::this()).unwrap_or_default();
        let mut visited = 0;
        while let Some(process) = members.get(visited) {
            members.extend(children.remove(&process.pid).unwrap_or_default());
            visited += 1;
        }
        members
    }
}

/// From `PID STATE PARENT GROUP`; a zombie isn't living.
fn parse<'a>(pid: &str, mut fields: impl Iterator<Item = &'a str>) -> Option<Process> {
    let number = |text: &str| text.parse().ok().map(Pid::from_raw);
    fields.next().filter(|state| !state.starts_with('Z'))?;
    Some(Process {
        pid: number(pid)?,
        parent: number(fields.next()?)?,
        group: number(fields.next()?)?,
    })
}

#[cfg(target_os = "linux")]
fn living() -> Vec<Process> {
    use std::fs;
    // The /proc of another PID namespace would name the wrong processes.
    if !fs::read_link("/proc/self").is_ok_and(|me| me.as_os_str() == &*Pid::this().to_string()) {
        return Vec::new();
    }
    let read = |entry: fs::DirEntry| {
        let stat = String::from_utf8_lossy(&fs::read(entry.path().join("stat")).ok()?).into_owned();
        parse(entry.file_name().to_str()?, stat.rsplit_once(')')?.1.split_whitespace())
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn living() -> Vec<Process> {
    use std::process::{Command, Stdio};
    let mut ps = Command::new("/bin/ps");
    let Ok(ps) = ps.args(["-A", "-o", "pid=,state=,ppid=,pgid="]).stdout(Stdio::piped()).spawn()
    else {
        return Vec::new();
    };
    let itself = Pid::from_raw(ps.id() as i32);
    let listing = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        parse(fields.next()?, fields).filter(|process| process.pid != itself)
    };
    String::from_utf8_lossy(&listing).lines().filter_map(read).collect()
}
