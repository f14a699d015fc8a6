//! A command in a session of its own, with or without a controlling terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::wait_until;

pub struct Session {
    child: Child,
    keyboard: Option<File>,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Session {
    #[allow(unsafe_code)]
    pub fn start(mut command: Command, has_terminal: bool) -> Session {
        let (mut display, keyboard): (Box<dyn Read + Send>, _) = if has_terminal {
            let pty = nix::pty::openpty(None, None).unwrap();
            let side = || Stdio::from(pty.slave.try_clone().unwrap());
            command.stdin(side()).stdout(side()).stderr(side());
            let master = File::from(pty.master.try_clone().unwrap());
            (Box::new(master.try_clone().unwrap()), Some(master))
        } else {
            let (reader, writer) = std::io::pipe().unwrap();
            command.stdout(writer.try_clone().unwrap()).stderr(writer);
            (Box::new(reader), None)
        };
        // SAFETY: these calls are async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                nix::unistd::setsid()?;
                if has_terminal {
                    libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                }
                // Whatever started the tests may have ignored some.
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTSTP] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            });
        }
        let session = Session { child: command.spawn().unwrap(), keyboard, screen: Arc::default() };
        let screen = session.screen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                screen.lock().unwrap().extend(&buffer[..length]);
            }
        });
        session
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("the screen shows {text:?}"), || self.screen().contains(text));
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    #[track_caller]
    pub fn end(&mut self) -> ExitStatus {
        wait_until("it ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
