//! Finds the files to read, and picks the reader for each.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::entry::Survey;
use super::host::{Host, file_name, list};
use super::{cron, github, launchd, systemd};

impl Survey {
    /// The crontabs, timers and plists of this machine. What can't be read is left out.
    pub fn of_machine(host: &Host) -> Survey {
        let mut survey = Survey::default();
        cron::read_machine(host, &mut survey);
        systemd::read_machine(host, &mut survey);
        launchd::read_machine(host, &mut survey);
        survey
    }

    /// Adds the workflows of the repository that holds a directory.
    pub fn with_repository(mut self, directory: &Path) -> Survey {
        if let Some(root) = github::repository_of(directory) {
            github::read_repository(root, &mut self);
        }
        self
    }

    /// Files, each told by its extension; directories of such files; and repositories.
    pub fn of_paths(host: &Host, paths: &[PathBuf]) -> Result<Survey> {
        let mut survey = Survey { is_given: true, ..Survey::default() };
        for path in paths {
            if path.join(github::WORKFLOWS).is_dir() {
                github::read_repository(path, &mut survey);
            } else if path.is_dir() {
                let files = list(path).into_iter().filter(|file| is_scheduler_file(path, file));
                files.into_iter().try_for_each(|file| survey.add_file(host, &file))?;
            } else if !(path.extension().is_some_and(|extension| extension == "service")
                && paths.contains(&path.with_extension("timer")))
            {
                survey.add_file(host, path)?;
            }
        }
        Ok(survey)
    }

    fn add_file(&mut self, host: &Host, path: &Path) -> Result<()> {
        let read = match extension(path).as_str() {
            "timer" | "service" => systemd::read_file(host, path, self),
            "plist" => launchd::read_file(host, path, self),
            "yml" | "yaml" => github::read_file(path, self),
            _ => cron::read_file(host, path, self),
        };
        read.with_context(|| path.display().to_string())
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn is_scheduler_file(directory: &Path, file: &Path) -> bool {
    let name = file_name(file);
    let is_crontab = name.contains("cron") || file_name(directory).starts_with("cron");
    let is_other = matches!(extension(file).as_str(), "timer" | "plist" | "yml" | "yaml");
    file.is_file() && !name.starts_with('.') && (is_crontab || is_other)
}
