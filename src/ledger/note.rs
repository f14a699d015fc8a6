//! What the ledger says about a job besides its runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RunId;
use super::line::ChainHead;
use super::record::{Plan, Record};
use crate::judge::learned::{Acceptance, Lesson};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noted {
    pub at: Timestamp,
    #[serde(flatten)]
    pub note: Note,
}

impl Record for Noted {
    const TYPE: &'static str = "note";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "lowercase")]
pub enum Note {
    /// A person says that a run was right.
    Accept {
        run: RunId,
        /// The run's origin, whose learned checks this teaches.
        origin: String,
        how: Acceptance,
        /// A copy of the run's, so that the note still teaches once the run is pruned.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lesson: Option<Lesson>,
    },
    Snooze {
        from: Timestamp,
        until: Timestamp,
    },
    Retire,
    /// A run's options declare a plan that wasn't in force.
    Declared {
        plan: Plan,
        /// The declaring run's slot.
        since: Timestamp,
        /// Up to when the plan that it replaces surely held.
        others_until: Timestamp,
        /// The declaring run was started by hand.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_hand: bool,
    },
    /// The config file and the schedulers' entries now add up to this plan.
    Configured {
        plan: Plan,
        /// When their files were last changed, if that can be told.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changed: Option<Timestamp>,
    },
    /// `install` put the job into a scheduler, so slots are expected from now on.
    Installed,
    /// A run for `slot` is filed under this note's month, where an audit of the slot wouldn't look.
    Backfilled {
        slot: Timestamp,
    },
    /// These chains were deleted on purpose, and nothing is known of the runs before `before`.
    Pruned {
        before: Timestamp,
        chains: Vec<ChainHead>,
    },
    /// A note that a later release added.
    #[serde(other)]
    Unknown,
}
