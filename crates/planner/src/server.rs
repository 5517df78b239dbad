//! The planner's loop: feeds the machine, and carries out its outputs.

use crate::Settings;
use redistinto_console::SavedTerminal;
use redistinto_core::planner::{Input, Output, Planner};
use redistinto_net::{BusyPoll, Clock};
use redistinto_net::{DialError, Endpoint, Hub, HubEvent, Link, Service, StandbyProbe};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::ConnId;
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, ToPlanner, Welcome};
use redistinto_view::describe;
use std::future::poll_fn;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// How long a newcomer gets to say hello.
const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
/// While statements run, events reach their watchers in batches this far apart, or this large.
/// Waking a watcher for each one would cost as much as the statement.
const BATCH_TIME: Duration = Duration::from_millis(25);
const BATCH_EVENTS: usize = 2048;

/// Runs a planner until it is told to stop.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let config = settings.config().map_err(|error| Code::Usage.because(error))?;
    if config.policy.boosts_too_often() {
        tracing::warn!("`boost` is shorter than the top quantum, so no quantum will ever end");
    }
    let mut stop = Stop::listen(settings.lifeline)?;
    let endpoint = settings.member.coordinator()?;
    let credentials = endpoint.credentials.clone();
    let hub = Hub::listen(Service::Planner, &settings.listen, credentials, HELLO_TIMEOUT).await?;
    let _terminal = SavedTerminal::of_stdin();
    let busy_poll = BusyPoll::new(settings.member.common.polling.micros());
    let mut server = Server {
        machine: Planner::new(config),
        coordinator: Coordinator::joining(&endpoint, false),
        endpoint,
        hub,
        hub_events: Vec::new(),
        clock: Clock::start(),
        batch: Vec::new(),
        batch_due: None,
        announced: false,
        has_console: !settings.lifeline,
    };
    loop {
        let stopping = poll_fn(|cx| match stop.poll(cx) {
            Poll::Ready(()) => Poll::Ready(Ok(true)),
            Poll::Pending => server.poll_inputs(cx).map_ok(|()| false),
        });
        if busy_poll.wait(stopping).await? || server.carry_out()? {
            return Ok(Code::Done);
        }
    }
}

type Joining = dyn Future<Output = Result<(Link, Welcome<Terms>), DialError>> + Send;

enum Coordinator {
    Joining(Pin<Box<Joining>>),
    Joined(Link, Box<StandbyProbe>),
}

impl Coordinator {
    fn joining(endpoint: &Endpoint, again: bool) -> Self {
        let (endpoint, hello) = (endpoint.clone(), ToCoordinator::Hello(Role::Planner));
        Self::Joining(Box::pin(async move { endpoint.join(&hello, again).await }))
    }
}

struct Server {
    machine: Planner,
    endpoint: Endpoint,
    coordinator: Coordinator,
    hub: Hub<ToPlanner>,
    hub_events: Vec<HubEvent<ToPlanner>>,
    clock: Clock,
    batch: Vec<(ConnId, News)>,
    batch_due: Option<Duration>,
    announced: bool,
    has_console: bool,
}

impl Server {
    /// Steps the machine with all that has come. Ready if anything had.
    fn poll_inputs(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), DialError>> {
        let mut any = self.clock.poll_until(cx, self.batch_due).is_ready();
        while let Poll::Ready(input) = self.poll_coordinator(cx)? {
            self.machine.step(input);
            any = true;
        }
        any |= self.hub.poll_recv(cx, &mut self.hub_events).is_ready();
        for event in self.hub_events.drain(..) {
            self.machine.step(match event {
                HubEvent::Message(conn, message) => Input::Message(conn, message),
                HubEvent::Closed(conn) => Input::Closed(conn),
            });
        }
        if any { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn poll_coordinator(&mut self, cx: &mut Context<'_>) -> Poll<Result<Input, DialError>> {
        let (link, probe) = match &mut self.coordinator {
            Coordinator::Joining(joining) => {
                let (link, welcome) = ready!(joining.as_mut().poll(cx))?;
                let probe = StandbyProbe::new(&self.endpoint, &link, &welcome.terms);
                self.endpoint = self.endpoint.preferring(link.address());
                self.coordinator = Coordinator::Joined(link, probe.into());
                return Poll::Ready(Ok(Input::Joined(welcome.lease)));
            }
            Coordinator::Joined(link, probe) => (link, probe),
        };
        self.coordinator = match link.poll_recv(cx) {
            Poll::Ready(Ok(news)) => return Poll::Ready(Ok(Input::Coordinator(news))),
            Poll::Ready(Err(cause)) => {
                tracing::warn!("lost the coordinator: {cause}");
                Coordinator::joining(&self.endpoint, true)
            }
            Poll::Pending => {
                let joined = ready!(probe.poll(cx, link, || ToCoordinator::Hello(Role::Planner)));
                tracing::warn!("lost the coordinator: it was silent, and another has taken over");
                Coordinator::Joining(Box::pin(async { Ok(joined) }))
            }
        };
        // Requests of this turn were meant for the connection that is gone.
        self.machine.outputs().retain(|out| !matches!(out, Output::Coordinator(..)));
        Poll::Ready(Ok(Input::CoordinatorLost))
    }

    /// Returns whether to quit.
    fn carry_out(&mut self) -> Result<bool, Fatal> {
        let (mut urgent, mut ready, mut quit) = (!self.machine.is_running(), false, false);
        let link = match &self.coordinator {
            Coordinator::Joined(link, _) => Some(link.sender()),
            Coordinator::Joining(_) => None,
        };
        for output in self.machine.outputs().drain(..) {
            match output {
                Output::Coordinator(id, request) => {
                    link.inspect(|link| _ = link.push(&ToCoordinator::Planner(id, request)));
                }
                Output::Esi(conn, order) => self.hub.push(conn, &order),
                Output::Greet(conn, greeting) => self.hub.greet(conn, &greeting, false),
                Output::Close(conn) => self.hub.close(conn),
                Output::Operator(conn, news) => {
                    urgent |= matches!(news, News::Reply(..));
                    self.batch.push((conn, news));
                }
                Output::Log(notice) => tracing::warn!("{}", describe::notice(&notice)),
                Output::Ready => ready = true,
                Output::Quit => quit = true,
            }
        }
        link.inspect(|link| link.flush());
        if !self.batch.is_empty() {
            let now = self.clock.now();
            let due = *self.batch_due.get_or_insert(now + BATCH_TIME);
            if urgent || now >= due || self.batch.len() >= BATCH_EVENTS {
                self.batch.drain(..).for_each(|(conn, news)| self.hub.push(conn, &news));
                self.batch_due = None;
            }
        }
        self.hub.flush();
        if ready {
            self.announce()?;
        }
        Ok(quit)
    }

    fn announce(&mut self) -> Result<(), Fatal> {
        if std::mem::replace(&mut self.announced, true) {
            tracing::info!("joined the coordinator again");
            return Ok(());
        }
        screen::announce(format!("listening on {}", self.hub.address()))?;
        if self.has_console {
            let address = reachable(self.hub.address()).to_string();
            redistinto_console::spawn(Endpoint {
                service: Service::Planner,
                address,
                ..self.endpoint.clone()
            });
        }
        Ok(())
    }
}

/// An address at which this process can reach its own listener.
fn reachable(mut listening: SocketAddr) -> SocketAddr {
    match listening {
        _ if !listening.ip().is_unspecified() => {}
        SocketAddr::V4(_) => listening.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => listening.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    listening
}
