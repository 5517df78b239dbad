//! The coordinator's loop: feeds the machine, and carries out its effects.

use crate::Settings;
use crate::ledger::Ledger;
use crate::operations_log::{self, NO_STATEMENT, OperationsLog};
use redistinto_core::coordinator::{
    Config, Coordinator, Effects, Input, Operation, Output, Reply, Saved, SyncWhen,
};
use redistinto_net::{BusyPoll, Clock};
use redistinto_net::{Hub, HubEvent, Service};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::Secret;
use redistinto_protocol::activity::Notice;
use redistinto_protocol::messages::ToCoordinator;
use redistinto_protocol::messages::planner::Verdict;
use redistinto_protocol::text::{count, listed};
use redistinto_store::Durability;
use redistinto_view::describe;
use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::{Duration, UNIX_EPOCH};

/// Runs a coordinator until it is told to stop.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let mut stop = Stop::listen(settings.lifeline)?;
    let layout = settings.layout().map_err(|cause| Code::Usage.because(cause))?;
    let credentials = settings.common.load_credentials()?;
    // The address comes first: a second coordinator must not touch a folder before it is refused.
    let hello_timeout = settings.lease_s.clamp(Duration::from_secs(1), Duration::from_secs(10));
    let hub =
        Hub::listen(Service::Coordinator, &settings.listen, credentials, hello_timeout).await?;
    let folder = &settings.data_dir;
    let (mut ledger, saved) =
        Ledger::open(folder, settings.fresh, &operations_log::FILES.map(String::from))
            .map_err(|error| Code::Usage.because(error))?;
    let unusable =
        |error| Code::Usage.because(format!("cannot use the folder {folder:?}: {error}"));
    let log = OperationsLog::open(ledger.folder()).map_err(unusable)?;
    let probe = ledger.folder().probe().map_err(unusable)?;
    log_recovery(&saved, &settings);
    let config = Config {
        distribution: settings.distribution,
        layout,
        delay: Duration::from_millis(settings.delay_ms.into()),
        lease: settings.lease_s,
        narrate: screen::is_watched(),
        started: UNIX_EPOCH.elapsed().unwrap_or_default(),
        secrets: Box::new(|| Secret(redistinto_net::random())),
        room: Box::new(move || probe.room(0)),
    };
    let mut server = Server { hub, ledger, log, watched: config.narrate };
    let mut machine = Coordinator::new(config, saved);
    screen::announce(format!("listening on {}", server.hub.address()))?;

    let mut busy_poll = BusyPoll::default();
    let (mut clock, mut events) = (Clock::start(), Vec::new());
    loop {
        let deadline = machine.deadline();
        let stopping = poll_fn(|cx| match server.hub.poll_recv(cx, &mut events) {
            _ if stop.poll(cx).is_ready() => Poll::Ready(true),
            Poll::Pending => clock.poll_until(cx, deadline).map(|()| false),
            Poll::Ready(()) => Poll::Ready(false),
        });
        let stopping = busy_poll.wait(stopping).await;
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
        server.carry_out(machine.effects(), &clock).map_err(|error| {
            Code::Failed.because(format!(
                "storage_failed: cannot write to {folder:?}: {error}. Nothing confirmed is lost; mend the disk and start again"
            ))
        })?;
        if stopping {
            return Ok(Code::Done);
        }
    }
}

struct Server {
    hub: Hub<ToCoordinator>,
    ledger: Ledger,
    log: OperationsLog,
    watched: bool,
}

impl Server {
    /// The disk is written on this thread: it happens only for a new key, a first client or a
    /// joining instance, and whatever arrives meanwhile shares the next sync.
    fn carry_out(&mut self, effects: &mut Effects, clock: &Clock) -> io::Result<()> {
        let sync = std::mem::take(&mut effects.sync);
        if sync == SyncWhen::BeforeSending {
            self.ledger.write(effects.records.drain(..), Durability::Synced)?;
        } else if !effects.records.is_empty() {
            self.ledger.write(effects.records.drain(..), Durability::Written)?;
        }
        if !effects.operations.is_empty() {
            self.log.write(self.ledger.folder(), &effects.operations);
        }
        if let Some(early) = std::mem::take(&mut effects.not_before).checked_sub(clock.now()) {
            std::thread::sleep(early);
        }
        for output in effects.outputs.drain(..) {
            match output {
                Output::Send(conn, Reply::Client(news)) => self.hub.push(conn, &news),
                Output::Send(conn, Reply::Instance(request)) => self.hub.push(conn, &request),
                Output::Send(conn, Reply::Planner(news)) => self.hub.push(conn, &news),
                Output::Greet { conn, greeting, trusted } => {
                    self.hub.greet(conn, &greeting, trusted)
                }
                Output::Close(conn) => self.hub.close(conn),
            }
        }
        self.hub.flush();
        if sync == SyncWhen::AfterSending {
            self.ledger.write([], Durability::Synced)?;
        }
        for notice in effects.log.drain(..) {
            match notice {
                Notice::Joined(..) | Notice::Left(..) | Notice::GraceOver => {
                    tracing::info!("{}", describe::notice(&notice));
                }
                _ => tracing::warn!("{}", describe::notice(&notice)),
            }
        }
        effects.activity.drain(..).for_each(|activity| screen::show(describe::activity(&activity)));
        for Operation { esi, line, statement, verdict } in effects.operations.drain(..) {
            if let (true, Verdict::Aborted { failure, .. }) = (self.watched, verdict) {
                let (statement, error) =
                    (statement.as_deref().unwrap_or(NO_STATEMENT), failure.kind.name());
                screen::show(format!("abort    ESI {esi} at line {line}, {statement}: {error}"));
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
        tracing::info!(
            "recovered {} from {:?}. Missing until they join: {}. To start clean instead, run the \
             coordinator and each instance with `--fresh`",
            keys(instances.iter().map(|(_, its)| its).sum()),
            settings.data_dir,
            listed(missing),
        );
    }
    if let Some(lease) = saved.leases {
        tracing::warn!(
            "lock clients may still hold tokens from the last run; granting none for {lease:?}"
        );
    }
}
