//! The coordinator's loop: feeds the machine, and carries out its effects.

use crate::audit::Audit;
use crate::ledger::Ledger;
use crate::metrics::{Metrics, Scrapes};
use crate::operations_log::{self, NO_STATEMENT, OperationsLog};
use crate::settings::{Audited, Settings};
use crate::update_batch::UpdateBatch;
use redistinto_core::coordinator::{
    Config, Coordinator, Effects, Input, Operation, Output, Record, Reply, Saved, SyncWhen,
};
use redistinto_net::{BusyPoll, Clock};
use redistinto_net::{FAST_BEAT, Hub, HubEvent, Service};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::activity::Notice;
use redistinto_protocol::lang::Lang;
use redistinto_protocol::messages::planner::Verdict;
use redistinto_protocol::messages::{Greeting, Refusal, Terms, ToCoordinator};
use redistinto_protocol::text::{count, listed};
use redistinto_protocol::{Refused, Secret};
use redistinto_store::{Durability, Folder, Leadership, OpenError, Seat, Store};
use redistinto_view::describe;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::{Duration, Instant, UNIX_EPOCH};
use tokio::sync::watch;

/// Runs a coordinator until it is told to stop. On etcd, it stands by whenever it is not elected.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let usage = |error| Code::Usage.because(error);
    let mut stop = Stop::listen(settings.lifeline)?;
    settings.rules.layout().map_err(|cause| Code::Usage.because(cause))?;
    // Only the commentary is for a person. The audit log and the metrics must stay in English.
    let commentary = screen::is_watched().then(Lang::current);
    Lang::English.set();
    let credentials = settings.common.load_credentials()?;
    let etcd = settings.etcd.connect(settings.fresh).map_err(usage)?;
    // The address comes first: a second coordinator must not touch a folder before it is refused.
    let hello_timeout = settings.lease_s.clamp(Duration::from_secs(1), Duration::from_secs(10));
    let http = settings.http.bind(credentials.is_some()).await?;
    let mut hub =
        Hub::listen(Service::Coordinator, &settings.listen, credentials.clone(), hello_timeout)
            .await?;
    let first_lines = [format!("listening on {}", hub.address())].into_iter();
    let first_lines = Vec::from_iter(first_lines.chain(http.announcements())).join("\n");
    let (path, metrics) = (&settings.data_dir, Metrics::default());
    let (active, scraped) = (watch::Sender::new(etcd.is_none()), metrics.clone());
    http.serve(redistinto_http::Coordinator {
        address: hub.address(),
        credentials,
        poll_us: settings.common.polling.micros(),
        active: active.subscribe(),
        metrics: Box::new(move || {
            let metrics = scraped.clone();
            Box::pin(async move { metrics.text().await })
        }),
    })?;
    let Some(etcd) = etcd else {
        let files = operations_log::FILES.map(String::from);
        let (ledger, saved) =
            Ledger::open(path, settings.fresh, &files, settings.lease_s).map_err(usage)?;
        let (mut server, machine) =
            Server::start(&settings, commentary, &mut hub, &metrics, ledger, saved)?;
        screen::announce(first_lines)?;
        return server.run(machine, &mut stop).await.map(|()| Code::Done).map_err(|error| {
            Code::Failed.because(format!(
                "storage_failed: cannot write to {path:?}: {error}. Nothing confirmed is lost; mend the disk and start again"
            ))
        });
    };

    let mut folder = Folder::lock_without_store(path).map_err(usage)?;
    if settings.lease_s < 4 * settings.etcd.failover_s {
        tracing::warn!("`lease_s` is under four times `failover_s`, so a failover may end locks");
    }
    screen::announce(first_lines)?;
    loop {
        let store = tokio::select! {
            biased;
            () = stop.requested() => return Ok(Code::Done),
            store = Store::elect(folder, &etcd, Seat::Coordinator) => store.map_err(usage)?,
            never = turn_callers_away(&mut hub) => match never {},
        };
        let leadership = store.leadership();
        let why = match Ledger::elected(store) {
            Ok((ledger, saved)) => {
                let (mut server, machine) =
                    Server::start(&settings, commentary, &mut hub, &metrics, ledger, saved)?;
                active.send_replace(true);
                tokio::select! {
                    biased;
                    why = leadership.lost() => why.to_string(),
                    ended = server.run(machine, &mut stop) => match ended {
                        Ok(()) => return Ok(Code::Done),
                        Err(why) => why.to_string(),
                    },
                }
            }
            Err(OpenError::TermOver(why)) => why,
            Err(unreadable) => return Err(usage(unreadable)),
        };
        active.send_replace(false);
        tracing::warn!("stepped down: {why}");
        hub.close_all();
        folder = Folder::lock_without_store(path).map_err(usage)?;
    }
}

