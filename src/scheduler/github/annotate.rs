//! A failure, as GitHub Actions shows it on a run's page.

use std::fs::OpenOptions;
use std::io::{self, Write};

use maud::html;

use crate::scheduler::detect::{in_github_actions, variable};

/// GitHub cuts an annotation here, and drops a step's whole summary once that passes 1 MiB.
const LONGEST_MESSAGE: usize = 4096;

/// Writes an annotation to standard error and adds to the step summary. Does nothing elsewhere.
pub fn annotate_failure(title: &str, message: &str) {
    if !in_github_actions() {
        return;
    }
    let message: String = message.trim_end().chars().take(LONGEST_MESSAGE).collect();
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = escape(title).replace(':', "%3A").replace(',', "%2C");
    // A command must begin its line, and the job's last line may be unfinished.
    let annotation = format!("\n::error title={property}::{}\n", escape(&message));
    // Failing to report must not change the run's status.
    let _ = io::stderr().write_all(annotation.as_bytes());

    // On one line, since Markdown resumes after a blank one.
    let summary = html! { h3 { (title) } pre { (message) } }.into_string();
    let summary = summary.replace(['\r', '\n'], "&#10;") + "\n\n";
    if let Some(path) = variable("GITHUB_STEP_SUMMARY") {
        let file = OpenOptions::new().append(true).create(true).open(path);
        let _ = file.and_then(|mut file| file.write_all(summary.as_bytes()));
    }
}
