//! A workflow as an entry.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::{WORKFLOWS, repository_of};
use crate::calendar::Dialect;
use crate::scheduler::entry::{Entry, Finding, Native, Source, Survey, Timing};
use crate::scheduler::host::{list, read_text};
use crate::scheduler::script::{Scope, Script};
use crate::scheduler::words::UNKNOWN;

const DEEPEST_YAML: usize = 100;
const LARGEST_YAML: usize = 64 << 20;

pub fn read_repository(root: &Path, survey: &mut Survey) {
    for path in list(&root.join(WORKFLOWS)) {
        if path.extension().is_some_and(|extension| extension == "yml" || extension == "yaml")
            && let Err(error) = read_file(&path, survey)
        {
            let finding = Finding::problem(format!("{error:#}"), "check it with actionlint");
            survey.findings.push((Source::file(&path), finding));
        }
    }
}

/// Adds one entry for a workflow that has a schedule.
pub fn read_file(path: &Path, survey: &mut Survey) -> Result<()> {
    let text = read_text(path)?;
    check_size(&text)?;
    let documents = YamlLoader::load_from_str(&text).context("not valid YAML")?;
    let Some(workflow) = documents.first() else { return Ok(()) };
    ensure!(
        workflow["kind"].is_badvalue(),
        "it is a Kubernetes manifest, and only workflows are read"
    );
    let schedule = &workflow["on"]["schedule"];
    if schedule.is_badvalue() {
        return Ok(());
    }
    let place = std::path::absolute(path)?;
    let directory = repository_of(&place).unwrap_or(Path::new(UNKNOWN)).to_owned();
    let scope = within(workflow, &Scope { directory, ..Scope::default() });

    let (mut script, mut command) = (Script::default(), String::new());
    for job in workflow["jobs"].as_hash().into_iter().flat_map(|jobs| jobs.values()) {
        let scope = within(job, &scope);
        for step in job["steps"].as_vec().into_iter().flatten() {
            if let Some(text) = step["run"].as_str().or(step["with"]["run"].as_str()) {
                script.append(Script::of_text(text, within(step, &scope)));
                command = text.trim_end().to_owned();
            }
        }
    }
    let mut entry = Entry::new(Source::file(path), Native::Github { command }, script);
    for item in schedule.as_vec().map_or(&[Yaml::Null][..], Vec::as_slice) {
        match item["cron"].as_str().filter(|text| text.split_whitespace().count() >= 5) {
            Some(text) => {
                let zone = Some(item["timezone"].as_str().unwrap_or("UTC").to_owned());
                entry.timings.push(Timing {
                    text: text.to_owned(),
                    dialect: Dialect::Github,
                    zone,
                });
            }
            None => entry.findings.push(Finding::problem(
                "GitHub takes only a list of five-field cron expressions as a schedule",
                "write each as - cron: '17 4 * * *'",
            )),
        }
    }
    survey.entries.push(entry);
    Ok(())
}

/// The scope inside a workflow, a job or a step.
fn within(part: &Yaml, outer: &Scope) -> Scope {
    let mut scope = outer.clone();
    let known = |text: &str| if text.contains("${{") { UNKNOWN } else { text }.to_owned();
    for (name, value) in part["env"].as_hash().into_iter().flatten() {
        scope.set(name.as_str().unwrap_or_default(), known(value.as_str().unwrap_or(UNKNOWN)));
    }
    if let Some(directory) = part["working-directory"].as_str() {
        scope.directory.push(known(directory));
    }
    // Such a condition gives each of a workflow's schedules its own job.
    scope.conditional |= part["if"].as_str().is_some_and(|test| test.contains("event.schedule"));
    scope
}

/// The loader recurses, and copies what each alias names, so a small file could exhaust it.
fn check_size(text: &str) -> Result<()> {
    let mut parser = Parser::new_from_str(text);
    let (mut size, mut open, mut anchors) = (0, Vec::new(), HashMap::new());
    loop {
        size += size_of::<Yaml>();
        match parser.next_token().context("not valid YAML")?.0 {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, size))
            }
            Event::SequenceEnd | Event::MappingEnd => {
                anchors.extend(open.pop().map(|(anchor, start)| (anchor, size - start)));
            }
            Event::Scalar(value, _, anchor, _) => {
                size += value.len();
                anchors.insert(anchor, value.len());
            }
            Event::Alias(anchor) => size += anchors.get(&anchor).unwrap_or(&0),
            _ => {}
        }
        ensure!(open.len() <= DEEPEST_YAML, "it is nested more than {DEEPEST_YAML} deep");
        ensure!(size <= LARGEST_YAML, "it expands to more than 64 MiB");
    }
}
