//! Which run made a file.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Args;
use crate::audit::Timeline;
use crate::ledger::provenance::{Sighting, Sightings, Specimen};
use crate::ledger::record::Verdict;
use crate::ledger::{ChainHead, Ledger};
use crate::report::terminal::{BAD, GOOD, inert, json_line, styled};
use crate::{parallel, when};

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
pub(super) fn trace(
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
        accepted.extend(Timeline::of(ledger.job(job)?.notes()?).accepted);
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
            } else if it.path == Path::new("-") {
                " as its standard output".to_owned()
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
                ("damaged", format!("{made}; but its chain is damaged: {damage}"))
            }
            (Some(made), None, None) if maker.is_some_and(is_accepted) => ("verified", made),
            (Some(made), None, None) => ("not-accepted", made),
        };
        let is_proven = state == "verified";
        are_all_proven &= is_proven;
        if args.json {
            let (run, job, verdict) =
                (maker.map(|it| it.run), maker.map(|it| &it.job), maker.map(|it| it.verdict));
            let line = json!({
                "path": path.to_string_lossy(),
                "sha256": specimen.sha256,
                "state": state,
                "run": run,
                "job": job,
                "verdict": verdict,
                "detail": detail,
            });
            json_line(out, &line)?;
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
