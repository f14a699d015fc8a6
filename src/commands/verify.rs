use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::ledger::provenance::{Sighting, Sightings, Specimen};
use crate::ledger::record::Verdict;
use crate::ledger::verify::{Finding, Soundness, Verification};
use crate::ledger::{ChainHead, Ledger};
use crate::report::terminal::{self, BAD, CAUTION, GOOD, inert, json_line, styled};
use crate::units::{count, counted};
use crate::{parallel, when};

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
        trace(&mut out, &ledger, &checkpoint, &args)?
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

pub(super) fn describe(finding: &Finding) -> String {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    format!("{}{line}: {}", finding.file, finding.detail)
}

fn write_verification(
    out: &mut impl Write,
    verification: &Verification,
    args: &Args,
) -> Result<()> {
    let Verification { files, records, newer, covered, findings } = verification;
    if args.json {
        let (state, covered) = (verification.state(), args.checkpoint.as_ref().map(|_| covered));
        let json = json!({ "state": state, "files": files, "records": records, "newer": newer, "checkpoint_covers": covered, "findings": findings });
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
        writeln!(out, "  {}: {}", label(finding.state), inert(&describe(finding)))?;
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

fn specimen(path: &PathBuf) -> Result<Specimen> {
    let read = || {
        ensure!(path.metadata()?.is_file(), "not a regular file");
        let (mut file, mut digest) =
            (BufReader::with_capacity(256 << 10, File::open(path)?), Sha256::new());
        while let block @ [_, ..] = file.fill_buf()? {
            digest.update(block);
            let length = block.len();
            file.consume(length);
        }
        // The ledger holds paths as text.
        let paths = [std::path::absolute(path)?, path.canonicalize()?]
            .map(|it| it.to_string_lossy().into_owned().into());
        Ok(Specimen { paths, sha256: hex::encode(digest.finalize()) })
    };
    read().with_context(|| path.display().to_string())
}

/// Says which run made each file, and whether all are proven.
fn trace(
    out: &mut impl Write,
    ledger: &Ledger,
    checkpoint: &[ChainHead],
    args: &Args,
) -> Result<bool> {
    let specimens = parallel::map(&args.files, specimen).into_iter().collect::<Result<Vec<_>>>()?;
    let sightings = ledger.sightings(&specimens)?;
    let mut jobs: Vec<_> = sightings
        .iter()
        .flat_map(|it| it.by_content.iter().chain(&it.by_path))
        .map(|it| it.job.clone())
        .collect();
    jobs.sort();
    jobs.dedup();
    let verification = ledger.verify(Some(&jobs), checkpoint)?;
    let mut accepted = std::collections::HashMap::new();
    for job in &jobs {
        accepted.extend(Timeline::of(ledger.job(job)?.notes()?, |_| true).accepted);
    }
    let is_accepted = |it: &Sighting| it.verdict == Verdict::Ok || accepted.contains_key(&it.run);
    let name = |it: &Sighting| {
        let at = when::local(it.at, &when::machine_zone());
        format!("run {} of {} on {}, finished {at}", it.run.short(), it.job, it.origin)
    };

    let mut are_all_proven = true;
    for ((path, specimen), Sightings { by_content, by_path }) in
        args.files.iter().zip(&specimens).zip(&sightings)
    {
        let in_place = by_path.iter().find(|it| it.sha256 == specimen.sha256);
        let maker = in_place.or(by_content.iter().max_by_key(|it| is_accepted(it)));
        let replaced = by_path.iter().filter(|_| in_place.is_none()).max_by_key(|it| it.at);
        let made = maker.map(|it| {
            let moved = if specimen.paths.contains(&it.path) {
                String::new()
            } else {
                format!(" as {}", it.path.display())
            };
            let by_person =
                if it.verdict != Verdict::Ok && is_accepted(it) { ", and accepted" } else { "" };
            format!("made by {}{moved}; its verdict is {}{by_person}", name(it), it.verdict)
        });
        let damage = maker.and_then(|it| verification.damage_in(&it.job, &it.origin));
        let (state, detail) = match (made, replaced, damage) {
            (made, Some(latest), _) => {
                let content =
                    made.map(|made| format!("; this content was {made}")).unwrap_or_default();
                (
                    "changed",
                    format!(
                        "it differs from what was recorded for this path by {}{content}",
                        name(latest)
                    ),
                )
            }
            (None, None, _) => ("unknown", "no recorded run made this content".into()),
            (Some(made), None, Some(damage)) => {
                ("damaged", format!("{made}; but its chain is damaged: {}", describe(damage)))
            }
            (Some(made), None, None) if maker.is_some_and(is_accepted) => ("verified", made),
            (Some(made), None, None) => ("not-accepted", made),
        };
        let is_proven = state == "verified";
        are_all_proven &= is_proven;
        if args.json {
            let (run, job, verdict) =
                (maker.map(|it| it.run), maker.map(|it| &it.job), maker.map(|it| it.verdict));
            let path = path.to_string_lossy();
            json_line(
                out,
                &json!({ "path": path, "sha256": specimen.sha256, "state": state, "run": run, "job": job, "verdict": verdict, "detail": detail }),
            )?;
        } else {
            writeln!(
                out,
                "{}: {}: {}",
                inert(&path.to_string_lossy()),
                styled(if is_proven { GOOD } else { BAD }, state),
                inert(&detail)
            )?;
        }
    }
    Ok(are_all_proven)
}
