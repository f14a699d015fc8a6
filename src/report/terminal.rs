//! Writing to standard output and error. Nothing here panics on a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Buffered standard output that drops styles unless it is a terminal, and honours `NO_COLOR`.
/// Flush it, or a write error is lost.
pub fn stdout() -> impl Write {
    io::BufWriter::new(anstream::stdout().lock())
}

/// Says `runwatch: MESSAGE` on standard error. The message may have several lines.
pub fn say(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(|line| inert(line).into_owned()).collect();
    // With nowhere to complain, the exit status has to do.
    let _ = io::stderr().write_all(format!("runwatch: {}\n", lines.join("\n")).as_bytes());
}

/// Writes one JSON object and a newline.
pub fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// Prints a command's whole answer: its JSON if that was asked for, else its line of text.
pub fn answer(text: &str, json: Option<serde_json::Value>) -> io::Result<()> {
    let mut out = stdout();
    match json {
        Some(json) => json_line(&mut out, &json)?,
        None => writeln!(out, "{}", inert(text))?,
    }
    out.flush()
}

/// Users' text with nothing in it that a terminal, or GitHub's log reader, would obey.
pub fn inert(text: &str) -> Cow<'_, str> {
    let obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_command = text.trim_start().starts_with("::");
    if !text.contains(obeyed) && !text.contains("##[") && !is_command {
        return Cow::Borrowed(text);
    }
    let escape = |c: char| if obeyed(c) { c.escape_default().to_string() } else { c.to_string() };
    let escaped = text.chars().map(escape).collect::<String>().replace("##[", "##\\[");
    Cow::Owned(if is_command { escaped.replacen("::", "\\::", 1) } else { escaped })
}

/// Users' text, made inert, in a style.
pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", inert(&text.to_string()))
}

/// The candidate that a mistyped word most likely means.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    // Jaro's measure can't see two swapped letters in a short word.
    let likeness = |other: &str| match strsim::osa_distance(&word, other) {
        1 if other.len() > 2 => 0.99,
        _ => strsim::jaro_winkler(&word, other),
    };
    candidates
        .into_iter()
        .map(|candidate| (likeness(&candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
