//! An audit as JSON.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::audit::Audited;
use crate::audit::{Audit, Slot, SlotState, instant};
use crate::job::Trigger;

#[derive(Serialize)]
struct Json<Missed, Late, Recovered> {
    #[serde(flatten)]
    figures: Value,
    missed: Missed,
    late: Late,
    recovered: Recovered,
}

/// Written as they go, since there may be a million.
struct Times<Slots>(Slots);

impl<'a, Slots: Iterator<Item = &'a Slot> + Clone> Serialize for Times<Slots> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone().map(|slot| instant(slot.at)))
    }
}

impl Audited {
    pub fn json(&self) -> impl Serialize {
        let audit = &self.audit;
        let of_slots = |count: u64| audit.has_schedule().then_some(count);
        let schedules: Vec<_> = audit.expectation.current().iter().map(|it| it.text()).collect();
        let states: BTreeMap<_, _> = audit
            .states()
            .into_iter()
            .map(|(state, (count, _))| (state.to_string(), count))
            .collect();
        let triggers: BTreeMap<_, _> = audit
            .delivered
            .iter()
            .map(|(trigger, &runs)| (trigger.as_str(), delivery(audit, runs)))
            .collect();
        let lateness =
            audit.lateness().map(|(median, worst)| json!({ "median_s": median, "max_s": worst }));
        let figures = json!({
            "job": self.job,
            "healthy": self.problems.is_empty(),
            "problems": self.problems,
            "findings": self.findings,
            "from": instant(audit.window.start),
            "to": instant(audit.window.end),
            "schedules": schedules,
            "expected": of_slots(audit.expected()),
            "ran": of_slots(audit.ran()),
            "coverage": audit.share(audit.ran()),
            "states": states,
            "lateness": lateness,
            "runs": audit.runs(),
            "runs_per_day": audit.per_day(audit.runs()),
            "delivery": audit.share(audit.runs()),
            "triggers": triggers,
            "unknown_runs": audit.delivered.get(&Trigger::Unknown).unwrap_or(&0),
            "manual_runs": audit.by_hand,
            "gap": {
                "median_s": audit.gaps.median,
                "max_s": audit.gaps.max,
                "max_from": instant(audit.gaps.longest.start),
                "max_to": instant(audit.gaps.longest.end),
                "limit_s": audit.expectation.max_gap,
            },
            "billable_minutes": audit.billable_minutes.unwrap_or(0),
            "billable_minutes_per_month": audit.minutes_per_month(),
            "backlog": audit.backlog,
        });
        let recovered = audit.slots.iter().filter(|slot| slot.state == SlotState::Recovered);
        Json {
            figures,
            missed: Times(audit.missed()),
            late: Times(audit.late()),
            recovered: Times(recovered),
        }
    }
}

fn delivery(audit: &Audit, runs: u64) -> Value {
    json!({ "runs": runs, "runs_per_day": audit.per_day(runs), "delivery": audit.share(runs) })
}
