use std::io::Write;

use anyhow::Result;

use super::{Global, doctor};
use crate::exit::Exit;
use crate::job::{Config, JobName};
use crate::ledger::Store;
use crate::ledger::note::Note;
use crate::report::terminal::{self, inert, say};
use crate::scheduler::{Diagnosis, Host, Order, Target, write_findings};
use crate::when;

/// Print a declared job's entries for a scheduler, or install them
#[derive(clap::Args)]
pub struct Args {
    job: JobName,
    /// The scheduler
    #[arg(long, value_name = "SCHEDULER", ignore_case = true)]
    #[arg(default_value = if cfg!(target_os = "macos") { "launchd" } else { "cron" })]
    to: Target,
    /// Install the entries for this user, and confirm as `doctor` does
    #[arg(long)]
    apply: bool,
    /// Take out what --apply put in
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (host, name, scheduler) = (Host::current(), &args.job, args.to.dialect());
    let mut out = terminal::stdout();
    let mut tell = |text: String| writeln!(out, "{}", inert(&text)).and_then(|()| out.flush());
    if args.remove {
        tell(match args.to.remove(&host, name)? {
            true => format!(
                "removed {name} from {scheduler}; to stop expecting it: runwatch retire {}",
                name.quoted()
            ),
            false => format!("{scheduler} has no entry that `install` wrote for {name}"),
        })?;
        return Ok(Exit::Healthy);
    }
    let config = Config::load(global.config.as_deref())?;
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    let order = Order::new(&config.job(name)?, args.to, store.root(), now)?;
    if !args.apply {
        write!(out, "{}", order.text(&host)?)?;
        out.flush()?;
        return Ok(Exit::Healthy);
    }
    let changed = order.apply(&host)?;
    if !changed {
        tell(format!("{name} is already installed in {scheduler}"))?;
    } else if args.to == Target::Github {
        tell(format!(
            "wrote the workflow of {name}; commit .github and the config file, and set the variables RUNWATCH_TARBALL and RUNWATCH_SHA256"
        ))?;
    } else {
        store.writer(name)?.note(now, Note::Installed)?;
        tell(format!("installed {name} in {scheduler}"))?;
    }
    let activated =
        order.activate(&host, changed).inspect_err(|error| say(format_args!("{error:#}")));
    let mut diagnoses = doctor::examine(&host, &config, global, &[])?;
    diagnoses.retain(|diagnosis| diagnosis.jobs.contains(name));
    write_findings(&mut out, &diagnoses, true)?;
    out.flush()?;
    Ok(Exit::from_health(activated.is_ok() && diagnoses.iter().all(Diagnosis::is_healthy)))
}
