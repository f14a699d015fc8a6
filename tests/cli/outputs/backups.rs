//! Dumps, archives and databases.

use std::fs;

use super::{check, gzip, seen};
use crate::support::{Sandbox, fixture};

fn whole(name: &str) -> Vec<u8> {
    fs::read(fixture("backups/whole").join(name)).unwrap()
}

#[test]
fn real_backups_are_told_apart() {
    for (folder, code, text) in
        [("whole", 0, "ok"), ("empty", 1, "[nonempty]"), ("broken", 1, "[whole]")]
    {
        for file in fs::read_dir(fixture("backups").join(folder)).unwrap() {
            let arguments = format!("check '{}'", file.unwrap().path().display());
            Sandbox::new().run(&arguments).exits(code).says(text);
        }
    }
}

#[test]
fn a_cut_anywhere_is_caught() {
    for name in ["pg_dump-custom.dump", "pg_dump.tar", "pg_dumpall.sql", "sqlite.db", "zip64.zip"] {
        let content = whole(name);
        for length in (300..content.len() - 50).step_by(content.len() / 23) {
            check(name, &content[..length], "").exits(1).says("[whole]");
            check(&format!("{name}.gz"), gzip(&content[..length]), "").exits(1).says("[whole]");
        }
    }
}

#[test]
fn every_dump_of_several_must_be_whole() {
    let dump = whole("pg_dump.sql");
    let (all, half) = (gzip(&dump), gzip(&dump[..dump.len() / 2]));
    assert_eq!(seen("db.sql.gz", all.repeat(2))["format"], "pg_dump+gzip");
    check("db.sql.gz", [&all[..], &half].concat(), "").exits(1).says("trailer");
    check("db.sql.gz", [&half[..], &all].concat(), "").exits(1).says("trailer");
}

#[test]
fn each_compression_is_unpacked_to_its_end() {
    let tar = whole("pg_dump.tar");
    let bzip2 = bzip2::read::BzEncoder::new(&tar[..], bzip2::Compression::fast());
    let bzip2 = std::io::Read::bytes(std::io::BufReader::new(bzip2)).map(Result::unwrap).collect();
    let (zstd, xz) = (zstd::encode_all(&tar[..], 1), liblzma::encode_all(&tar[..], 1));
    let digest = seen("a.tar", &tar)["content_digest"].take();
    let packed = [
        ("a.TGZ", gzip(&tar)),
        ("a.tar.bz2", bzip2),
        ("a.tar.zst", zstd.unwrap()),
        ("a.tar.xz", xz.unwrap()),
    ];
    for (name, content) in packed {
        assert_eq!(seen(name, &content)["content_digest"], digest);
        check(name, &content[..content.len() - 3], "").exits(1).says("[whole]");
        check(name, &tar, "").exits(1).says("[format]");
    }
    check("padded.tgz", [gzip(&tar), vec![0; 700]].concat(), "").exits(0);
}

#[test]
fn stamps_are_no_change() {
    let digest = |content: Vec<u8>| seen("db.sql", content)["content_digest"].take();
    assert_eq!(digest(whole("pg_dump.sql")), digest(whole("pg_dump-same-data.sql")));
    assert_ne!(digest(whole("pg_dump.sql")), digest(whole("pg_dump-verbose.sql")));
}

#[test]
fn a_clients_message_is_named() {
    let warned = [&b"WARNING: old server\n"[..], &whole("pg_dump.sql")].concat();
    check("db.sql", &warned, "").exits(0).says("pg_dump").says("WARNING: old server");
    check("db.sql", &warned[..5000], "").exits(1);
    check("db.sql", "Usage: mysqldump [OPTIONS] database\n", "").exits(1).says("no tables");
}

#[test]
fn a_page_is_no_data() {
    let page = "<!DOCTYPE html><html><title>404 Not Found</title></html>";
    for name in ["a.csv", "a.json", "a.sql", "a.sql.gz", "a.zip", "a.parquet", "a.db", "a.xml"] {
        check(name, page, "").exits(1).says("an HTML page").says("404 Not Found");
    }
    check("a.csv", "<?xml version=\"1.0\"?><Error><Code>No</Code></Error>", "").exits(1);
    for name in ["a.html", "a.log", "index.html.bak"] {
        check(name, page, "").exits(0);
    }
}

#[test]
fn other_files_raise_no_alarm() {
    check("mine.sql", "-- mine\nBEGIN;\nSELECT 1;", "").exits(0);
    check("other.bak", b"TAPE\0\0\x03\0", "").exits(0).says("only hashed and sized");
    check("job.log", "{\"a\": 1}\nhalf a \"line", "").exits(0);
    check("a.tar.gz.001", &gzip(whole("pg_dump.tar"))[..900], "").exits(0);
    check("a.parquet", b"PAR1\0\x01\x02\x03\x04\0\0\0PAR1", "").exits(1).says("damaged");
}
