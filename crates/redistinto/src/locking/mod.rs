//! The token server from a shell: `lock`, `get`, `put`, `locks` and `unlock`.

mod lock;
mod values;

pub use lock::Lock;

use clap::{Args, Subcommand};
use redistinto_client::{Client, Config, Delegation, Error, FailureKind, Options};
use redistinto_host::settings::Reach;
use redistinto_host::{Code, Fatal, screen};
use redistinto_protocol::text::{count, printable};
use redistinto_protocol::{InstanceName, Key};
use redistinto_view::{describe, json};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The grants of the `lock`s around this process, outermost first.
const GRANTS: &str = "REDISTINTO_GRANTS";

#[derive(Debug, Subcommand)]
pub enum Locking {
    Get(values::Get),
    Put(values::Put),
    /// List every held token, with its holder, its age and its queue
    #[command(after_help = "Example:\n  redistinto locks --json")]
    Locks {
        /// Print one JSON object for each token
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        caller: Caller,
    },
    /// Take a token from its holder and hand it on; returns when it has moved
    #[command(after_help = "Example:\n  redistinto unlock deploy")]
    Unlock {
        /// The key whose token to move
        key: Key,
        /// Only if the token is still held under this fencing number, which `locks` shows
        #[arg(long, value_name = "N")]
        fence: Option<u64>,
        #[command(flatten)]
        caller: Caller,
    },
    /// Give up on an instance that is away for good; its keys then have no value
    #[command(after_help = "Example:\n  redistinto forget Inst2")]
    Forget {
        /// The instance's name
        instance: InstanceName,
        #[command(flatten)]
        caller: Caller,
    },
}

impl Locking {
    pub async fn run(self) -> Result<ExitCode, Fatal> {
        match self {
            Self::Get(get) => get.run().await?,
            Self::Put(put) => put.run().await?,
            Self::Locks { json, caller } => {
                let tokens = caller.connect().await?.locks().await.map_err(fatal)?;
                if !json {
                    screen::print(describe::locks(&tokens))?;
                } else if !tokens.is_empty() {
                    let lines: Vec<_> = tokens.iter().map(|t| json::token(t).to_string()).collect();
                    screen::print(lines.join("\n"))?;
                }
            }
            Self::Unlock { key, fence, caller } => {
                let client = caller.connect().await?;
                let moved = match fence {
                    Some(fence) => client.unlock_fence(key.as_str(), fence).await,
                    None => client.unlock(key.as_str()).await,
                };
                screen::print(printable(&moved.map_err(fatal)?))?;
            }
            Self::Forget { instance, caller } => {
                let keys =
                    caller.connect().await?.forget(instance.as_str()).await.map_err(fatal)?;
                screen::print(format!("forgot {instance}, with {}", count(keys, "key", "keys")))?;
            }
        }
        Ok(Code::Done.into())
    }
}

/// Who calls which coordinator.
#[derive(Args, Debug)]
pub struct Caller {
    /// What to call this client in `locks` and `status` [default: HOST:PID]
    #[arg(long, env = "REDISTINTO_LABEL")]
    label: Option<String>,
    #[command(flatten)]
    reach: Reach,
}

impl Caller {
    async fn connect(&self) -> Result<Client, Fatal> {
        Ok(self.connect_within(std::process::id(), None).await?.0)
    }

    /// Connects for the process `pid`. With the options that it returns, `wait` bounds connecting
    /// and waiting for a token together. A `wait` of zero means not to queue, and bounds nothing.
    async fn connect_within(
        &self,
        pid: u32,
        wait: Option<Duration>,
    ) -> Result<(Client, Options), Fatal> {
        let label = self.label.clone().unwrap_or_else(|| Config::label_of(pid));
        let mut config = Config::new(&self.reach.member.coordinator).label(label);
        if let Some(file) = &self.reach.member.common.credentials {
            config = config.credentials(file);
        }
        let mut options = Options::new();
        if wait == Some(Duration::ZERO) {
            options = options.timeout(Duration::ZERO);
        } else if let Some(deadline) = wait.and_then(|wait| Instant::now().checked_add(wait)) {
            (config, options) = (config.deadline(deadline), options.deadline(deadline));
        }
        Ok((Client::connect(config).await.map_err(fatal)?, options))
    }
}

/// The innermost grant of `key` among the `lock`s around this process.
fn inherited_grant(key: &Key) -> Result<Option<Delegation>, Fatal> {
    let spoiled = |_| Code::Usage.because(format!("{GRANTS} is not as `redistinto lock` left it"));
    for word in std::env::var(GRANTS).unwrap_or_default().split_whitespace().rev() {
        let grant: Delegation = word.parse().map_err(spoiled)?;
        if grant.key() == key.as_str() {
            return Ok(Some(grant));
        }
    }
    Ok(None)
}

fn fatal(error: Error) -> Fatal {
    use FailureKind::{KeyUnreachable, NoInstance, OutcomeUnknown};
    let code = match &error {
        Error::Lost(_) => Code::LockLost,
        Error::Invalid(_) => Code::Usage,
        Error::Unreachable(_) => Code::Unreachable,
        Error::Failed(failure)
            if matches!(failure.kind, KeyUnreachable | NoInstance | OutcomeUnknown) =>
        {
            Code::Unreachable
        }
        _ => Code::Failed,
    };
    code.because(error)
}
