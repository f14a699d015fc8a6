//! Starting a program, and saying why that failed.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::SigmaskHow;
use nix::unistd::Pid;

use super::{Supervisor, sys};

#[derive(Debug)]
pub struct LaunchError {
    pub not_found: bool,
    /// Names the program, never its arguments.
    pub reason: String,
}

/// The words that run a script with `pipefail`. Debian's `sh` lacks it; BusyBox's has it.
pub fn shell(script: &OsStr) -> Vec<OsString> {
    let bash = Some(PathBuf::from("/bin/bash")).filter(|path| path.is_file());
    let program = bash.or_else(|| find_program("bash".as_ref())).unwrap_or("/bin/sh".into());
    vec![program.into(), "-o".into(), "pipefail".into(), "-c".into(), script.into()]
}

impl Supervisor {
    /// `prepare` sets the environment, directory and streams.
    pub(super) fn launch(
        &self,
        words: &[OsString],
        prepare: &dyn Fn(&mut Command) -> io::Result<()>,
    ) -> Result<Pid, LaunchError> {
        let (program, arguments) =
            words.split_first().map_or((OsStr::new(""), &[][..]), |it| (it.0, it.1));
        let mut launched = self.spawn(Command::new(program).args(arguments), prepare);
        // glibc hands a script with no `#!` to the shell by itself; musl doesn't.
        if launched.as_ref().is_err_and(|error| error.raw_os_error() == Some(nix::libc::ENOEXEC))
            && let Some(script) = find_program(program).filter(|it| !first_bytes(it).contains(&0))
        {
            launched = self.spawn(Command::new("/bin/sh").arg(script).args(arguments), prepare);
        }
        launched.map_err(|error| explain(program, &error))
    }

    fn spawn(
        &self,
        command: &mut Command,
        prepare: &dyn Fn(&mut Command) -> io::Result<()>,
    ) -> io::Result<Pid> {
        prepare(command)?;
        // At a terminal the job stays in the foreground group, so that job control needs no code here.
        if !self.has_terminal {
            command.process_group(0);
        }
        sys::restore_in_child(command, self.inherited);
        // Until its handlers are reset, the child must not run them.
        let mask = self.inherited.handled.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let child = command.spawn();
        mask.thread_set_mask()?;
        Ok(Pid::from_raw(child?.id() as i32))
    }
}

fn explain(program: &OsStr, error: &io::Error) -> LaunchError {
    let (name, path) = (program.display(), find_program(program));
    let not_found = error.kind() == ErrorKind::NotFound;
    let start = path.as_deref().map(first_bytes).unwrap_or_default();
    let interpreter = start
        .strip_prefix(b"#!")
        .and_then(|line| line.split(|byte| b" \t\n".contains(byte)).find(|word| !word.is_empty()));
    let reason = match (error.kind(), interpreter) {
        (ErrorKind::NotFound, Some([interpreter @ .., b'\r'])) => format!(
            "{name}: its interpreter {}\\r was not found: the script has CRLF line endings",
            interpreter.escape_ascii()
        ),
        (ErrorKind::NotFound, Some(interpreter)) => {
            format!("{name}: its interpreter {} was not found", interpreter.escape_ascii())
        }
        (ErrorKind::NotFound, None) if path.is_some() => {
            format!("{name}: its interpreter, the dynamic loader, was not found")
        }
        (ErrorKind::NotFound, None) if program.as_bytes().contains(&b' ') => {
            "the program was not found; its name holds a space, so give a shell line with -c"
                .to_owned()
        }
        (ErrorKind::NotFound, None) if program.as_bytes().contains(&b'=') => {
            "the program was not found; to set a variable for it, begin with env".to_owned()
        }
        (ErrorKind::NotFound, None) if program.as_bytes().contains(&b'/') => {
            format!("{name}: not found")
        }
        (ErrorKind::NotFound, None) => format!("{name}: command not found on PATH"),
        (ErrorKind::PermissionDenied, _) => format!("{name}: not executable: permission denied"),
        _ => format!("{name}: not executable: {error}"),
    };
    LaunchError { not_found, reason }
}

fn find_program(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| path.is_file());
    }
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn first_bytes(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut bytes));
    bytes
}
