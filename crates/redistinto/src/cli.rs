//! The subcommands.

use crate::{ctl::Ctl, run::Run, up::Up};
use clap::{Parser, Subcommand};
use redistinto_host::text::shown;
use redistinto_host::{Code, Fatal, screen};
use redistinto_protocol::net::Credentials;
use std::{path::PathBuf, process::ExitCode};

/// A key-value store whose clients are scheduled like processes, and a fair lock with a value.
#[derive(Debug, Parser)]
#[command(name = "redistinto", version, propagate_version = true)]
#[command(after_help = "Examples:\n  redistinto run writer.esi reader.esi\n  redistinto up")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(Run),
    Up(Up),
    Ctl(Ctl),
    /// Write one credentials file for a whole cluster, to copy to each machine
    #[command(after_help = "Example:\n  redistinto keygen cluster.pem")]
    Keygen {
        /// The file to create
        file: PathBuf,
    },
}

impl Cli {
    pub async fn run(self) -> Result<ExitCode, Fatal> {
        let code = match self.command {
            Command::Run(run) => run.run().await?,
            Command::Up(up) => up.run().await?,
            Command::Ctl(ctl) => ctl.run().await?,
            Command::Keygen { file } => {
                Credentials::generate(&file)?;
                let file = shown(&file);
                screen::print(format!(
                    "wrote {file}; keep it secret, and give every program `--credentials {file}`"
                ))?;
                Code::Done
            }
        };
        Ok(code.into())
    }
}
