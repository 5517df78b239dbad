//! One connection to the planner, shared by all pages.
//!
//! A page is sent whole *pictures*, never differences, and only the newest is kept. So a slow page
//! skips some and holds up no one, and a page that reconnects has nothing to catch up on.

mod past;
mod picture;
mod session;
mod timeline;

use redistinto_planner::console::Operator;
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::messages::operator::Watch;
use redistinto_protocol::net::{DialError, Endpoint};
use serde_json::{Value, json};
use session::Session;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Notify, mpsc, oneshot, watch};

/// How many pages may be open at once.
const PAGES: usize = 64;
/// The pause between attempts to reach the planner.
const REDIAL: Duration = Duration::from_millis(250);

/// A page's command, and where its reply goes.
type Order = (Command, oneshot::Sender<Reply>);

/// Where the newest picture is put for the pages to take.
#[derive(Default)]
struct Board {
    /// As JSON. None while it would be stale, because no page is open.
    picture: watch::Sender<Option<Arc<str>>>,
    page_opened: Notify,
}

impl Board {
    fn pages(&self) -> usize {
        self.picture.receiver_count()
    }

    fn show(&self, picture: &Value) {
        let new = Some(picture.to_string().into());
        self.picture.send_if_modified(|shown| std::mem::replace(shown, new) != *shown);
    }

    /// Says why there is nothing to draw.
    fn show_trouble(&self, trouble: &str) {
        self.show(&json!({"trouble": trouble}));
    }

    fn clear(&self) {
        self.picture.send_replace(None);
    }
}

#[derive(Clone)]
pub struct Live {
    board: Arc<Board>,
    orders: mpsc::Sender<Order>,
}

impl Live {
    /// Tries the planner once, and from then on follows it in a task, whenever it is there.
    pub async fn start(planner: Endpoint) -> Result<Self, DialError> {
        let dialed = match Operator::connect(&planner, Watch::History).await {
            Err(error @ (DialError::Mismatch { .. } | DialError::Refused { .. })) => {
                return Err(error);
            }
            dialed => dialed,
        };
        let (board, (orders, inbox)) = (Arc::<Board>::default(), mpsc::channel(1));
        tokio::spawn(follow(planner, dialed, board.clone(), inbox));
        Ok(Self { board, orders })
    }

    pub fn open(&self) -> Result<Page, String> {
        if self.board.pages() >= PAGES {
            return Err(format!("{PAGES} live pages are open, which is the limit; close one"));
        }
        let mut pictures = self.board.picture.subscribe();
        pictures.mark_changed();
        self.board.page_opened.notify_one();
        Ok(Page(pictures))
    }

    /// Returns when the command has taken effect.
    pub async fn command(&self, command: Command) -> Reply {
        let (reply, replied) = oneshot::channel();
        let _ = self.orders.send((command, reply)).await;
        replied.await.unwrap_or_else(|_| Err("the planner was lost before it answered".into()))
    }
}

/// An open page. Snapshots are taken for as long as there is one.
pub struct Page(watch::Receiver<Option<Arc<str>>>);

impl Page {
    /// The newest picture that this page has not had.
    pub async fn next(&mut self) -> Option<Arc<str>> {
        loop {
            self.0.changed().await.ok()?;
            if let Some(picture) = self.0.borrow_and_update().clone() {
                return Some(picture);
            }
        }
    }
}

async fn follow(
    planner: Endpoint,
    mut dialed: Result<Operator, DialError>,
    board: Arc<Board>,
    mut orders: mpsc::Receiver<Order>,
) {
    let (mut connections, mut said) = (0, false);
    loop {
        let trouble = match dialed {
            Ok(operator) => {
                (connections, said) = (connections + 1, false);
                let lost = Session::new(operator, &board, connections).run(&mut orders).await;
                format!("lost the planner at {}: {lost}", planner.address)
            }
            Err(error) => error.to_string(),
        };
        board.show_trouble(&trouble);
        let redial = async {
            tokio::time::sleep(REDIAL).await;
            // After the pause, so that a program that is stopping with its planner says nothing.
            if !std::mem::replace(&mut said, true) {
                tracing::warn!("{trouble} (the live page waits for it)");
            }
            Operator::connect(&planner, Watch::History).await
        };
        // A command must not wait for another planner, where its ids would mean other ESIs.
        let refuse = async {
            while let Some((_, reply)) = orders.recv().await {
                let _ = reply.send(Err(trouble.clone()));
            }
        };
        dialed = tokio::select! {
            dialed = redial => dialed,
            () = refuse => return,
        };
    }
}
