//! SHA-256 of everything that passes through a reader, on a thread of its own once that pays.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use indicatif::ProgressBar;
use sha2::{Digest, Sha256};

const BLOCK: usize = 1 << 20;
const BLOCKS_IN_FLIGHT: usize = 6;

pub struct Hashed<'a, R> {
    source: R,
    progress: Option<&'a ProgressBar>,
    bytes: u64,
    hasher: Sha256,
    worker: Option<Worker>,
}

impl<'a, R: Read> Hashed<'a, R> {
    pub fn new(source: R, progress: Option<&'a ProgressBar>) -> Self {
        Hashed { source, progress, bytes: 0, hasher: Sha256::new(), worker: None }
    }

    /// The number of bytes that were read, and their digest in hex.
    pub fn finish(self) -> (u64, String) {
        let hasher = self.worker.map_or(self.hasher, Worker::finish);
        let mut digest = [0; 64];
        hex::encode_to_slice(hasher.finalize(), &mut digest).expect("it is twice as long");
        (self.bytes, String::from_utf8_lossy(&digest).into_owned())
    }
}

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        match &mut self.worker {
            Some(worker) => worker.update(&buffer[..length]),
            None => self.hasher.update(&buffer[..length]),
        }
        let before = self.bytes;
        self.bytes += length as u64;
        if (before..self.bytes).contains(&(BLOCK as u64)) {
            self.worker = Worker::start(self.hasher.clone());
        }
        if let Some(progress) = self.progress {
            progress.inc(length as u64);
        }
        Ok(length)
    }
}

/// Does nothing but hash, since that is the slowest step of most scans.
struct Worker {
    block: Vec<u8>,
    full: Sender<Vec<u8>>,
    spent: Receiver<Vec<u8>>,
    thread: JoinHandle<Sha256>,
}

impl Worker {
    fn start(mut hasher: Sha256) -> Option<Worker> {
        let (full, to_hash) = channel::<Vec<u8>>();
        let (hashed, spent) = channel();
        for _ in 0..BLOCKS_IN_FLIGHT {
            hashed.send(Vec::with_capacity(BLOCK)).ok()?;
        }
        let work = move || {
            for mut block in to_hash {
                hasher.update(&block);
                block.clear();
                let _ = hashed.send(block);
            }
            hasher
        };
        let thread = thread::Builder::new().spawn(work).ok()?;
        Some(Worker { block: Vec::with_capacity(BLOCK), full, spent, thread })
    }

    fn update(&mut self, bytes: &[u8]) {
        if self.block.len() + bytes.len() > BLOCK {
            let next = self.spent.recv().expect("the thread outlives its sender");
            let _ = self.full.send(std::mem::replace(&mut self.block, next));
        }
        self.block.extend_from_slice(bytes);
    }

    fn finish(self) -> Sha256 {
        let _ = self.full.send(self.block);
        drop(self.full);
        self.thread.join().expect("hashing doesn't panic")
    }
}
