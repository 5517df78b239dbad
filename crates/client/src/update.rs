//! Changing a value through a pure function, so that many changes of one key share a sync.

use crate::delegation::parse_key;
use crate::{Client, Error, FailureKind, Guard, Options};
use redistinto_protocol::messages::client::{Call, Wait};
use redistinto_protocol::{Key, Value};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

/// An update that was granted in time and must run again waits at least this long for its next turn.
const RETRY_TIMEOUT: Duration = Duration::from_secs(1);

impl Client {
    /// Waits for the key's token, and replaces the value by what `change` makes of it. If that is
    /// `None`, nothing is written. Returns the value that the key then has, when it is durable.
    ///
    /// It is as fair and as durable as a lock, and much faster when many change one key: the token
    /// moves on to the next update before the sync. So `change` may be given a value that then fails to
    /// be stored. In that case its result is refused, and it runs again. **Let it do nothing but compute
    /// the new value.** After [`FailureKind::OutcomeUnknown`] it never runs again.
    ///
    /// ```
    /// use redistinto_client::{Client, Error};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Error> {
    /// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
    /// # let client = Client::connect(&cluster.address).await?;
    /// let add_one = |old: Option<&str>| Some((old.unwrap_or("0").parse::<u64>().ok()? + 1).to_string());
    /// assert_eq!(client.update("visits", add_one).await?.as_deref(), Some("1"));
    /// assert_eq!(client.update("visits", add_one).await?.as_deref(), Some("2"));
    /// # Ok(())
    /// # }
    /// ```
    pub async fn update(
        &self,
        key: &str,
        change: impl FnMut(Option<&str>) -> Option<String>,
    ) -> Result<Option<String>, Error> {
        self.update_with(key, Options::new(), change).await
    }

    /// The same, but it waits for the token as [`lock_with`](Self::lock_with) does.
    pub async fn update_with(
        &self,
        key: &str,
        options: Options,
        mut change: impl FnMut(Option<&str>) -> Option<String>,
    ) -> Result<Option<String>, Error> {
        let mut attempt = self.begin_update(key, options).await?;
        loop {
            match attempt.apply(&mut change).await? {
                Continue(next) => attempt = next,
                Break(value) => return Ok(value),
            }
        }
    }

    /// The first step of an update, for a binding that must call its function by itself.
    #[doc(hidden)]
    pub async fn begin_update(&self, key: &str, options: Options) -> Result<Attempt, Error> {
        let (client, key, (wait, deadline)) = (self.clone(), parse_key(key)?, options.wait());
        let (max_hold, asked) = (options.max_hold, Instant::now());
        Update { client, key, wait, deadline, max_hold, asked }.attempt(Duration::ZERO).await
    }
}

/// What stays the same from one attempt to the next.
struct Update {
    client: Client,
    key: Key,
    wait: Wait,
    deadline: Option<Instant>,
    max_hold: Option<Duration>,
    asked: Instant,
}

/// An update that holds the token and has read the value. Dropping it releases the token.
#[doc(hidden)]
pub struct Attempt {
    update: Update,
    guard: Guard,
    read: Option<Value>,
}

impl Update {
    async fn attempt(self, waited: Duration) -> Result<Attempt, Error> {
        let Self { client, key, wait, deadline, max_hold, .. } = &self;
        let claimed = client.session_before(*deadline).await?.claim(*deadline, |session, reply| {
            session.update(key.clone(), *wait, *max_hold, waited, reply)
        });
        let (claim, grant) = claimed.await?;
        let guard = Guard::new(claim, key.clone(), grant);
        Ok(Attempt { read: guard.read().await?, guard, update: self })
    }
}

impl Attempt {
    pub fn value(&self) -> Option<&str> {
        self.read.as_ref().map(Value::as_str)
    }

    /// Calls `change` at once. The future commits its result, and ends with the key's value or the next attempt.
    pub(crate) fn apply(
        self,
        change: impl FnOnce(Option<&str>) -> Option<String>,
    ) -> impl Future<Output = Result<ControlFlow<Option<String>, Self>, Error>> {
        let new = change(self.value());
        let value = new.as_deref().or(self.value()).map(String::from);
        async { Ok(self.commit(new).await?.map_or(Break(value), Continue)) }
    }

    /// Returns the next attempt if this one was refused because the value that it read did not last.
    pub async fn commit(self, new: Option<String>) -> Result<Option<Self>, Error> {
        let Self { mut update, guard, read } = self;
        let call = Call::Update {
            key: update.key.clone(),
            pass: guard.grant().pass,
            read: read.as_ref().map(Value::digest),
            value: new.map(Value::try_from).transpose()?,
        };
        match guard.call(call).await {
            Err(Error::Failed(failure)) if failure.kind == FailureKind::ValueLost => {
                update.deadline = update.deadline.map(|at| at.max(Instant::now() + RETRY_TIMEOUT));
                let waited = update.asked.elapsed();
                Box::pin(update.attempt(waited)).await.map(Some)
            }
            answer => answer.map(|_| None),
        }
    }
}
