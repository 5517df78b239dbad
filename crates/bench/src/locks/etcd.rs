//! etcd's own Lock API, and bare transactions as the floor of an update on etcd.

use super::load::{
    Cycle, Keys, Load, Locker, Measured, Release, Slot, count_in, incremented, measure,
};
use super::null_server;
use crate::cpu::Servers;
use etcdrs::client::{Delete, Put, TransactionCheck};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};

/// Longer than any run, so that the lease needs no renewal.
const LEASE: Duration = Duration::from_secs(3600);

/// Each client has its own connections and leases, made before the run. An update reads the value,
/// and then one transaction checks the lock, writes and unlocks. A plain release may be `pipelined`.
pub async fn own_lock(url: String, members: Servers, load: Load, pipelined: bool) -> Measured {
    measure(load, members, || Client::connect(&url, pipelined)).await
}

/// The client library lacks the service `v3lockpb.Lock`, so its two messages are declared here.
#[derive(Clone, prost::Message)]
struct LockRequest {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, tag = "2")]
    lease: i64,
}

#[derive(Clone, prost::Message)]
struct LockResponse {
    /// It exists for as long as the lock is held. Deleting it is all that `Unlock` does.
    #[prost(bytes = "vec", tag = "2")]
    key: Vec<u8>,
}

#[derive(Clone)]
struct Client {
    keys: etcdrs::Client,
    locks: Grpc<Channel>,
    /// Used in turn: under the same lease, `Lock` would take a grant that is being released for a new one.
    leases: [i64; 2],
    pipelined: bool,
}

impl Client {
    async fn connect(url: &str, pipelined: bool) -> Self {
        let endpoint = Endpoint::from_shared(url.to_owned()).unwrap();
        let locks = Grpc::new(endpoint.connect().await.unwrap());
        let keys = etcdrs::Client::builder().add_endpoint(endpoint).build().unwrap();
        let lease = || async { keys.grant_lease().ttl(LEASE).await.unwrap().info().lease_id.get() };
        Self { leases: [lease().await, lease().await], keys, locks, pipelined }
    }

    async fn lock(&mut self, slot: &Slot) -> Vec<u8> {
        self.leases.reverse();
        let request = LockRequest { name: format!("locks/{}", slot.name), lease: self.leases[0] };
        let path = "/v3lockpb.Lock/Lock".parse().unwrap();
        let codec = tonic_prost::ProstCodec::<LockRequest, LockResponse>::default();
        self.locks.ready().await.unwrap();
        self.locks.unary(tonic::Request::new(request), path, codec).await.unwrap().into_inner().key
    }

    async fn read(&self, slot: &Slot) -> Option<String> {
        let found = self.keys.get(slot.name.as_bytes()).await.unwrap();
        found.record().map(|record| String::from_utf8(record.value().to_vec()).unwrap())
    }
}

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) -> Option<Release> {
        let lock = self.lock(slot).await;
        if cycle == Cycle::Lock {
            let keys = self.keys.clone();
            let release = async move { drop(keys.delete(&lock[..]).await.unwrap()) };
            if self.pipelined {
                return Some(Box::pin(release));
            }
            release.await;
            return None;
        }
        let value = incremented(self.read(slot).await.as_deref());
        let transaction = (self.keys.transaction().when([TransactionCheck::present(&lock[..])]))
            .and_then_do(Put::new(slot.name.as_bytes()).value(value.as_bytes()))
            .and_then_do(Delete::new(&lock[..]));
        assert!(transaction.commit().await.unwrap().succeeded(), "the lock was lost");
        None
    }

    async fn count(&mut self, slot: &Slot) -> Option<u64> {
        Some(count_in(self.read(slot).await.as_deref()))
    }
}

/// No lock and no read: a client makes its two round trips to a `null` server, and then one transaction
/// has the writes of all who wait.
pub async fn bare(url: String, null: [String; 2], servers: Servers, load: Load) -> Measured {
    let endpoint = Endpoint::from_shared(url).unwrap();
    let etcd = etcdrs::Client::builder().add_endpoint(endpoint).build().unwrap();
    let (writes, mut queue) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut waiting = Vec::<(i64, oneshot::Sender<()>)>::new();
        while queue.recv_many(&mut waiting, load.clients).await > 0 {
            // With own keys, waiting for everyone saves more than it costs.
            let wanted = if load.keys == Keys::Own { load.clients } else { 1 };
            let fill = async {
                while waiting.len() < wanted && queue.recv_many(&mut waiting, wanted).await > 0 {}
            };
            let _ = tokio::time::timeout(Duration::from_millis(5), fill).await;
            // A transaction may write a key only once.
            let keys: BTreeSet<_> = waiting.iter().map(|(key, _)| format!("bare/{key}")).collect();
            let puts = keys.iter().map(|key| Put::new(key.as_bytes()).value(&[b'0'; 32][..]));
            let transaction = puts.fold(etcd.transaction(), |all, put| all.and_then_do(put));
            assert!(transaction.commit().await.unwrap().succeeded());
            waiting.drain(..).for_each(|(_, done)| done.send(()).unwrap());
        }
    });
    let connect = || async {
        Bare {
            null: null_server::Client::connect(&null, load, false).await,
            writes: writes.clone(),
        }
    };
    measure(load, servers, connect).await
}

#[derive(Clone)]
struct Bare {
    null: null_server::Client,
    /// Takes a key's number, and where to say that its write is committed.
    writes: mpsc::UnboundedSender<(i64, oneshot::Sender<()>)>,
}

impl Locker for Bare {
    async fn cycle(&mut self, _: Cycle, slot: &Slot) -> Option<Release> {
        let (done, committed) = oneshot::channel();
        self.null.ask_twice(slot).await;
        self.writes.send((slot.number, done)).unwrap();
        committed.await.unwrap();
        None
    }
}
