//! One pass over one file or stream: hash it, unpack it, tell its format, and read that.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use nix::fcntl::OFlag;

use super::compression::Compression;
use super::format::Format;
use super::name::{Claim, Name};
use super::observation::{Flaw, FlawKind, Observation, Reading};
use super::sha256::Hashed;
use super::window::Window;
use super::{csv, json, parquet, pg_custom, sql_dump, sqlite, tar, text, zip};

/// Some files unpack to themselves.
const MOST_LAYERS: u8 = 4;
/// A workbook with a password is no zip, but an OLE file.
const ENCRYPTED_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

/// Leaves the observation's path to the caller.
pub fn observe_file(path: &Path, reading: &Reading, bar: Option<&ProgressBar>) -> Observation {
    read_file(path, reading, bar).unwrap_or_else(|flaw| Observation {
        format: Format::Unknown.names().0.into(),
        flaw: Some(flaw),
        ..Observation::default()
    })
}

pub fn observe_stream(source: impl Read + Send, reading: &Reading) -> Observation {
    let name = Name { claim: Claim::Stream, compression: None };
    let seen = Layer::outermost(name, reading, None).observe(Hashed::new(source, None), u64::MAX);
    Observation { path: "-".into(), ..seen }
}

fn read_file(
    path: &Path,
    reading: &Reading,
    bar: Option<&ProgressBar>,
) -> Result<Observation, Flaw> {
    // Opening a FIFO would otherwise wait for a writer.
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags.bits()).open(path)?;
    let before = file.metadata()?;
    refuse_special(&before)?;
    // The limit ends the read of a file that keeps growing.
    let source = Hashed::new((&file).take(before.len()), bar);
    let layer = Layer::outermost(Name::of(path), reading, Some(&file));
    let mut seen = layer.observe(source, before.len());
    let after = file.metadata()?;
    if (after.len(), after.modified().ok()) != (before.len(), before.modified().ok()) {
        seen.flaw = Some(Flaw::incomplete(
            "still being written: it changed while it was read; make the job wait for its writer",
        ));
    }
    Ok(seen)
}

fn refuse_special(metadata: &Metadata) -> Result<(), Flaw> {
    let what = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_dir() => "a directory",
        _ => "a device",
    };
    Err(Flaw::unreadable(format!(
        "is {what}, not a regular file; to check a stream, give - as the path"
    )))
}

/// The file itself, or what is left of it once unpacked or decoded.
#[derive(Clone, Copy)]
struct Layer<'a> {
    name: Name,
    reading: &'a Reading,
    /// Set while the layer's bytes are those on disk.
    file: Option<&'a File>,
    depth: u8,
}

