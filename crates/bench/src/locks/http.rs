//! Acquire and release over HTTP/1.1, with one kept-alive connection for each client.

use super::load::{Cycle, Load, Locker, Measured, Release, Slot, measure};
use crate::cpu::Servers;
use http_body_util::BodyExt;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tokio::{net::TcpStream, sync::Mutex};

#[derive(Clone)]
struct Connection(Arc<Mutex<SendRequest<String>>>);

impl Connection {
    async fn open(address: &str) -> Self {
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (sender, connection) = handshake(TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        Self(Arc::new(sender.into()))
    }

    async fn call(&self, method: Method, path: &str, grant: Option<&str>, body: String) -> Value {
        let mut request = Request::builder().method(method).uri(path).header("host", "localhost");
        if let Some(grant) = grant {
            request = request.header("redistinto-grant", grant);
        }
        let mut sender = self.0.lock().await;
        sender.ready().await.unwrap();
        let (head, body) =
            sender.send_request(request.body(body).unwrap()).await.unwrap().into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        assert!(head.status.is_success(), "{path}: {} {body:?}", head.status);
        serde_json::from_slice(&body).unwrap_or_default()
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, None, body.to_string()).await
    }
}

#[derive(Clone)]
struct Ours(Connection);

pub async fn ours(address: String, pid: u32, load: Load) -> Measured {
    measure(load, vec![("coordinator", pid)], || async { Ours(Connection::open(&address).await) })
        .await
}

impl Locker for Ours {
    async fn cycle(&mut self, _: Cycle, slot: &Slot) -> Option<Release> {
        let path = format!("/v1/locks/{}", slot.name);
        let granted = self.0.post(&path, json!({"ttl_s": 600, "wait_s": 600})).await;
        let fence = granted["fence"].as_u64().unwrap();
        assert!(slot.last_fence.swap(fence, Relaxed) < fence, "fences must rise");
        self.0.call(Method::DELETE, &path, granted["grant"].as_str(), String::new()).await;
        None
    }
}

/// etcd's own lock service, through its JSON gateway. One lease serves all of a client's locks.
#[derive(Clone)]
struct Etcd {
    connection: Connection,
    lease: Value,
}

pub async fn etcd(address: String, pid: u32, load: Load) -> Measured {
    let connect = || async {
        let connection = Connection::open(&address).await;
        let lease = connection.post("/v3/lease/grant", json!({"TTL": 600})).await["ID"].take();
        Etcd { connection, lease }
    };
    measure(load, vec![("etcd", pid)], connect).await
}

impl Locker for Etcd {
    async fn cycle(&mut self, _: Cycle, slot: &Slot) -> Option<Release> {
        // The gateway takes names in base 64, which any eight letters and digits are.
        let lock = json!({"name": format!("key{:05}", slot.number), "lease": self.lease});
        let granted = self.connection.post("/v3/lock/lock", lock).await;
        assert!(granted["key"].is_string(), "{granted}");
        self.connection.post("/v3/lock/unlock", json!({"key": granted["key"]})).await;
        None
    }
}

/// The floor: two requests to the null server that syncs.
#[derive(Clone)]
struct Null(Connection);

pub async fn null(syncing: String, servers: Servers, load: Load) -> Measured {
    measure(load, servers, || async { Null(Connection::open(&syncing).await) }).await
}

impl Locker for Null {
    async fn cycle(&mut self, _: Cycle, slot: &Slot) -> Option<Release> {
        // On one key, a release shares its sync with the next grant.
        let turn = slot.turn.lock().await;
        self.0.call(Method::POST, "/", None, String::new()).await;
        drop(turn);
        self.0.call(Method::DELETE, "/", None, String::new()).await;
        None
    }
}
