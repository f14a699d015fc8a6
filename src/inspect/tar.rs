//! tar archives. `tar t` passes one that is cut between members; only the end blocks tell.

use std::io::{self, ErrorKind, Read};

use tar::{EntryType, GnuExtSparseHeader, Header, PaxExtensions};
use twox_hash::XxHash3_128;

use super::observation::{Flaw, Observation};
use super::window::{self, Window};
use crate::units;

const BLOCK: u64 = 512;
const LONGEST_EXTENSION: u64 = 1 << 20;

/// The members of an archive, without their times and owners.
#[derive(Default)]
pub struct Members {
    pub digest: XxHash3_128,
    files: u64,
    bytes: u64,
}

impl Members {
    /// Digits are left out of the name, since it so often holds the date.
    pub fn add(&mut self, name: &[u8], is_file: bool, bytes: u64) {
        name.split(u8::is_ascii_digit).for_each(|piece| self.digest.write(piece));
        self.files += u64::from(is_file);
        self.bytes = self.bytes.saturating_add(if is_file { bytes } else { 0 });
    }

    pub fn report(&self, seen: &mut Observation) {
        seen.set_inner_digest(&self.digest);
        seen.emptiness = match (self.files, self.bytes) {
            (0, _) => Some("an archive with no files"),
            (_, 0) => Some("an archive whose files are all empty"),
            _ => None,
        };
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

pub fn read(input: &mut Window, seen: &mut Observation) -> Result<(), Flaw> {
    let mut members = Members::default();
    let result = walk(input, &mut members);
    members.report(seen);
    let after = units::counted(members.files, "file");
    result.map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => {
            Flaw::incomplete(format!("cut short: the archive is unfinished after {after}"))
        }
        _ if members.files == 0 => Flaw::wrong_format("holds binary data; expected a tar archive"),
        _ => Flaw::incomplete(format!("damaged: no valid tar header after {after}")),
    })
}

/// The `tar` crate's own walk takes the end of the file for the end of the archive.
fn walk(input: &mut Window, members: &mut Members) -> io::Result<()> {
    let mut header = Header::new_old();
    let (mut zero_blocks, mut extended_size, mut is_pg_dump) = (0, None, false);
    while zero_blocks < 2 {
        input.read_exact(header.as_mut_bytes())?;
        if header.as_bytes() == &[0; BLOCK as usize] {
            zero_blocks += 1;
            continue;
        }
        zero_blocks = 0;
        verify(&header)?;
        skip_sparse_map(input, &header)?;
        let (kind, name) = (header.entry_type(), header.path_bytes());
        let size = extended_size.take().map_or_else(|| header.entry_size(), Ok)?;
        // These two members hold the time of the dump and a random key.
        is_pg_dump |= *name == *b"toc.dat";
        let is_stamped = is_pg_dump && matches!(&*name, b"toc.dat" | b"restore.sql");
        match kind {
            EntryType::XHeader if size <= LONGEST_EXTENSION => {
                extended_size = read_extended_size(input, size)?;
            }
            EntryType::XHeader | EntryType::XGlobalHeader => window::pass(input, size, |_| {})?,
            _ => {
                let is_file = kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse();
                members.add(&name, is_file && !is_stamped && !name.ends_with(b"/"), size);
                members.digest.write(&header.link_name_bytes().unwrap_or_default());
                let digest = &mut members.digest;
                window::pass(input, size, |data| {
                    digest.write(if is_stamped { &[] } else { data })
                })?;
            }
        }
        window::pass(input, size.wrapping_neg() % BLOCK, |_| {})?;
    }
    Ok(())
}

fn verify(header: &Header) -> io::Result<()> {
    let mut recomputed = header.clone();
    recomputed.set_cksum();
    if header.cksum()? == recomputed.cksum()? { Ok(()) } else { Err(ErrorKind::InvalidData.into()) }
}

fn skip_sparse_map(input: &mut Window, header: &Header) -> io::Result<()> {
    let sparse = header.as_gnu().filter(|_| header.entry_type().is_gnu_sparse());
    let mut goes_on = sparse.is_some_and(|header| header.is_extended());
    while goes_on {
        let mut more = GnuExtSparseHeader::new();
        input.read_exact(more.as_mut_bytes())?;
        goes_on = more.is_extended();
    }
    Ok(())
}

/// A pax header gives the size of a member that is too large for its own header.
fn read_extended_size(input: &mut Window, length: u64) -> io::Result<Option<u64>> {
    let mut records = Vec::new();
    window::pass(input, length, |bytes| records.extend(bytes))?;
    let size = PaxExtensions::new(&records).flatten().find(|record| record.key_bytes() == b"size");
    Ok(size.and_then(|record| record.value().ok()?.parse().ok()))
}
