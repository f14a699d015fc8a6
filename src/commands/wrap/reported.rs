//! The numbers and the note that a job reports through `RUNWATCH_METRICS`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::{Deserializer, Map, Value};
use tempfile::TempPath;

use crate::job::MetricCommand;
use crate::judge::{Check, CheckName, Metrics, Outcome};
use crate::supervise::scratch_file;
use crate::units::counted;

const MOST_BYTES: u64 = 16 << 20;
const MOST_METRICS: usize = 200;
const LONGEST_NOTE: usize = 1000;

pub struct MetricsFile(Option<TempPath>);

#[derive(Default)]
pub struct Reported {
    pub metrics: Metrics,
    pub note: Option<String>,
    /// Lines and values that were neither.
    unread: u64,
}

impl MetricsFile {
    /// In memory where possible: that is quick, and works on a full disk.
    pub fn create(last_resort: &Path) -> MetricsFile {
        let create =
            |folder: &Path| tempfile::Builder::new().prefix("runwatch-").tempfile_in(folder);
        let file = scratch_file(Path::new("/dev/shm"), create).or_else(|_| create(last_resort));
        MetricsFile(file.ok().map(|file| file.into_temp_path()))
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    /// With a warning about whatever couldn't be read.
    pub fn read(&self) -> (Reported, Option<Check>) {
        let mut bytes = Vec::new();
        if let Some(file) = self.path().and_then(|path| File::open(path).ok()) {
            let _ = file.take(MOST_BYTES).read_to_end(&mut bytes);
        }
        let reported = Reported::parse(&String::from_utf8_lossy(&bytes));
        let warning = (reported.unread > 0).then(|| {
            let detail = format!(
                "left out {} of RUNWATCH_METRICS; expected up to {MOST_METRICS} lines of name=NUMBER, note=TEXT, or a JSON object",
                counted(reported.unread, "line")
            );
            Check::new(CheckName::Metric, Outcome::Warn, detail)
        });
        (reported, warning)
    }
}

impl Reported {
    fn parse(text: &str) -> Reported {
        let mut reported = Reported::default();
        let mut rest = text.trim_start_matches('\u{feff}').trim_start();
        while !rest.is_empty() {
            let mut objects = Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
            let length =
                if let Some(Ok(object)) = rest.starts_with('{').then(|| objects.next()).flatten() {
                    reported.add_object("", &object);
                    objects.byte_offset()
                } else {
                    let line = rest.split(['\n', '\r']).next().unwrap_or(rest);
                    match line.split_once('=') {
                        _ if line.starts_with('#') => {}
                        Some((name, value)) => reported.add(name.trim(), value.trim()),
                        None => reported.unread += 1,
                    }
                    line.len()
                };
            rest = rest[length..].trim_start();
        }
        reported
    }

    /// An object may say more than numbers, so its other values are passed over.
    fn add_object(&mut self, prefix: &str, object: &Map<String, Value>) {
        for (key, value) in object {
            let name = format!("{prefix}{key}");
            match value {
                Value::Object(inner) => self.add_object(&format!("{name}."), inner),
                Value::String(text) if name == "note" || number(text).is_some() => {
                    self.add(&name, text)
                }
                Value::Number(value) => self.add(&name, &value.to_string()),
                _ => {}
            }
        }
    }

    /// The last value of a name is the one that counts.
    fn add(&mut self, name: &str, value: &str) {
        self.metrics.remove(name);
        match number(value) {
            _ if name == "note" => self.note = Some(value.chars().take(LONGEST_NOTE).collect()),
            Some(value) if MetricCommand::is_name(name) && self.metrics.len() < MOST_METRICS => {
                self.metrics.insert(name.to_owned(), value);
            }
            _ => self.unread += 1,
        }
    }
}

pub fn number(text: &str) -> Option<f64> {
    text.trim().trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
}
