//! A schedule in another scheduler's terms, and whether two sets of schedules fire alike.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};

use super::pattern::{Pattern, Set, WEEKDAYS};
use super::{Dialect, Rule, Schedule, cron, is_cron};

/// Up to this many times a day are each worth an entry of their own.
const FEW_TIMES: u32 = 6;
/// launchd has no ranges, so it needs a dictionary for each combination.
const MOST_LAUNCHD_DATES: usize = 2000;
const COMPARED_SPAN: SignedDuration = SignedDuration::from_hours(4 * 366 * 24);
const COMPARED_SLOTS: usize = 20_000;

impl Schedule {
    /// Whether it lists a few times of day, as `30 4,16 * * *` does.
    pub fn has_few_times(&self) -> bool {
        let Rule::Calendar(pattern) = &self.rule else { return false };
        let times = pattern.seconds.count() * pattern.minutes.count() * pattern.hours.count();
        let is_stepped =
            self.cron_fields().is_some_and(|fields| fields[..2].concat().contains('*'));
        (2..=FEW_TIMES).contains(&times) && !is_stepped
    }

    /// Expressions that together fire as this one does, leaving the zone aside. Those for launchd
    /// are cron's with one value or `*` in each field. systemd and launchd keep an interval.
    pub fn translate(&self, target: Dialect) -> Result<Vec<String>> {
        let pattern = match (&self.rule, target) {
            (Rule::Every(_), Dialect::Systemd | Dialect::Launchd) => {
                return Ok(vec![self.text.clone()]);
            }
            (Rule::Every(interval), _) => return Ok(vec![interval_as_cron(*interval)?]),
            (Rule::Calendar(pattern), _) => pattern,
        };
        let parts = if self.has_few_times() { each_time(pattern) } else { vec![pattern.clone()] };
        let mut texts = Vec::new();
        for part in &parts {
            match target {
                Dialect::Systemd => texts.extend(each_day_rule(part).iter().map(as_on_calendar)),
                Dialect::Launchd => texts.extend(as_launchd(part)?),
                _ => texts.push(self.as_cron(part, target)?),
            }
        }
        Ok(texts)
    }

    fn cron_fields(&self) -> Option<[&str; 5]> {
        let words: Vec<&str> = self.text.split_whitespace().collect();
        cron::five_fields(&words).ok().filter(|_| is_cron(&self.text))
    }

    fn as_cron(&self, pattern: &Pattern, target: Dialect) -> Result<String> {
        let written = self.cron_fields();
        // A leading `*` decides what cron does at a change of the clocks, and with day and weekday.
        let [minute, hour] = match written.filter(|_| !self.has_few_times()) {
            Some([minute, hour, ..]) => [minute.to_owned(), hour.to_owned()],
            None => [cron_field(pattern.minutes, 60), cron_field(pattern.hours, 24)],
        };
        if let (Some([_, _, day, month, weekday]), Dialect::Cron) = (written, target) {
            return Ok(format!("{minute} {hour} {day} {month} {weekday}"));
        }
        check_five_fields(pattern)?;
        let is_daily =
            pattern.day_or_weekday && (pattern.days.count() == 31 || pattern.weekdays.count() == 7);
        let field = |set, size| if is_daily { "*".to_owned() } else { cron_field(set, size) };
        let (day, weekday) = (field(pattern.days, 31), field(pattern.weekdays, 7));
        Ok(format!("{minute} {hour} {day} {} {weekday}", cron_field(pattern.months, 12)))
    }
}

fn check_five_fields(pattern: &Pattern) -> Result<()> {
    ensure!(pattern.seconds == Set::from_iter([0]), "it has no seconds");
    ensure!(pattern.years.is_none(), "it has no years");
    ensure!(!pattern.days_from_end, "it can't count days from a month's end");
    let needs_both = pattern.days.count() < 31 && pattern.weekdays.count() < 7;
    ensure!(pattern.day_or_weekday || !needs_both, "it can't require both a day and a weekday");
    Ok(())
}

fn interval_as_cron(interval: Duration) -> Result<String> {
    let divides = |unit: u64, whole: u64| {
        interval.as_secs().is_multiple_of(unit) && whole.is_multiple_of(interval.as_secs())
    };
    Ok(match interval.as_secs() {
        3600 => "0 * * * *".to_owned(),
        86_400 => "0 0 * * *".to_owned(),
        604_800 => "0 0 * * 0".to_owned(),
        seconds if divides(60, 3600) => format!("*/{} * * * *", seconds / 60),
        seconds if divides(3600, 86_400) => format!("0 */{} * * *", seconds / 3600),
        _ => {
            bail!("its intervals are whole minutes that divide an hour, or hours that divide a day")
        }
    })
}

fn each_time(pattern: &Pattern) -> Vec<Pattern> {
    let at = |hour, minute| Pattern {
        hours: Set::from_iter([hour]),
        minutes: Set::from_iter([minute]),
        ..pattern.clone()
    };
    pattern
        .hours
        .values()
        .flat_map(|hour| pattern.minutes.values().map(move |minute| at(hour, minute)))
        .collect()
}

/// "A day or a weekday" as two patterns.
fn each_day_rule(pattern: &Pattern) -> Vec<Pattern> {
    let both = Pattern { day_or_weekday: false, ..pattern.clone() };
    if !pattern.day_or_weekday {
        return vec![both];
    }
    let by_day = Pattern { weekdays: (0..7).collect(), ..both.clone() };
    let parts = [by_day, Pattern { days: (1..=31).collect(), ..both }];
    parts.into_iter().filter(|part| part.days.count() > 0 && part.weekdays.count() > 0).collect()
}

