//! An unwatched entry, rewritten with runwatch in front.

use std::collections::{HashMap, HashSet};

use crate::job::{Job, JobName, Options};
use crate::scheduler::entry::{Entry, Native};
use crate::scheduler::script::{Command, Scope, Script};
use crate::scheduler::systemd::EXEC_FLAGS;
use crate::scheduler::words::UNKNOWN;
use crate::scheduler::{cron, host, systemd};

pub struct Wrapper {
    program: String,
    taken: HashSet<String>,
    /// The name given to each command, so that two lines of one job add up.
    names: HashMap<String, String>,
    uses: HashMap<String, usize>,
}

impl Wrapper {
    pub fn new<'a>(taken: impl Iterator<Item = &'a JobName>) -> Wrapper {
        Wrapper {
            program: host::own_path().unwrap_or("runwatch".to_owned()),
            taken: taken.map(JobName::to_string).collect(),
            names: HashMap::new(),
            uses: HashMap::new(),
        }
    }

    pub fn wrap(&mut self, entry: &Entry) -> Option<String> {
        let name = self.name(entry)?;
        let prefix = [self.program.clone(), "-j".to_owned(), name.clone()];
        Some(match &entry.native {
            Native::Cron { head, command, input } => {
                let head = head.replace('\t', " ");
                format!("{head}{}{input}", in_shell(command, &cron::join(&prefix)))
            }
            Native::Systemd { command, sandboxed, .. } => {
                let bare = command.trim_start_matches(EXEC_FLAGS);
                let flags = &command[..command.len() - bare.len()];
                let (state, dir) = match sandboxed {
                    true => (
                        format!("StateDirectory=runwatch-{name}\n"),
                        format!(" --dir %S/runwatch-{name}"),
                    ),
                    false => Default::default(),
                };
                let line =
                    format!("{state}ExecStart={flags}{}{dir} -- {bare}", systemd::join(&prefix));
                (!flags.contains('@')).then_some(line)?
            }
            Native::Launchd { arguments, .. } => {
                let words = [&prefix[..], &["--".to_owned()], arguments].concat();
                maud::html! { key { "ProgramArguments" } array { @for word in words { string { (word) } } } }.into_string()
            }
            Native::Github { command } => {
                let script =
                    in_shell(command, &format!("runwatch -j {name}")).replace('\n', "\n    ");
                format!("uses: ./.github/actions/runwatch\nwith:\n  run: |\n    {script}")
            }
        })
    }

    fn name(&mut self, entry: &Entry) -> Option<String> {
        let key = format!("{:?} {}", entry.user(), entry.command());
        if let Some(name) = self.names.get(&key) {
            return Some(name.clone());
        }
        let main = entry.script.main_command()?;
        let words = match entry.native {
            Native::Cron { .. } => {
                main.words.iter().map(|word| word.replace(UNKNOWN, "").into()).collect()
            }
            _ => vec![entry.source.path.file_stem()?.to_string_lossy().replace('.', "-").into()],
        };
        let stem =
            Job::resolve(Options { command: words, ..Options::default() }).ok()?.name.to_string();
        let uses = self.uses.entry(stem.clone()).or_default();
        let name = loop {
            *uses += 1;
            let name = if *uses == 1 { stem.clone() } else { format!("{stem}-{uses}") };
            if self.taken.insert(name.clone()) {
                break name;
            }
        };
        self.names.insert(key, name.clone());
        Some(name)
    }
}

/// Leaves tests and `cd` outside where it can, so that a run which a test calls off is no failure.
fn in_shell(text: &str, prefix: &str) -> String {
    let script = Script::of_text(text, Scope::default());
    let outer = || script.commands.iter().filter_map(|command| Some((command.offset?, command)));
    let work: Vec<(usize, &Command)> =
        outer().filter(|(_, command)| !command.is_preamble()).collect();
    // An assignment such as `out=$(work)` does work too.
    if let [(offset, _)] = work[..]
        && !text[..offset].contains("=$(")
        && !text[..offset].contains("=`")
    {
        return format!("{}{prefix} -- {}", &text[..offset], &text[offset..]);
    }
    let is_guard = |command: &Command| matches!(command.name(), "cd" | "test" | "[" | "command");
    let first = outer().find(|(_, command)| !is_guard(command)).map_or(0, |(offset, _)| offset);
    let start =
        if script.is_compound { 0 } else { text[..first].rfind("&& ").map_or(0, |end| end + 3) };
    format!("{}{prefix} -c '{}'", &text[..start], text[start..].replace('\'', r"'\''"))
}
