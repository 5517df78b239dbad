//! The members of a trial cluster's etcd, as child processes on loopback.

use redistinto_program::{Code, Fatal};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;
use tokio::sync::oneshot;

/// Runs etcd, and kills it when standard input ends, which happens even if the launcher gets
/// SIGKILL. etcd has no such option of its own.
const LIFELINE: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) 2>&- & exec etcd "$@""#;
/// The exit code of a shell that cannot find its command.
const NOT_FOUND: i32 = 127;

/// Where each member listens.
pub struct Urls {
    pub clients: Vec<String>,
    peers: Vec<String>,
}

impl Urls {
    /// Members must know each other's ports before they start, so free ones are found first.
    pub fn free(members: usize) -> io::Result<Self> {
        let listeners = (0..2 * members).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listeners = listeners.collect::<io::Result<Vec<_>>>()?;
        let urls = listeners.iter().map(|it| Ok(format!("http://{}", it.local_addr()?)));
        let mut clients = urls.collect::<io::Result<Vec<_>>>()?;
        Ok(Self { peers: clients.split_off(members), clients })
    }
}

pub struct Member {
    child: Child,
    /// Fails with its last line of log if it exits before it is ready.
    ready: Option<oneshot::Receiver<Result<(), String>>>,
}

impl Member {
    pub fn spawn(urls: &Urls, index: usize, folder: &Path) -> Result<Self, Fatal> {
        let all = urls.peers.iter().enumerate().map(|(index, url)| format!("m{index}={url}"));
        let (client, peer) = (&urls.clients[index], &urls.peers[index]);
        let mut command = Command::new("sh");
        command.args(["-c", LIFELINE, "sh", "--name", &format!("m{index}")]);
        command.args(["--listen-client-urls", client, "--advertise-client-urls", client]);
        command.args(["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]);
        command.args(["--initial-cluster", &all.collect::<Vec<_>>().join(",")]);
        command.args(["--pre-vote", "--auto-compaction-retention", "1m", "--data-dir"]).arg(folder);
        for (variable, _) in std::env::vars_os() {
            // The other variables are settings, meant for some other etcd.
            if variable.as_encoded_bytes().starts_with(b"ETCD_")
                && variable != "ETCD_UNSUPPORTED_ARCH"
            {
                command.env_remove(variable);
            }
        }
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = (tokio::process::Command::from(command).spawn())
            .map_err(|error| Code::Usage.because(format!("cannot start etcd: {error}")))?;
        let mut log = BufReader::new(child.stderr.take().expect("it is piped")).lines();
        let (tell, ready) = oneshot::channel();
        tokio::spawn(async move {
            let (mut tell, mut last_line) = (Some(tell), String::new());
            while let Ok(Some(line)) = log.next_line().await {
                if let Some(tell) = tell.take_if(|_| line.contains("ready to serve client")) {
                    let _ = tell.send(Ok(()));
                }
                last_line = line;
            }
            tell.map(|tell| tell.send(Err(last_line)))
        });
        Ok(Self { child, ready: Some(ready) })
    }

    /// Waits until it serves clients, which takes a majority.
    pub async fn ready(&mut self) -> Result<(), Fatal> {
        let Some(ready) = self.ready.take() else { return Ok(()) };
        let Ok(Err(last_line)) = ready.await else { return Ok(()) };
        Err(match self.kill().await {
            Some(NOT_FOUND) => Code::Usage.because(
                "`--failover` needs the program `etcd` on the PATH. Install the package `etcd-server` \
                 (Debian, Ubuntu) or `etcd` (Homebrew, conda-forge)",
            ),
            _ => Code::Unreachable.because(format!("etcd did not start: {last_line}")),
        })
    }

    /// Returns its exit code, if it had already exited by itself.
    pub async fn kill(&mut self) -> Option<i32> {
        // Waiting closes its standard input.
        self.child.wait().await.ok()?.code()
    }
}
