//! An HTTP client on a bare socket, so that a test can also send what no library would.

use redistinto_testkit::{Cluster, Process, TIMEOUT, eventually};
use serde_json::Value;
use std::io::{Read, Write};
use std::net::TcpStream;

/// The `HOST:PORT` of a coordinator's API.
pub struct Api(pub String);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub text: String,
    /// Null unless the text is JSON.
    pub json: Value,
}

pub const HTTP: [&str; 2] = ["--http", "127.0.0.1:0"];

/// A coordinator with the API, and `Inst1`. Its lease is long, so that no test passes by waiting one out.
pub fn cluster() -> (Cluster, Api) {
    let mut cluster = Cluster::with_instance(&[&HTTP[..], &["--lease-s", "600"]].concat());
    let api = Api::of(&mut cluster.coordinator);
    (cluster, api)
}

impl Api {
    pub fn of(server: &mut Process) -> Self {
        Self(server.line_after("serving the HTTP API on http://"))
    }

    /// Connects and sends these bytes.
    pub fn send_raw(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut socket = TcpStream::connect(&self.0).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.write_all(bytes.as_ref()).unwrap();
        socket
    }

    /// `request` is a method and a path. Each of the `headers` ends in CRLF.
    pub fn send(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        self.send_raw(format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}",
            body.len()
        ))
    }

    pub fn call(&self, request: &str, body: &str) -> Answer {
        Answer::read(self.send(request, "", body))
    }

    /// Calls with the grant that `granted` holds.
    pub fn under(&self, granted: &Answer, request: &str, body: &str) -> Answer {
        let header = format!("Redistinto-Grant: {}\r\n", granted.json["grant"].as_str().unwrap());
        Answer::read(self.send(request, &header, body))
    }

    #[track_caller]
    pub fn lock(&self, key: &str) -> Answer {
        self.call(&format!("POST /v1/locks/{key}"), r#"{"ttl_s": 600}"#).is(200)
    }

    /// Waits until this many requests wait for the key.
    pub fn until_queued(&self, key: &str, waiters: usize) {
        eventually(&format!("{waiters} wait for {key}"), || {
            let row = self.call(&format!("GET /v1/locks/{key}"), "").json;
            (row["queue"].as_array()?.len() == waiters).then_some(())
        })
    }
}

impl Answer {
    pub fn read(mut socket: TcpStream) -> Self {
        let mut whole = String::new();
        socket.read_to_string(&mut whole).unwrap();
        let (head, text) = whole.split_once("\r\n\r\n").expect("an answer has a head");
        let (status, json) = (head[9..12].parse().unwrap(), text.parse().unwrap_or_default());
        Self { status, head: head.to_lowercase(), text: text.into(), json }
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// Asserts the status, the error's name, and a part of its message.
    #[track_caller]
    pub fn fails(self, status: u16, name: &str, says: &str) -> Self {
        assert_eq!((self.status, self.json["error"].as_str()), (status, Some(name)), "{self:#?}");
        assert!(self.json["message"].as_str().unwrap().contains(says), "{self:#?}");
        assert_eq!(self.head.contains("retry-after: 1"), status == 503, "{self:#?}");
        self
    }
}
