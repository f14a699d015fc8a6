//! A job's agent.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use plist::{Dictionary, Value};

use super::{AGENTS, CALENDAR_KEYS, user_domain};
use crate::job::JobName;
use crate::scheduler::host::{Host, as_word};
use crate::scheduler::install::{Document, Order, SIGNATURE, file_stem, remove_documents};

fn label(job: &JobName) -> String {
    format!("local.runwatch.{}", file_stem(job))
}

fn path(host: &Host, job: &JobName) -> PathBuf {
    host.path(host.home.join(AGENTS)).join(label(job) + ".plist")
}

fn service(job: &JobName) -> String {
    format!("{}/{}", user_domain(), label(job))
}

pub fn document(host: &Host, order: &Order) -> Result<Document> {
    let arguments = order.words.iter().cloned().map(Value::from).collect();
    let mut agent = Dictionary::from_iter([
        ("Label", Value::from(label(&order.job))),
        ("Comment", SIGNATURE.into()),
        ("ProgramArguments", Value::Array(arguments)),
        ("WorkingDirectory", as_word(&host.home)?.into()),
    ]);
    let mut dates = Vec::new();
    for timing in &order.timings {
        if let Some(interval) = timing.schedule()?.interval() {
            let earlier = agent.insert("StartInterval".into(), interval.as_secs().into());
            ensure!(earlier.is_none(), "it takes only one interval");
        } else {
            let fields = CALENDAR_KEYS.into_iter().zip(timing.text.split(' '));
            let numbers = fields.filter_map(|(key, field)| Some((key, field.parse::<u64>().ok()?)));
            dates.push(Value::Dictionary(numbers.collect()));
        }
    }
    if !dates.is_empty() {
        agent.insert("StartCalendarInterval".into(), dates.into());
    }
    let mut xml = Vec::new();
    Value::Dictionary(agent).to_writer_xml(&mut xml)?;
    Ok(Document { path: path(host, &order.job), text: String::from_utf8(xml)? + "\n" })
}

pub fn activate(host: &Host, job: &JobName, changed: bool) -> Result<()> {
    let is_loaded = host.control(&["launchctl", "print", &service(job)]).is_ok();
    if changed && is_loaded {
        host.control(&["launchctl", "bootout", &service(job)])?;
    }
    if changed || !is_loaded {
        host.control(&["launchctl", "bootstrap", &user_domain(), &as_word(&path(host, job))?])?;
    }
    Ok(())
}

pub fn remove(host: &Host, job: &JobName) -> Result<bool> {
    let removed = remove_documents(&[path(host, job)])?;
    if removed && host.control(&["launchctl", "print", &service(job)]).is_ok() {
        host.control(&["launchctl", "bootout", &service(job)])?;
    }
    Ok(removed)
}
