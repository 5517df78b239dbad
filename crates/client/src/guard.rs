//! A held lock.

use crate::handle::Claim;
use crate::{Delegation, Error, Loss};
use redistinto_core::client::Grant;
use redistinto_protocol::messages::client::{Call, Done, KnownValue};
use redistinto_protocol::{Key, Value};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// One grant of one key's token. Dropping it releases the token.
///
/// ```
/// use redistinto_client::{Client, Error, Loss};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
/// # let client = Client::connect(&cluster.address).await?;
/// # let operator = client.clone();
/// # let migrate = |_| async move { operator.unlock("schema").await.ok(); };
/// let guard = client.lock("schema").await?;
/// let interrupted = tokio::select! {
///     () = migrate(guard.fence()) => None,
///     loss = guard.lost() => Some(loss),
/// };
/// # assert_eq!(interrupted, Some(Loss::Unlocked));
/// # Ok(())
/// # }
/// ```
#[must_use = "dropping a guard releases its lock"]
pub struct Guard {
    claim: Claim,
    grant: Delegation,
    /// The value that came with the grant.
    carried: Option<KnownValue>,
    /// That value may be out of date, because this guard has written or has lent its grant.
    stale: AtomicBool,
}

impl Guard {
    pub(crate) fn new(claim: Claim, key: Key, Grant { pass, value }: Grant) -> Self {
        Self { claim, grant: Delegation { key, pass }, carried: value, stale: false.into() }
    }

    pub fn key(&self) -> &str {
        self.grant.key()
    }

    /// Greater than that of every earlier grant, of any key and across restarts. Hand it to whatever
    /// the lock protects, and have that refuse a lower number than the highest it has seen.
    pub fn fence(&self) -> u64 {
        self.grant.fence()
    }

    /// The coordinator's `lease_s`.
    pub fn lease(&self) -> Duration {
        self.claim.session.lease()
    }

    /// For how long from now no one else can be granted the token, unless this guard is dropped.
    /// It holds whatever happens meanwhile, and however late messages are.
    ///
    /// Each answered renewal raises it to nearly a lease. After a [`Loss`] it only falls, and is
    /// the time there is to stop the work. On a fast network, that starts at:
    ///
    /// | Loss | Time left |
    /// |---|---|
    /// | `Unlocked`, `Disconnected`, or `MaxHold` with [`wind_down`](crate::Options::wind_down) | About four fifths of a lease, or more |
    /// | `LeaseExpired` | Just under a fifth of a lease, less any time that this process was frozen |
    /// | `MaxHold` otherwise, or `Over` | None may be left |
    pub fn time_left(&self) -> Duration {
        self.claim.session.time_left(self.claim.id)
    }

    /// Lets another process read and write under this grant.
    pub fn delegate(&self) -> Delegation {
        self.stale.store(true, SeqCst);
        self.grant.clone()
    }

    /// For a binding, which must call [`delegate`](Self::delegate) before anyone writes under it.
    #[doc(hidden)]
    pub fn grant(&self) -> &Delegation {
        &self.grant
    }

    /// The key's value, if it has one. It usually came with the grant, and then costs no round trip, and
    /// is the value at that moment or as written under the grant since.
    pub async fn get(&self) -> Result<Option<String>, Error> {
        Ok(self.read().await?.map(Value::into_string))
    }

    /// Writes the value, and returns when it is durable.
    pub async fn write(&self, value: impl Into<String>) -> Result<(), Error> {
        self.call(self.grant.store(Some(value.into()), false)?).await.map(drop)
    }

    /// Writes and releases in one message. The next holder sees this value. The lock is released
    /// even if the write fails.
    pub async fn write_and_release(self, value: impl Into<String>) -> Result<(), Error> {
        self.store_and_release(Some(value.into())).await
    }

    /// Removes the value, if there is one, and returns when that is durable.
    pub async fn delete(&self) -> Result<(), Error> {
        self.call(self.grant.store(None, false)?).await.map(drop)
    }

    /// Deletes and releases in one message. The lock is released even if the delete fails.
    pub async fn delete_and_release(self) -> Result<(), Error> {
        self.store_and_release(None).await
    }

    /// [`write_and_release`](Self::write_and_release), or with `None`
    /// [`delete_and_release`](Self::delete_and_release).
    pub async fn store_and_release(self, value: Option<String>) -> Result<(), Error> {
        self.call(self.grant.store(value, true)?).await.map(drop)
    }

    /// Releases, and unlike dropping waits until the coordinator has. An error says that the lock
    /// was lost before, or that the token now moves on only when the lease is over.
    pub async fn release(self) -> Result<(), Error> {
        let loss = self.loss();
        let released = self.claim.session.release_and_wait(self.claim.id).await;
        loss.map_or(released, |loss| Err(Error::Lost(loss)))
    }

    /// Why the lock was lost, if it has been.
    pub fn loss(&self) -> Option<Loss> {
        self.claim.session.loss(self.claim.id)
    }

    /// Waits until the lock is lost, which is before anyone else can be granted it. Stop the work
    /// and drop the guard.
    pub fn lost(&self) -> impl Future<Output = Loss> + use<> {
        let (session, id) = (self.claim.session.clone(), self.claim.id);
        async move { session.lost(id).await }
    }

    pub(crate) async fn read(&self) -> Result<Option<Value>, Error> {
        match &self.carried {
            Some(KnownValue(value)) if !self.stale.load(SeqCst) && self.loss().is_none() => {
                Ok(value.clone())
            }
            _ => self.call(self.grant.read()).await.map(found),
        }
    }

    pub(crate) async fn call(&self, call: Call) -> Result<Done, Error> {
        if let Some(loss) = self.loss() {
            return Err(Error::Lost(loss));
        }
        self.stale.fetch_or(call.is_write(), SeqCst);
        let releases = call.releases().then_some(self.claim.id);
        self.claim.session.call(call, releases).await.map_err(|error| match (error, self.loss()) {
            (Error::Lost(_) | Error::Unreachable(_), Some(loss)) => Error::Lost(loss),
            (error, _) => error,
        })
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("key", &self.key()).field("fence", &self.fence()).finish()
    }
}

impl Delegation {
    pub(crate) fn read(&self) -> Call {
        Call::Read { key: self.key.clone(), pass: Some(self.pass) }
    }

    /// A value of `None` deletes.
    pub(crate) fn store(&self, value: Option<String>, release: bool) -> Result<Call, Error> {
        let value = value.map(Value::try_from).transpose()?;
        Ok(Call::Write { key: self.key.clone(), pass: self.pass, value, release })
    }
}

/// The answer to a read.
fn found(done: Done) -> Option<Value> {
    match done {
        Done::Value(value) => value,
        _ => None,
    }
}

/// The same as text.
pub(crate) fn value(done: Done) -> Option<String> {
    found(done).map(Value::into_string)
}
