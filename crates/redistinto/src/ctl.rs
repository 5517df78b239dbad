//! `redistinto ctl`: one console command, from anywhere.

use clap::Args;
use redistinto_console::Operator;
use redistinto_net::LinkError;
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::console::{Answer, Command, Done};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::messages::operator::Watch;
use redistinto_settings::ServerArgs;
use redistinto_view::{describe, grammar, json};

/// Run one console command, and return when it has taken effect
#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  redistinto ctl help\n  redistinto ctl --json status menu")]
pub struct Ctl {
    /// Print the reply as a JSON object
    #[arg(long)]
    json: bool,
    /// The command and its arguments; put `--` before a key that starts with a dash
    #[arg(required = true, allow_negative_numbers = true)]
    command: Vec<String>,
    #[command(flatten)]
    servers: ServerArgs,
}

impl Ctl {
    pub async fn run(self) -> Result<Code, Fatal> {
        let command = grammar::parse(&self.command.join(" "), &[])
            .map_err(|error| Code::Usage.because(error))?
            .ok_or_else(|| {
                Code::Usage.because(pick(
                    "give a command; `redistinto ctl help` lists them",
                    "indique un comando; `redistinto ctl ayuda` los muestra",
                ))
            })?;
        let name = command.name();
        let reply = match command {
            Command::Help => Ok(Answer::Done(Done::Locally(grammar::help(&[])))),
            command => {
                let mut operator =
                    Operator::connect(&self.servers.planner()?, Watch::Nothing).await?;
                operator.call(command, drop).await.map_err(planner_lost)?
            }
        };
        match &reply {
            _ if self.json => screen::print(json::reply(name, &reply))?,
            Ok(answer) => screen::print(describe::answer(answer))?,
            Err(_) => return Err(Code::Failed.because(describe::reply(&reply))),
        }
        Ok(if reply.is_ok() { Code::Done } else { Code::Failed })
    }
}

pub fn planner_lost(cause: LinkError) -> Fatal {
    Code::Unreachable.because(tr!(
        "lost the planner: {cause}",
        "se perdió la conexión con el planificador: {cause}"
    ))
}
