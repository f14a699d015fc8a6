//! Whether content has stayed the same for longer than it ever did.

use serde::{Deserialize, Serialize};

use super::{Lesson, Moment, RUNS_TO_LEARN};
use crate::judge::{Check, CheckName, Outcome};
use crate::units::{counted, duration};

/// A week, less an hour for daylight saving and another for a late start.
const WEEK_MINUTES: i64 = (7 * 24 - 2) * 60;
/// For this long after a scheduled run, one by hand may fetch the same data.
const HEELS_MINUTES: i64 = 12 * 60;

/// After a month with no scheduled run, those by hand are the job's rhythm.
const ORPHANED_MINUTES: i64 = 32 * 24 * 60;

/// A stretch of runs with the same content.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Stillness {
    repeats: u32,
    minutes: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContentMemory {
    first: Moment,
    /// The last accepted run's.
    latest: String,
    /// The content of the stretch now going on, when it began, and its last run.
    current: String,
    since: Moment,
    last_run: Moment,
    last_by_hand: bool,
    repeats: u32,
    changes: u32,
    longest: Stillness,
    /// This stretch has been called wrong, so its length isn't normal.
    is_outage: bool,
    /// A person has accepted this stretch, however long it gets.
    is_excused: bool,
}

impl ContentMemory {
    pub fn new(lesson: &Lesson, content: &str) -> ContentMemory {
        ContentMemory {
            first: lesson.moment,
            latest: content.to_owned(),
            current: content.to_owned(),
            since: lesson.moment,
            last_run: lesson.moment,
            last_by_hand: lesson.by_hand,
            repeats: 0,
            changes: 0,
            longest: Stillness::default(),
            is_outage: false,
            is_excused: false,
        }
    }

    /// Whether this run does the last one's work over again, and so may have its content.
    pub fn is_encore(&self, lesson: &Lesson, content: &str) -> bool {
        let since_last = lesson.moment.minutes_since(self.last_run);
        let on_the_heels = lesson.by_hand && !self.last_by_hand && since_last < HEELS_MINUTES;
        let is_stale = self.is_outage && content == self.current;
        lesson.is_old
            || lesson.has_slot && since_last == 0
            || (on_the_heels || lesson.has_slot && lesson.by_hand) && !is_stale
    }

    pub fn must_change(&self, content: &str) -> Check {
        match content == self.latest {
            true => Check::new(
                CheckName::MustChange,
                Outcome::Fail,
                "the same content as in the last accepted run; expected it to change",
            ),
            false => Check::new(CheckName::MustChange, Outcome::Pass, "changed"),
        }
    }

    pub fn changed(&self, moment: Moment, content: &str, runs: u32) -> Check {
        let check = |result, detail: String| Check::new(CheckName::Changed, result, detail);
        if runs < RUNS_TO_LEARN {
            return super::judging::learning(CheckName::Changed, runs);
        }
        if content != self.current {
            return check(Outcome::Pass, "changed".into());
        }
        let (repeats, minutes) = (self.repeats + 1, moment.minutes_since(self.since).max(0));
        let is_too_long = self.is_too_long(repeats, minutes);
        // Content that has hardly ever changed has no rhythm to break.
        if !is_too_long || self.is_excused || self.changes < RUNS_TO_LEARN - 1 {
            return check(Outcome::Pass, "unchanged, as it has been before".into());
        }
        let before = match self.longest.repeats {
            0 => "it changed in every run before".to_owned(),
            _ => format!("the longest before was {}", duration(self.longest.minutes as f64 * 60.0)),
        };
        // A first weekend may be a still one, and is given to its end.
        let known_until = if self.repeats == 0 { moment } else { self.last_run };
        // A poller's first still night is worth one warning, not hundreds.
        let has_just_warned = (1..HEELS_MINUTES).contains(&moment.minutes_since(self.last_run))
            && self.is_too_long(self.repeats, self.last_run.minutes_since(self.since));
        let result = if known_until.minutes_since(self.first) >= WEEK_MINUTES {
            Outcome::Fail
        } else if has_just_warned {
            Outcome::Learning
        } else {
            Outcome::Warn
        };
        let since = match minutes {
            0 => format!("in the {} before", counted(repeats.into(), "run")),
            _ => format!("{} ago", duration(minutes as f64 * 60.0)),
        };
        check(result, format!("unchanged: the same content as {since}; {before}"))
    }

    fn is_too_long(&self, repeats: u32, minutes: i64) -> bool {
        match self.longest.repeats {
            0 => repeats > 0,
            longest => repeats > 2 * longest + 1 && minutes > 2 * self.longest.minutes,
        }
    }

    pub fn see_wrong(&mut self, content: &str) {
        self.is_outage |= content == self.current;
    }

    pub fn excuse(&mut self, content: &str) {
        if content == self.current {
            (self.is_outage, self.is_excused) = (false, true);
        }
    }

    pub fn learn(&mut self, lesson: &Lesson, content: &str, counts_repeat: bool) {
        if lesson.is_old {
            return;
        }
        content.clone_into(&mut self.latest);
        // The scheduled run after this one may well fetch the same.
        let is_between_slots = lesson.by_hand
            && !self.last_by_hand
            && lesson.moment.minutes_since(self.last_run) < ORPHANED_MINUTES;
        if self.is_encore(lesson, content) || is_between_slots {
            return;
        }
        let follows_trial = self.last_by_hand && !lesson.by_hand;
        if content == self.current {
            self.repeats += u32::from(counts_repeat && !follows_trial);
        } else {
            if !self.is_outage && self.repeats > 0 {
                self.longest.repeats = self.longest.repeats.max(self.repeats);
                self.longest.minutes =
                    self.longest.minutes.max(self.last_run.minutes_since(self.since));
            }
            content.clone_into(&mut self.current);
            (self.since, self.repeats, self.is_outage, self.is_excused) =
                (lesson.moment, 0, false, false);
            self.changes = self.changes.saturating_add(1);
        }
        (self.last_run, self.last_by_hand) = (lesson.moment, lesson.by_hand);
    }
}
