//! The settings that several programs share.

use clap::{Args, value_parser};
use redistinto_net::{Credentials, Endpoint, Service, check_address, check_addresses};
use redistinto_net::{DEFAULT_POLL_US, MAX_POLL_US};
use redistinto_program::Fatal;
use redistinto_protocol::lang::tr;
use redistinto_protocol::{DEFAULT_COORDINATOR, DEFAULT_PLANNER};
use std::path::PathBuf;
use std::time::Duration;

/// What every program takes.
#[derive(Args, Clone, Debug, Default)]
pub struct Common {
    /// A TOML file of settings, named as the flags are but with underscores
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The cluster's file from `redistinto keygen`; turns on mutual TLS
    #[arg(long, env = "REDISTINTO_CREDENTIALS", value_name = "FILE")]
    pub credentials: Option<PathBuf>,
    #[command(flatten)]
    pub polling: Polling,
}

/// Busy polling. The default is not clap's, so that a program passes on only what it was given.
#[derive(Args, Clone, Copy, Debug, Default)]
pub struct Polling {
    /// How long to poll for the next message before sleeping, where that is faster; 0 for never [default: 250]
    #[arg(long, env = "REDISTINTO_POLL_US", value_name = "MICROSECONDS")]
    #[arg(value_parser = value_parser!(u16).range(0..=i64::from(MAX_POLL_US)))]
    poll_us: Option<u16>,
}

impl Polling {
    pub fn micros(self) -> u16 {
        self.poll_us.unwrap_or(DEFAULT_POLL_US)
    }

    /// The variable that gives a child process the same setting.
    pub fn variable(self) -> Option<(&'static str, String)> {
        self.poll_us.map(|micros| ("REDISTINTO_POLL_US", micros.to_string()))
    }
}

impl Common {
    pub fn load_credentials(&self) -> Result<Option<Credentials>, Fatal> {
        Ok(self.credentials.as_deref().map(Credentials::load).transpose()?)
    }

    pub fn endpoint(&self, service: Service, address: &str) -> Result<Endpoint, Fatal> {
        Ok(Endpoint { service, address: address.into(), credentials: self.load_credentials()? })
    }
}

/// How to reach the coordinator.
#[derive(Args, Clone, Debug)]
pub struct CoordinatorArgs {
    /// The coordinator's host and port; with standbys, all of them with commas between
    #[arg(long, env = "REDISTINTO_COORDINATOR", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_COORDINATOR, value_parser = check_addresses)]
    pub coordinator: String,
    #[command(flatten)]
    pub common: Common,
}

impl CoordinatorArgs {
    pub fn coordinator(&self) -> Result<Endpoint, Fatal> {
        self.common.endpoint(Service::Coordinator, &self.coordinator)
    }
}

/// How to reach both servers. Every tool takes all of it, so that one file serves them all.
#[derive(Args, Clone, Debug)]
pub struct ServerArgs {
    /// The planner's host and port
    #[arg(long, env = "REDISTINTO_PLANNER", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_PLANNER, value_parser = check_address)]
    pub planner: String,
    #[command(flatten)]
    pub member: CoordinatorArgs,
}

impl ServerArgs {
    pub fn planner(&self) -> Result<Endpoint, Fatal> {
        self.member.common.endpoint(Service::Planner, &self.planner)
    }
}

/// Reads a possibly fractional number of seconds, of at most ten years.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if (0.0..=315_360_000.0).contains(&seconds) => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(tr!(
            "write a number of seconds from 0 to 315360000, such as 10 or 0.5",
            "escriba un número de segundos de 0 a 315360000, como 10 o 0.5"
        )),
    }
}
