//! Which files count as a run's output.

use crate::support::Sandbox;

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
}

#[test]
fn a_stream_is_known_by_its_content() {
    let ran = Sandbox::new().shell("printf 'a,b\\n1,2\\n' | runwatch check - --json").exits(0);
    assert_eq!(ran.json()["outputs"][0]["format"], "csv");
    Sandbox::new().run("-o - -- echo []").exits(123).says("empty");
}
