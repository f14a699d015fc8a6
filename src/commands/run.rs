use anyhow::Result;

use super::{Global, invocation, wrap};
use crate::exit::Exit;
use crate::job::{Config, JobName, Occasion};

/// Run a job that the config file declares
#[derive(clap::Args)]
pub struct Args {
    /// The name in [jobs.NAME]
    pub job: JobName,
    #[command(flatten)]
    pub occasion: Occasion,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let config = Config::load(global.config.as_deref())?;
    let mut job = config.job(&args.job)?;
    let declared = job.options.occasion;
    job.options.occasion = Occasion {
        trigger: args.occasion.trigger.or(declared.trigger),
        slot: args.occasion.slot.or(declared.slot),
    };
    wrap::run(&job, global, invocation::of_declared(&args.job, &config.path.unwrap_or_default()))
}
