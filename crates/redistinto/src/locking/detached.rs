//! `acquire`, `renew` and `release`: a grant that outlives the command which took it.

use super::caller::{Caller, close, fatal, grants_with, inherited_grant};
use super::waiting::Waiting;
use clap::Args;
use redistinto_client::{Delegation, Error, GRANTS_VARIABLE};
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::limits::TTL;
use redistinto_protocol::{Key, Refused};
use redistinto_settings::seconds;
use std::time::Duration;

/// Take a key's token for a time, and print the grant; it outlives this command and restarts
#[derive(Args, Debug)]
#[command(after_help = "\
The output is a secret. Put it in REDISTINTO_GRANTS for `put`, `renew` and `release`.

Examples:
  REDISTINTO_GRANTS=$(redistinto acquire deploy --ttl 1800 -w 600) || exit; export REDISTINTO_GRANTS
  redistinto acquire -n --ttl 50 job.ran >/dev/null && ./job.sh")]
pub struct Acquire {
    /// The key whose token to take
    key: Key,
    /// How long the grant lasts from its last renewal
    #[arg(long, value_name = "SECS", value_parser = ttl)]
    ttl: Duration,
    #[command(flatten)]
    waiting: Waiting,
    /// Print one JSON object, with the fencing number too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    caller: Caller,
}

impl Acquire {
    pub async fn run(self) -> Result<(), Fatal> {
        let wait = self.waiting.limit();
        let (client, options) = self.caller.connect_within(std::process::id(), wait).await?;
        client
            .refuse_nesting(inherited_grant(&self.key)?.as_ref(), options)
            .await
            .map_err(fatal)?;
        let acquire = redistinto_client::Acquire::new(self.ttl).options(options);
        let acquired = client.acquire(self.key.as_str(), acquire).await;
        let printed = acquired.as_ref().map_or(Ok(()), |grant| self.print(grant));
        if let (Ok(grant), Err(_)) = (&acquired, &printed) {
            // No one else could release it. If this fails too, it ends after its ttl.
            let _ = client.release(grant).await;
        }
        close(client, wait.filter(|_| acquired.is_err())).await;
        if acquired == Err(Error::Busy) {
            let code = self.waiting.give_up(&self.key);
            screen::drain();
            std::process::exit(code.into());
        }
        acquired.map_err(fatal).and(printed)
    }

    fn print(&self, grant: &Delegation) -> Result<(), Fatal> {
        let grants = grants_with(grant);
        if !self.json {
            return screen::print(grants);
        }
        screen::print(serde_json::json!({
            "key": self.key, "grant": grant.encode(), "fence": grant.fence(),
            "ttl_s": self.ttl.as_secs_f64(), "grants": grants,
        }))
    }
}

/// Start the ttl of a grant from `acquire` again; exits 75 if it was lost
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto renew deploy --ttl 3600")]
pub struct Renew {
    /// A new length for it
    #[arg(long, value_name = "SECS", value_parser = ttl)]
    ttl: Option<Duration>,
    #[command(flatten)]
    held: Held,
}

impl Renew {
    pub async fn run(self) -> Result<(), Fatal> {
        let grant = self.held.grant()?;
        self.held.caller.connect().await?.renew(&grant, self.ttl).await.map(drop).map_err(fatal)
    }
}

/// End a grant from `acquire`; exits 75 if it was lost
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto release deploy")]
pub struct Release {
    #[command(flatten)]
    held: Held,
}

impl Release {
    pub async fn run(self) -> Result<(), Fatal> {
        let grant = self.held.grant()?;
        self.held.caller.connect().await?.release(&grant).await.map_err(fatal)
    }
}

#[derive(Args, Debug)]
struct Held {
    /// The key, whose grant must be in REDISTINTO_GRANTS
    key: Key,
    #[command(flatten)]
    caller: Caller,
}

impl Held {
    fn grant(&self) -> Result<Delegation, Fatal> {
        inherited_grant(&self.key)?.ok_or_else(|| {
            let key = &self.key;
            Code::Usage.because(format!(
                "{GRANTS_VARIABLE} has no grant of {key}. Export the output of `redistinto acquire` under that \
                 name, or take the token from its holder with `redistinto unlock`"
            ))
        })
    }
}

fn ttl(text: &str) -> Result<Duration, String> {
    let ttl = seconds(text).ok().filter(|ttl| TTL.contains(ttl));
    ttl.ok_or_else(|| Refused::TtlOutOfRange.to_string())
}
