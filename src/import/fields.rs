//! One run from the fields of one row, whatever their spelling.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::time::Times;
use super::{ImportedRun, Workflow};
use crate::inspect::number_readings;
use crate::job::{MetricCommand, Trigger};
use crate::judge::Metrics;
use crate::ledger::record::{GithubRun, Verdict};
use crate::units;

/// The first that a row has is its start. `run_started_at` resets on a re-run, so `created_at` leads.
const STARTS: &[&str] = &[
    "createdat",
    "started",
    "startedat",
    "start",
    "starttime",
    "startdate",
    "runstartedat",
    "timestamp",
    "datetime",
    "ts",
    "ranat",
    "runat",
    "when",
    "created",
    "at",
    "time",
    "date",
    "day",
];
const CLOCKS: &[&str] = &["at", "time", "start", "starttime"];
const ENDS: &[&str] = &[
    "finished",
    "finishedat",
    "ended",
    "endedat",
    "end",
    "endtime",
    "enddate",
    "completedat",
    "updatedat",
    "updated",
];
const DURATIONS: &[&str] = &["durations", "duration", "durationseconds", "elapsed"];
const OUTCOMES: &[&str] = &["verdict", "conclusion", "outcome", "result", "status", "state"];
const EXIT_CODES: &[&str] = &["exitcode", "exitstatus", "exit", "rc"];
const MOST_METRICS: usize = 200;

/// `createdAt`, `created_at` and `Created At` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

pub fn names_time(name: &str) -> bool {
    STARTS.contains(&plain(name).as_str())
}

struct Field<'a> {
    name: &'a str,
    plain_name: String,
    text: String,
}

pub struct Row<'a> {
    fields: Vec<Field<'a>>,
    has_decimal_comma: bool,
}

impl<'a> Row<'a> {
    pub fn new(
        cells: impl IntoIterator<Item = (&'a str, String)>,
        has_decimal_comma: bool,
    ) -> Row<'a> {
        let field = |(name, text): (&'a str, String)| Field { name, plain_name: plain(name), text };
        Row { fields: cells.into_iter().map(field).collect(), has_decimal_comma }
    }

    pub fn of_json(object: &'a Map<String, Value>) -> Row<'a> {
        let metrics = object.get("metrics").and_then(Value::as_object).into_iter().flatten();
        let cell = |(name, value): (&'a String, &Value)| match value {
            Value::String(text) => Some((name.as_str(), text.clone())),
            Value::Number(_) | Value::Bool(_) => Some((name.as_str(), value.to_string())),
            Value::Null => Some((name.as_str(), String::new())),
            _ => None,
        };
        Row::new(object.iter().chain(metrics).filter_map(cell), false)
    }

    /// `None` for a row with no time in it.
    pub fn run(&self, times: &Times) -> Result<Option<ImportedRun>> {
        let clock = self.all(CLOCKS).find(|text| text.get(..3).is_some_and(|it| it.contains(':')));
        let dated_clock =
            self.get(&["date", "day"]).zip(clock).map(|(date, clock)| format!("{date} {clock}"));
        let at = match &dated_clock {
            Some(text) => times.first_of([text.as_str()])?,
            None => times.first_of(self.all(STARTS))?,
        };
        let Some(at) = at else { return Ok(None) };
        let began = match self.has("createdat") {
            true => times.first_of(self.all(&["runstartedat", "startedat"]))?.unwrap_or(at),
            false => at,
        };
        let until_end =
            times.first_of(self.all(ENDS))?.map(|end| end.duration_since(began).as_secs_f64());
        let exit_code = self.all(EXIT_CODES).find_map(|text| text.parse().ok());
        let run = ImportedRun {
            verdict: Some(self.verdict(exit_code)),
            exit_code,
            duration_s: self.duration_s().or(until_end).filter(|seconds| *seconds >= 0.0),
            ..ImportedRun::at(at)
        };
        Ok(Some(match self.is_from_github() {
            true => self.of_github(run)?,
            false => ImportedRun { trigger: self.trigger(), metrics: self.metrics(), ..run },
        }))
    }

    /// The values that aren't blank, in the order of these names.
    fn all(&self, names: &'static [&str]) -> impl Iterator<Item = &str> {
        let field = |name: &&str| self.fields.iter().find(|field| field.plain_name == *name);
        names
            .iter()
            .filter_map(field)
            .map(|field| field.text.trim())
            .filter(|text| !text.is_empty())
    }

    fn get(&self, names: &'static [&str]) -> Option<&str> {
        self.all(names).next()
    }

    fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.plain_name == name)
    }

    fn is_from_github(&self) -> bool {
        self.has("databaseid")
            || self.get(&["event"]).is_some_and(|event| {
                is_github_event(event)
                    || ["conclusion", "runattempt", "runnumber"].iter().any(|it| self.has(it))
            })
    }

