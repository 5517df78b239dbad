//! How the live page and the console control a [`Player`](crate::Player), and see how far it is.

use redistinto_protocol::Refused;
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::lang::tr;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot, watch};

#[derive(Clone, Debug)]
pub enum Control {
    /// `pause`, `resume`, `step` or `settle`. While steps are left, these move through them.
    Pace(Command),
    /// Takes steps until this many are done.
    RunTo(usize),
    Restart,
    /// A step that was typed at the console, such as `start a.esi`.
    Typed(String),
}

/// A control, and where its reply goes.
pub(crate) type Request = (Control, oneshot::Sender<Reply>);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Progress {
    pub title: String,
    /// The steps around the current one. The first of them is number `first`, counted from 0.
    pub steps: Vec<String>,
    pub first: usize,
    pub done: usize,
    pub total: usize,
    /// The step that was completed last, and its reply, unless it only let time pass.
    pub reply: Option<(String, String)>,
    pub playing: bool,
    pub restarting: bool,
}

#[derive(Clone)]
pub struct Remote {
    pub(crate) requests: mpsc::Sender<Request>,
    pub progress: watch::Receiver<Progress>,
}

impl Remote {
    /// Queues a control, and returns the wait for its reply.
    pub async fn send(&self, control: Control) -> impl Future<Output = Reply> + use<> {
        let (reply, replied) = oneshot::channel();
        // If the player has stopped, `replied` fails too.
        let _ = self.requests.send((control, reply)).await;
        async {
            replied.await.unwrap_or_else(|_| {
                Err(Refused::Locally(tr!("the cluster has stopped", "el clúster se detuvo")))
            })
        }
    }
}
