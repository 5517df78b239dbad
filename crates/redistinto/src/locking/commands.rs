//! The lock commands other than `lock` itself.

use super::caller::{Caller, fatal};
use super::{backup, detached, values};
use clap::Subcommand;
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::text::{count, printable};
use redistinto_protocol::{InstanceName, Key};
use redistinto_view::{describe, json};

#[derive(Debug, Subcommand)]
pub enum Locking {
    Acquire(detached::Acquire),
    Renew(detached::Renew),
    Release(detached::Release),
    Get(values::Get),
    Put(values::Put),
    Delete(values::Delete),
    Keys(values::Keys),
    Backup(backup::Backup),
    Restore(backup::Restore),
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
    /// Exit 0 if the coordinator can grant and every instance is up; otherwise say why not, and exit 69
    #[command(after_help = "Example:\n  redistinto health")]
    Health {
        #[command(flatten)]
        caller: Caller,
    },
}

impl Locking {
    pub async fn run(self) -> Result<Code, Fatal> {
        match self {
            Self::Acquire(acquire) => acquire.run().await?,
            Self::Renew(renew) => renew.run().await?,
            Self::Release(release) => release.run().await?,
            Self::Get(get) => get.run().await?,
            Self::Put(put) => put.run().await?,
            Self::Delete(delete) => delete.run().await?,
            Self::Keys(keys) => keys.run().await?,
            Self::Backup(backup) => backup.run().await?,
            Self::Restore(restore) => restore.run().await?,
            Self::Locks { json, caller } => {
                let listed = caller.connect().await?.locks_and_awaited().await;
                let (tokens, awaited) = listed.map_err(fatal)?;
                if !json {
                    screen::print(describe::locks(&tokens, &awaited))?;
                } else if !awaited.is_empty() {
                    // Each line of the output is a token, so this goes beside it.
                    screen::log(describe::awaited(&awaited));
                }
                if json && !tokens.is_empty() {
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
            Self::Health { caller } => {
                let health = caller.connect().await?.health().await;
                health.map_err(|why| Code::Unreachable.because(why))?;
                screen::print("ok")?;
            }
            Self::Forget { instance, caller } => {
                let keys =
                    caller.connect().await?.forget(instance.as_str()).await.map_err(fatal)?;
                screen::print(format!("forgot {instance}, with {}", count(keys, "key", "keys")))?;
            }
        }
        Ok(Code::Done)
    }
}
