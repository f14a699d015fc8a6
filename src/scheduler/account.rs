//! The machine's users.

use std::path::PathBuf;
use std::process::Stdio;

use nix::unistd::{Uid, User};

use super::host;

pub struct Account {
    pub name: String,
    pub uid: u32,
    pub home: PathBuf,
}

impl Account {
    pub fn current() -> Option<Account> {
        Account::find(&Uid::effective().to_string())
    }

    /// By name or by number.
    pub fn find(key: &str) -> Option<Account> {
        if cfg!(target_feature = "crt-static") {
            return Account::find_without_libc(key);
        }
        let user = key
            .parse()
            .map_or_else(|_| User::from_name(key), |uid| User::from_uid(Uid::from_raw(uid)))
            .ok()??;
        Some(Account { name: user.name, uid: user.uid.as_raw(), home: user.dir })
    }

    /// A static glibc crashes when a look-up gets as far as a plug-in, such as systemd's or LDAP's.
    fn find_without_libc(key: &str) -> Option<Account> {
        let search = |table: Vec<u8>| {
            String::from_utf8_lossy(&table).lines().find_map(|line| {
                match line.split(':').collect::<Vec<_>>()[..] {
                    [name, _, uid, _, _, home, _] if key == name || key == uid => Some(Account {
                        name: name.to_owned(),
                        uid: uid.parse().ok()?,
                        home: home.into(),
                    }),
                    _ => None,
                }
            })
        };
        let from_plug_ins =
            || search(host::run(&["getent", "passwd", "--", key], Stdio::null()).ok()?);
        std::fs::read("/etc/passwd").ok().and_then(search).or_else(from_plug_ins)
    }
}

pub fn home_of(user: &str) -> Option<PathBuf> {
    Some(Account::find(user)?.home)
}
