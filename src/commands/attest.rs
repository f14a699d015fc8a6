use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::ledger::{Ledger, head_of, home};
use crate::report::runs::Listed;
use crate::report::terminal::{answer, say};
use crate::when;

const NAMESPACE: &str = "runwatch";
const USUAL_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

/// Write and sign an in-toto Statement of a run's outputs
///
/// Signs with `ssh-keygen -Y`, so that someone without runwatch can check it. Exits 1, and writes
/// nothing, for a run that wasn't accepted or whose chain is damaged.
#[derive(clap::Args)]
pub struct Args {
    /// A run's id or its first few digits, or a job's name for its latest run
    #[arg(value_name = "RUN")]
    run: String,
    /// Where to write it; the signature gets .sig added [default: RUN.intoto.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The SSH key, or its public half if an agent holds it [default: ~/.ssh/id_ed25519, id_ecdsa or id_rsa]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Only print the statement, to sign it some other way
    #[arg(long, conflicts_with_all = ["key", "output"])]
    unsigned: bool,
    /// Print the statement too
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (ledger, now) = (Ledger::open(&global.dir)?, when::now());
    let (history, id) = ledger.find_run(&args.run, now)?;
    let run = history.run(id, now)?.context("the run has just been pruned")?;
    let accepted = Timeline::of(history.notes()?).accepted.get(&id).copied();
    let (listed, short) = (Listed { job: &history.job, run, accepted }, id.short());
    let verification = ledger.verify(Some(std::slice::from_ref(&history.job)), &[])?;
    let damage = verification.damage_in(&history.job, &listed.run.chain.origin);
    let objection = damage.map(|damage| format!("rests on a damaged chain: {damage}"));
    let objection = objection
        .or((!listed.is_accepted())
            .then(|| format!("is {}, and wasn't accepted", listed.run.verdict)));
    if let Some(objection) = objection {
        say(format_args!("nothing was signed: run {short} {objection}"));
        return Ok(Exit::Problem);
    }

    let outputs = listed.run.finish.iter().flat_map(|finish| &finish.outputs);
    let subjects: Vec<Value> =
        outputs.map(|it| json!({ "name": it.path, "digest": { "sha256": it.sha256 } })).collect();
    ensure!(
        !subjects.is_empty(),
        "run {short} has no output to vouch for; name the job's files with -o"
    );
    let mut predicate = serde_json::to_value(listed.json())?;
    predicate["checkpoint"] = json!(head_of(listed.run.chain)?);
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": "urn:runwatch:run:v1",
        "predicate": predicate,
    });
    if args.unsigned {
        answer("", Some(statement))?;
        return Ok(Exit::Healthy);
    }

    let usual_key = || {
        USUAL_KEYS
            .iter()
            .filter_map(|name| Some(home()?.join(".ssh").join(name)))
            .find(|key| key.exists())
    };
    let key = args
        .key
        .or_else(usual_key)
        .context("there is no SSH key in ~/.ssh; give one with --key, or use --unsigned")?;
    let text = format!("{statement:#}\n");
    let signature = sign(&text, &key)?;
    let path = args.output.unwrap_or_else(|| format!("{short}.intoto.json").into());
    let signature_path = path.with_added_extension("sig");
    for (path, content) in [(&path, text.as_bytes()), (&signature_path, &signature)] {
        fs::write(path, content).with_context(|| format!("can't write {}", path.display()))?;
    }
    let [path, signature_path] =
        [path, signature_path].map(|it| shell_words::quote(&it.to_string_lossy()).into_owned());
    let check = format!(
        "ssh-keygen -Y verify -f allowed_signers -I SIGNER -n {NAMESPACE} -s {signature_path} < {path}"
    );
    answer(
        &format!("wrote {path} and {signature_path}; to check them: {check}"),
        args.json.then_some(statement),
    )?;
    Ok(Exit::Healthy)
}

/// From a file, which leaves standard input free for a passphrase.
fn sign(text: &str, key: &Path) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let draft = folder.path().join("statement");
    fs::write(&draft, text)?;
    let mut keygen = Command::new("ssh-keygen");
    keygen
        .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
        .arg(key)
        .arg(&draft)
        .stdout(Stdio::null());
    let status =
        keygen.status().context("can't run ssh-keygen, which OpenSSH's client provides")?;
    ensure!(status.success(), "ssh-keygen could not sign with {}", key.display());
    Ok(fs::read(draft.with_extension("sig"))?)
}
