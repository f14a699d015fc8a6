//! One pass over one file or stream.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use indicatif::ProgressBar;

use super::observation::{Flaw, Observation, Reading};
use super::sha256::Hashed;

pub fn observe_file(path: &Path, reading: &Reading, bar: Option<&ProgressBar>) -> Observation {
    let seen = match File::open(path) {
        Ok(file) => observe_stream(file, reading, bar),
        Err(error) => Observation { flaw: Some(error.into()), ..Observation::default() },
    };
    Observation { path: path.into(), ..seen }
}

pub fn observe_stream(source: impl Read, _: &Reading, bar: Option<&ProgressBar>) -> Observation {
    let mut source = Hashed::new(source, bar);
    let lines: io::Result<u64> =
        BufReader::new(&mut source).split(b'\n').map(|line| line.map(|_| 1)).sum();
    let (bytes, sha256) = source.finish();
    Observation {
        path: "-".into(),
        bytes,
        sha256,
        format: "text".into(),
        rows: lines.as_ref().ok().copied(),
        unpacked_bytes: bytes,
        emptiness: (bytes == 0).then_some("no bytes"),
        flaw: lines.err().map(|error| Flaw::incomplete(error.to_string())),
        ..Observation::default()
    }
}
