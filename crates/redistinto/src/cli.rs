//! The subcommands.

use crate::locking::{Lock, Locking};
use crate::{ctl::Ctl, run::Run, setup::Setup, up::Up};
use clap::{CommandFactory, Parser, Subcommand};
use redistinto_program::Fatal;
use redistinto_settings as settings;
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
    Lock(Lock),
    #[command(flatten)]
    Locking(Locking),
    #[command(flatten)]
    Setup(Setup),
}

impl Cli {
    /// The whole program.
    pub fn main() -> ExitCode {
        redistinto_lock::watchdog::run_if_asked();
        match settings::load::<Self>() {
            Ok(Self { command: Command::Lock(lock) }) => lock.run(),
            other => redistinto_program::run("redistinto", async { other?.run().await }),
        }
    }

    async fn run(self) -> Result<ExitCode, Fatal> {
        let code = match self.command {
            Command::Run(run) => run.run().await?,
            Command::Up(up) => up.run().await?,
            Command::Ctl(ctl) => ctl.run().await?,
            Command::Web(settings) => redistinto_web::serve(settings).await?,
            Command::Lock(_) => unreachable!("`lock` runs before the runtime starts"),
            Command::Locking(locking) => return locking.run().await,
            Command::Setup(setup) => setup.run(Self::command())?,
        };
        Ok(code.into())
    }
}
