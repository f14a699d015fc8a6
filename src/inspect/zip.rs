//! zip archives, and so Office files.

use std::fs::File;
use std::io::{self, BufReader};

use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use super::observation::{Flaw, Observation};
use super::tar::Members;
use crate::units;

/// Where a document keeps the time at which it was saved.
const STAMPED: [&[u8]; 2] = [b"docProps/core.xml", b"meta.xml"];
/// Deflate can do no better, so more means members that overlap.
const HIGHEST_RATIO: u64 = 1032;

pub fn read(file: File, seen: &mut Observation) -> Result<(), Flaw> {
    let length = file.metadata()?.len();
    let mut archive = ZipArchive::new(BufReader::with_capacity(64 << 10, file)).map_err(|_| {
        Flaw::incomplete("cut short: the directory at the end of a zip archive is missing")
    })?;
    let (mut members, mut allowance) = (Members::default(), length.saturating_mul(HIGHEST_RATIO));
    for index in 0..archive.len() {
        verify(&mut archive, index, &mut members, &mut allowance).map_err(|_| {
            let number = units::count(index as u64 + 1);
            Flaw::incomplete(format!("damaged: member {number} doesn't unpack to its checksum"))
        })?;
    }
    members.report(seen);
    seen.unpacked_bytes = members.bytes();
    Ok(())
}

fn verify(
    archive: &mut ZipArchive<BufReader<File>>,
    index: usize,
    members: &mut Members,
    allowance: &mut u64,
) -> ZipResult<()> {
    let member = archive.by_index_data(index)?;
    members.add(member.name_raw(), member.is_file(), member.size());
    if member.encrypted() && member.crc32() == 0 {
        // AES leaves the checksum out, so nothing tells that the content is the same.
        members.digest.write(&fastrand::u64(..).to_le_bytes());
    } else if !STAMPED.contains(&member.name_raw()) {
        members.digest.write(&member.crc32().to_le_bytes());
        members.digest.write(&member.size().to_le_bytes());
    }
    let method = member.compression();
    let is_usual = matches!(method, CompressionMethod::Stored | CompressionMethod::Deflated);
    if is_usual && !member.encrypted() {
        let unpacked = io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
        let overlap = || io::Error::from(io::ErrorKind::InvalidData);
        *allowance = allowance.checked_sub(unpacked).ok_or_else(overlap)?;
    }
    Ok(())
}
