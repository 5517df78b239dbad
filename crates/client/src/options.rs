//! How to ask for a lock.

use redistinto_protocol::messages::client::Wait;
use std::time::{Duration, Instant};

/// By default a request waits forever, and its grant lasts until it is released.
///
/// ```
/// use redistinto_client::{Client, Error, Loss, Options};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
/// # let client = Client::connect(&cluster.address).await?;
/// let hung = client.lock_with("deploy", Options::new().max_hold(Duration::from_millis(20))).await?;
/// let next = client.lock_with("deploy", Options::new().timeout(Duration::from_secs(60))).await?;
///
/// assert_eq!(hung.lost().await, Loss::MaxHold);
/// assert_eq!(hung.write("too late").await, Err(Error::Lost(Loss::MaxHold)));
/// assert!(next.fence() > hung.fence());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Options {
    timeout: Timeout,
    pub(crate) max_hold: Option<Duration>,
    pub(crate) wind_down: bool,
}

#[derive(Clone, Copy, Debug, Default)]
enum Timeout {
    #[default]
    None,
    For(Duration),
    Until(Instant),
}

impl Options {
    pub fn new() -> Self {
        Self::default()
    }

    /// For a caller that has yet to connect: `wait` counts from now, and bounds connecting too if
    /// [`gives_up_at`](Self::gives_up_at) is applied to that. Zero means not to queue, and bounds nothing.
    pub fn within(wait: Option<Duration>) -> Self {
        if wait == Some(Duration::ZERO) {
            return Self::new().timeout(Duration::ZERO);
        }
        let deadline = wait.and_then(|wait| Instant::now().checked_add(wait));
        deadline.map_or(Self::new(), |deadline| Self::new().deadline(deadline))
    }

    /// When a request that is made now gives up, if ever.
    pub fn gives_up_at(&self) -> Option<Instant> {
        self.wait().1
    }

    /// Gives up after this long: with [`Busy`](crate::Error::Busy) if the coordinator has said that
    /// someone holds the token, and otherwise with [`Unreachable`](crate::Error::Unreachable).
    /// Zero is [`try_lock`](crate::Client::try_lock).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Timeout::For(timeout), ..self }
    }

    /// Gives up at this time, with the same errors as [`timeout`](Self::timeout).
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { timeout: Timeout::Until(deadline), ..self }
    }

    /// Ends the grant this long after it is made, even if its holder hangs on to the guard. The
    /// guard learns of the loss first, and then the token moves on.
    pub fn max_hold(self, max_hold: Duration) -> Self {
        Self { max_hold: Some(max_hold), ..self }
    }

    /// After the longest hold, keeps the token until the guard is dropped, for at most one lease
    /// more. For a holder that answers [`lost`](crate::Guard::lost) by stopping its work.
    pub fn wind_down(self) -> Self {
        Self { wind_down: true, ..self }
    }

    /// How a request that is made now waits, and until when.
    pub(crate) fn wait(&self) -> (Wait, Option<Instant>) {
        let deadline = match self.timeout {
            Timeout::For(Duration::ZERO) => return (Wait::Never, None),
            Timeout::For(timeout) => Instant::now().checked_add(timeout),
            Timeout::Until(deadline) => Some(deadline),
            Timeout::None => None,
        };
        (if deadline.is_some() { Wait::Timed } else { Wait::Forever }, deadline)
    }
}

/// The future's output, unless the deadline comes first.
pub(crate) async fn before<T>(
    deadline: Option<Instant>,
    future: impl Future<Output = T>,
) -> Option<T> {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), future).await.ok(),
        None => Some(future.await),
    }
}
