//! A scratch directory in which to run the binary, and what came of it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const RUNWATCH: &str = env!("CARGO_BIN_EXE_runwatch");

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Waits for a condition, and fails the test if it takes absurdly long.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The working directory and home of a test, with its ledger under `state/`.
pub struct Sandbox {
    root: TempDir,
}

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox { root: TempDir::new().unwrap() }
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox::default()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, in this sandbox, with the built `runwatch` first on its `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let built = Path::new(RUNWATCH).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.root.path())
            .env_clear()
            .env("PATH", format!("{built}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", self.root.path())
            .env("TZ", "UTC")
            .env("RUNWATCH_DIR", self.path("state"))
            .env("RUNWATCH_ROOT", self.path("root"))
            .stdin(Stdio::null());
        command
    }

    /// `runwatch` with these arguments, split as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(RUNWATCH);
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs with the clock starting at `now`, an RFC 3339 time.
    pub fn run_at(&self, now: &str, arguments: &str) -> Ran {
        Ran::of(self.command(arguments).env("RUNWATCH_NOW", now))
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.program("sh").args(["-c", script]))
    }

    /// Every file of the ledger, sorted.
    pub fn ledger_files(&self) -> Vec<PathBuf> {
        let pattern = self.path("state/ledger/*/*/*.jsonl");
        glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap).collect()
    }

    pub fn ledger_text(&self) -> String {
        self.ledger_files().iter().map(|path| self.read(path)).collect()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(!stderr.contains("panicked at"), "{stderr}");
        Ran { status: output.status, stdout, stderr }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.status.code(), Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or error holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.holds(text), "expected {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Ran {
        assert!(!self.holds(text), "expected no {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn is_silent(self) -> Ran {
        assert_eq!((self.stdout.as_str(), self.stderr.as_str()), ("", ""));
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The only line of standard output.
    #[track_caller]
    pub fn json(&self) -> Value {
        let mut lines = self.json_lines();
        assert_eq!(lines.len(), 1, "\n{}{}", self.stdout, self.stderr);
        lines.remove(0)
    }

    fn holds(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}
