//! Grants without a connection.

use crate::delegation::parse_key;
use crate::handle::Claim;
use crate::options::before;
use crate::{Client, Delegation, Error, Loss, Options, clock};
use redistinto_protocol::messages::client::{Call, Detach, Done};
use redistinto_protocol::{Label, Secret};
use std::time::{Duration, Instant};

/// How many grants in a row may end before they are confirmed, until `acquire` gives up.
const ATTEMPTS: usize = 3;
/// A grant that comes just before the deadline still has this long to be confirmed.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(1);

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
    request_id: Option<Result<Secret, Error>>,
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
    /// keep it as secret as the grant. A blank one is refused.
    pub fn request_id(self, id: &str) -> Self {
        let blank = || Error::Invalid("request_id: write a random text, or leave it out".into());
        let id = (!id.trim().is_empty()).then(|| Secret::from_text(id)).ok_or_else(blank);
        Self { request_id: Some(id), ..self }
    }

    /// How long to wait for the token. A longest hold has no effect: the `ttl` is that.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }
}

impl Client {
    /// Waits for the key's token, as [`lock_with`](Self::lock_with) does, and returns when the grant
    /// is durable and its `ttl` has just started. Nothing renews or releases it but
    /// [`renew`](Self::renew) and [`release`](Self::release), from any client.
    ///
    /// If its turn passes while this process is frozen or cut off, it queues again.
    pub async fn acquire(&self, key: &str, acquire: Acquire) -> Result<Delegation, Error> {
        let Acquire { ttl, label, request_id, options } = acquire;
        let (key, (wait, deadline)) = (parse_key(key)?, options.wait());
        let shared = request_id.is_some();
        let request_id = request_id.transpose()?;
        for _ in 0..ATTEMPTS {
            // A new id each time, so that undoing one attempt cannot hit the next.
            let request_id = request_id.unwrap_or_else(|| Secret(redistinto_net::random()));
            let detach = Detach { ttl, request_id };
            let claimed = self.session_before(deadline).await?.claim(deadline, |session, reply| {
                session.acquire(label.clone(), key.clone(), wait, detach, shared, reply)
            });
            let (claim, grant) = claimed.await?;
            let grant = Delegation { key: key.clone(), pass: grant.pass };
            // A client inside the coordinator cannot freeze or be cut off without it.
            if self.is_inside_coordinator() || confirm(&claim, &grant, deadline).await? {
                claim.session.keep(claim.id)?;
                return Ok(grant);
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break;
            }
        }
        Err(Error::Lost(Loss::Over))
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
        self.store_under(grant, Some(value.into()), true).await
    }
}

/// Renews a new grant, which tells the coordinator that it has arrived. Returns whether it still stands.
async fn confirm(
    claim: &Claim,
    grant: &Delegation,
    deadline: Option<Instant>,
) -> Result<bool, Error> {
    let (Delegation { key, pass }, sent) = (grant.clone(), clock::now());
    let renewal = claim.session.call(Call::RenewDetached { key, pass, ttl: None }, None);
    let deadline = deadline.map(|deadline| deadline.max(Instant::now() + CONFIRM_TIMEOUT));
    match before(deadline, renewal).await.ok_or_else(Error::no_answer)? {
        // This answer, too, may have waited for a frozen process.
        Ok(Done::Renewed(ttl)) => Ok(clock::now() < sent + ttl),
        Ok(_) | Err(Error::Lost(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
