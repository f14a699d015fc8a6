//! A job's name, which is also its folder in the ledger.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub(super) const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobName(String);

impl FromStr for JobName {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<JobName> {
        ensure!(!name.trim().is_empty(), "a job's name can't be empty");
        ensure!(name.len() <= LONGEST_NAME, "a job's name can be at most {LONGEST_NAME} bytes");
        ensure!(!name.starts_with(['.', '-']), "a job's name can't begin with '.' or '-'");
        ensure!(
            !name.contains(|c: char| c == '/' || c.is_control()),
            "a job's name can't hold '/' or a control character"
        );
        Ok(JobName(name.to_owned()))
    }
}

impl JobName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name as one word of a suggested command.
    pub fn quoted(&self) -> String {
        shell_words::quote(&self.0).into_owned()
    }
}

impl fmt::Display for JobName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
