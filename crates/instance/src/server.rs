//! The instance's loop: one connection, with the disk on the same thread.
//!
//! Handing each sync to another thread would add two wake-ups to every `STORE`. Instead the
//! heartbeats have the other thread, so a long reload or a slow disk is never mistaken for a crash.

use crate::group_commit::{self, GroupCommit};
use crate::mount::Mount;
use crate::{Settings, recovery};
use redistinto_core::instance::Instance;
use redistinto_net::{BusyPoll, Clock, Endpoint, Link, LinkError};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::messages::instance::{Hello, Request};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator};
use redistinto_protocol::{FolderId, Layout};
use redistinto_view::describe;
use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::{Duration, Instant};

/// How long an instance whose disk kept it from joining waits before it tries again.
const DISK_RETRY: Duration = Duration::from_secs(1);

/// The most requests in one turn.
const TURN_REQUESTS: usize = 1024;
/// A long turn sends its reports in batches, so early clients need not wait for later keys' files.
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

enum Disconnect {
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
            let Err(cause_of_end) = self.serve_requests(&mut link, welcome.terms.layout).await;
            drop(link);
            match cause_of_end {
                Disconnect::Link(cause) => tracing::warn!("lost the coordinator: {cause}"),
                Disconnect::Disk(cause) if !self.has_joined => {
                    let (mount, Layout { entries, entry_size, .. }) =
                        (self.settings.mount(), welcome.terms.layout);
                    return Code::Failed.because(format!(
                        "cannot load {mount:?} into {entries} entries of {entry_size} bytes: {cause}"
                    ));
                }
                Disconnect::Disk(cause) => {
                    tracing::error!("cannot join while the disk fails: {cause}");
                    tokio::time::sleep(DISK_RETRY).await;
                }
            }
        }
    }

    async fn serve_requests(
        &mut self,
        link: &mut Link,
        layout: Layout,
    ) -> Result<std::convert::Infallible, Disconnect> {
        let _heartbeats = link.sender().heartbeat_thread();
        for offer in self.instance.join(layout).map_err(Disconnect::Disk)? {
            link.sender().send(&ToCoordinator::Instance(offer));
        }
        let mut requests = Vec::new();
        let (mut busy_poll, mut group) = (BusyPoll::default(), GroupCommit::default());
        loop {
            requests.clear();
            group.begin_turn();
            let mut next = Some(busy_poll.wait(self.dumping_until(link.recv())).await);
            let until = Instant::now() + group_commit::MAX_DELAY;
            while let Some(request) = next.transpose().map_err(Disconnect::Link)? {
                group.count(&request);
                requests.push(request);
                if requests.len() == TURN_REQUESTS {
                    break;
                }
                next = link.ready().await.transpose();
                if next.is_none() && group.expects_more() {
                    next = busy_poll.poll_until(until, link.recv()).await;
                }
            }
            let joins = |request: &Request| matches!(request, Request::Joined(_));
            let mut answered = requests.iter().filter(|request| !joins(request)).zip(1..);
            let answer = |report| {
                let Some((request, number)) = answered.next() else { return };
                if self.watched {
                    describe::instance_request(request, &report).into_iter().for_each(screen::show);
                }
                link.sender().push(&ToCoordinator::Instance(report));
                if number % REPORTS_PER_WRITE == 0 {
                    link.sender().flush();
                }
            };
            self.instance.turn(&requests, answer).map_err(Disconnect::Disk)?;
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
                let expired = self.clock.poll_until(cx, self.next_dump).is_ready();
                let is_due = |at: &mut Duration| expired && *at <= self.clock.now();
                if self.next_dump.take_if(is_due).is_some() {
                    self.instance.begin_dump();
                }
                match work.as_mut().poll(cx) {
                    Poll::Pending if expired || self.instance.is_dumping() => Poll::Ready(None),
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
