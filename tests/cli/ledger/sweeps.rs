//! Every cut and every flipped bit. There are too many for a process each, so these call the
//! ledger itself.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use runwatch::job::{JobName, Trigger};
use runwatch::ledger::record::Start;
use runwatch::ledger::verify::Soundness;
use runwatch::ledger::{Depth, Ledger, Month, RunId, Store};

use super::with_runs;
use crate::support::Sandbox;

struct Swept {
    _sandbox: Sandbox,
    store: Store,
    file: PathBuf,
    whole: Vec<u8>,
    job: JobName,
    now: Timestamp,
}

impl Swept {
    fn new(days: &[&str]) -> Swept {
        let (sandbox, mut files) = with_runs(days);
        let (store, file) = (Store::at(sandbox.path("state")), files.remove(0));
        let (job, now) = ("a".parse().unwrap(), "2026-01-20T00:00:00Z".parse().unwrap());
        Swept { _sandbox: sandbox, store, whole: fs::read(&file).unwrap(), file, job, now }
    }

    fn state(&self) -> Soundness {
        Ledger::of(&self.store).verify(None, &[]).unwrap().state()
    }

    fn append(&self) -> RunId {
        let start = Start::new(RunId::new(self.now), self.now, Trigger::Cron);
        self.store.writer(&self.job).unwrap().append(Month::of(self.now), &start).unwrap();
        start.run
    }

    /// Each run that can be read, and whether it has its finish.
    fn runs(&self) -> Vec<(RunId, bool)> {
        let history = Ledger::of(&self.store).job(&self.job).unwrap();
        history
            .last(1000, Depth::Full, self.now)
            .unwrap()
            .iter()
            .map(|run| (run.start.run, run.finish.is_some()))
            .collect()
    }
}

#[test]
fn a_ledger_cut_at_any_byte_recovers_with_every_whole_record() {
    let (swept, mut rng) = (Swept::new(&["01-01", "01-02"]), fastrand::Rng::with_seed(1));
    for cut in 0..swept.whole.len() {
        let lost = swept.whole.len() - cut;
        let whole_records = swept.whole[..=cut].iter().filter(|byte| **byte == b'\n').count();
        for fill in [Vec::new(), vec![0; lost], (0..lost + 9).map(|_| rng.u8(..)).collect()] {
            fs::write(&swept.file, [&swept.whole[..cut], &fill].concat()).unwrap();
            let appended = swept.append();
            assert_ne!(swept.state(), Soundness::Damaged, "cut at {cut}, filled with {fill:?}");
            let runs = swept.runs();
            let records: usize =
                runs.iter().map(|(_, is_finished)| 1 + usize::from(*is_finished)).sum();
            assert!(records > whole_records && runs.last().unwrap().0 == appended, "cut at {cut}");
        }
    }
}

#[test]
fn no_flipped_bit_reads_as_intact_before_or_after_an_append() {
    let swept = Swept::new(&["01-01"]);
    for bit in 0..swept.whole.len() * 8 {
        let mut flipped = swept.whole.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        fs::write(&swept.file, flipped).unwrap();
        assert_eq!(swept.state(), Soundness::Damaged, "bit {bit}");
        let appended = swept.append();
        // A spoilt last newline is just what a crash leaves, and the record before it is whole.
        let is_last_newline = bit / 8 == swept.whole.len() - 1;
        assert_eq!(
            swept.state(),
            if is_last_newline { Soundness::Recovered } else { Soundness::Damaged },
            "bit {bit}"
        );
        assert_eq!(swept.runs().last().unwrap().0, appended);
    }
}

#[test]
fn any_series_of_appends_and_crashes_keeps_what_was_acknowledged() {
    for seed in 0..30 {
        let (swept, mut rng) = (Swept::new(&["01-01"]), fastrand::Rng::with_seed(seed));
        let mut acknowledged = Vec::new();
        for _ in 0..20 {
            let before = swept.file.metadata().unwrap().len();
            let run = swept.append();
            let file = fs::File::options().write(true).open(&swept.file).unwrap();
            match rng.bool() {
                true => acknowledged.push(run),
                false => file.set_len(rng.u64(before..file.metadata().unwrap().len())).unwrap(),
            }
        }
        swept.append();
        assert_ne!(swept.state(), Soundness::Damaged, "seed {seed}");
        let runs = swept.runs();
        assert!(acknowledged.iter().all(|id| runs.iter().any(|(run, _)| run == id)), "seed {seed}");
    }
}
