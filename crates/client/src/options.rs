//! How to ask for a lock.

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
    pub(crate) wait: Wait,
    pub(crate) max_hold: Option<Duration>,
    pub(crate) wind_down: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Wait {
    #[default]
    Forever,
    For(Duration),
    Until(Instant),
}

impl Options {
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives up with [`Busy`](crate::Error::Busy) after this long. With zero it does not queue at all.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { wait: Wait::For(timeout), ..self }
    }

    /// Gives up with [`Busy`](crate::Error::Busy) at this time.
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { wait: Wait::Until(deadline), ..self }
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

    /// How long the request may wait from now, if there is a bound.
    pub(crate) fn patience(&self) -> Option<Duration> {
        match self.wait {
            Wait::Forever => None,
            Wait::For(timeout) => Some(timeout),
            Wait::Until(deadline) => Some(deadline.saturating_duration_since(Instant::now())),
        }
    }
}
