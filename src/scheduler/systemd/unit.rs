//! Unit files: where systemd finds them, their drop-ins, and their quoting.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::scheduler::host::{file_name, list, read_text};
use crate::scheduler::words::{UNKNOWN, Variables, is_name, lookup};

/// The files of a search path, by name. Of two with one name, the earlier directory's comes first.
pub struct Index {
    files: BTreeMap<String, Vec<PathBuf>>,
    /// The units that some other unit pulls in.
    pub enabled: BTreeSet<String>,
}

impl Index {
    pub fn of(directories: &[PathBuf]) -> Index {
        let mut index = Index { files: BTreeMap::new(), enabled: BTreeSet::new() };
        for path in directories.iter().flat_map(|directory| list(directory)) {
            let name = file_name(&path);
            if name.ends_with(".wants") || name.ends_with(".requires") {
                index.enabled.extend(list(&path).iter().map(|link| file_name(link)));
            }
            index.files.entry(name).or_default().push(path);
        }
        index
    }

    /// Every timer that can be started: a template counts only through its instances.
    pub fn timers(&self) -> BTreeSet<&str> {
        let names = self.files.keys().chain(&self.enabled).map(String::as_str);
        names.filter(|name| name.ends_with(".timer") && !name.ends_with("@.timer")).collect()
    }

    pub fn load(&self, name: &str) -> Option<Unit> {
        let template = name.split_once('@').zip(name.rsplit_once('.'));
        let template = template.map(|((prefix, _), (_, kind))| format!("{prefix}@.{kind}"));
        let names: Vec<&str> = [Some(name), template.as_deref()].into_iter().flatten().collect();
        let mut files = names.iter().filter_map(|name| self.files.get(*name)).flatten().peekable();
        let is_masked =
            files.peek()?.read_link().is_ok_and(|target| target == Path::new("/dev/null"));
        let path = files.find(|path| path.is_file())?.clone();

        let mut drop_ins = BTreeMap::new();
        let directories = names.iter().filter_map(|name| self.files.get(&format!("{name}.d")));
        for file in directories.flatten().flat_map(|directory| list(directory)) {
            if file.extension().is_some_and(|extension| extension == "conf") && file.is_file() {
                drop_ins.entry(file_name(&file)).or_insert(file);
            }
        }
        let mut unit = Unit { name: name.to_owned(), path, is_masked, settings: BTreeMap::new() };
        unit.add(&read_text(&unit.path).ok()?);
        drop_ins.values().filter_map(|file| read_text(file).ok()).for_each(|text| unit.add(&text));
        Some(unit)
    }
}

pub struct Unit {
    pub name: String,
    pub path: PathBuf,
    pub is_masked: bool,
    /// The values of each `Section.Key`, in order.
    settings: BTreeMap<String, Vec<String>>,
}

const TRIGGERS: [&str; 6] = [
    "Timer.OnCalendar",
    "Timer.OnActiveSec",
    "Timer.OnBootSec",
    "Timer.OnStartupSec",
    "Timer.OnUnitActiveSec",
    "Timer.OnUnitInactiveSec",
];

impl Unit {
    fn add(&mut self, text: &str) {
        let mut section = String::new();
        let mut line = String::new();
        for piece in text.lines().map(str::trim).filter(|piece| !piece.starts_with(['#', ';'])) {
            if let Some(continued) = piece.strip_suffix('\\') {
                line.extend([continued, " "]);
                continue;
            }
            let line = std::mem::take(&mut line) + piece;
            if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                section = name.to_owned();
            } else if let Some((key, value)) = line.split_once('=') {
                self.assign(format!("{section}.{}", key.trim()), value.trim());
            }
        }
    }

    /// An empty value clears a list. A timer's triggers are all one list.
    fn assign(&mut self, key: String, value: &str) {
        if !value.is_empty() {
            self.settings.entry(key).or_default().push(value.to_owned());
        } else if TRIGGERS.contains(&key.as_str()) {
            self.settings.retain(|key, _| !TRIGGERS.contains(&key.as_str()));
        } else {
            self.settings.remove(&key);
        }
    }

    pub fn all(&self, key: &str) -> &[String] {
        self.settings.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last().map(String::as_str)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !matches!(value, "no" | "false" | "off" | "0"))
    }

    pub fn has_condition(&self) -> bool {
        self.settings.keys().any(|key| key.starts_with("Unit.Condition"))
    }

    pub fn has_trigger(&self) -> bool {
        let others = ["Timer.OnClockChange", "Timer.OnTimezoneChange"];
        TRIGGERS.iter().chain(&others).any(|key| self.get(key).is_some())
    }

    /// Replaces the specifiers, such as `%i`. `manager` has the variables of systemd's own user.
    pub fn specify(&self, text: &str, manager: &Variables) -> String {
        let stem = self.name.rsplit_once('.').map_or(&*self.name, |(stem, _)| stem);
        let (prefix, instance) = stem.split_once('@').unwrap_or((stem, ""));
        let instance = if instance.is_empty() { UNKNOWN } else { instance };
        let mut specified = String::new();
        let mut characters = text.chars();
        while let Some(c) = characters.next() {
            if c != '%' {
                specified.push(c);
                continue;
            }
            specified += match characters.next() {
                Some('%') | None => "%",
                Some('n') => &self.name,
                Some('N') => stem,
                Some('p') => prefix,
                Some('i') => instance,
                Some('I') if !instance.contains(['-', '\\']) => instance,
                Some('h') => lookup("HOME", manager),
                Some('u') => lookup("LOGNAME", manager),
                Some('S') => lookup("STATE", manager),
                Some('T') => "/tmp",
                Some(_) => UNKNOWN,
            };
        }
        specified
    }
}

/// Splits a value at blanks, undoing quotes and backslashes.
pub fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => word.get_or_insert_default().extend(characters.next().map(|c| match c {
                'n' => '\n',
                't' => '\t',
                's' => ' ',
                other => other,
            })),
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => (quote, _) = (Some(c), word.get_or_insert_default()),
            ' ' | '\t' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

/// `$NAME` alone becomes that value's words; `${NAME}` is replaced anywhere; `$$` is a `$`.
pub fn expand(word: &str, variables: &Variables) -> Vec<String> {
    if let Some(name) = word.strip_prefix('$').filter(|name| is_name(name)) {
        return split_words(lookup(name, variables));
    }
    let expand_piece = |piece: &str| {
        let mut parts = piece.split("${");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| match part.split_once('}') {
            Some((name, rest)) => text + lookup(name, variables) + rest,
            None => text + "${" + part,
        })
    };
    vec![word.split("$$").map(expand_piece).collect::<Vec<_>>().join("$")]
}
