use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Global;
use crate::exit::Exit;
use crate::inspect::{Observation, Output};
use crate::job::JobName;
use crate::judge::learned::{Moment, column_names, judge_trial};
use crate::judge::{self, Check, CheckOptions, Clock, Outcome};
use crate::ledger::{Depth, History, Ledger};
use crate::report::table::{Cell, Table};
use crate::report::terminal::{self, BAD, CAUTION, DIM, GOOD, styled};
use crate::{units, when};

/// An output with more files than this is one line of the table.
const MOST_FILES_LISTED: usize = 20;

/// Judge files as they are; runs nothing and records nothing
///
/// Exits 0 if they are right, and 1 if not.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  runwatch check backups/db.sql.gz
  runwatch check orders.csv --min-rows 1000 --expect 'min(price) > 0'")]
pub struct Args {
    /// A file, a directory, a quoted glob, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also judge them by what this job's accepted runs were like
    #[arg(short, long, value_name = "NAME")]
    job: Option<JobName>,
    /// The zone of times that name none [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CheckOptions,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    ensure!(
        !args.options.must_change || args.job.is_some(),
        "--must-change needs earlier runs to compare with; give --job"
    );
    let history =
        args.job.as_ref().map(|job| Ledger::open(&global.dir)?.known_job(job)).transpose()?;
    let named_zone = args.tz.as_deref().map(|name| when::zone(Some(name))).transpose()?;
    let zone = || named_zone.clone().unwrap_or_else(when::machine_zone);
    let clock = Clock { now: when::now(), zone: &zone };
    let reading = args.options.reading(clock);
    let read = |path: &PathBuf| match path == Path::new("-") {
        true => Output::read_stream(io::stdin(), &reading),
        false => Output::read(path, None, &reading),
    };
    let outputs: Vec<_> = args.files.iter().map(read).collect();
    let declared: Vec<_> = outputs.iter().map(|output| (output, None)).collect();
    let metrics = judge::output_metrics(&outputs);
    let mut checks = judge::judge_outputs(&declared, &args.options, &metrics, clock);
    if let Some(history) = history {
        checks.extend(against_history(&history, &outputs, &args.options, clock)?);
    }
    let is_right = !checks.iter().any(Check::failed);
    let mut out = terminal::stdout();
    let written = match args.json {
        true => terminal::json_line(&mut out, &to_json(is_right, &checks, &outputs)),
        false => write_text(&mut out, is_right, &checks, &outputs),
    };
    match written.and_then(|()| out.flush()) {
        // `check | head` must not turn a wrong file into a right one.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::from_health(is_right)),
    }
}

/// By this machine's runs, else by those of the origin that ran the job last.
fn against_history(
    history: &History,
    outputs: &[Output],
    options: &CheckOptions,
    clock: Clock,
) -> Result<Vec<Check>> {
    let runs = history.last(1, Depth::Summary, clock.now)?;
    let origin = history
        .own_origin()
        .or(runs.last().map(|run| run.chain.origin.clone()))
        .unwrap_or_default();
    let memory = history.recall(&origin, clock.now)?.snapshot.memory;
    let mut names: BTreeMap<_, _> =
        history.locals().flat_map(|local| local.column_names()).collect();
    names.extend(column_names(outputs));
    Ok(judge_trial(outputs, options, Moment::of(clock.now, &(clock.zone)()), &memory, &names))
}

fn to_json(is_right: bool, checks: &[Check], outputs: &[Output]) -> Value {
    let check = |check: &Check| {
        let (name, detail) = (check.name.to_string(), check.full_detail());
        json!({"name": name, "result": check.result, "output": check.output, "detail": detail})
    };
    let file = |file: &Observation| {
        let columns: Vec<_> = file.columns().iter().map(|column| &column.name).collect();
        json!({
            "path": file.name(),
            "bytes": file.bytes,
            "sha256": file.sha256,
            "format": file.format,
            "rows": file.rows,
            "columns": columns,
            "unpacked_bytes": file.unpacked_bytes,
            "content_digest": file.content_digest(),
        })
    };
    json!({
        "verdict": if is_right { "ok" } else { "wrong" },
        "checks": checks.iter().map(check).collect::<Value>(),
        "outputs": outputs.iter().flat_map(|output| &output.files).map(file).collect::<Value>(),
    })
}

fn write_text(
    out: &mut impl Write,
    is_right: bool,
    checks: &[Check],
    outputs: &[Output],
) -> io::Result<()> {
    let mut table = Table::default();
    for output in outputs {
        if output.files.len() > MOST_FILES_LISTED {
            let files = units::counted(output.files.len() as u64, "file");
            let size = units::size(output.files.iter().map(|file| file.bytes).sum());
            table.push([output.name(), files, size].map(Cell::plain));
        } else {
            output.files.iter().for_each(|file| table.push(describe(file)));
        }
    }
    table.write(out)?;
    for check in checks.iter().filter(|check| check.result >= Outcome::Warn) {
        let label = if check.failed() { styled(BAD, "fail") } else { styled(CAUTION, "warn") };
        let whose = check.output.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let text = format!("{whose}{}", check.full_detail());
        writeln!(
            out,
            "{label} {} {}",
            styled(DIM, format!("[{}]", check.name)),
            terminal::inert(&text)
        )?;
    }
    writeln!(out, "{}", if is_right { styled(GOOD, "ok") } else { styled(BAD, "wrong") })
}

fn describe(file: &Observation) -> [Cell; 4] {
    let content = match (file.rows, &file.table) {
        (Some(rows), Some(table)) => {
            let columns = units::counted(table.columns.len() as u64, "column");
            format!("{}, {columns}", units::counted(rows, "row"))
        }
        (Some(lines), None) if lines > 0 => units::counted(lines, "line"),
        _ if file.format == "unknown" && file.is_sound() => "only hashed and sized".into(),
        _ => String::new(),
    };
    [file.name(), file.format.clone(), units::size(file.bytes), content].map(Cell::plain)
}
