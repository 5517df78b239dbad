//! The subcommands.

use crate::exercises::{Check, Generate};
use crate::locking::{Lock, Locking};
use crate::{ctl::Ctl, run::Run, setup::Setup, up::Up};
use clap::{CommandFactory, Parser};
use redistinto_program::{Code, Fatal};
use std::process::ExitCode;

/// A key-value store whose clients are scheduled like processes, and a fair lock with a value.
#[derive(Debug, Parser)]
#[command(name = "redistinto", version, propagate_version = true)]
#[command(after_help = "\
Examples:
  redistinto init demo && redistinto run demo/scenarios/preemption.toml
  redistinto up
  redistinto lock backup -- ./backup.sh")]
pub enum Cli {
    Run(Run),
    Check(Check),
    Generate(Generate),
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
        // The other subcommands are the lock service's, and programs read what they write.
        let is_english =
            |name: &str| !["run", "check", "generate", "up", "ctl", "web", "init"].contains(&name);
        match redistinto_settings::load_with_english::<Self>(is_english) {
            Ok(Self::Lock(lock)) => lock.run(),
            other => redistinto_program::run("redistinto", async { other?.run().await }),
        }
    }

    async fn run(self) -> Result<Code, Fatal> {
        match self {
            Self::Run(run) => run.run().await,
            Self::Check(check) => check.run(),
            Self::Generate(generate) => generate.run(),
            Self::Up(up) => up.run().await,
            Self::Ctl(ctl) => ctl.run().await,
            Self::Web(settings) => redistinto_web::serve(settings).await,
            Self::Lock(_) => unreachable!("`lock` runs before the runtime starts"),
            Self::Locking(locking) => locking.run().await,
            Self::Setup(setup) => setup.run(Self::command()),
        }
    }
}
