//! Durations, sizes and counts, as people type and read them.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

/// Longer spans are typing mistakes, and would overflow time arithmetic.
const LONGEST_DURATION: Duration = Duration::from_hours(1000 * 366 * 24);

/// `90s`, `1.5h`, `2d 12h`. A bare number is seconds, as for `timeout`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    let duration = duration.context("expected a duration such as 30s, 15m, 2h or 7d")?;
    ensure!(duration <= LONGEST_DURATION, "a duration can be at most 1,000 years");
    Ok(duration)
}

/// `512`, `10kB` (1,000s), `10KiB` or `10K` (1,024s, as for `du` and `ls`).
pub fn parse_size(text: &str) -> Result<u64> {
    const EXPECTED: &str = "expected a size such as 512, 10kB, 1.5MB or 2GiB";
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_ascii_lowercase();
    let factor = match unit.split_at_checked(1) {
        None | Some(("b", "")) => 1.0,
        Some((prefix, suffix)) => {
            let power = "kmgtp".find(prefix).context(EXPECTED)? as i32 + 1;
            match suffix {
                "b" => 1000f64.powi(power),
                "" | "i" | "ib" => 1024f64.powi(power),
                _ => bail!(EXPECTED),
            }
        }
    };
    let number: f64 = number.trim().parse().ok().context(EXPECTED)?;
    ensure!(number >= 0.0, EXPECTED);
    Ok((number * factor).round() as u64)
}

/// `15,000`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 row`, `15,000 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A whole number grouped in thousands; any other with all its digits.
pub fn number(value: f64) -> String {
    if value.fract() != 0.0 || !value.is_finite() || value.abs() >= 1e18 {
        return value.to_string();
    }
    format!("{}{}", if value < 0.0 { "-" } else { "" }, count(value.abs() as u64))
}

/// `20 bytes`, `1.5 MB`.
pub fn size(bytes: u64) -> String {
    if bytes < 10_000 {
        return counted(bytes, "byte");
    }
    let power = bytes.ilog10() / 3;
    let unit = ["kB", "MB", "GB", "TB", "PB", "EB"][power as usize - 1];
    format!("{:.1} {unit}", bytes as f64 / 1000f64.powi(power as i32))
}

/// The two largest units: `35ms`, `4.2s`, `12m 5s`, `3h 37m`, `2d 4h`.
pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    let (large, large_unit, small, small_unit) = match whole {
        _ if seconds == 0.0 => return "0s".to_owned(),
        _ if seconds < 0.9995 => return format!("{:.0}ms", seconds * 1000.0),
        0..60 => return format!("{}s", (seconds * 10.0).round() / 10.0),
        60..3600 => (whole / 60, "m", whole % 60, "s"),
        3600..86_370 => ((whole + 30) / 3600, "h", (whole + 30) / 60 % 60, "m"),
        _ => {
            let hours = whole.saturating_add(1800) / 3600;
            (hours / 24, "d", hours % 24, "h")
        }
    };
    match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    }
}