impl<'a> Layer<'a> {
    fn outermost(name: Name, reading: &'a Reading, file: Option<&'a File>) -> Layer<'a> {
        let declared = |format| Name { claim: Claim::Exactly(format), compression: None };
        Layer { name: reading.format.map_or(name, declared), reading, file, depth: 0 }
    }

    fn observe(self, mut source: Hashed<impl Read + Send>, size: u64) -> Observation {
        let mut seen = Observation::default();
        let mut input = Window::new(&mut source, size);
        let result = self.read(&mut input, &mut seen);
        let (_, ending) = input.finish();
        seen.flaw = ending.map_err(Flaw::from).and(result).err();
        (seen.bytes, seen.sha256) = source.finish();
        if !seen.format.contains('+') {
            seen.unpacked_bytes = seen.unpacked_bytes.max(seen.bytes);
        }
        if seen.flaw.is_some() {
            seen.emptiness = None;
        }
        seen
    }

    fn read(self, input: &mut Window, seen: &mut Observation) -> Result<(), Flaw> {
        let claimed = match self.name.claim {
            Claim::Exactly(format) => Some(format),
            _ => None,
        };
        seen.format = claimed.unwrap_or(Format::Unknown).names().0.into();
        seen.is_data = self.name.claim == Claim::Data || claimed.is_some_and(is_data);
        let head = input.view();
        if head.is_empty() {
            seen.emptiness = Some("no bytes");
            seen.rows = claimed.filter(|&format| has_rows(format)).map(|_| 0);
            return Ok(());
        }
        if claimed == Some(Format::Unknown) || self.depth == MOST_LAYERS {
            return Ok(());
        }
        let name = Name { compression: None, ..self.name };
        let inner = Layer { name, file: None, depth: self.depth + 1, ..self };
        let compression = Compression::sniff(head);
        self.check_compression(compression, head, seen)?;
        if let Some(compression) = compression {
            return compression.read(input, seen, |unpacked, seen| inner.read(unpacked, seen));
        }
        if let [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = head {
            let size = head.len() as u64;
            let mut decoded =
                DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
            return inner.read(&mut Window::new(&mut decoded, size), seen);
        }
        let found = Format::sniff(head);
        seen.format = found.names().0.into();
        let format = self.settle(found, input)?;
        seen.format = format.names().0.into();
        seen.is_data |= is_data(format);
        match self.read_as(format, input, seen) {
            // A guess that proved wrong is no fault of the file.
            Err(flaw) if claimed.is_none() && flaw.kind == FlawKind::WrongFormat => {
                *seen = Observation::default();
                seen.format = Format::Unknown.names().0.into();
                Ok(())
            }
            result => result,
        }
    }

    fn check_compression(
        self,
        found: Option<Compression>,
        head: &[u8],
        seen: &mut Observation,
    ) -> Result<(), Flaw> {
        let expected = match (self.name.compression, self.name.claim) {
            (named, _) if named == found => return Ok(()),
            // pandas suggests `.parquet.gzip` for Parquet whose pages are compressed.
            (_, Claim::Exactly(Format::Parquet)) if found.is_none() => return Ok(()),
            (Some(compression), _) => compression.name(),
            (None, Claim::Exactly(format)) if self.reading.format.is_none() => format.names().1,
            (None, _) => return Ok(()),
        };
        let content = Format::sniff(head);
        seen.format = found.map_or(content.names().0, Compression::name).into();
        Err(match found {
            Some(found) => mismatch(&format!("{} data", found.name()), expected),
            None => mislabelled(content, expected, head),
        })
    }

    /// The format to read as, given what the name says and what the first bytes do.
    fn settle(self, found: Format, input: &Window) -> Result<Format, Flaw> {
        use Format::*;
        let head = input.view();
        let wants_columns = self.name.claim == Claim::Stream || !self.reading.probes.is_empty();
        match (self.name.claim, found) {
            (Claim::Exactly(claimed), _) if claimed == found => Ok(found),
            (Claim::Exactly(Text), _) => Ok(Text),
            (Claim::Exactly(table @ (Csv | Tsv | Json | Jsonl)), Text) => Ok(table),
            // A fixed-width source leaves NULs in cells, but none in the header.
            (Claim::Exactly(table @ (Csv | Tsv)), Unknown) if starts_with_text(head) => Ok(table),
            (Claim::Exactly(Jsonl), Json) => Ok(Jsonl),
            (Claim::Exactly(PgDump), PgCustom) => Ok(PgCustom),
            (Claim::Exactly(Xml), Mysqldump | Text | Unknown) => Ok(found),
            (Claim::Exactly(Zip), Unknown) if head.starts_with(ENCRYPTED_OFFICE) => Ok(Unknown),
            // An old tar and a self-extracting zip have no signature at the start.
            (Claim::Exactly(archive @ (Tar | Zip)), Unknown) => Ok(archive),
            // SQLCipher encrypts the header too, but still writes whole pages.
            (Claim::Exactly(Sqlite), Unknown) if head.len().is_multiple_of(512) => Ok(Unknown),
            (Claim::Exactly(claimed), _) => Err(mislabelled(found, claimed.names().1, head)),
            (Claim::Data, _) if found.is_markup() => Err(mislabelled(found, "data", head)),
            (Claim::Data, Text) if text::is_error_message(head) => Err(Flaw::error_message(head)),
            // Standard output may be meant to be a page, but not one that names an error.
            (Claim::Stream, XmlError) => Err(mislabelled(found, "data", head)),
            (Claim::Stream, Html) if title(head).is_some_and(is_http_error) => {
                Err(mislabelled(found, "data", head))
            }
            (Claim::Data, Text) => Ok(sql_dump::failed_client(head).unwrap_or(Text)),
            (Claim::Log, Unknown) => Ok(Unknown),
            (Claim::Log, _) => Ok(Text),
            (_, Json) if !wants_columns => Ok(Text),
            (_, Text) if self.reading.delimiter.is_some() => Ok(Csv),
            (_, Text) if wants_columns && csv::is_likely(input) => Ok(Csv),
            (Claim::Stream, Text) if matches!(head.trim_ascii(), b"null") => Ok(Json),
            _ => Ok(found),
        }
    }

    fn read_as(
        self,
        format: Format,
        input: &mut Window,
        seen: &mut Observation,
    ) -> Result<(), Flaw> {
        match format {
            Format::Csv | Format::Tsv => return csv::read(input, format, self.reading, seen),
            Format::Json | Format::Jsonl => return json::read(input, format, self.reading, seen),
            Format::Parquet => return parquet::read(self.seekable(input)?, self.reading, seen),
            Format::Zip => return zip::read(self.seekable(input)?, seen),
            Format::Tar => return tar::read(input, seen),
            Format::PgCustom => return pg_custom::read(input, seen),
            Format::Sqlite => return sqlite::read(input, seen),
            Format::PgDump | Format::PgDumpall | Format::Mysqldump | Format::SqliteDump => {
                return sql_dump::read(input, format, seen);
            }
            Format::Text | Format::Html | Format::Xml | Format::XmlError => text::read(input, seen),
            Format::Unknown => {}
        }
        Ok(())
    }

    /// For a format whose index is at its end. A stream has to be put on disk first.
    fn seekable(self, input: &mut Window) -> io::Result<File> {
        let mut file = self.file.map_or_else(tempfile::tempfile, File::try_clone)?;
        match self.file {
            Some(_) => input.drain(|_| {}),
            None => drop(io::copy(input, &mut file)?),
        }
        file.rewind()?;
        Ok(file)
    }
}

