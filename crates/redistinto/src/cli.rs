//! The subcommands.

use crate::{ctl::Ctl, locking::Locking, run::Run, setup::Setup, up::Up};
use clap::{Parser, Subcommand};
use redistinto_host::Fatal;
use std::process::ExitCode;

/// A key-value store whose clients are scheduled like processes, and a fair lock with a value.
#[derive(Debug, Parser)]
#[command(name = "redistinto", version, propagate_version = true)]
#[command(after_help = "\
Examples:
  redistinto init demo && redistinto run demo/scenarios/preemption.toml
  redistinto up
  redistinto lock backup -- ./backup.sh")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(Run),
    Up(Up),
    Ctl(Ctl),
    Web(redistinto_web::Settings),
    #[command(flatten)]
    Locking(Locking),
    #[command(flatten)]
    Setup(Setup),
}

impl Cli {
    pub async fn run(self) -> Result<ExitCode, Fatal> {
        let code = match self.command {
            Command::Run(run) => run.run().await?,
            Command::Up(up) => up.run().await?,
            Command::Ctl(ctl) => ctl.run().await?,
            Command::Web(settings) => redistinto_web::serve(settings).await?,
            Command::Locking(locking) => return locking.run().await,
            Command::Setup(setup) => setup.run()?,
        };
        Ok(code.into())
    }
}