    fn of_github(&self, run: ImportedRun) -> Result<ImportedRun> {
        ensure!(
            self.has("event"),
            "without GitHub's field `event`, a scheduled run can't be told from another"
        );
        let is_scheduled =
            self.get(&["event"]).is_some_and(|it| it.eq_ignore_ascii_case("schedule"));
        let attempt =
            self.all(&["runattempt", "attempt"]).find_map(|it| it.parse().ok()).unwrap_or(1);
        let id = self.all(&["databaseid", "id"]).find_map(|it| it.parse().ok());
        let workflow =
            self.get(&["workflowid", "workflowdatabaseid", "workflowname"]).map(|id| Workflow {
                id: id.to_owned(),
                name: self.get(&["workflowname", "name"]).unwrap_or(id).to_owned(),
            });
        let is_finished = self.get(&["conclusion"]).is_some()
            || self.get(&["status"]).is_none_or(|it| it.eq_ignore_ascii_case("completed"));
        Ok(ImportedRun {
            trigger: Some(if is_scheduled { Trigger::Github } else { Trigger::Manual }),
            is_from_github: true,
            github: id.map(|id| GithubRun { id, attempt }),
            workflow,
            verdict: run.verdict.filter(|_| is_finished),
            ..run
        })
    }

    /// An `event` may be any text, which has no place in the ledger.
    fn trigger(&self) -> Option<Trigger> {
        let named = |names| self.get(names).map(|text| Trigger::from(text.to_owned()));
        match named(&["trigger"]) {
            Some(Trigger::Label(label)) if label != "schedule" && is_github_event(&label) => {
                Some(Trigger::Manual)
            }
            Some(trigger) if MetricCommand::is_name(trigger.as_str()) => Some(trigger),
            _ => named(&["event"]).filter(|trigger| !matches!(trigger, Trigger::Label(_))),
        }
    }

    fn verdict(&self, exit_code: Option<i32>) -> Verdict {
        let by_flag = self.get(&["ok", "success", "succeeded"]).and_then(flag);
        let by_success = exit_code.map(|code| code == 0).or(by_flag);
        let by_success = by_success.map(|is_ok| if is_ok { Verdict::Ok } else { Verdict::Failed });
        self.all(OUTCOMES).find_map(verdict_of).or(by_success).unwrap_or(Verdict::Ran)
    }

    fn duration_s(&self) -> Option<f64> {
        let with_units = |text: &str| Some(units::parse_duration(text).ok()?.as_secs_f64());
        // Beside a start in milliseconds, as Jenkins has it, a bare whole duration is in them too.
        let is_millis = |text: &str| text.len() == 13 && text.parse::<u64>().is_ok();
        let millis = self.get(&["duration"]).filter(|_| self.get(STARTS).is_some_and(is_millis));
        let millis = self.get(&["durationms"]).or(millis).and_then(|it| it.parse::<u32>().ok());
        let plain =
            || self.all(DURATIONS).find_map(|text| self.number(text).or_else(|| with_units(text)));
        millis.map(|millis| f64::from(millis) / 1e3).or_else(plain)
    }

    fn number(&self, text: &str) -> Option<f64> {
        let [with_point, with_comma] = number_readings(text.trim());
        if self.has_decimal_comma { with_comma.or(with_point) } else { with_point.or(with_comma) }
    }

    fn metrics(&self) -> Metrics {
        let mut metrics = Metrics::new();
        for field in &self.fields {
            let name = field.name.split_whitespace().collect::<Vec<_>>().join("_");
            let is_taken = [STARTS, ENDS, DURATIONS, EXIT_CODES]
                .iter()
                .any(|it| it.contains(&field.plain_name.as_str()));
            if is_taken || !MetricCommand::is_name(&name) || metrics.len() == MOST_METRICS {
                continue;
            }
            metrics.extend(self.number(&field.text).map(|number| (name, number)));
        }
        metrics
    }
}

fn is_github_event(word: &str) -> bool {
    let common = "schedule push pull_request pull_request_target workflow_dispatch workflow_run \
        repository_dispatch release issues issue_comment merge_group";
    common.split(' ').any(|event| event.eq_ignore_ascii_case(word))
}

fn flag(word: &str) -> Option<bool> {
    match plain(word).as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn verdict_of(word: &str) -> Option<Verdict> {
    Some(match plain(word).as_str() {
        "ok" | "success" | "succeeded" | "successful" | "passed" => Verdict::Ok,
        "wrong" => Verdict::Wrong,
        "failure" | "failed" | "fail" | "error" | "startupfailure" | "lost" => Verdict::Failed,
        "timeout" | "timedout" => Verdict::Timeout,
        "cancelled" | "canceled" | "killed" => Verdict::Killed,
        "skipped" => Verdict::Skipped,
        _ => return None,
    })
}

/// A line that begins with a time, or GitHub's `event, started, updated` between tabs.
pub fn run_of_line(line: &str, times: &Times) -> Result<Option<ImportedRun>> {
    let is_event = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if let [event, started, updated] = line.split('\t').collect::<Vec<_>>()[..]
        && is_event(event)
    {
        let cells =
            [("event", event), ("started", started), ("updated", updated), ("conclusion", "")];
        return Row::new(cells.map(|(name, text)| (name, text.to_owned())), false).run(times);
    }
    Ok(times.at_start_of(line)?.map(ImportedRun::at))
}