fn is_data(format: Format) -> bool {
    !format.is_markup() && !matches!(format, Format::Text | Format::Unknown)
}

fn starts_with_text(head: &[u8]) -> bool {
    let control = head.iter().position(|&byte| byte.is_ascii_control() && byte != b'\t');
    let is_sparse = memchr::memchr_iter(0, head).count() * 4 < head.len();
    is_sparse
        && control.is_some_and(|at| at > 2 && matches!(head[at], b'\n' | b'\r'))
        && head.iter().all(|&byte| !matches!(byte, 1..=8))
}

fn has_rows(format: Format) -> bool {
    matches!(format, Format::Csv | Format::Tsv | Format::Json | Format::Jsonl | Format::Text)
}

fn mismatch(found: &str, expected: &str) -> Flaw {
    Flaw::wrong_format(format!("holds {found}; expected {expected} (if that is meant: --format)"))
}

fn mislabelled(found: Format, expected: &str, head: &[u8]) -> Flaw {
    let flaw = mismatch(found.names().1, expected);
    match found {
        Format::Html | Format::XmlError => {
            let detail = format!("holds {}; expected {expected}", found.names().1);
            Flaw::wrong_format(detail).quoting(title(head).unwrap_or(head))
        }
        Format::Text | Format::Json | Format::Xml => flaw.quoting(head),
        Format::Unknown if matches!(head, [(1..), 0, (1..), 0, ..] | [0, (1..), 0, (1..), ..]) => {
            mismatch("UTF-16 with no byte-order mark", expected)
        }
        _ => flaw,
    }
}

fn title(page: &[u8]) -> Option<&[u8]> {
    let after = |tag: &[u8]| Some(&page[memchr::memmem::find(page, tag)? + tag.len()..]);
    let start = [&b"<title>"[..], b"<Message>", b"<h1>"].into_iter().find_map(after)?;
    start.split(|&byte| byte == b'<').next()
}

/// `404 Not Found`, but not `404 orders`.
fn is_http_error(title: &[u8]) -> bool {
    const REASONS: [&str; 8] =
        ["Moved", "Bad ", "Unauthorized", "Forbidden", "Not ", "Internal", "Service", "Gateway"];
    matches!(title.trim_ascii(), [b'3'..=b'5', b'0', b'0'..=b'9', b' ', reason @ ..]
        if REASONS.iter().any(|it| reason.starts_with(it.as_bytes())))
}