/// `1-5,9`, with the given sign and spelling.
fn ranges(values: impl Iterator<Item = u32>, sign: &str, spell: impl Fn(u32) -> String) -> String {
    let values: Vec<u32> = values.collect();
    let runs = values.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
        [first, _, .., last] if run.len() > 2 => format!("{}{sign}{}", spell(first), spell(last)),
        _ => run.iter().map(|&value| spell(value)).collect::<Vec<_>>().join(","),
    });
    runs.collect::<Vec<_>>().join(",")
}

fn cron_field(set: Set, size: u32) -> String {
    if set.count() == size {
        "*".to_owned()
    } else {
        ranges(set.values(), "-", |value| value.to_string())
    }
}

fn as_on_calendar(pattern: &Pattern) -> String {
    let padded = |value| format!("{value:02}");
    let field = |set: Set, size| {
        if set.count() == size { "*".to_owned() } else { ranges(set.values(), "..", padded) }
    };
    let from_monday = (1..=7).filter(|day| pattern.weekdays.has(day % 7));
    let weekdays = match pattern.weekdays.count() {
        7 => String::new(),
        _ => ranges(from_monday, "..", |day| WEEKDAYS[day as usize % 7][..3].to_owned()) + " ",
    };
    let years = pattern
        .years
        .as_ref()
        .map_or("*".to_owned(), |years| ranges(years.iter().copied(), "..", padded));
    let sign = if pattern.days_from_end { '~' } else { '-' };
    let date = format!("{years}-{}{sign}{}", field(pattern.months, 12), field(pattern.days, 31));
    let time = [field(pattern.hours, 24), field(pattern.minutes, 60), field(pattern.seconds, 60)];
    format!("{weekdays}{date} {}", time.join(":"))
}

fn as_launchd(pattern: &Pattern) -> Result<Vec<String>> {
    check_five_fields(pattern)?;
    let mut all = Vec::new();
    for part in each_day_rule(pattern) {
        let fields = [
            (part.minutes, 60),
            (part.hours, 24),
            (part.days, 31),
            (part.months, 12),
            (part.weekdays, 7),
        ];
        let mut dates = vec![String::new()];
        for (set, size) in fields {
            let values: Vec<String> = match set.count() == size {
                true => vec!["*".to_owned()],
                false => set.values().map(|value| value.to_string()).collect(),
            };
            ensure!(
                dates.len() * values.len() <= MOST_LAUNCHD_DATES,
                "it would need over {MOST_LAUNCHD_DATES} dates"
            );
            dates = dates
                .iter()
                .flat_map(|date| values.iter().map(move |value| format!("{date} {value}")))
                .collect();
        }
        all.extend(dates.iter().map(|date| date.trim_start().to_owned()));
    }
    Ok(all)
}

/// How one set of schedules departs from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Lacks(Timestamp),
    Adds(Timestamp),
    /// An interval has no slots to compare, only a period.
    Period,
}

/// The first way in which `actual` departs from `wanted` in the years after an instant.
pub fn difference(
    wanted: &[Schedule],
    actual: &[Schedule],
    after: Timestamp,
) -> Option<Difference> {
    let mut end = after.checked_add(COMPARED_SPAN).ok()?;
    let [wanted_slots, actual_slots] =
        [wanted, actual].map(|schedules| merged(schedules, after, &mut end));
    if wanted.iter().chain(actual).any(|schedule| schedule.interval().is_some()) {
        let [wanted, actual] = [wanted_slots, actual_slots].map(|slots| {
            let slots: Vec<Timestamp> = slots.into_keys().collect();
            let total = slots.last()?.duration_since(slots[0]).as_secs_f64();
            Some(total / (slots.len() - 1) as f64)
        });
        // A change of the clocks moves a calendar's mean period a little.
        let is_alike =
            wanted.zip(actual).is_some_and(|(wanted, actual)| (wanted / actual - 1.0).abs() < 0.01);
        return (!is_alike).then_some(Difference::Period);
    }
    let first_only_in = |these: &BTreeMap<Timestamp, bool>, those: &BTreeMap<Timestamp, bool>| {
        let mut certain = these.range(..=end).filter(|(_, optional)| !**optional);
        certain.find(|(at, _)| !those.contains_key(at)).map(|(at, _)| *at)
    };
    let lacking = first_only_in(&wanted_slots, &actual_slots).map(Difference::Lacks);
    lacking.or_else(|| first_only_in(&actual_slots, &wanted_slots).map(Difference::Adds))
}

/// Each slot, and whether it is optional. Brings `end` forward to where the list stops being whole.
fn merged(
    schedules: &[Schedule],
    after: Timestamp,
    end: &mut Timestamp,
) -> BTreeMap<Timestamp, bool> {
    let mut slots = BTreeMap::new();
    for schedule in schedules {
        let until = *end;
        for slot in
            schedule.slots_after(after).take_while(|slot| slot.at <= until).take(COMPARED_SLOTS + 1)
        {
            *slots.entry(slot.at).or_insert(true) &= slot.optional;
            if slots.len() > COMPARED_SLOTS {
                slots.pop_last();
                *end = slots.last_key_value().map_or(after, |(at, _)| *at);
            }
        }
    }
    slots
}
