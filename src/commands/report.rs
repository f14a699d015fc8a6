use anyhow::{Result, bail};

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Global) -> Result<Exit> {
    bail!("`report` isn't built yet")
}
