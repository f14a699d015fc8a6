//! Five-field cron expressions.

use anyhow::{Context, Result, bail, ensure};

use super::Dialect;
use super::pattern::{ClockChange, MONTHS, Pattern, Set, WEEKDAYS};

struct Field {
    name: &'static str,
    low: u32,
    high: u32,
    /// The names of `low` and the values after it; the first three letters count.
    names: &'static [&'static str],
}

const MINUTE: Field = Field { name: "minute", low: 0, high: 59, names: &[] };
const HOUR: Field = Field { name: "hour", low: 0, high: 23, names: &[] };
const DAY: Field = Field { name: "day", low: 1, high: 31, names: &[] };
const MONTH: Field = Field { name: "month", low: 1, high: 12, names: &MONTHS };
const WEEKDAY: Field = Field { name: "weekday", low: 0, high: 7, names: &WEEKDAYS };

pub fn parse(words: &[&str], dialect: Option<Dialect>) -> Result<Pattern> {
    let [minute, hour, day, month, weekday] = five_fields(words)?;
    let mut parser = Parser { dialect, traps: Vec::new() };
    let is_star = |field: &str| match dialect {
        Some(Dialect::Kubernetes) => field.split(',').any(|item| matches!(item, "*" | "?" | "*/1")),
        _ => field.starts_with(['*', '?']),
    };
    let wildcard = minute.starts_with('*') || hour.starts_with('*');
    let mut pattern = Pattern {
        seconds: Set::from_iter([0]),
        minutes: parser.field(&MINUTE, minute)?,
        hours: parser.field(&HOUR, hour)?,
        days: parser.field(&DAY, day)?,
        months: parser.field(&MONTH, month)?,
        weekdays: parser.field(&WEEKDAY, weekday)?.values().map(|day| day % 7).collect(),
        day_or_weekday: !is_star(day) && !is_star(weekday),
        clock_change: ClockChange::of(dialect.unwrap_or(Dialect::Cron), wildcard),
        ..Pattern::default()
    };
    if pattern.day_or_weekday {
        parser.traps.push(format!(
            "with both a day and a weekday, either is enough: it fires on day {day}, and also on every weekday {weekday}"
        ));
    } else if pattern.days.count() < 31 && pattern.weekdays.count() < 7 {
        parser.traps.push(format!(
            "since one of them begins with *, day {day} and weekday {weekday} must both match"
        ));
    }
    if minute == "*" && pattern.hours.count() < 24 {
        parser.traps.push(format!("it fires every minute of hour {hour}; for once, give a minute"));
    }
    pattern.traps = parser.traps;
    Ok(pattern)
}

pub fn five_fields<'a>(words: &[&'a str]) -> Result<[&'a str; 5]> {
    const FIVE: &str = "cron has five: minute, hour, day, month and weekday";
    Ok(match *words {
        ["@hourly"] => ["0", "*", "*", "*", "*"],
        ["@daily" | "@midnight"] => ["0", "0", "*", "*", "*"],
        ["@weekly"] => ["0", "0", "*", "*", "0"],
        ["@monthly"] => ["0", "0", "1", "*", "*"],
        ["@yearly" | "@annually"] => ["0", "0", "1", "1", "*"],
        ["@reboot"] => bail!("@reboot has no slots; hold such a job to a --max-gap"),
        [_] => bail!("expected @hourly, @daily, @weekly, @monthly or @yearly, in lower case"),
        [minute, hour, day, month, weekday] => [minute, hour, day, month, weekday],
        [_, _, _, _, _, _] => {
            bail!("it has six fields, and {FIVE}. There is no field for seconds or years")
        }
        _ => bail!("it has {} fields, and {FIVE}", words.len()),
    })
}

struct Parser {
    dialect: Option<Dialect>,
    traps: Vec<String>,
}

impl Parser {
    fn field(&mut self, field: &Field, text: &str) -> Result<Set> {
        let mut read = text;
        if let (Some(end), None | Some(Dialect::Cron)) = (text.find(['#', '~']), self.dialect) {
            read = &text[..end];
            self.traps.push(format!("Debian's cron reads {} {text} as just {read}", field.name));
        }
        let mut values = Vec::new();
        for item in read.split(',') {
            let item = self.item(field, item).with_context(|| format!("{} {text}", field.name))?;
            values.extend(item);
        }
        Ok(values.into_iter().collect())
    }

    fn item(&mut self, field: &Field, item: &str) -> Result<Vec<u32>> {
        let Field { name, low, high, .. } = *field;
        let is_debian = self.dialect == Some(Dialect::Cron);
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => {
                let step = number(step).filter(|&step| step > 0);
                (range, Some(step.context("a step must be a number from 1 up")?))
            }
            None => (item, None),
        };
        // Sunday's second number doesn't lengthen the week.
        let top = if name == WEEKDAY.name { 6 } else { high };
        let (first, last) = match range.split_once('-') {
            None if range == "*" || (range == "?" && !is_debian) => (low, top),
            Some((first, last)) => (field.value(first)?, field.value(last)?),
            None => match (field.value(range)?, step) {
                (value, None) => (value, value),
                (value, Some(step)) => {
                    ensure!(!is_debian, "cron needs a range before a step: {value}-{top}/{step}");
                    (value, top.max(value))
                }
            },
        };
        if first > last {
            self.traps.push(format!(
                "{name} {range} runs backwards, so it matches nothing; list the values, or split the range in two"
            ));
        }
        if last > top && matches!(self.dialect, Some(Dialect::Github | Dialect::Kubernetes)) {
            self.traps.push("this scheduler's weekdays are 0 to 6; write Sunday as 0".to_owned());
        }
        let values: Vec<u32> = (first..=last).step_by(step.unwrap_or(1) as usize).collect();
        if let (Some(step), "*") = (step, range) {
            self.traps.extend(uneven_step(field, item, step, top - low + 1, &values));
        }
        Ok(values)
    }
}

/// A step starts afresh in each hour, day or month, so one that doesn't divide it is no interval.
fn uneven_step(field: &Field, item: &str, step: u32, size: u32, values: &[u32]) -> Option<String> {
    let name = field.name;
    let meaning = match values {
        _ if size.is_multiple_of(step) || name == WEEKDAY.name => return None,
        [only] => format!("{name} {only} only"),
        [first, second] => format!("{name}s {first} and {second}"),
        [first, second, third] => format!("{name}s {first}, {second} and {third}"),
        [first, second, .., last] => format!("{name}s {first}, {second} and so on to {last}"),
        [] => return None,
    };
    Some(format!("{item} is not every {step} {name}s: a step starts afresh, so it means {meaning}"))
}

impl Field {
    fn value(&self, text: &str) -> Result<u32> {
        let named = self.names.iter().position(|name| name[..3].eq_ignore_ascii_case(text));
        let value = named.map(|index| index as u32 + self.low).or_else(|| number(text));
        value.filter(|value| (self.low..=self.high).contains(value)).with_context(|| {
            let names =
                if self.names.is_empty() { "" } else { ", or a name's first three letters" };
            format!("expected {} to {}{names}", self.low, self.high)
        })
    }
}

/// Digits only: `parse` alone would take a sign.
pub fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
