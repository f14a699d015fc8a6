//! SQLite database files, as <https://sqlite.org/fileformat.html> lays them out.

use std::io::Read;

use twox_hash::XxHash3_128;

use super::observation::{Flaw, Observation};
use super::window::Window;
use crate::units;

const HEADER: usize = 100;
const FREE_PAGE_COUNT: usize = 36;
const LEAF_PAGE: u8 = 13;

pub fn read(input: &mut Window, seen: &mut Observation) -> Result<(), Flaw> {
    // The file's header, and the start of that of the schema's first page.
    let mut head = [0; HEADER + 5];
    input.read_exact(&mut head).map_err(|_| Flaw::incomplete("cut short inside its header"))?;
    let number = |at: usize, width: usize| {
        head[at..at + width].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    // The header is left out of the digest, since it counts transactions that changed nothing.
    let (mut digest, mut length) = (XxHash3_128::new(), head.len() as u64);
    input.drain(|bytes| {
        digest.write(bytes);
        length += bytes.len() as u64;
    });
    seen.set_inner_digest(&digest);
    if head[HEADER] == LEAF_PAGE && number(HEADER + 3, 2) == 0 {
        seen.emptiness = Some("a database with no tables; was it copied without its -wal file?");
    }
    let page_size = if number(16, 2) == 1 { 65_536 } else { number(16, 2).max(512) };
    seen.unused_bytes = length.min(number(FREE_PAGE_COUNT, 4) * page_size);
    let count_is_current = number(24, 4) == number(92, 4);
    let pages = if count_is_current { number(28, 4) } else { length.div_ceil(page_size) };
    if length < pages * page_size {
        let (has, needs) = (units::count(length / page_size), units::counted(pages, "page"));
        return Err(Flaw::incomplete(format!("cut short: it has {has} of its {needs}")));
    }
    Ok(())
}
