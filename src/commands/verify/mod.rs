mod files;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Global;
use crate::exit::Exit;
use crate::ledger::verify::{Soundness, Verification};
use crate::ledger::{ChainHead, Ledger};
use crate::report::terminal::{self, BAD, CAUTION, GOOD, inert, json_line, styled};
use crate::units::{count, counted};

/// Check that the ledger is intact, or find the run that made each file
///
/// A file is found by its content, even after a move. Exits 1 if the ledger is damaged, or if a file
/// is unknown, has changed, or came from a run that wasn't accepted.
#[derive(clap::Args)]
pub struct Args {
    /// Files whose run to find
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What `runwatch checkpoint` printed earlier, or a ping's body; - is standard input
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Print one JSON object for the ledger, or for each file
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let ledger = Ledger::open(&global.dir)?;
    let checkpoint =
        args.checkpoint.as_deref().map(read_checkpoint).transpose()?.unwrap_or_default();
    let mut out = terminal::stdout();
    let is_sound = if args.files.is_empty() {
        let verification = ledger.verify(None, &checkpoint)?;
        ensure!(
            verification.files > 0 || !checkpoint.is_empty(),
            "there is no ledger in {}",
            ledger.place()
        );
        write_verification(&mut out, &verification, &args)?;
        verification.state() != Soundness::Damaged
    } else {
        ensure!(!ledger.jobs()?.is_empty(), "there is no ledger in {}", ledger.place());
        files::trace(&mut out, &ledger, &checkpoint, &args)?
    };
    out.flush()?;
    Ok(Exit::from_health(is_sound))
}

fn read_checkpoint(path: &Path) -> Result<Vec<ChainHead>> {
    let bytes = super::read_input(path).with_context(|| path.display().to_string())?;
    let heads: Vec<_> =
        encoding_rs::UTF_8.decode(&bytes).0.lines().filter_map(ChainHead::parse).collect();
    ensure!(
        !heads.is_empty(),
        "{} holds no checkpoint; expected what `runwatch checkpoint` prints",
        path.display()
    );
    Ok(heads)
}

fn write_verification(
    out: &mut impl Write,
    verification: &Verification,
    args: &Args,
) -> Result<()> {
    let Verification { files, records, newer, covered, findings } = verification;
    if args.json {
        let (state, covered) = (verification.state(), args.checkpoint.as_ref().map(|_| covered));
        let json = json!({
            "state": state,
            "files": files,
            "records": records,
            "newer": newer,
            "checkpoint_covers": covered,
            "findings": findings,
        });
        return Ok(json_line(out, &json)?);
    }
    let label = |state| match state {
        Soundness::Intact => styled(GOOD, "intact"),
        Soundness::Recovered => styled(CAUTION, "recovered"),
        Soundness::Damaged => styled(BAD, "damaged"),
    };
    writeln!(
        out,
        "{}: {} in {}",
        label(verification.state()),
        counted(*records, "record"),
        counted(*files, "file")
    )?;
    for finding in findings {
        writeln!(out, "  {}: {}", label(finding.state), inert(&finding.to_string()))?;
    }
    if *newer > 0 {
        writeln!(
            out,
            "  a newer runwatch wrote {}; only their hashes were checked",
            count(*newer)
        )?;
    }
    match args.checkpoint {
        Some(_) => writeln!(
            out,
            "  the checkpoint covers {} of the {}",
            count(*covered),
            counted(*records, "record")
        )?,
        None => writeln!(
            out,
            "  no checkpoint was given, so a chain that was cut short or wholly rewritten wouldn't show"
        )?,
    }
    Ok(())
}
