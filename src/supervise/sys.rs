//! All of runwatch's unsafe code.

use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use nix::libc::{self, c_int};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

// With the unwinder linked in, each start has one shared library less to load.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, sigaction only fills in `action`, which is also valid as zeros.
    unsafe {
        libc::sigaction(signal as c_int, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

fn set_disposition(signal: c_int, disposition: libc::sighandler_t) {
    // SAFETY: only SIG_DFL and SIG_IGN are passed, which run no code.
    unsafe { libc::signal(signal, disposition) };
}

/// The signal state that runwatch was started with.
#[derive(Clone, Copy)]
pub struct Inherited {
    pub mask: SigSet,
    /// Those that runwatch has since given a handler.
    pub handled: SigSet,
    pub ignored_child: bool,
}

/// Has the child take on the inherited state, and get TERM if runwatch dies.
pub fn restore_in_child(command: &mut Command, inherited: Inherited) {
    let parent = Pid::this();
    let restore = move || {
        for signal in &inherited.handled {
            set_disposition(signal as c_int, libc::SIG_DFL);
        }
        if inherited.ignored_child {
            set_disposition(libc::SIGCHLD, libc::SIG_IGN);
        }
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?;
        if Pid::parent() != parent {
            // SAFETY: it is async-signal-safe. An error would have nobody to go to.
            unsafe { libc::_exit(1) };
        }
        Ok(inherited.mask.thread_set_mask()?)
    };
    // SAFETY: the closure neither allocates nor locks, and makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore) };
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    pub cpu_s: f64,
    pub peak_memory_bytes: u64,
}

pub enum Reaped {
    Child(Pid, ExitStatus, Usage),
    NoneEnded,
    NoChildren,
}

/// nix's wait fails on a real-time signal after it has reaped the child, and has no usage.
pub fn reap() -> Reaped {
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are to live values, and `usage` is also valid as zeros.
    let (pid, usage) = unsafe {
        (libc::wait4(-1, &mut status, libc::WNOHANG, usage.as_mut_ptr()), usage.assume_init())
    };
    let micros = |time: libc::timeval| time.tv_sec as f64 * 1e6 + time.tv_usec as f64;
    let memory_unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let usage = Usage {
        cpu_s: (micros(usage.ru_utime) + micros(usage.ru_stime)) / 1e6,
        peak_memory_bytes: usage.ru_maxrss as u64 * memory_unit,
    };
    match pid {
        ..0 => Reaped::NoChildren,
        0 => Reaped::NoneEnded,
        _ => Reaped::Child(Pid::from_raw(pid), ExitStatus::from_raw(status), usage),
    }
}

/// Ends this process by a signal, with no core dump of its own. Returns if that can't be done, as in PID 1.
pub fn die_by(signal: c_int) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // A core pattern that pipes to a program ignores the limit.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_dumpable(false);
    set_disposition(signal, libc::SIG_DFL);
    let mut only = MaybeUninit::uninit();
    // SAFETY: sigemptyset fills in the set before it is used. nix's own set has no real-time signals.
    unsafe {
        libc::sigemptyset(only.as_mut_ptr());
        libc::sigaddset(only.as_mut_ptr(), signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, only.as_ptr(), std::ptr::null_mut());
        libc::raise(signal);
    }
}

/// A static glibc can crash when it loads the machine's name-service plug-ins, so it is told to use none.
pub fn use_built_in_resolver() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> c_int;
        }
        // SAFETY: both are C strings that live for ever, and no other thread looks up names.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
