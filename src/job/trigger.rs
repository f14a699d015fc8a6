//! What started a run.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Trigger {
    Cron,
    Systemd,
    Launchd,
    Github,
    Kubernetes,
    Manual,
    Rerun,
    Unknown,
    /// Brought in by `import` from data that doesn't say.
    Imported,
    /// A user's own name for a scheduler.
    Label(String),
}

impl Trigger {
    pub fn as_str(&self) -> &str {
        match self {
            Trigger::Cron => "cron",
            Trigger::Systemd => "systemd",
            Trigger::Launchd => "launchd",
            Trigger::Github => "github",
            Trigger::Kubernetes => "kubernetes",
            Trigger::Manual => "manual",
            Trigger::Rerun => "rerun",
            Trigger::Unknown => "unknown",
            Trigger::Imported => "imported",
            Trigger::Label(label) => label,
        }
    }

    pub fn is_by_hand(&self) -> bool {
        matches!(self, Trigger::Manual | Trigger::Rerun)
    }
}

impl From<String> for Trigger {
    fn from(name: String) -> Trigger {
        use Trigger::*;
        [Cron, Systemd, Launchd, Github, Kubernetes, Manual, Rerun, Unknown, Imported]
            .into_iter()
            .find(|known| known.as_str().eq_ignore_ascii_case(&name))
            .unwrap_or(Label(name))
    }
}

impl From<Trigger> for String {
    fn from(trigger: Trigger) -> String {
        trigger.as_str().to_owned()
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}