/// All that a standby does with its connections.
async fn turn_callers_away(hub: &mut Hub<ToCoordinator>) -> Infallible {
    let refusal = Greeting::<Terms>::Err(Refusal { reason: Refused::Standby, retry_for: None });
    let mut events = Vec::new();
    loop {
        poll_fn(|cx| hub.poll_recv(cx, &mut events)).await;
        for event in events.drain(..) {
            if let HubEvent::Message(conn, _) = event {
                hub.greet(conn, &refusal, false);
            }
        }
        hub.flush();
    }
}

/// An active coordinator: the embedded one, or one on etcd for one term.
struct Server<'a> {
    poll_us: u16,
    hub: &'a mut Hub<ToCoordinator>,
    batch: UpdateBatch,
    ledger: Ledger,
    leadership: Leadership,
    log: OperationsLog,
    audit: Audit,
    metrics: Metrics,
    scrapes: Scrapes,
    /// The language of the commentary, if there is one.
    commentary: Option<Lang>,
}

impl<'a> Server<'a> {
    fn start(
        settings: &Settings,
        commentary: Option<Lang>,
        hub: &'a mut Hub<ToCoordinator>,
        metrics: &Metrics,
        mut ledger: Ledger,
        saved: Saved,
    ) -> Result<(Self, Coordinator), Fatal> {
        let (folder, leadership) = (&settings.data_dir, ledger.leadership());
        let unusable =
            |error| Code::Usage.because(format!("cannot use the folder {folder:?}: {error}"));
        let log = OperationsLog::open(ledger.folder()).map_err(unusable)?;
        let audit = ledger
            .folder()
            .try_clone()
            .and_then(|folder| Audit::open(folder, metrics.audit_skipped()))
            .map_err(unusable)?;
        let (probe, term) = (ledger.folder().probe().map_err(unusable)?, leadership.term());
        log_recovery(&saved, settings);
        let config = Config {
            distribution: settings.rules.distribution,
            layout: settings.rules.layout().expect("it was checked at the start"),
            delay: Duration::from_millis(settings.delay_ms.into()),
            lease: settings.lease_s,
            term,
            rejoin_wait: Config::rejoin_wait(term.map(|_| settings.etcd.failover_s)),
            narrate: commentary.is_some(),
            audit_all: settings.audit == Audited::All,
            started: UNIX_EPOCH.elapsed().unwrap_or_default(),
            secrets: Box::new(|| Secret(redistinto_net::random())),
            room: Box::new(move || if term.is_some() { Ok(()) } else { probe.room(0) }),
        };
        let (scrapes, metrics) = (metrics.lead(term), metrics.clone());
        let (poll_us, batch) = (settings.common.polling.micros(), UpdateBatch::default());
        let server = Self {
            poll_us,
            hub,
            batch,
            ledger,
            leadership,
            log,
            audit,
            metrics,
            scrapes,
            commentary,
        };
        Ok((server, Coordinator::new(config, saved)))
    }

    /// Returns when told to stop, or with the error of its store.
    async fn run(&mut self, mut machine: Coordinator, stop: &mut Stop) -> io::Result<()> {
        let busy_poll = BusyPoll::new(self.poll_us);
        let (mut clock, mut events) = (Clock::start(), Vec::new());
        loop {
            let deadline = machine.deadline().into_iter().chain(self.batch.deadline()).min();
            let mut scrape = None;
            let stopping = poll_fn(|cx| match self.hub.poll_recv(cx, &mut events) {
                _ if stop.poll(cx).is_ready() => Poll::Ready(true),
                _ if let Poll::Ready(asked) = self.scrapes.requests.poll_recv(cx) => {
                    scrape = asked;
                    Poll::Ready(false)
                }
                Poll::Pending => clock.poll_until(cx, deadline).map(|()| false),
                Poll::Ready(()) => Poll::Ready(false),
            });
            let stopping = busy_poll.wait(stopping).await;
            busy_poll.count_batch(events.len());
            let now = clock.now();
            machine.step(now, Input::Time);
            for event in events.drain(..) {
                let input = match event {
                    HubEvent::Message(conn, message) => Input::Message(conn, message),
                    HubEvent::Closed(conn) => Input::Closed(conn),
                };
                machine.step(now, input);
            }
            if stopping {
                machine.effects().sync = SyncWhen::BeforeSending;
            }
            self.carry_out(machine.effects(), &clock)?;
            if let Some(scrape) = scrape {
                self.scrapes.answer(scrape, || machine.survey());
            }
            if stopping {
                return Ok(());
            }
        }
    }

