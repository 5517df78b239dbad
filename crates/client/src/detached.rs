//! Grants without a connection.

use crate::{Client, Delegation, Error, Options};
use redistinto_protocol::messages::client::{Call, Detach, Done};
use redistinto_protocol::{Key, Label, Secret};
use std::time::Duration;

/// How to ask for a grant that outlives its client, and restarts of the coordinator.
///
/// ```
/// use redistinto_client::{Acquire, Client, Error};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
/// # let address = &cluster.address;
/// let first_step = Client::connect(address).await?;
/// let grant = first_step.acquire("deploy", Acquire::new(Duration::from_secs(1800))).await?.encode();
/// first_step.close().await;
///
/// let (last_step, grant) = (Client::connect(address).await?, grant.parse()?);
/// last_step.write_under(&grant, "v2").await?;
/// last_step.release(&grant).await?;
/// assert!(matches!(last_step.renew(&grant, None).await, Err(Error::Lost(_))));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Acquire {
    ttl: Duration,
    label: Option<Label>,
    request_id: Option<Secret>,
    options: Options,
}

impl Acquire {
    /// The grant lasts `ttl` from its last renewal: from a second to a week.
    pub fn new(ttl: Duration) -> Self {
        Self { ttl, label: None, request_id: None, options: Options::new() }
    }

    /// What `redistinto locks` calls its holder; by default the client's label.
    pub fn label(self, label: &str) -> Self {
        Self { label: Some(Label::new(label)), ..self }
    }

    /// A request that repeats this id finds and renews the same live grant. So make it random, and
    /// keep it as secret as the grant.
    pub fn request_id(self, id: &str) -> Self {
        Self { request_id: Some(Secret::from_text(id)), ..self }
    }

    /// How long to wait for the token. A longest hold has no effect: the `ttl` is that.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }
}

impl Client {
    /// Waits for the key's token, as [`lock_with`](Self::lock_with) does, and returns when the grant
    /// is durable. Nothing renews or releases it but [`renew`](Self::renew) and
    /// [`release`](Self::release), from any client.
    pub async fn acquire(&self, key: &str, acquire: Acquire) -> Result<Delegation, Error> {
        let (key, (wait, deadline)): (Key, _) = (key.parse()?, acquire.options.wait());
        let detach = Detach {
            ttl: acquire.ttl,
            label: acquire.label.unwrap_or_else(|| self.label().clone()),
            request_id: acquire.request_id.unwrap_or_else(|| Secret(redistinto_net::random())),
        };
        let session = self.session_before(deadline).await?;
        let shared = acquire.request_id.is_some();
        let claimed = session.claim(deadline, |session, reply| {
            session.acquire(key.clone(), wait, detach, shared, reply)
        });
        let (claim, grant) = claimed.await?;
        claim.session.keep(claim.id)?;
        Ok(Delegation { key, pass: grant.pass })
    }

    /// Starts the `ttl` of a grant from [`acquire`](Self::acquire) again, with a new length if one is
    /// given, and returns it. Fails with [`Error::Lost`] if the grant is over.
    pub async fn renew(
        &self,
        grant: &Delegation,
        ttl: Option<Duration>,
    ) -> Result<Duration, Error> {
        let Delegation { key, pass } = grant.clone();
        Ok(match self.call(Call::RenewDetached { key, pass, ttl }).await? {
            Done::Renewed(ttl) => ttl,
            _ => Duration::ZERO,
        })
    }

    /// Ends a grant from [`acquire`](Self::acquire). Fails with [`Error::Lost`] if it was over already.
    pub async fn release(&self, grant: &Delegation) -> Result<(), Error> {
        let Delegation { key, pass } = grant.clone();
        self.call(Call::ReleaseDetached { key, pass }).await.map(drop)
    }

    /// Writes durably under a grant from [`acquire`](Self::acquire), and ends it even if the write fails.
    pub async fn write_and_release_under(
        &self,
        grant: &Delegation,
        value: impl Into<String>,
    ) -> Result<(), Error> {
        self.call(grant.write(value.into(), true)?).await.map(drop)
    }
}
