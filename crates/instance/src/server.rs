//! The instance's loop: one connection, with the disk on the same thread.
//!
//! Handing each sync to another thread would add two wake-ups to every `STORE`. Instead the
//! heartbeats have the other thread, so a long reload or a slow disk is never taken for death.

use crate::gathering::{self, Gathering};
use crate::mount::Mount;
use crate::{Instance, Settings, recovery};
use redistinto_host::{Clock, Code, Fatal, Stop, Vigil, screen};
use redistinto_protocol::messages::instance::{Hello, Report, Request};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator};
use redistinto_protocol::net::{Endpoint, Link, LinkError};
use redistinto_protocol::text::{count, excerpt};
use redistinto_protocol::{FolderId, Layout};
use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::{Duration, Instant};

/// How long an instance whose disk kept it from joining waits before it tries again.
const DISK_RETRY: Duration = Duration::from_secs(1);

/// The most requests in one turn.
const TURN_REQUESTS: usize = 1024;
/// A long turn's reports leave in parts, so that their clients go on while later files are written.
const REPORTS_PER_WRITE: usize = 16;

/// Runs an instance until it is told to stop.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let mut stop = Stop::listen(settings.lifeline)?;
    let coordinator = settings.member.coordinator()?;
    let mount = recovery::open(&settings.mount(), &settings.name, settings.fresh)
        .map_err(|error| Code::Usage.because(error))?;
    let mut server = Server {
        instance: Instance::new(mount, settings.replacement),
        clock: Clock::start(),
        next_dump: None,
        has_joined: false,
        watched: screen::is_watched(),
        settings,
    };
    let ended = tokio::select! {
        biased;
        () = stop.requested() => Ok(Code::Done),
        fatal = server.stay_joined(&coordinator) => Err(fatal),
    };
    let saved = server.instance.dump().and_then(|()| recovery::close(server.instance.disk()));
    saved.map_err(|error| {
        let mount = server.settings.mount();
        Code::Failed.because(format!(
            "cannot save to {mount:?}: {error}. Every confirmed STORE is safe; later SETs may be lost"
        ))
    })?;
    ended
}

struct Server {
    instance: Instance<Mount>,
    settings: Settings,
    clock: Clock,
    next_dump: Option<Duration>,
    has_joined: bool,
    watched: bool,
}

enum Parting {
    Link(LinkError),
    Disk(io::Error),
}

impl Server {
    async fn stay_joined(&mut self, coordinator: &Endpoint) -> Fatal {
        loop {
            let roster = match self.instance.roster() {
                Ok(roster) => roster,
                Err(cause) => {
                    let mount = self.settings.mount();
                    return Code::Failed.because(format!("cannot read {mount:?}: {cause}"));
                }
            };
            let hello = ToCoordinator::Hello(Role::Instance(Hello {
                name: self.settings.name.clone(),
                folder: FolderId(self.instance.disk().store.identity()),
                fresh: self.settings.fresh && !self.has_joined,
                version: roster.map(|roster| roster.version),
            }));
            let joining = coordinator.join::<Terms>(&hello, self.has_joined);
            let (mut link, welcome) = match self.dumping_until(joining).await {
                Ok(joined) => joined,
                Err(error) => return error.into(),
            };
            let Err(parting) = self.attend(&mut link, welcome.terms.layout).await;
            drop(link);
            match parting {
                Parting::Link(cause) => tracing::warn!("lost the coordinator: {cause}"),
                Parting::Disk(cause) if !self.has_joined => {
                    let (mount, Layout { entries, entry_size, .. }) =
                        (self.settings.mount(), welcome.terms.layout);
                    return Code::Failed.because(format!(
                        "cannot load {mount:?} into {entries} entries of {entry_size} bytes: {cause}"
                    ));
                }
                Parting::Disk(cause) => {
                    tracing::error!("cannot join while the disk fails: {cause}");
                    tokio::time::sleep(DISK_RETRY).await;
                }
            }
        }
    }

