//! What a file's name says that it holds.

use std::path::Path;

use super::compression::Compression;
use super::format::Format;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Exactly(Format),
    /// Data of a kind that the name leaves open, so anything but a web page.
    Data,
    /// A log may quote anything, so nothing is read into it.
    Log,
    /// Standard output: only its content can tell.
    Stream,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name {
    pub claim: Claim,
    pub compression: Option<Compression>,
}

impl Name {
    pub fn of(path: &Path) -> Name {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let suffixes = name.split_once('.').map_or("", |(_, suffixes)| suffixes);
        let mut suffixes = suffixes.rsplit('.').filter(|suffix| !is_incidental(suffix));
        let last = suffixes.next().unwrap_or_default();
        let (compression, suffix) = match last {
            "gz" | "gzip" | "bgz" => (Some(Compression::Gzip), suffixes.next()),
            "zst" | "zstd" => (Some(Compression::Zstd), suffixes.next()),
            "xz" => (Some(Compression::Xz), suffixes.next()),
            "bz2" => (Some(Compression::Bzip2), suffixes.next()),
            "tgz" => (Some(Compression::Gzip), Some("tar")),
            "tzst" => (Some(Compression::Zstd), Some("tar")),
            "txz" => (Some(Compression::Xz), Some("tar")),
            "tbz" | "tbz2" => (Some(Compression::Bzip2), Some("tar")),
            _ => (None, Some(last)),
        };
        let claim = match suffix.unwrap_or_default() {
            "csv" | "psv" => Claim::Exactly(Format::Csv),
            "tsv" => Claim::Exactly(Format::Tsv),
            "json" | "geojson" => Claim::Exactly(Format::Json),
            "jsonl" | "ndjson" => Claim::Exactly(Format::Jsonl),
            "parquet" => Claim::Exactly(Format::Parquet),
            "xml" => Claim::Exactly(Format::Xml),
            "tar" => Claim::Exactly(Format::Tar),
            "zip" | "xlsx" | "xlsm" | "docx" | "pptx" | "ods" | "odt" | "odp" => {
                Claim::Exactly(Format::Zip)
            }
            "sqlite" | "sqlite3" => Claim::Exactly(Format::Sqlite),
            // The first piece of a split file starts like the whole, and is meant to be cut short.
            "00" | "000" | "001" | "aa" | "partaa" | "part-aa" | "z01" => {
                Claim::Exactly(Format::Unknown)
            }
            // `index.html.bak` is a copy of a page.
            "bak" | "backup" if suffixes.next().is_some() => Claim::Nothing,
            // `pg_dump -Fd` leaves one with no bytes for an empty large object.
            "lz4" if suffixes.next() == Some("dat") => Claim::Nothing,
            "sql" | "dump" | "dmp" | "pgdump" | "db" | "bak" | "backup" | "rdb" | "bson"
            | "avro" | "orc" | "arrow" | "feather" | "7z" | "rar" | "lz4" | "gpg" | "age"
            | "pdf" | "png" | "jpg" | "jpeg" | "mmdb" => Claim::Data,
            "log" => Claim::Log,
            _ => Claim::Nothing,
        };
        Name { claim, compression }
    }
}

/// As in `orders.csv.tmp` and `orders.csv.2027-01-31`.
fn is_incidental(suffix: &str) -> bool {
    let is_date = suffix.len() >= 6 && suffix.bytes().take(4).all(|byte| byte.is_ascii_digit());
    is_date || matches!(suffix, "tmp" | "temp" | "new" | "part" | "partial")
}
