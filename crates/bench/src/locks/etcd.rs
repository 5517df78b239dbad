//! etcd's own Lock API. Each client has its own connections and one lease, made before the run.
//! An update reads the value, and then one transaction checks the lock, writes and unlocks.

use super::load::{Cycle, Load, Locker, Measured, Slot, measure};
use etcdrs::client::{Delete, Put, TransactionCheck};
use std::time::Duration;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};

/// Longer than any run, so that the lease needs no renewal.
const LEASE: Duration = Duration::from_secs(3600);

pub async fn run(url: String, load: Load) -> Measured {
    measure(load, || Client::connect(&url)).await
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
    lease: i64,
}

impl Client {
    async fn connect(url: &str) -> Self {
        let endpoint = Endpoint::from_shared(url.to_owned()).unwrap();
        let locks = Grpc::new(endpoint.connect().await.unwrap());
        let keys = etcdrs::Client::builder().add_endpoint(endpoint).build().unwrap();
        let lease = keys.grant_lease().ttl(LEASE).await.unwrap().info().lease_id.get();
        Self { keys, locks, lease }
    }

    async fn lock(&mut self, slot: &Slot) -> Vec<u8> {
        let request = LockRequest { name: format!("locks/{}", slot.name), lease: self.lease };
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
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) {
        let lock = self.lock(slot).await;
        let value = match cycle {
            Cycle::Lock => return drop(self.keys.delete(&lock[..]).await.unwrap()),
            Cycle::Update => slot.next_value(),
            Cycle::Increment => slot.incremented(self.read(slot).await.as_deref()),
        };
        let transaction = (self.keys.transaction().when([TransactionCheck::present(&lock[..])]))
            .and_then_do(Put::new(slot.name.as_bytes()).value(value.as_bytes()))
            .and_then_do(Delete::new(&lock[..]));
        assert!(transaction.commit().await.unwrap().succeeded(), "the lock was still ours");
    }

    async fn value(&mut self, slot: &Slot) -> String {
        self.read(slot).await.unwrap()
    }
}
