//! `pg_dump --format=custom`. It has no trailer, so its table of contents says what must follow.
//! The layout is that of `pg_backup_archiver.c` and `pg_backup_custom.c`.

use std::io::{self, ErrorKind, Read};

use twox_hash::XxHash3_128;

use super::observation::{Flaw, Observation};
use super::window::{self, Window};

const NO_DATA: u8 = 3;
const TABLE_BLOCK: u8 = 1;
const LARGE_OBJECTS_BLOCK: u8 = 3;
/// Entries that only a database with tables has. A dump of one section holds only some kinds.
const OF_TABLES: [&str; 6] =
    ["TABLE", "TABLE DATA", "FOREIGN TABLE", "INDEX", "CONSTRAINT", "STATISTICS DATA"];

/// Versions 1.12 (PostgreSQL 9.0) to 1.16 (17 and 18), with the usual 4-byte integers.
pub fn is_known_version(head: &[u8]) -> bool {
    matches!(head, [b'P', b'G', b'D', b'M', b'P', 1, 12..=16, _, 4, _, 1, ..])
}

pub fn read(input: &mut Window, seen: &mut Observation) -> Result<(), Flaw> {
    let mut archive = Archive { input, digest: XxHash3_128::new(), has_table: false };
    let result = archive.read();
    seen.set_inner_digest(&archive.digest);
    seen.emptiness = (!archive.has_table).then_some("a dump with no tables");
    result.map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Flaw::incomplete("cut short before the end of the dump's data"),
        _ => Flaw::incomplete("damaged: not as pg_dump wrote it; did it pass through a terminal?"),
    })
}

struct Archive<'a, 'b> {
    input: &'a mut Window<'b>,
    /// Of the strings and the data, so without the time of the dump.
    digest: XxHash3_128,
    has_table: bool,
}

impl Archive<'_, '_> {
    fn read(&mut self) -> io::Result<()> {
        let [.., minor, _, _, offset_size, _] = self.array::<11>()?;
        let (compression, time) = (if minor >= 15 { 1 } else { 5 }, 7 * 5);
        window::pass(self.input, compression + time, |_| {})?;
        // The database, and the versions of the server and of pg_dump.
        self.strings(3)?;
        let mut blocks = 0;
        for _ in 0..self.integer()? {
            blocks += u64::from(self.entry_has_data(minor, offset_size)?);
        }
        (0..blocks).try_for_each(|_| self.block())
    }

    fn entry_has_data(&mut self, minor: u8, offset_size: u8) -> io::Result<bool> {
        // Its id and whether it has data; two OIDs and its name.
        self.array::<10>()?;
        self.strings(3)?;
        let mut kind = Vec::<u8>::new();
        let length = self.length()?;
        window::pass(self.input, length.unwrap_or(0).min(100), |bytes| kind.extend(bytes))?;
        self.has_table |= OF_TABLES.iter().any(|it| it.as_bytes() == kind);
        // Its section; how to create, drop and fill it; its schema, tablespace and access method.
        self.integer()?;
        self.strings(if minor >= 14 { 6 } else { 5 })?;
        if minor >= 16 {
            self.integer()?;
        }
        // Its owner and whether it has OIDs; then its dependencies, up to a null.
        self.strings(2)?;
        while self.string()?.is_some() {}
        let [state] = self.array()?;
        window::pass(self.input, offset_size.into(), |_| {})?;
        Ok(state != NO_DATA)
    }

    fn block(&mut self) -> io::Result<()> {
        let [kind] = self.array()?;
        self.integer()?;
        match kind {
            TABLE_BLOCK => self.chunks()?,
            LARGE_OBJECTS_BLOCK => {
                while self.integer()? != 0 {
                    self.chunks()?;
                }
            }
            _ => return Err(ErrorKind::InvalidData.into()),
        }
        Ok(())
    }

    fn chunks(&mut self) -> io::Result<()> {
        while self.string()?.ok_or(ErrorKind::InvalidData)? > 0 {}
        Ok(())
    }

    fn strings(&mut self, count: usize) -> io::Result<()> {
        (0..count).try_for_each(|_| self.string().map(drop))
    }

    /// Its length, unless it is null.
    fn string(&mut self) -> io::Result<Option<u64>> {
        let length = self.length()?;
        window::pass(self.input, length.unwrap_or(0), |bytes| self.digest.write(bytes))?;
        Ok(length)
    }

    fn length(&mut self) -> io::Result<Option<u64>> {
        Ok(self.integer()?.try_into().ok())
    }

    fn integer(&mut self) -> io::Result<i64> {
        let [sign, magnitude @ ..] = self.array::<5>()?;
        let magnitude = i64::from(u32::from_le_bytes(magnitude));
        match sign {
            0 => Ok(magnitude),
            1 => Ok(-magnitude),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }
}
