//! Runs two shell commands in turn, and prints their median times.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 5;
const LAUNCHES: usize = 1001;
const NOT_FOUND: i32 = 127;

type Timer = fn(&Bench, &str) -> Option<f64>;

pub struct Bench {
    filters: Vec<String>,
    /// Inputs are kept here between runs.
    directory: PathBuf,
    pub scale: f64,
}

impl Bench {
    pub fn from_arguments() -> Bench {
        let filters = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
        let scale = std::env::var("BENCH_SCALE").map_or(1.0, |scale| scale.parse().unwrap());
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bench-{scale}"));
        std::fs::create_dir_all(&directory).unwrap();
        println!(
            "{:<14}{:>9}{:>9}{:>7}{:>7}{:>8}{:>10}  peer",
            "case", "runwatch", "peer", "ratio", "target", "", "memory"
        );
        Bench { filters, directory, scale }
    }

    /// Makes an input unless an earlier run did.
    pub fn input(&self, name: &str, make: impl FnOnce(&Path)) {
        let (path, done) =
            (self.directory.join(name), self.directory.join(format!(".{name}.done")));
        if !done.exists() {
            make(&path);
            std::fs::write(done, "").unwrap();
        }
    }

    /// `target` is the highest ratio of our time to the peer's that is good enough.
    pub fn compare(
        &self,
        name: &str,
        prepare: impl FnOnce(),
        ours: &str,
        peer: &str,
        target: Option<f64>,
    ) {
        self.in_turns((Bench::time, ROUNDS), name, prepare, (ours, peer), target);
    }

    /// For commands so quick that a shell around them would drown the difference.
    pub fn compare_launches(
        &self,
        name: &str,
        prepare: impl FnOnce(),
        commands: (&str, &str),
        target: f64,
    ) {
        self.in_turns((Bench::launch, LAUNCHES), name, prepare, commands, Some(target));
    }

    fn in_turns(
        &self,
        (time, rounds): (Timer, usize),
        name: &str,
        prepare: impl FnOnce(),
        (ours, peer): (&str, &str),
        target: Option<f64>,
    ) {
        if !self.wants(name) {
            return;
        }
        prepare();
        let round = |_| time(self, ours).zip(time(self, peer));
        // The first round only warms the page cache.
        match round(0).and_then(|_| (0..rounds).map(round).collect::<Option<_>>()) {
            Some(times) => self.print(name, (ours, peer), times, target),
            None => println!("{name:<14}skipped: a program of `{ours}` or `{peer}` is missing"),
        }
    }

    fn launch(&self, line: &str) -> Option<f64> {
        let words = shell_words::split(line).unwrap();
        // By its whole path, or it would be started by a slower fork.
        let program = std::env::split_paths(&search_path())
            .map(|it| it.join(&words[0]))
            .find(|it| it.is_file())?;
        let (mut command, start) = (self.shell(program), Instant::now());
        let status = command.args(&words[1..]).status().unwrap();
        assert!(status.success(), "{status}: {line}");
        Some(start.elapsed().as_secs_f64())
    }

    fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    fn print(
        &self,
        name: &str,
        (ours, peer): (&str, &str),
        times: (Vec<f64>, Vec<f64>),
        target: Option<f64>,
    ) {
        let memory = self
            .peak_memory(ours)
            .map_or("?".into(), |kib| format!("{:.1} MiB", kib as f64 / 1024.0));
        let (ours, theirs) = (median(times.0), median(times.1));
        let ratio = ours / theirs;
        let result = target.map_or("", |target| if ratio <= target { "met" } else { "missed" });
        let target = target.map_or("-".into(), |target| format!("{target:.2}"));
        let [ours, theirs] = [ours, theirs]
            .map(|it| if it < 0.1 { format!("{:.2}ms", it * 1e3) } else { format!("{it:.3}s") });
        println!(
            "{name:<14}{ours:>9}{theirs:>9}{ratio:>7.2}{target:>7}{result:>8}{memory:>10}  {peer}"
        );
    }

    /// Seconds, or nothing if a program is missing.
    pub fn time(&self, script: &str) -> Option<f64> {
        let start = Instant::now();
        let status = self.shell("bash").args(["-o", "pipefail", "-c", script]).status().unwrap();
        assert!(status.success() || status.code() == Some(NOT_FOUND), "{status}: {script}");
        status.success().then(|| start.elapsed().as_secs_f64())
    }

    /// In KiB, by GNU time.
    fn peak_memory(&self, script: &str) -> Option<u64> {
        let mut command = self.shell("time");
        let output =
            command.args(["-f", "%M", "bash", "-c", script]).stderr(Stdio::piped()).output();
        String::from_utf8_lossy(&output.ok()?.stderr).lines().last()?.parse().ok()
    }

    fn shell(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.directory)
            .env("PATH", search_path())
            .env("RUNWATCH_DIR", self.directory.join("state"))
            // Cargo's would send every program's loader through its folders.
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
    }
}

fn search_path() -> String {
    let built = Path::new(env!("CARGO_BIN_EXE_runwatch")).parent().unwrap().display();
    format!("{built}:{}", std::env::var("PATH").unwrap())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
