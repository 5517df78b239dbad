//! The coordinator's metrics, in Prometheus's text format. No label holds a key or a client's name.
//!
//! Counters and histograms follow the machine's facts, and last as long as the process. Gauges come
//! from a survey that the server makes only when someone asks for the text.

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::{MetricType, TypedMetric, gauge::Gauge};
use prometheus_client::registry::Registry;
use redistinto_core::coordinator::{Fact, HoldEndKind, Survey};
use redistinto_protocol::Term;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use strum::VariantArray;
use tokio::sync::{mpsc, oneshot};

const LOCK_BUCKETS: [f64; 14] =
    [1e-4, 1e-3, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 1800.0, 7200.0];
const SYNC_BUCKETS: [f64; 13] =
    [1e-4, 2.5e-4, 5e-4, 1e-3, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0];
/// A survey is used again for this many times what it took, so that no scraper can keep the server busy.
const REUSE_FACTOR: u32 = 10;
/// A survey that is quicker than this is never used again.
const QUICK_SURVEY: Duration = Duration::from_millis(1);

/// A request for the active server's survey.
pub(crate) type Scrape = oneshot::Sender<Survey>;

/// A handle on one coordinator's metrics, whether it is active or a standby. Clones share them.
#[derive(Clone)]
pub struct Metrics(Arc<Inner>);

struct Inner {
    grants: Total,
    /// One for each [`HoldEndKind`], in its order.
    ends: Vec<Total>,
    never_resumed: Total,
    elections: Total,
    audit_skipped: Total,
    waits: Histogram,
    holds: Histogram,
    syncs: Histogram,
    stores: Histogram,
    /// The way to the last server that was active, and its term.
    server: Mutex<Option<(mpsc::Sender<Scrape>, Option<Term>)>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self(Arc::new(Inner {
            grants: Total::default(),
            ends: HoldEndKind::VARIANTS.iter().map(|_| Total::default()).collect(),
            never_resumed: Total::default(),
            elections: Total::default(),
            audit_skipped: Total::default(),
            waits: Histogram::new(LOCK_BUCKETS),
            holds: Histogram::new(LOCK_BUCKETS),
            syncs: Histogram::new(SYNC_BUCKETS),
            stores: Histogram::new(SYNC_BUCKETS),
            server: Mutex::new(None),
        }))
    }
}

impl Metrics {
    /// What `/metrics` answers. It waits for the server's next turn, so a hung server fails its scrape.
    pub async fn text(&self) -> String {
        let (mut registry, mut text) = (Registry::with_prefix("redistinto"), String::new());
        let active = self.survey().await;
        let leader = ConstGauge::new(i64::from(active.is_some()));
        registry.register("leader", "1 on the active coordinator, 0 on a standby", leader);
        if let Some((survey, term)) = active {
            register_gauges(&mut registry, &survey, term);
        }
        self.register_totals(&mut registry);
        text::encode_registry(&mut text, &registry).expect("a string takes any text");
        text
    }

    /// This coordinator is the active one, until the result is dropped.
    pub(crate) fn lead(&self, term: Option<Term>) -> Scrapes {
        let (sender, requests) = mpsc::channel(1);
        *self.0.server.lock().expect("a panic aborts") = Some((sender, term));
        self.0.elections.add(term.is_some().into());
        Scrapes { requests, last: Survey::default(), stale_at: Instant::now() }
    }

    pub(crate) fn count(&self, facts: &[Fact]) {
        for fact in facts {
            match fact {
                Fact::Granted { waited, .. } => {
                    self.0.grants.add(1);
                    self.0.waits.observe(waited.as_secs_f64());
                }
                Fact::Ended { held, how, .. } => {
                    self.0.ends[HoldEndKind::from(how) as usize].add(1);
                    self.0.holds.observe(held.as_secs_f64());
                }
                Fact::NeverResumed(_) => self.0.never_resumed.add(1),
                Fact::Stored(took) => self.0.stores.observe(took.as_secs_f64()),
                Fact::Unlock { .. } => {}
            }
        }
    }

    pub(crate) fn count_sync(&self, took: Duration) {
        self.0.syncs.observe(took.as_secs_f64());
    }

    pub(crate) fn audit_skipped(&self) -> Total {
        self.0.audit_skipped.clone()
    }

    async fn survey(&self) -> Option<(Survey, Option<Term>)> {
        let (server, term) = self.0.server.lock().expect("a panic aborts").clone()?;
        let (scrape, survey) = oneshot::channel();
        server.send(scrape).await.ok()?;
        Some((survey.await.ok()?, term))
    }