    async fn attend(
        &mut self,
        link: &mut Link,
        layout: Layout,
    ) -> Result<std::convert::Infallible, Parting> {
        let _pulse = link.sender().pulse();
        for offer in self.instance.join(layout).map_err(Parting::Disk)? {
            link.sender().send(&ToCoordinator::Instance(offer));
        }
        let mut requests = Vec::new();
        let (mut vigil, mut gathering) = (Vigil::default(), Gathering::default());
        loop {
            requests.clear();
            gathering.begin_turn();
            let mut next = Some(vigil.wait(self.dumping_until(link.recv())).await);
            let until = Instant::now() + gathering::PATIENCE;
            while let Some(request) = next.transpose().map_err(Parting::Link)? {
                gathering.count(&request);
                requests.push(request);
                if requests.len() == TURN_REQUESTS {
                    break;
                }
                next = link.ready().await.transpose();
                if next.is_none() && gathering.expects_more() {
                    next = vigil.linger(until, link.recv()).await;
                }
            }
            let joins = |request: &Request| matches!(request, Request::Joined(_));
            let mut answered = requests.iter().filter(|request| !joins(request)).zip(1..);
            let answer = |report| {
                let Some((request, number)) = answered.next() else { return };
                if self.watched {
                    narrate(request, &report);
                }
                link.sender().push(&ToCoordinator::Instance(report));
                if number % REPORTS_PER_WRITE == 0 {
                    link.sender().flush();
                }
            };
            self.instance.turn(&requests, answer).map_err(Parting::Disk)?;
            link.sender().flush();
            if requests.iter().any(joins) {
                self.announce();
            }
        }
    }

    /// Waits for `work`, and meanwhile dumps when it is time, one slice between any two turns.
    async fn dumping_until<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            let interval = self.settings.dump_interval_s;
            if self.instance.is_dumping() {
                tokio::task::yield_now().await;
                self.dump_slice();
            } else if self.next_dump.is_none() && !interval.is_zero() && self.instance.has_unsaved()
            {
                self.next_dump = Some(self.clock.now() + interval);
            }
            let done = poll_fn(|cx| {
                let rang = self.clock.poll_until(cx, self.next_dump).is_ready();
                let is_due = |at: &mut Duration| rang && *at <= self.clock.now();
                if self.next_dump.take_if(is_due).is_some() {
                    self.instance.begin_dump();
                }
                match work.as_mut().poll(cx) {
                    Poll::Pending if rang || self.instance.is_dumping() => Poll::Ready(None),
                    other => other.map(Some),
                }
            });
            if let Some(done) = done.await {
                return done;
            }
        }
    }

    fn dump_slice(&mut self) {
        match self.instance.continue_dump() {
            Err(error) => tracing::error!("the dump failed, and will be tried again: {error}"),
            Ok(()) if self.watched && !self.instance.is_dumping() => screen::show("dumped"),
            Ok(()) => {}
        }
    }

    fn announce(&mut self) {
        let Settings { member, name, .. } = &self.settings;
        if std::mem::replace(&mut self.has_joined, true) {
            tracing::info!("joined {} again", member.coordinator);
        } else {
            let _ = screen::announce(format!("joined {} as {name}", member.coordinator));
        }
    }
}

/// Shows a request to the person at the terminal.
fn narrate(request: &Request, report: &Report) {
    let action = match request {
        Request::Set { key, value, durable } => {
            let verb = if *durable { "write" } else { "SET  " };
            format!("{verb} {key} {}", excerpt(value.as_str(), 40))
        }
        Request::Store { key, .. } => format!("STORE {key}"),
        Request::Compact => "compacted, along with another instance".into(),
        _ => return,
    };
    let Report::Written(written) = report else {
        return screen::show(action);
    };
    for victim in &written.victims {
        let fate = if victim.kept { "to disk" } else { "and dropped it" };
        let (key, first, rule) = (&victim.key, victim.first, victim.replacement);
        screen::show(format!("evicted {key} from entry {first} {fate} ({rule})"));
    }
    if written.compacted {
        screen::show("compacted");
    }
    screen::show(match &written.result {
        Ok(()) => format!("{action}  ({} free)", count(written.free, "entry", "entries")),
        Err(failure) => format!("{action}  failed: {failure}"),
    });
}
