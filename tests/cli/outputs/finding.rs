//! Which files count as a run's output.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{TryRecvError, channel};

use crate::support::{Sandbox, wait_until};

#[test]
fn only_what_the_run_wrote_counts() {
    let sandbox = Sandbox::new();
    sandbox.run("-o 'a-*.csv' -- true").exits(123).says("no file matches");
    sandbox.run("-o 'a-*.csv' -c ': > a-1.csv'").exits(123).says("empty");
    sandbox.run("-o 'a-*.csv' -c 'seq 3 > a-2.csv'").exits(0).is_silent();
    sandbox
        .run("-o 'a-*.csv' -c 'chmod 600 a-*; mv a-2.csv a-3.csv'")
        .exits(123)
        .says("not written");
    sandbox.run("-o latest -c 'seq 3 > new; ln -s new latest'").exits(0);
    sandbox.run("-o latest -c 'seq 3 > new'").exits(0);
    sandbox.run("-o . -- true").exits(123).says("not written");
}

#[test]
fn a_directory_may_hold_empty_markers() {
    let sandbox = Sandbox::new();
    sandbox.write("out/_SUCCESS", "");
    sandbox.run("check out").exits(1);
    sandbox.write("out/deep/a.csv", "a\n1\n");
    sandbox.run("check out 'out/**/*.csv'").exits(0);
    (0..50).for_each(|index| drop(sandbox.write(format!("out/{index}.csv"), "a\n")));
    sandbox.run("check out").exits(1).says("45 more files");
}

#[test]
fn a_fifo_fails_at_once() {
    Sandbox::new().shell("mkfifo a.csv; runwatch check a.csv").exits(1).says("a FIFO");
    Sandbox::new().run("-o a.csv -- mkfifo a.csv").exits(123).says("a FIFO");
}

#[test]
fn an_unreadable_file_names_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.run("-o loop.csv -- ln -s loop.csv loop.csv").exits(123).says("can't be read");
    let private = sandbox.write("a.csv", "a\n1\n");
    fs::set_permissions(&private, PermissionsExt::from_mode(0o200)).unwrap();
    // Root reads it all the same.
    if File::open(private).is_err() {
        sandbox.run("check a.csv").exits(1).says("Permission denied");
    }
}

#[test]
fn a_file_that_keeps_growing_fails() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.csv", "a,b\n".repeat(50_000));
    let mut file = File::options().append(true).open(path).unwrap();
    let (_until_dropped, stop) = channel::<()>();
    std::thread::spawn(move || {
        while stop.try_recv() == Err(TryRecvError::Empty) {
            file.write_all(b"1,2\n").unwrap();
        }
    });
    wait_until("a write falls within a read", || {
        let ran = sandbox.run("check a.csv");
        ran.status.code() == Some(1) && ran.stdout.contains("still being written")
    });
}

#[test]
fn a_long_scan_shows_progress_on_a_terminal() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("sparse")).unwrap().set_len(100 << 30).unwrap();
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut scan = sandbox
        .command("check sparse")
        .env("TERM", "xterm")
        .stderr(terminal.slave)
        .spawn()
        .unwrap();
    let (mut screen, mut start) = (File::from(terminal.master), [0; 50]);
    let result = screen.read_exact(&mut start);
    scan.kill().and_then(|()| scan.wait()).and(result).unwrap();
    assert!(String::from_utf8_lossy(&start).contains("runwatch: checking"), "{start:?}");
}

#[test]
fn a_check_that_passes_says_what_it_saw() {
    let sandbox = Sandbox::new();
    sandbox.run("-o a.csv -c 'printf \"n\\n1\\n2\\n\" > a.csv'").exits(0);
    let run = sandbox.run("log --json").json();
    let checks = run["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["detail"] != ""), "{run}");
    assert!(checks.iter().any(|check| check["detail"].to_string().contains("2 rows")), "{run}");
}

#[test]
fn a_stream_is_known_by_its_content() {
    let ran = Sandbox::new().shell("printf 'a,b\\n1,2\\n' | runwatch check - --json").exits(0);
    assert_eq!(ran.json()["outputs"][0]["format"], "csv");
    Sandbox::new().run("-o - -- echo []").exits(123).says("empty");
    let page = |title| Sandbox::new().run(&format!("-o - -- echo '<html><title>{title}</title>'"));
    page("404 Not Found").exits(123).says("an HTML page");
    page("404 orders").exits(0);
}

#[test]
fn a_header_alone_on_standard_output_is_empty() {
    Sandbox::new().run("-o - -- echo id,name").exits(123).says("a header and no rows");
    Sandbox::new().run("-o - -- echo 'Done, thanks'").exits(0);
}

#[test]
fn markers_and_their_checksums_are_no_result() {
    let script = "mkdir out; touch out/_SUCCESS; echo crc > out/._SUCCESS.crc";
    Sandbox::new().run(&format!("-o out -c '{script}'")).exits(123).says("empty");
}

#[test]
fn a_quoted_path_may_begin_at_home() {
    Sandbox::new().run("-o '~/a-*.txt' -c 'echo a > ~/a-1.txt'").exits(0);
}
