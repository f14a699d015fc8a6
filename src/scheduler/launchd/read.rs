//! A property list, in XML or binary, as an entry.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};
use plist::{Dictionary, Value};

use super::{AGENTS, CALENDAR_KEYS, user_domain};
use crate::calendar::Dialect;
use crate::scheduler::entry::{Entry, Finding, Native, Source, Survey, Timing};
use crate::scheduler::host::{self, Host, list};
use crate::scheduler::script::Script;

pub fn read_machine(host: &Host, survey: &mut Survey) {
    let directories =
        [host.home.join(AGENTS), Path::new("/").join(AGENTS), "/Library/LaunchDaemons".into()];
    for path in directories.iter().flat_map(|directory| list(&host.path(directory))) {
        if path.extension().is_some_and(|extension| extension == "plist")
            && path.is_file()
            && let Err(error) = read_file(host, &path, survey)
            && host::read_text(&path).is_ok_and(|text| text.contains("runwatch"))
        {
            let finding = Finding::problem(format!("{error:#}"), "check it with plutil -lint");
            survey.findings.push((Source::file(&path), finding));
        }
    }
}

/// Adds nothing for a job that has no schedule, such as a server.
pub fn read_file(host: &Host, path: &Path, survey: &mut Survey) -> Result<()> {
    let plist =
        Value::from_reader(Cursor::new(host::read(path)?)).context("not a property list")?;
    let job = plist.as_dictionary().context("not a launchd job")?;
    let text = |key| job.get(key).and_then(Value::as_string);
    let (calendar, interval) = (job.get("StartCalendarInterval"), job.get("StartInterval"));
    if calendar.is_none() && interval.is_none() {
        return Ok(());
    }
    let is_daemon = path.parent().is_some_and(|parent| parent.ends_with("LaunchDaemons"));
    let mut scope =
        host.login(if is_daemon { text("UserName").unwrap_or("root") } else { &host.user });
    scope.directory = text("WorkingDirectory").unwrap_or("/").into();
    scope.set("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
    for (name, value) in
        job.get("EnvironmentVariables").and_then(Value::as_dictionary).into_iter().flatten()
    {
        scope.set(name, value.as_string().unwrap_or_default());
    }
    let listed = job.get("ProgramArguments").and_then(Value::as_array).into_iter().flatten();
    let listed = listed.filter_map(Value::as_string).skip(usize::from(text("Program").is_some()));
    let arguments: Vec<String> =
        text("Program").into_iter().chain(listed).map(str::to_owned).collect();

    let label = text("Label").context("it has no Label")?;
    let target = format!("{}/{label}", if is_daemon { "system".to_owned() } else { user_domain() });
    let logs = [text("StandardOutPath"), text("StandardErrorPath")].into_iter().flatten();
    let logs = logs.map(|log| scope.directory.join(log)).collect();
    let script = Script::of_words(arguments.clone(), scope);
    let native = Native::Launchd { target, arguments };
    let mut entry = Entry { logs, ..Entry::new(Source::file(path), native, script) };

    let dates = calendar.map_or(&[][..], |value| {
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    let seconds = interval.map(|value| Some(format!("every {}s", value.as_unsigned_integer()?)));
    for text in dates.iter().map(|date| as_cron(date.as_dictionary()?)).chain(seconds) {
        match text {
            Some(text) => entry.timings.push(Timing::local(text, Dialect::Launchd)),
            None => entry.findings.push(Finding::problem(
                "launchd takes only <integer> values in a schedule, under Minute, Hour, Day, Month and Weekday",
                "write one <dict> of integers for each slot",
            )),
        }
    }
    if job.get("Disabled").and_then(Value::as_boolean) == Some(true) {
        entry.unloaded =
            Some(Finding::problem(format!("{label} is disabled"), "remove its Disabled key"));
    }
    survey.entries.push(entry);
    Ok(())
}

fn as_cron(date: &Dictionary) -> Option<String> {
    let field = |key| {
        date.get(key)
            .map_or(Some("*".to_owned()), |value| Some(value.as_unsigned_integer()?.to_string()))
    };
    let fields: Option<Vec<String>> = CALENDAR_KEYS.into_iter().map(field).collect();
    let is_known = |key: &String| CALENDAR_KEYS.contains(&key.as_str()) || key == "Second";
    date.keys().all(is_known).then_some(fields?.join(" "))
}
