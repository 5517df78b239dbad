//! The request to stop cleanly.

use crate::exit::{Code, Fatal};
use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

/// Catches SIGINT, SIGTERM and SIGHUP from the moment it is made.
pub struct Stop {
    requests: mpsc::Receiver<()>,
    requested: bool,
}

impl Stop {
    /// With a `lifeline`, the end of standard input is a request too. A launcher holds the other
    /// end of that pipe, so that no server outlives it however it dies.
    pub fn listen(lifeline: bool) -> Result<Self, Fatal> {
        let (request, requests) = mpsc::channel(1);
        // Catching a SIGHUP that was ignored at start would undo `nohup`.
        let hangup = SignalKind::hangup();
        let hangup = ignored_signals().filter(|ignored| !ignored(hangup.into())).map(|_| hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let mut signal = signal(kind)
                .map_err(|error| Code::Failed.because(format!("cannot catch signals: {error}")))?;
            let request = request.clone();
            tokio::spawn(async move {
                signal.recv().await;
                let _ = request.try_send(());
            });
        }
        if lifeline {
            std::thread::spawn(move || {
                let _ = io::copy(&mut io::stdin(), &mut io::sink());
                let _ = request.try_send(());
            });
        }
        Ok(Self { requests, requested: false })
    }

    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.requested = self.requested || self.requests.poll_recv(cx).is_ready();
        if self.requested { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Returns once a stop has been requested.
    pub async fn requested(&mut self) {
        poll_fn(|cx| self.poll(cx)).await;
    }
}

/// A test of whether this process ignores the signal with a given number. `None` without `/proc`.
pub fn ignored_signals() -> Option<impl Fn(i32) -> bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let mask = u128::from_str_radix(mask.trim(), 16).ok()?;
    Some(move |signal: i32| mask & (1 << (signal - 1)) != 0)
}
