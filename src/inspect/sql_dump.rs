//! Dumps that are SQL text: `pg_dump`, `pg_dumpall`, `mysqldump`, `mariadb-dump` and SQLite's `.dump`.

use std::io::BufRead;

use twox_hash::XxHash3_128;

use super::format::Format;
use super::observation::{Flaw, Observation};
use super::text;
use super::window::Window;

/// No line that matters needs more of itself in view.
const LONGEST_MARK: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// Opens or closes one of [`TRAILERS`].
    Opens(usize),
    Closes(usize),
    Table,
    Role,
    /// Differs between two dumps of the same data.
    Stamp,
    Rollback,
}

/// Counting each pair catches a broken dump anywhere in several that were joined.
const TRAILERS: [&str; 6] = [
    "PostgreSQL database cluster dump complete",
    "PostgreSQL database dump complete",
    "Dump completed",
    "SET SQL_MODE=@OLD_SQL_MODE",
    "</mysqldump>",
    "COMMIT;",
];

/// How a line starts. The first match counts.
const MARKS: [(&str, Mark); 36] = [
    ("-- PostgreSQL database cluster dump complete", Mark::Closes(0)),
    ("-- PostgreSQL database cluster dump", Mark::Opens(0)),
    ("-- PostgreSQL database dump complete", Mark::Closes(1)),
    ("-- PostgreSQL database dump", Mark::Opens(1)),
    ("-- MySQL dump ", Mark::Opens(2)),
    ("-- MariaDB dump ", Mark::Opens(2)),
    ("-- Dump completed", Mark::Closes(2)),
    ("/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE", Mark::Opens(3)),
    ("/*!40101 SET SQL_MODE=", Mark::Closes(3)),
    ("<mysqldump", Mark::Opens(4)),
    ("</mysqldump>", Mark::Closes(4)),
    ("PRAGMA foreign_keys=OFF;", Mark::Opens(5)),
    ("COMMIT", Mark::Closes(5)),
    ("END TRANSACTION", Mark::Closes(5)),
    ("ROLLBACK; -- due to errors", Mark::Rollback),
    ("CREATE TABLE ", Mark::Table),
    ("CREATE UNLOGGED TABLE ", Mark::Table),
    ("CREATE FOREIGN TABLE ", Mark::Table),
    ("CREATE INDEX ", Mark::Table),
    ("SELECT * FROM pg_catalog.pg_restore_relation_stats(", Mark::Table),
    ("ALTER TABLE ", Mark::Table),
    ("COPY ", Mark::Table),
    ("INSERT ", Mark::Table),
    ("REPLACE ", Mark::Table),
    ("LOCK TABLES ", Mark::Table),
    ("\t<table_", Mark::Table),
    ("CREATE ROLE ", Mark::Role),
    ("\\restrict ", Mark::Stamp),
    ("\\unrestrict ", Mark::Stamp),
    ("-- Started on ", Mark::Stamp),
    ("-- Completed on ", Mark::Stamp),
    // The position in the server's log moves with every other database.
    ("SET @@GLOBAL.GTID_PURGED=", Mark::Stamp),
    ("-- CHANGE MASTER TO ", Mark::Stamp),
    ("CHANGE MASTER TO ", Mark::Stamp),
    ("-- CHANGE REPLICATION SOURCE TO ", Mark::Stamp),
    ("-- SET GLOBAL gtid_slave_pos=", Mark::Stamp),
];

/// What a client prints in place of a dump, or before one.
const CLIENT_MESSAGES: [(&str, Format); 7] = [
    ("pg_dump: ", Format::PgDump),
    ("pg_dumpall: ", Format::PgDumpall),
    ("mysqldump: ", Format::Mysqldump),
    ("mariadb-dump: ", Format::Mysqldump),
    ("Usage: mysqldump", Format::Mysqldump),
    ("Usage: mariadb-dump", Format::Mysqldump),
    ("Enter password: ", Format::Mysqldump),
];

/// Whether any mark starts with this byte, which rules out most lines at once.
const STARTS_A_MARK: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    while index < MARKS.len() {
        table[MARKS[index].0.as_bytes()[0] as usize] = true;
        index += 1;
    }
    table
};

fn mark(line: &[u8]) -> Option<Mark> {
    let first = *line.first().filter(|&&first| STARTS_A_MARK[first as usize])?;
    let matches = |start: &[u8]| start[0] == first && line.starts_with(start);
    MARKS.iter().find(|(start, _)| matches(start.as_bytes())).map(|&(_, mark)| mark)
}

