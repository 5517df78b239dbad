//! The instance's loop: one connection, with the disk on the same thread.
//!
//! Handing each sync to another thread would add two wake-ups to every `STORE`. Instead the
//! heartbeats have the other thread, so a long reload or a slow disk is never mistaken for a crash.

use crate::connection::{Connection, Disconnect, TURN_REQUESTS};
use crate::group_commit::{self, GroupCommit};
use crate::mount::Mount;
use crate::{Settings, recovery};
use redistinto_core::instance::Instance;
use redistinto_net::{BusyPoll, Clock, Endpoint, StandbyProbe, longest_silence};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::messages::instance::{Hello, Request};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, Welcome};
use redistinto_protocol::{FolderId, Layout, Term};
use redistinto_store::Leadership;
use redistinto_view::describe;
use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::{Duration, Instant};

/// How long an instance whose disk kept it from joining waits before it tries again.
const DISK_RETRY: Duration = Duration::from_secs(1);

/// The files of a run of updates are written when no request has come for this long,
const LATE_FILES_PAUSE: Duration = Duration::from_millis(5);
/// or at the latest after this long.
const LATE_FILES_LIMIT: Duration = Duration::from_millis(50);

/// A long turn sends its reports in batches, so early clients need not wait for later keys' files.
const REPORTS_PER_WRITE: usize = 16;

/// Runs an instance until it is told to stop. On etcd, it stands by whenever it is not elected.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let usage = |error| Code::Usage.because(error);
    let mut stop = Stop::listen(settings.lifeline)?;
    let coordinator = settings.member.coordinator()?;
    let (path, name) = (settings.mount(), &settings.rules.name);
    let etcd = settings.etcd.connect(settings.fresh).map_err(usage)?;
    if etcd.is_some() {
        // A standby may never join, and has started all the same.
        screen::notify_ready();
    }
    let mut has_joined = false;
    loop {
        let mount = match &etcd {
            None => recovery::open(&path, name, settings.fresh),
            Some(etcd) => tokio::select! {
                biased;
                () = stop.requested() => return Ok(Code::Done),
                elected = recovery::elect(&path, name, etcd) => elected,
            },
        };
        let mount = mount.map_err(usage)?;
        let leadership = mount.store.leadership();
        let mut server = Server {
            instance: Instance::new(mount, settings.rules.replacement),
            settings: &settings,
            leadership: leadership.clone(),
            coordinator_term: None,
            clock: Clock::start(),
            next_dump: None,
            late_files_limit: None,
            has_joined,
            watched: screen::is_watched(),
        };
        if server.watched {
            server.instance.narrate();
        }
        let why = tokio::select! {
            biased;
            () = stop.requested() => return server.save().map(|()| Code::Done),
            why = leadership.lost() => why,
            fatal = server.stay_joined(&coordinator) => match leadership.prove() {
                Ok(()) => return server.save().and(Err(fatal)),
                Err(why) => why,
            },
        };
        tracing::warn!("stepped down: {why}");
        has_joined = server.has_joined;
    }
}

struct Server<'a> {
    instance: Instance<Mount>,
    settings: &'a Settings,
    leadership: Leadership,
    /// The newest of any coordinator that it has joined. One of an older term refuses its hello.
    coordinator_term: Option<Term>,
    clock: Clock,
    next_dump: Option<Duration>,
    late_files_limit: Option<Duration>,
    has_joined: bool,
    watched: bool,
}

