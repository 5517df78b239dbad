//! What every lock command needs: a connection, the grants of any `lock`s that it runs under, and
//! an exit code for each error.

use clap::Args;
use redistinto_client::{Client, Config, Delegation, Error, FailureKind, GRANTS_VARIABLE, Options};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::Key;
use redistinto_settings::ServerArgs;
use std::time::Duration;

/// The client's label and its coordinator.
#[derive(Args, Debug)]
pub struct Caller {
    /// What to call this client in `locks` and `status` [default: HOST:PID]
    #[arg(long, env = "REDISTINTO_LABEL")]
    pub label: Option<String>,
    #[command(flatten)]
    pub servers: ServerArgs,
}

impl Caller {
    pub async fn connect(&self) -> Result<Client, Fatal> {
        Ok(self.connect_within(std::process::id(), None).await?.0)
    }

    /// Connects for the process `pid`. With the options that it returns, `wait` bounds connecting
    /// and waiting for a token together.
    pub async fn connect_within(
        &self,
        pid: u32,
        wait: Option<Duration>,
    ) -> Result<(Client, Options), Fatal> {
        let label = self.label.clone().unwrap_or_else(|| Config::label_of(pid));
        let mut config = Config::new(&self.servers.member.coordinator).label(label);
        config = config.poll_us(self.servers.member.common.polling.micros());
        if let Some(file) = &self.servers.member.common.credentials {
            config = config.credentials(file);
        }
        // Here they only help to report deadlocks, so a spoiled variable is passed over.
        for grant in Delegation::inherited().unwrap_or_default() {
            config = config.under(&grant);
        }
        let options = Options::within(wait);
        if let Some(deadline) = options.gives_up_at() {
            config = config.deadline(deadline);
        }
        Ok((Client::connect(config).await.map_err(fatal)?, options))
    }
}

/// Ends the session, so that whoever runs next finds the token free and a restart does not wait for
/// it. That takes up to a lease if the coordinator is away, but a caller whose `--wait` has run out
/// gets only a moment more.
pub async fn close(client: Client, gave_up_after: Option<Duration>) {
    let limit = if gave_up_after.is_some() { Duration::from_millis(500) } else { Duration::MAX };
    // Ignore the timeout: the coordinator then ends the session when its lease is over.
    let _ = tokio::time::timeout(limit, client.close()).await;
}

/// The value of [`GRANTS_VARIABLE`] for whatever runs under this further grant.
pub fn grants_with(grant: &Delegation) -> String {
    let inherited = std::env::var(GRANTS_VARIABLE).unwrap_or_default();
    format!("{inherited} {}", grant.encode()).trim_start().into()
}

/// The innermost grant of `key` among the `lock`s that this process runs under.
pub fn inherited_grant(key: &Key) -> Result<Option<Delegation>, Fatal> {
    let grants = Delegation::inherited().map_err(fatal)?;
    Ok(grants.into_iter().rfind(|grant| grant.key() == key.as_str()))
}

pub fn fatal(error: Error) -> Fatal {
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
