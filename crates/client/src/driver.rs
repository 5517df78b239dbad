//! The task that drives a session: it reads the news, keeps the time, and connects again.

use crate::clock;
use crate::shared::Shared;
use redistinto_core::client::Need;
use redistinto_net::{Alarm, BusyPoll, DialError, Endpoint, Link};
use redistinto_protocol::messages::client::{Hello, News};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, Welcome};
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// How often a holder reads the lease's clock. Tokio's timers stop while the machine is suspended,
/// so this is how long a holder can go on after the machine wakes before it learns of the loss.
const SUSPENSION_CHECK: Duration = Duration::from_millis(50);

/// The checks fall on the clock's multiples, so that all clients of a runtime share one wake-up.
fn next_suspension_check() -> Duration {
    let since_last = clock::now().as_nanos() % SUSPENSION_CHECK.as_nanos();
    SUSPENSION_CHECK - Duration::from_nanos(since_last as u64)
}

type Dialing = Pin<Box<dyn Future<Output = Result<(Link, Welcome<Terms>), DialError>> + Send>>;

pub struct Driver {
    shared: Arc<Shared>,
    endpoint: Endpoint,
    hello: Hello,
    link: Option<Link>,
    dialing: Option<Dialing>,
    alarm: Alarm,
    holding: bool,
}

impl Driver {
    pub fn new(shared: Arc<Shared>, endpoint: Endpoint, hello: Hello, link: Link) -> Self {
        let alarm = Alarm::new(Instant::now());
        Self { shared, endpoint, hello, link: Some(link), dialing: None, alarm, holding: false }
    }

    pub async fn run(mut self, poll_us: u16) {
        let busy_poll = BusyPoll::new(poll_us);
        while self.meet_need() {
            self.next_change(&busy_poll).await;
        }
    }

    /// Dials or hangs up as the session needs, and sets the alarm. Returns false when it is over.
    fn meet_need(&mut self) -> bool {
        let (need, deadline) = {
            let state = self.shared.state_now();
            self.holding = state.session.is_holding();
            (state.session.need(), state.session.deadline())
        };
        match need {
            Need::Finish => return false,
            Need::Nothing => self.dialing = None,
            Need::Quiet => (self.link, self.dialing) = (None, None),
            Need::Connection => {
                if let Some(link) = self.link.take() {
                    self.dialing = Some(self.dial(self.endpoint.preferring(link.address())));
                } else if self.dialing.is_none() {
                    self.dialing = Some(self.dial(self.endpoint.clone()));
                }
            }
            Need::AnotherCoordinator if self.dialing.is_none() => {
                let others =
                    self.link.as_ref().and_then(|link| self.endpoint.without(link.address()));
                self.dialing = others.map(|others| self.dial(others));
            }
            Need::AnotherCoordinator => {}
        }
        let due = deadline.saturating_sub(clock::now());
        self.alarm.reset(
            Instant::now() + if self.holding { due.min(next_suspension_check()) } else { due },
        );
        true
    }

    /// Dials until it is welcomed. The session decides when to give up.
    fn dial(&self, endpoint: Endpoint) -> Dialing {
        let (shared, hello) = (self.shared.clone(), self.hello.clone());
        Box::pin(async move {
            let hello = || {
                let resume = Some(shared.state().session.resume());
                ToCoordinator::Hello(Role::Client(Hello { resume, ..hello.clone() }))
            };
            let retry = |error: &DialError| {
                shared.state().cause = Some(error.to_string());
                true
            };
            endpoint.dial_while(hello, retry).await
        })
    }

    /// Passes on the news until something happens that may change the session's need.
    async fn next_change(&mut self, busy_poll: &BusyPoll) {
        let Self { shared, link, dialing, alarm, holding, .. } = self;
        let mut woken = std::pin::pin!(shared.wake_driver.notified());
        loop {
            tokio::select! {
                biased;
                () = poll_fn(|cx| alarm.poll(cx)) => return,
                Some(news) = async { Some(busy_poll.wait(link.as_mut()?.recv()).await) } => {
                    let mut state = shared.state_now();
                    let news = match news {
                        Ok(news) => news,
                        Err(cause) => {
                            state.cause = Some(cause.to_string());
                            return state.session.disconnect();
                        }
                    };
                    let first_grant = !*holding && matches!(news, News::Granted(..));
                    state.session.hear(news).into_iter().for_each(|event| shared.deliver(event));
                    state.send(false);
                    if first_grant {
                        *holding = true;
                        alarm.reset(alarm.deadline().min(Instant::now() + next_suspension_check()));
                    }
                    if dialing.is_some() || state.session.has_ended() {
                        return;
                    }
                }
                Some(Ok((new, welcome))) = async { Some(dialing.as_mut()?.await) } => {
                    let mut state = shared.state_now();
                    // The lease may have run out during the dial, and a holder still be stopping.
                    if matches!(state.session.need(), Need::Connection | Need::AnotherCoordinator) {
                        (state.sender, state.cause) = (new.sender().clone(), None);
                        let events = state.session.reconnect(&welcome);
                        events.into_iter().for_each(|event| shared.deliver(event));
                        state.send(true);
                        *link = Some(new);
                    }
                    return *dialing = None;
                }
                () = &mut woken => return,
            }
        }
    }
}

/// If the runtime shuts down, no one renews the lease any more.
impl Drop for Driver {
    fn drop(&mut self) {
        self.shared.close();
        self.shared.state().finished = true;
        self.shared.changed.notify_waiters();
    }
}
