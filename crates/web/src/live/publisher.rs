//! Sends the cluster's state, as one JSON snapshot, to every open page.
//!
//! A snapshot is always whole, never a difference, and only the newest is kept. So a slow page skips
//! some and holds up no one, and a page that reconnects has nothing to catch up on.

use redistinto_protocol::lang::tr;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::{Notify, watch};

const MAX_PAGES: usize = 64;

#[derive(Default)]
pub struct Publisher {
    /// `None` while no page is open, because it is not kept up to date then.
    snapshot: watch::Sender<Option<Arc<str>>>,
    pub page_opened: Notify,
}

impl Publisher {
    pub fn subscribe(&self) -> Result<Page, String> {
        if self.pages() >= MAX_PAGES {
            return Err(tr!(
                "{MAX_PAGES} live pages are open, which is the limit; close one",
                "hay {MAX_PAGES} páginas en vivo abiertas, que es el límite; cierre una"
            ));
        }
        let mut snapshots = self.snapshot.subscribe();
        snapshots.mark_changed();
        self.page_opened.notify_one();
        Ok(Page(snapshots))
    }

    pub fn pages(&self) -> usize {
        self.snapshot.receiver_count()
    }

    /// Sends a snapshot, or the reason why there is none.
    pub fn publish(&self, snapshot: Result<Value, &str>) {
        let snapshot = snapshot.unwrap_or_else(|trouble| json!({"trouble": trouble}));
        let new = Some(snapshot.to_string().into());
        self.snapshot.send_if_modified(|shown| std::mem::replace(shown, new) != *shown);
    }

    pub fn clear(&self) {
        self.snapshot.send_replace(None);
    }
}

/// An open page. Snapshots are taken for as long as there is one.
pub struct Page(watch::Receiver<Option<Arc<str>>>);

impl Page {
    /// The newest snapshot that this page has not had.
    pub async fn next(&mut self) -> Option<Arc<str>> {
        loop {
            self.0.changed().await.ok()?;
            if let Some(snapshot) = self.0.borrow_and_update().clone() {
                return Some(snapshot);
            }
        }
    }
}
