//! What runwatch sees in output files.

mod backups;
mod expectations;
mod finding;
mod parquet;
mod tables;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

/// `runwatch check` of one file with this content.
fn check(name: &str, content: impl AsRef<[u8]>, options: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write(name, content);
    sandbox.run_at("2027-03-10T12:00:00Z", &format!("check {name} {options}"))
}

/// What is seen in a file that is right.
#[track_caller]
fn seen(name: &str, content: impl AsRef<[u8]>) -> Value {
    check(name, content, "--json").exits(0).json()["outputs"][0].take()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, content.as_ref()).unwrap();
    encoder.finish().unwrap()
}
