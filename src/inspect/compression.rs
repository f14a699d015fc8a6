//! Compressed streams, of any number of members.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use flate2::bufread::GzDecoder;
use twox_hash::XxHash3_128;

use super::observation::{Flaw, Observation};
use super::window::{USUAL_WIDTH, Window};

const BLOCKS_AHEAD: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub fn sniff(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, 4, 0, 0, 0, ..] => {
                Some(Compression::Zstd)
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Compression::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Compression::Bzip2),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
            Compression::Xz => "xz",
            Compression::Bzip2 => "bzip2",
        }
    }

    /// Lets `read_inside` read the unpacked bytes. A long stream is unpacked on another thread.
    pub fn read(
        self,
        packed: &mut Window,
        seen: &mut Observation,
        read_inside: impl FnOnce(&mut Window, &mut Observation) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        let (is_long, likely_size) = (!packed.reaches_end(), packed.view().len() as u64 * 8);
        let decoder = self.decoder(packed)?;
        thread::scope(|scope| {
            let source = if is_long { Box::new(Ahead::start(scope, decoder)?) } else { decoder };
            let mut digested = Digested { source, digest: XxHash3_128::new() };
            let mut unpacked = Window::new(&mut digested, likely_size);
            let inside = read_inside(&mut unpacked, seen);
            let (length, ending) = unpacked.finish();
            seen.format = format!("{}+{}", seen.format, self.name());
            seen.is_data |= ending.is_err();
            seen.unpacked_bytes = seen.unpacked_bytes.max(length);
            if seen.inner_digest.is_none() {
                seen.set_inner_digest(&digested.digest);
            }
            if length == 0 {
                seen.emptiness = ending.is_ok().then_some("nothing inside once unpacked");
            }
            ending.map_err(|error| self.flaw(&error)).and(inside)
        })
    }

    fn flaw(self, error: &io::Error) -> Flaw {
        Flaw::incomplete(match error.kind() {
            io::ErrorKind::UnexpectedEof => format!("cut short inside its {} stream", self.name()),
            _ => format!("its {} stream is damaged: {error}", self.name()),
        })
    }

    fn decoder<'a>(self, packed: impl BufRead + Send + 'a) -> io::Result<Decoder<'a>> {
        Ok(match self {
            Compression::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(packed)))),
            Compression::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed)),
            Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                // As `zstd --long=31` writes, where addresses are wide enough.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
                Box::new(decoder)
            }
        })
    }
}

type Decoder<'a> = Box<dyn Read + Send + 'a>;

/// Unlike flate2's `MultiGzDecoder`, allows the zeros with which bsdtar pads its output.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}

struct Digested<'a> {
    source: Decoder<'a>,
    digest: XxHash3_128,
}

impl Read for Digested<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.digest.write(&buffer[..length]);
        Ok(length)
    }
}

/// Reads on a thread that does nothing else, a few blocks ahead.
struct Ahead {
    block: io::Cursor<Vec<u8>>,
    full: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
}

impl Ahead {
    fn start<'scope>(
        scope: &'scope thread::Scope<'scope, '_>,
        mut source: Decoder<'scope>,
    ) -> io::Result<Ahead> {
        let (filled, full) = channel();
        let (spent, to_fill) = channel::<Vec<u8>>();
        for _ in 0..BLOCKS_AHEAD {
            let _ = spent.send(Vec::new());
        }
        thread::Builder::new().spawn_scoped(scope, move || {
            for mut block in to_fill {
                block.resize(2 * USUAL_WIDTH, 0);
                let (mut length, mut last_read) = (0, Ok(1));
                while length < block.len() && matches!(last_read, Ok(1..)) {
                    last_read = source.read(&mut block[length..]);
                    length += last_read.as_ref().unwrap_or(&0);
                }
                block.truncate(length);
                let _ = filled.send(Ok(block));
                if !matches!(last_read, Ok(1..)) {
                    let _ = filled.send(last_read.map(|_| Vec::new()));
                    return;
                }
            }
        })?;
        Ok(Ahead { block: io::Cursor::default(), full, spent })
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() {
            let Ok(next) = self.full.recv() else { break };
            let spent = std::mem::replace(&mut self.block, io::Cursor::new(next?));
            let _ = self.spent.send(spent.into_inner());
        }
        self.block.read(buffer)
    }
}