    fn register_totals(&self, registry: &mut Registry) {
        let it = &*self.0;
        for (name, help, total) in [
            ("grants_total", "Tokens granted", &it.grants),
            (
                "sessions_never_resumed_total",
                "Sessions that a restart awaited in vain",
                &it.never_resumed,
            ),
            (
                "elections_won_total",
                "Times that this coordinator was elected on etcd",
                &it.elections,
            ),
            (
                "audit_lines_skipped_total",
                "Lines that the audit trail could not write",
                &it.audit_skipped,
            ),
        ] {
            registry.register(name, help, total.clone());
        }
        let ends = Family::<[(&str, &str); 1], Total>::default();
        for (kind, total) in HoldEndKind::VARIANTS.iter().zip(&it.ends) {
            ends.get_or_create(&[("how", kind.into())]).add(total.0.get());
        }
        registry.register("holds_ended_total", "Holds that have ended, by how", ends);
        for (name, help, histogram) in [
            ("wait_seconds", "From a request for a token to its grant", &it.waits),
            ("hold_seconds", "From a grant to its end", &it.holds),
            ("sync_seconds", "A durable commit of the coordinator's own record", &it.syncs),
            (
                "store_seconds",
                "A durable write at an instance, with its sync and the network",
                &it.stores,
            ),
        ] {
            registry.register(name, help, histogram.clone());
        }
    }
}

fn register_gauges(registry: &mut Registry, survey: &Survey, term: Option<Term>) {
    let term = term.map(|term| ("term", "The term that it was elected for", term.0 as usize));
    let counts = [
        ("healthy", "1 if it can grant and every instance is up", survey.healthy.into()),
        ("tokens_held", "Tokens that have a holder", survey.held),
        ("waiters", "Requests in all the queues", survey.waiters),
        ("longest_queue", "Requests in the longest queue", survey.longest_queue),
        ("deadlocks", "Cycles of waiters", survey.deadlocks),
        ("clients", "Lock clients that are connected", survey.clients),
        (
            "awaited_sessions",
            "Sessions that hold up all grants after a restart",
            survey.awaited_sessions,
        ),
    ];
    for (name, help, count) in counts.into_iter().chain(term) {
        registry.register(name, help, ConstGauge::new(count as i64));
    }
    for (name, help, age) in [
        ("longest_hold_seconds", "The age of the oldest present hold", survey.longest_hold),
        ("longest_wait_seconds", "The age of the oldest request in a queue", survey.longest_wait),
    ] {
        registry.register(name, help, ConstGauge::new(age.as_secs_f64()));
    }
    // Prometheus itself adds a label called `instance`. The alphabet of names needs no escaping.
    let [up, keys] = [(); 2].map(|()| Family::<[(&str, String); 1], Gauge>::default());
    for instance in &survey.instances {
        let label = [("name", instance.name.as_str().into())];
        up.get_or_create(&label).set(instance.connected.into());
        keys.get_or_create(&label).set(instance.keys as i64);
    }
    registry.register("instance_up", "1 if the instance is connected", up);
    registry.register("instance_keys", "Keys whose value is on the instance", keys);
}

/// The active server's end of [`Metrics::text`].
pub(crate) struct Scrapes {
    pub requests: mpsc::Receiver<Scrape>,
    last: Survey,
    stale_at: Instant,
}

impl Scrapes {
    pub fn answer(&mut self, scrape: Scrape, survey: impl FnOnce() -> Survey) {
        let started = Instant::now();
        if started >= self.stale_at {
            self.last = survey();
            self.stale_at = started + started.elapsed().saturating_sub(QUICK_SURVEY) * REUSE_FACTOR;
        }
        // Ignore the error: the scraper has hung up.
        let _ = scrape.send(self.last.clone());
    }
}

/// A counter that is registered under its whole name. The library's own adds `_total` to the sample
/// alone, as OpenMetrics does, and readers of Prometheus's format then find no type or help for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Total(Counter);

impl Total {
    pub fn add(&self, count: u64) {
        self.0.inc_by(count);
    }
}

impl TypedMetric for Total {
    const TYPE: MetricType = MetricType::Counter;
}

impl EncodeMetric for Total {
    fn encode(&self, mut encoder: MetricEncoder) -> std::fmt::Result {
        encoder.encode_gauge(&self.0.get())
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}
