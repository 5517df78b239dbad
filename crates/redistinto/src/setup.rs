//! The subcommands that only write files: `init`, `keygen` and `completions`.

use crate::init::init;
use clap::{Command, CommandFactory, Subcommand, ValueEnum};
use clap_complete::Shell;
use redistinto_net::{Credentials, check_host};
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::text::shown;
use redistinto_settings::with_lang;
use std::path::PathBuf;

#[derive(Debug, Subcommand)]
pub enum Setup {
    /// Write commented settings, example scripts, a scenario for each algorithm, and the course's tests
    #[command(after_help = "Example:\n  redistinto init demo")]
    Init {
        /// The folder to fill; it is created if need be
        dir: PathBuf,
    },
    /// Write one credentials file for a whole cluster, to copy to each machine
    #[command(
        after_help = "Examples:\n  redistinto keygen cluster.pem\n  redistinto keygen cluster.pem --host alpha,beta,10.0.0.5"
    )]
    Keygen {
        /// The file to create
        file: PathBuf,
        /// A name or address by which HTTPS clients reach a coordinator; repeat it, or use commas
        #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = check_host)]
        host: Vec<String>,
    },
    /// Print a shell's completions for one of the five programs
    #[command(after_help = "Example:\n  source <(redistinto completions bash)")]
    Completions {
        /// The shell to complete in
        shell: Shell,
        /// The program to complete
        #[arg(default_value = "redistinto")]
        program: Program,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Program {
    Redistinto,
    Coordinator,
    Planner,
    Instance,
    Esi,
}

impl Setup {
    /// `own` describes the `redistinto` program itself.
    pub fn run(self, own: Command) -> Result<Code, Fatal> {
        let said = match self {
            Self::Init { dir } => init(&dir)?,
            Self::Keygen { file, host } => {
                Credentials::generate(&file, &host)?;
                let file = shown(&file);
                format!(
                    "wrote {file}; keep it secret, and give every program `--credentials {file}`"
                )
            }
            Self::Completions { shell, program } => completions(shell, program, own),
        };
        screen::print(said).map(|()| Code::Done)
    }
}

fn completions(shell: Shell, program: Program, own: Command) -> String {
    let mut command = with_lang(match program {
        Program::Redistinto => own,
        Program::Coordinator => redistinto_coordinator::Settings::command(),
        Program::Planner => redistinto_planner::Settings::command(),
        Program::Instance => redistinto_instance::Settings::command(),
        Program::Esi => redistinto_esi::Settings::command(),
    });
    let (name, mut script) = (command.get_name().to_string(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    String::from_utf8_lossy(&script).into()
}