impl Server<'_> {
    fn save(&mut self) -> Result<(), Fatal> {
        let saved = self.instance.dump().and_then(|()| recovery::close(self.instance.disk()));
        saved.map_err(|error| {
            let place = match self.leadership.term() {
                Some(_) => "etcd".into(),
                None => format!("{:?}", self.settings.mount()),
            };
            Code::Failed.because(format!(
                "cannot save to {place}: {error}. Every confirmed STORE is safe; later SETs may be lost"
            ))
        })
    }

    fn hello(&mut self) -> io::Result<Hello> {
        Ok(Hello {
            name: self.settings.rules.name.clone(),
            folder: FolderId(self.instance.disk().store.identity()),
            fresh: self.settings.fresh && !self.has_joined,
            version: self.instance.roster()?.map(|roster| roster.version),
            term: self.leadership.term(),
            coordinator_term: self.coordinator_term,
        })
    }

    async fn stay_joined(&mut self, coordinator: &Endpoint) -> Fatal {
        let (mount, mut successor) = (self.settings.mount(), None);
        let mut coordinator = coordinator.clone();
        loop {
            let mut hello = match self.hello() {
                Ok(hello) => hello,
                Err(cause) => {
                    return Code::Failed.because(format!("cannot read {mount:?}: {cause}"));
                }
            };
            let message = ToCoordinator::Hello(Role::Instance(hello.clone()));
            let joined = match successor.take() {
                Some(joined) => Ok(joined),
                None => self.dumping_until(coordinator.join(&message, self.has_joined)).await,
            };
            let (link, Welcome::<Terms> { terms, lease }) = match joined {
                Ok(joined) => joined,
                Err(error) => return error.into(),
            };
            self.coordinator_term = self.coordinator_term.max(terms.term);
            (hello.fresh, hello.coordinator_term) = (false, self.coordinator_term);
            // Only with both terms does its next hello displace the connection that it gave up.
            if terms.term.and(hello.term).is_some() {
                link.sender().keep_alive(longest_silence(self.settings.etcd.failover_s, lease));
            }
            let probe = StandbyProbe::new(&coordinator, &link, &terms);
            coordinator = coordinator.preferring(link.address());
            let connection = Connection { link, probe, hello };
            let Err(cause_of_end) = self.serve_requests(connection, terms.layout).await;
            match cause_of_end {
                Disconnect::Link(cause) => tracing::warn!("lost the coordinator: {cause}"),
                Disconnect::Replaced(joined) => {
                    tracing::warn!(
                        "lost the coordinator: it was silent, and another has taken over"
                    );
                    successor = Some(*joined);
                }
                Disconnect::Disk(cause) if !self.has_joined || self.leadership.is_over() => {
                    let Layout { entries, entry_size, .. } = terms.layout;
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
        mut connection: Connection,
        layout: Layout,
    ) -> Result<std::convert::Infallible, Disconnect> {
        let sender = connection.link.sender().clone();
        let _heartbeats = sender.heartbeat_thread();
        for offer in self.instance.join(layout).map_err(Disconnect::Disk)? {
            sender.send(&ToCoordinator::Instance(offer));
        }
        let mut requests = Vec::new();
        let poll_us = self.settings.member.common.polling.micros();
        let busy_poll = BusyPoll::new(poll_us);
        let mut group = GroupCommit::default();
        loop {
            requests.clear();
            let mut expected = 0;
            if group.has_many_writers() {
                connection.look_for_more(&mut requests).await?;
                expected = group.expected(&requests);
            }
            busy_poll.wait(self.dumping_until(connection.at_least_one(&mut requests))).await?;
            let first_came = Instant::now();
            while (1..expected).contains(&group_commit::writers(&requests))
                && requests.len() < TURN_REQUESTS
                && first_came.elapsed() < group.longest_wait()
            {
                group_commit::pause(first_came.elapsed(), poll_us);
                connection.look_for_more(&mut requests).await?;
            }
            busy_poll.count_batch(requests.len());
            let joins = |request: &Request| matches!(request, Request::Joined(_));
            let (began, mut commit_time, mut answered) = (Instant::now(), None, 0);
            let answer = |report| {
                commit_time.get_or_insert_with(|| began.elapsed());
                if self.leadership.prove().is_err() {
                    return;
                }
                sender.push(&ToCoordinator::Instance(report));
                answered += 1;
                if answered % REPORTS_PER_WRITE == 0 {
                    sender.flush();
                }
            };
            self.instance.turn(&requests, answer).map_err(Disconnect::Disk)?;
            group.turn_ended(&requests, commit_time.unwrap_or_default());
            self.leadership.prove().map_err(Disconnect::Disk)?;
            sender.flush();
            self.instance.take_served().iter().map(describe::served).for_each(screen::show);
            for request in &requests {
                if let Request::Joined(roster) | Request::Roster(roster) = request {
                    connection.hello.version = Some(roster.version);
                }
            }
            if requests.iter().any(joins) {
                self.announce(connection.link.address());
            }
        }
    }

    /// Waits for `work`, and meanwhile writes the late files and dumps when it is time, one slice of a
    /// dump between any two turns. While there is nothing else to do, it writes the missing copies.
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
            let mut files_due = self.instance.has_late_files().then(|| {
                let now = self.clock.now();
                let limit = self.late_files_limit.get_or_insert(now + LATE_FILES_LIMIT);
                (now + LATE_FILES_PAUSE).min(*limit)
            });
            let mut copied = false;
            let done = poll_fn(|cx| {
                let deadline = self.next_dump.into_iter().chain(files_due).min();
                let expired = self.clock.poll_until(cx, deadline).is_ready();
                let is_due = |at: &mut Duration| expired && *at <= self.clock.now();
                if self.next_dump.take_if(is_due).is_some() {
                    self.instance.begin_dump();
                }
                if files_due.take_if(is_due).is_some() {
                    self.late_files_limit = None;
                    self.instance.write_late_files();
                }
                match work.as_mut().poll(cx) {
                    Poll::Pending if expired || self.instance.is_dumping() => Poll::Ready(None),
                    Poll::Pending if self.instance.disk().write_missing_copy() => {
                        copied = true;
                        Poll::Ready(None)
                    }
                    other => other.map(Some),
                }
            });
            if let Some(done) = done.await {
                return done;
            }
            if copied {
                tokio::task::yield_now().await;
            }
        }
    }

    fn dump_slice(&mut self) {
        match self.instance.continue_dump() {
            Err(error) => tracing::error!("the dump failed, and will be tried again: {error}"),
            Ok(()) if self.watched && !self.instance.is_dumping() => {
                screen::show(describe::dumped())
            }
            Ok(()) => {}
        }
    }

    fn announce(&mut self, address: &str) {
        let name = &self.settings.rules.name;
        if std::mem::replace(&mut self.has_joined, true) {
            tracing::info!("joined {address} again");
        } else {
            let _ = screen::announce(format!("joined {address} as {name}"));
            if self.watched {
                screen::show(describe::entries(&self.instance.entries_around(0), &[]));
            }
        }
    }
}
