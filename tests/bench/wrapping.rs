//! What standing in front of a job costs.

use crate::harness::Bench;
use crate::ledgers::{self, FIVE_MINUTES};

const TIMEOUT: &str = "timeout 60 /bin/true";

pub fn run(bench: &Bench) {
    bench.compare_launches("wrap", || {}, ("runwatch -- /bin/true", TIMEOUT), 1.7);
    // Where packaging/build.sh leaves it.
    let built = concat!(env!("CARGO_TARGET_TMPDIR"), "/../*/release/runwatch");
    let found = glob::glob(built).unwrap().flatten().next().unwrap_or("static-runwatch".into());
    let wrap = format!("{} -- /bin/true", shell_words::quote(&found.to_string_lossy()));
    bench.compare_launches("wrap-static", || {}, (&wrap, TIMEOUT), 1.5);

    let million = (1e6 * bench.scale) as i64;
    let export = |dir: &str| {
        format!("runwatch --dir {dir} -j job -o out.csv --skip changed -- cp orders.csv out.csv")
    };
    // Five weeks of hourly runs fill all that the learned checks can hold.
    let aged = |dir: &str, runs: i64, hours: i64| {
        bench.input(dir, |root| {
            ledgers::generate(root, "job", FIVE_MINUTES, runs);
            let at = "RUNWATCH_NOW=$(date -u -d \"$hour hours ago\" +%FT%TZ)";
            bench.time(&format!("for hour in $(seq {hours} -1 1); do {at} {}; done", export(dir)));
        });
    };
    let both = || {
        bench.input("orders.csv", |path| crate::inputs::orders(path, 2e4));
        aged("old-job", million, 5 * 168);
        aged("new-job", 1, 9);
    };
    bench.compare_launches("flat-run", both, (&export("old-job"), &export("new-job")), 1.1);

    let years =
        || bench.input("years", |root| ledgers::generate(root, "job", FIVE_MINUTES, million));
    let hash = "openssl dgst -sha256 years/ledger/*/*/*";
    bench.compare("verify", years, "runwatch --dir years verify", hash, Some(2.0));
}
