//! How `lock` and `acquire` wait for a token.

use clap::Args;
use redistinto_program::screen;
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
