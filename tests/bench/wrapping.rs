//! What standing in front of a job costs.

use crate::harness::Bench;

const TIMEOUT: &str = "timeout 60 /bin/true";

pub fn run(bench: &Bench) {
    bench.compare_launches("wrap", || {}, "runwatch -- /bin/true", TIMEOUT, Some(1.7));
    // Where packaging/build.sh leaves it.
    let built = concat!(env!("CARGO_TARGET_TMPDIR"), "/../*/release/runwatch");
    let found = glob::glob(built).unwrap().flatten().next().unwrap_or("static-runwatch".into());
    let wrap = format!("{} -- /bin/true", shell_words::quote(&found.to_string_lossy()));
    bench.compare_launches("wrap-static", || {}, &wrap, TIMEOUT, Some(1.5));
}
