//! One run from the fields of one row, whatever their spelling.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::ImportedRun;
use super::time::Times;
use crate::job::MetricCommand;
use crate::judge::Metrics;
use crate::ledger::record::{GithubRun, Verdict};
use crate::units;

/// The first that a row has is its start. `run_started_at` resets on a re-run, so `created_at` leads.
const STARTS: &str = "createdat started startedat start starttime runstartedat timestamp datetime ts ranat runat when created at time date";
const ENDS: &str = "updatedat updated finished finishedat ended endedat end endtime completedat";
const DURATIONS: &str = "durations duration durationseconds elapsed";
const OUTCOMES: &str = "verdict conclusion outcome result status state";
const EXIT_CODES: &str = "exitcode exitstatus exit rc";
const MOST_METRICS: usize = 200;

/// `createdAt`, `created_at` and `Created At` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

pub fn names_time(name: &str) -> bool {
    is_among(STARTS, &plain(name))
}

/// `None` for a row with no time in it.
pub fn run_of(object: &Map<String, Value>, times: &mut Times) -> Result<Option<ImportedRun>> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let fields: HashMap<String, String> =
        object.iter().filter_map(|(name, value)| Some((plain(name), text(value)?))).collect();
    let all = |names: &'static str| {
        names.split(' ').filter_map(|name| fields.get(name).map(String::as_str))
    };
    let clock = all("at time start starttime")
        .find(|text| text.len() <= 18 && text.get(..3).is_some_and(|it| it.contains(':')));
    let dated_clock =
        all("date day").next().zip(clock).map(|(date, clock)| format!("{date} {clock}"));
    let Some(at) = times.first_of(dated_clock.as_deref().into_iter().chain(all(STARTS)))? else {
        return Ok(None);
    };

    let event = all("event trigger").next().map(str::to_owned);
    let is_from_github = fields.contains_key("event")
        && (object.contains_key("conclusion")
            || fields.contains_key("createdat")
                && all("runattempt databaseid runnumber").next().is_some()
            || event.as_deref() == Some("schedule"));
    let attempt = all("runattempt attempt").find_map(|it| it.parse().ok()).unwrap_or(1);
    let github = all("databaseid id")
        .find_map(|it| it.parse().ok())
        .filter(|_| is_from_github)
        .map(|id| GithubRun { id, attempt });
    let began = times.first_of(all("runstartedat startedat"))?.unwrap_or(at);
    let until_end = times.first_of(all(ENDS))?.map(|end| end.duration_since(began).as_secs_f64());
    let duration_s = all(DURATIONS)
        .find_map(|it| units::parse_duration(it).ok())
        .map(|it| it.as_secs_f64())
        .or(until_end);
    let exit_code = all(EXIT_CODES).find_map(|it| it.parse().ok());
    let by_exit_code = exit_code.map(|code| if code == 0 { Verdict::Ok } else { Verdict::Failed });
    let is_unfinished = is_from_github
        && fields.get("status").is_some_and(|it| it != "completed")
        && !fields.contains_key("conclusion");
    let verdict = all(OUTCOMES).find_map(verdict_of).or(by_exit_code).unwrap_or(Verdict::Ran);

    let is_metric = |name: &str| {
        !is_from_github
            && MetricCommand::is_name(name)
            && ![STARTS, ENDS, DURATIONS, EXIT_CODES]
                .iter()
                .any(|names| is_among(names, &plain(name)))
    };
    let metric = |(name, value): (&String, &Value)| {
        let name = name.trim().replace(' ', "_");
        let number =
            text(value)?.parse().ok().filter(|it: &f64| it.is_finite() && is_metric(&name))?;
        Some((name, number))
    };
    let nested = object.get("metrics").and_then(Value::as_object).into_iter().flatten();
    Ok(Some(ImportedRun {
        at,
        event,
        github,
        is_from_github,
        workflow: all("workflowid workflowdatabaseid workflowname")
            .next()
            .filter(|_| is_from_github)
            .map(|id| (id.to_owned(), all("workflowname name").next().unwrap_or(id).to_owned())),
        verdict: (!is_unfinished).then_some(verdict),
        exit_code,
        duration_s: duration_s.filter(|seconds| *seconds >= 0.0 && !is_unfinished),
        metrics: object.iter().chain(nested).filter_map(metric).take(MOST_METRICS).collect(),
    }))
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
pub fn run_of_line(line: &str, times: &mut Times) -> Result<Option<ImportedRun>> {
    let is_event = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if let [event, started, updated] = line.split('\t').collect::<Vec<_>>()[..]
        && is_event(event)
    {
        let fields =
            [("event", event), ("started", started), ("updated", updated), ("conclusion", "")];
        return run_of(
            &fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            times,
        );
    }
    Ok(times.at_start_of(line)?.map(ImportedRun::at))
}

impl ImportedRun {
    fn at(at: Timestamp) -> ImportedRun {
        ImportedRun {
            at,
            event: None,
            github: None,
            is_from_github: false,
            workflow: None,
            verdict: Some(Verdict::Ran),
            exit_code: None,
            duration_s: None,
            metrics: Metrics::new(),
        }
    }
}