/// A script that someone wrote has none of these headers, and is plain text.
pub fn sniff(head: &[u8]) -> Option<Format> {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', head).map(|at| at + 1));
    let mut lines = starts.map(|start| &head[start..]).take(40);
    while let Some(line) = lines.next() {
        match mark(line) {
            Some(Mark::Opens(0)) => return Some(Format::PgDumpall),
            Some(Mark::Opens(1)) => return Some(Format::PgDump),
            Some(Mark::Opens(2..=4)) => return Some(Format::Mysqldump),
            Some(Mark::Opens(_)) if lines.next()?.starts_with(b"BEGIN TRANSACTION;") => {
                return Some(Format::SqliteDump);
            }
            _ => {}
        }
    }
    let is_sandboxed = head.starts_with(b"/*M!999999\\- enable the sandbox mode");
    is_sandboxed.then_some(Format::Mysqldump)
}

/// The dump whose client wrote this message.
pub fn failed_client(head: &[u8]) -> Option<Format> {
    let message = CLIENT_MESSAGES.iter().find(|(start, _)| head.starts_with(start.as_bytes()));
    message.map(|&(_, format)| format)
}

pub fn read(input: &mut Window, format: Format, seen: &mut Observation) -> Result<(), Flaw> {
    seen.stray_line = stray_line(input.view());
    let (mut opened, mut closed) = ([0; TRAILERS.len()], [0; TRAILERS.len()]);
    let (mut has_table, mut has_role, mut rolled_back) = (false, false, false);
    let digest = each_mark(input, |mark| match mark {
        Mark::Opens(pair) => opened[pair] += 1,
        Mark::Closes(pair) => closed[pair] += 1,
        Mark::Table => has_table = true,
        Mark::Role => has_role = true,
        Mark::Rollback => rolled_back = true,
        Mark::Stamp => {}
    });
    seen.set_inner_digest(&digest);
    let is_globals_only = format == Format::PgDumpall && has_role && opened[1] == 0;
    seen.emptiness = (!has_table && !is_globals_only).then_some("a dump with no tables");
    let pairs = match format {
        Format::SqliteDump if rolled_back => {
            return Err(Flaw::incomplete("ends in ROLLBACK: sqlite3 found the database damaged"));
        }
        Format::SqliteDump => 5..6,
        Format::Mysqldump => 2..5,
        _ => 0..2,
    };
    match pairs.into_iter().find(|&pair| closed[pair] < opened[pair]) {
        Some(pair) => Err(Flaw::incomplete(format!(
            "cut short: the dump's trailer, `{}`, is missing",
            TRAILERS[pair]
        ))),
        None => Ok(()),
    }
}

/// Reports the marked lines, and digests all but those that hold stamps.
fn each_mark(input: &mut Window, mut report: impl FnMut(Mark)) -> XxHash3_128 {
    let mut digest = XxHash3_128::new();
    let (mut at_line_start, mut in_stamp) = (true, false);
    loop {
        let bytes = input.view();
        let usable = bytes.len().saturating_sub(if input.reaches_end() { 0 } else { LONGEST_MARK });
        let newlines = memchr::memchr_iter(b'\n', &bytes[..usable]).map(|at| at + 1);
        let mut digested = 0;
        for start in at_line_start.then_some(0).into_iter().chain(newlines) {
            if start == usable {
                break;
            }
            let mark = mark(&bytes[start..]).inspect(|&mark| report(mark));
            let is_stamp = matches!(mark, Some(Mark::Stamp | Mark::Closes(2)));
            if is_stamp != in_stamp {
                digest.write(if in_stamp { &[] } else { &bytes[digested..start] });
                (digested, in_stamp) = (start, is_stamp);
            }
        }
        digest.write(if in_stamp { &[] } else { &bytes[digested..usable] });
        at_line_start = bytes[..usable].last().map_or(at_line_start, |&last| last == b'\n');
        input.consume(usable);
        if !input.advance() {
            return digest;
        }
    }
}

/// A line before the header that is neither a comment nor a statement.
fn stray_line(head: &[u8]) -> Option<String> {
    let lines = head.split(|&byte| byte == b'\n').take(40).map(<[u8]>::trim_ascii);
    let is_sql = |line: &[u8]| {
        matches!(line, [] | [b'-' | b'/' | b'#' | b'\\' | b'<' | b'*', ..] | [.., b';'])
    };
    lines.take_while(|line| mark(line).is_none()).find(|line| !is_sql(line)).map(text::excerpt)
}