    fn commit(&mut self, records: &mut Vec<Record>) -> io::Result<()> {
        let started = Instant::now();
        self.ledger.write(records.drain(..), Durability::Synced)?;
        self.metrics.count_sync(started.elapsed());
        Ok(())
    }

    /// The disk is written on this thread: it happens only for a new key, a session or a
    /// joining instance, and whatever arrives meanwhile shares the next sync.
    fn carry_out(&mut self, effects: &mut Effects, clock: &Clock) -> io::Result<()> {
        let (sync, on_etcd) = (std::mem::take(&mut effects.sync), self.leadership.term().is_some());
        match sync {
            SyncWhen::BeforeSending => self.commit(&mut effects.records)?,
            // etcd has no write without a sync, so the records wait and overlap the instance's.
            SyncWhen::AfterSending if on_etcd => {}
            _ if effects.records.is_empty() => {}
            _ => self.ledger.write(effects.records.drain(..), Durability::Written)?,
        }
        if !effects.operations.is_empty() {
            self.log.write(self.ledger.folder(), &effects.operations);
        }
        if let Some(early) = std::mem::take(&mut effects.not_before).checked_sub(clock.now()) {
            std::thread::sleep(early);
        }
        self.leadership.prove()?;
        let now = clock.now();
        let sends_batch = std::mem::take(&mut effects.urgent) || self.batch.is_due(now);
        if sends_batch {
            self.batch.drain().for_each(|(conn, request)| self.hub.push(conn, &request));
        }
        for output in effects.outputs.drain(..) {
            match output {
                Output::Send(conn, Reply::Client(news)) => self.hub.push(conn, &news),
                Output::Send(conn, Reply::Instance(request)) if !sends_batch => {
                    self.batch.push(now, conn, request);
                }
                Output::Send(conn, Reply::Instance(request)) => self.hub.push(conn, &request),
                Output::Send(conn, Reply::Planner(news)) => self.hub.push(conn, &news),
                Output::Greet { conn, greeting, trusted } => {
                    if trusted && on_etcd {
                        self.hub.beat_every(conn, FAST_BEAT);
                    }
                    self.hub.greet(conn, &greeting, trusted)
                }
                Output::Close(conn) => self.hub.close(conn),
            }
        }
        self.hub.flush();
        if sync == SyncWhen::AfterSending {
            self.commit(&mut effects.records)?;
        }
        self.metrics.count(&effects.facts);
        self.audit.record(&mut effects.facts);
        for notice in effects.log.drain(..) {
            match notice {
                Notice::Joined(..) | Notice::Left(..) | Notice::GraceOver => {
                    tracing::info!("{}", describe::notice(&notice));
                }
                _ => tracing::warn!("{}", describe::notice(&notice)),
            }
        }
        let Some(commentary) = self.commentary else {
            effects.operations.clear();
            return Ok(());
        };
        for activity in effects.activity.drain(..) {
            screen::show(commentary.scope(|| describe::activity(&activity)));
        }
        for Operation { esi, line, statement, verdict } in effects.operations.drain(..) {
            if let Verdict::Aborted { failure, .. } = verdict {
                let statement = statement.as_deref().unwrap_or(NO_STATEMENT);
                screen::show(
                    commentary.scope(|| describe::abort(esi, line, statement, failure.kind)),
                );
            }
        }
        Ok(())
    }
}

/// Says what was recovered, so that no one is surprised by the state of an earlier run.
fn log_recovery(saved: &Saved, settings: &Settings) {
    let (instances, keys) = (saved.instances(), |keys: usize| count(keys, "key", "keys"));
    if !instances.is_empty() {
        let missing = instances.iter().map(|(name, its)| format!("{name} ({})", keys(*its)));
        let keys = keys(instances.iter().map(|(_, its)| its).sum());
        let (missing, folder) = (listed(missing), &settings.data_dir);
        if settings.etcd.etcd.is_empty() {
            tracing::info!(
                "recovered {keys} from {folder:?}. Missing until they join: {missing}. To start clean \
                 instead, run the coordinator and each instance with `--fresh`"
            );
        } else {
            tracing::info!("recovered {keys} from etcd. Missing until they join: {missing}");
        }
    }
    if saved.restore.is_some_and(|restore| !restore.finished) {
        tracing::warn!("{}", Refused::Restoring);
    }
    if !saved.sessions.is_empty() {
        let sessions = count(saved.sessions.len(), "session", "sessions");
        tracing::info!("awaiting {sessions} from the last run before granting tokens");
    }
    if let Some(lease) = saved.leases {
        tracing::warn!(
            "lock clients may still hold tokens from the last run; granting none for {lease:?}"
        );
    }
}
