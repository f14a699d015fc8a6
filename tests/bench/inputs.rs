//! Seeded inputs.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

const COLUMNS: [&str; 8] = ["id", "day", "created", "customer", "qty", "price", "score", "note"];

/// Orders as CSV or JSON Lines. One note in twenty holds a newline and a quote.
pub fn orders(path: &Path, bytes: f64) {
    let is_csv = path.extension().is_some_and(|extension| extension == "csv");
    let (mut out, mut random) = (BufWriter::new(File::create(path).unwrap()), Rng::with_seed(1));
    let word = |_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect();
    let words: Vec<String> = (0..3000).map(word).collect();
    let mut line = if is_csv { COLUMNS.join(",") + "\n" } else { String::new() };
    let (mut written, mut id) = (0, 0);
    while (written as f64) < bytes {
        out.write_all(line.as_bytes()).unwrap();
        (written, id) = (written + line.len(), id + 1);
        let day =
            format!("{}-{:02}-{:02}", random.u16(2020..2027), random.u8(1..13), random.u8(1..29));
        let created = format!("{day}T{:02}:{:02}:00Z", random.u8(..24), random.u8(..60));
        let some: Vec<_> =
            (0..random.usize(4..16)).map(|_| &*words[random.usize(..3000)]).collect();
        let (customer, note) = (some[..2].join(", "), some[2..].join(" "));
        let (qty, price, score) = (random.u16(1..513), random.f64() * 1e4 + 1.0, random.f64());
        let is_odd = random.u8(..20) == 0;
        line = if is_csv {
            let note = if is_odd { format!("\"{note}\n\"\"x\"\"\"") } else { note };
            format!("{id},{day},{created},\"{customer}\",{qty},{price:.2},{score:.6},{note}\n")
        } else {
            let odd = if is_odd { r#"\n\"x\""# } else { "" };
            format!(
                "{{\"id\":{id},\"day\":\"{day}\",\"created\":\"{created}\",\"customer\":\"{customer}\",\
                 \"qty\":{qty},\"price\":{price:.2},\"score\":{score:.6},\"note\":\"{note}{odd}\"}}\n"
            )
        };
    }
    out.flush().unwrap();
}

pub fn wide_table(path: &Path, bytes: f64) {
    let line = |cell: fn(usize) -> String| (0..2000).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let row = line(|column| (column * 37 % 1000).to_string());
    fs::write(path, line(|column| format!("c{column}")) + &row.repeat(bytes as usize / row.len()))
        .unwrap();
}

pub fn small_files(directory: &Path, count: f64) {
    fs::create_dir_all(directory).unwrap();
    for index in 0..count as usize {
        let content = format!("id,name,price\n{}", format!("{index},some name,12.50\n").repeat(20));
        fs::write(directory.join(format!("part-{index}.csv")), content).unwrap();
    }
}
