//! The formats, and how the first bytes tell them.

use memchr::memmem;

use super::{json, pg_custom, sql_dump};

/// Enough for a dump's header to follow a client's warnings.
const HEAD: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Tsv,
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
    Tar,
    Zip,
    #[value(name = "pg_dump")]
    PgDump,
    #[value(skip)]
    PgCustom,
    #[value(name = "pg_dumpall")]
    PgDumpall,
    #[value(alias = "mariadb-dump")]
    Mysqldump,
    Sqlite,
    SqliteDump,
    #[value(skip)]
    Html,
    #[value(skip)]
    Xml,
    #[value(skip)]
    XmlError,
    #[value(alias = "txt")]
    Text,
    #[value(name = "binary", alias = "unknown")]
    Unknown,
}

impl Format {
    /// Its name in the ledger, and in a sentence.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Format::Csv => ("csv", "CSV"),
            Format::Tsv => ("tsv", "TSV"),
            Format::Json => ("json", "JSON"),
            Format::Jsonl => ("jsonl", "JSON Lines"),
            Format::Parquet => ("parquet", "Parquet"),
            Format::Tar => ("tar", "a tar archive"),
            Format::Zip => ("zip", "a zip archive"),
            Format::PgDump => ("pg_dump", "a PostgreSQL dump"),
            Format::PgCustom => ("pg_dump-custom", "a PostgreSQL archive"),
            Format::PgDumpall => ("pg_dumpall", "a PostgreSQL cluster dump"),
            Format::Mysqldump => ("mysqldump", "a MySQL dump"),
            Format::Sqlite => ("sqlite", "a SQLite database"),
            Format::SqliteDump => ("sqlite-dump", "a SQLite dump"),
            Format::Html => ("html", "an HTML page"),
            Format::Xml => ("xml", "XML"),
            Format::XmlError => ("xml", "an XML error page"),
            Format::Text => ("text", "plain text"),
            Format::Unknown => ("unknown", "binary data"),
        }
    }

    pub(super) fn is_markup(self) -> bool {
        matches!(self, Format::Html | Format::Xml | Format::XmlError)
    }

    /// A table has no signature, so it is `Text` here.
    pub(super) fn sniff(bytes: &[u8]) -> Format {
        let head = &bytes[..bytes.len().min(HEAD)];
        let is_binary = memchr::memchr(0, head).is_some();
        match head {
            _ if is_binary && head.get(257..262) == Some(b"ustar") => Format::Tar,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
            [b'P', b'A', b'R', b'1' | b'E', ..] if is_binary => Format::Parquet,
            _ if head.starts_with(b"SQLite format 3\0") => Format::Sqlite,
            _ if pg_custom::is_known_version(head) => Format::PgCustom,
            _ if json::opens(head) => Format::Json,
            _ => sql_dump::sniff(head).or_else(|| markup(head)).unwrap_or(match is_binary {
                true => Format::Unknown,
                false => Format::Text,
            }),
        }
    }
}

/// Tells `<html>` and `<Error>` from the header `<DATE>,<OPEN>`.
fn markup(head: &[u8]) -> Option<Format> {
    let head = head.trim_ascii_start().strip_prefix(b"<")?.to_ascii_lowercase();
    let holds = |text: &str| memmem::find(&head, text.as_bytes()).is_some();
    let mut tags = head.split(|&byte| byte == b'<');
    let root = tags.find(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic));
    let root = root.and_then(|tag| tag.split(|byte| !byte.is_ascii_alphanumeric()).next());
    match root.unwrap_or_default() {
        _ if head.starts_with(b"!doctype html") => Some(Format::Html),
        b"html" => Some(Format::Html),
        _ if !head.starts_with(b"?xml") && !holds("</") && !holds("/>") => None,
        b"error" | b"errorresponse" => Some(Format::XmlError),
        b"head" | b"body" | b"title" | b"meta" | b"script" | b"center" | b"h1" | b"h2" | b"br"
            if !head.starts_with(b"?xml") =>
        {
            Some(Format::Html)
        }
        _ => Some(Format::Xml),
    }
}
