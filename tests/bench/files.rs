//! Checking outputs.

use crate::harness::Bench;
use crate::inputs;

const RANGES: &str = "--expect 'min(price) > 0' --expect 'max(qty) <= 512' \
    --expect 'min(day) >= 2020-01-01'";
const BARE_RANGES: &str = "--expect 'qty >= 1' --expect 'qty <= 512' --expect 'price > 0' \
    --expect 'price < 1e6' --expect 'day >= 2020-01-01' --expect 'day < 2030-01-01'";
/// Exits as a missing program does when the module isn't installed.
const DUCKDB: &str = "\
import sys
try:
    import duckdb
except ImportError:
    sys.exit(127)
duckdb.execute(sys.argv[1]).fetchall()
";

pub fn run(bench: &Bench) {
    let size = 1e9 * bench.scale;
    let csv = || bench.input("a.csv", |path| inputs::orders(path, size));
    let jsonl = || bench.input("a.jsonl", |path| inputs::orders(path, size));
    let wide = || bench.input("wide.csv", |path| inputs::wide_table(path, size));
    let small = || bench.input("small", |path| inputs::small_files(path, 1e5 * bench.scale));
    bench.input("duck.py", |path| std::fs::write(path, DUCKDB).unwrap());
    let duckdb = |sql: &str| format!("python3 duck.py \"{sql}\"");
    let derive = |name, from: &dyn Fn(), script: &str| {
        from();
        bench.input(name, |_| _ = bench.time(script));
    };
    let array = || derive("a.json", &jsonl, "sed '1s/^/[/; $!s/$/,/; $s/$/]/' a.jsonl > a.json");
    let gzipped = || derive("a.csv.gz", &csv, "gzip -3 < a.csv > a.csv.gz");
    let dump = "{ printf -- '-- PostgreSQL database dump\\nCOPY t FROM stdin;\\n'; cat a.csv; \
        echo '-- PostgreSQL database dump complete'; } | gzip -3 > a.sql.gz";
    let dump = || derive("a.sql.gz", &csv, dump);
    let tar = || derive("a.tar.zst", &csv, "tar c a.csv | zstd > a.tar.zst");
    let parquet = || derive("a.parquet", &csv, &duckdb("COPY (FROM 'a.csv') TO 'a.parquet'"));
    let hash = |file| format!("openssl dgst -sha256 {file}");
    let query = |file| duckdb(&format!("SELECT min(price), max(qty), min(day) FROM '{file}'"));
    let hash_and_query = |file| format!("sha256sum {file}; {}", query(file));
    let check = |name, prepare: &dyn Fn(), arguments: &str, peer: &str, target| {
        bench.compare(name, prepare, &format!("runwatch check {arguments}"), peer, target);
    };

    let ranges = format!("a.csv {RANGES}");
    check("csv", &csv, "a.csv", &hash("a.csv"), Some(1.0));
    check("ranges", &csv, &ranges, &hash("a.csv"), Some(1.15));
    check("ranges-bare", &csv, &format!("a.csv {BARE_RANGES}"), &hash("a.csv"), Some(1.15));
    check("ranges-duckdb", &csv, &ranges, &hash_and_query("a.csv"), Some(0.25));
    check("jsonl", &jsonl, "a.jsonl", &hash("a.jsonl"), Some(1.5));
    check("json-array", &array, "a.json", &hash("a.json"), None);
    check("wide", &wide, "wide.csv", &hash("wide.csv"), None);
    check("gzip", &gzipped, "a.csv.gz", "zcat a.csv.gz | wc -l", Some(0.5));
    check("gzip-duckdb", &gzipped, &format!("a.csv.gz {RANGES}"), &query("a.csv.gz"), Some(0.6));
    check("sql.gz", &dump, "a.sql.gz", "gzip -t a.sql.gz", Some(1.0));
    check("tar.zst", &tar, "a.tar.zst", "zstd -qt a.tar.zst", Some(1.3));
    check("parquet", &parquet, &format!("a.parquet {RANGES}"), &hash_and_query("a.parquet"), None);
    check("small-files", &small, "small", "find small -type f -exec sha256sum {} +", Some(0.5));
    let write_one =
        "runwatch -o 'small/*.csv' -c 'seq $RANDOM 40000 > small/new.csv' --skip baseline";
    bench.compare("old-files", small, write_one, "find small -name '*.csv' -newer small", None);
    let tee = "cat a.csv | tee >(openssl dgst -sha256)";
    bench.compare("stream", csv, "runwatch -o - --skip changed -- cat a.csv", tee, Some(0.9));
}
