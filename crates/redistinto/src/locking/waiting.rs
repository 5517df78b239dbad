//! How `lock` and `acquire` wait for a token.

use super::caller::inherited_grant;
use clap::Args;
use redistinto_client::{Client, Error};
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::Key;
use redistinto_settings::seconds;
use std::time::Duration;

#[derive(Args, Debug)]
pub struct Waiting {
    /// Do not wait if the token is taken
    #[arg(short, long, visible_alias = "nb", alias = "nonblocking")]
    nonblock: bool,
    /// Give up after this long, connecting included
    #[arg(short, long, visible_alias = "timeout", value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
    /// The exit code for giving up; with 0, nothing is printed either
    #[arg(short = 'E', long, value_name = "CODE", default_value = "1")]
    conflict_exit_code: u8,
}

impl Waiting {
    pub fn limit(&self) -> Option<Duration> {
        self.nonblock.then_some(Duration::ZERO).or(self.wait)
    }

    /// Says that the key is busy, and returns the exit code.
    pub fn give_up(&self, key: &Key) -> u8 {
        if self.conflict_exit_code != 0 {
            screen::log(format!("redistinto: {key} is busy"));
        }
        self.conflict_exit_code
    }
}

/// Fails if this process runs under a live grant of `key`.
pub async fn refuse_nesting(client: &Client, key: &Key) -> Result<(), Fatal> {
    let Some(outer) = inherited_grant(key)? else { return Ok(()) };
    match client.get_under(&outer).await {
        Err(Error::Lost(_) | Error::Unreachable(_)) => Ok(()),
        _ => Err(Code::Usage.because(format!(
            "this command already runs under the lock on {key}, and would wait for itself forever"
        ))),
    }
}
