//! The Tokio runtime of a blocking or a Python client, which whoever is waiting runs.
//!
//! A thread that waits for an answer reads the socket itself, so a call needs no hand-off between
//! threads. When no call has come for a moment, a background thread takes over and renews the lease.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::runtime::{Builder, EnterGuard};
use tokio::sync::Notify;

/// How long the background thread leaves the runtime to the callers before it looks again.
const PAUSE: Duration = Duration::from_millis(5);

/// Dropping it ends the background thread.
#[derive(Debug)]
#[doc(hidden)]
pub struct Runtime(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// Present until this is dropped.
    tokio: Option<tokio::runtime::Runtime>,
    /// Asks the background thread to pause.
    pause: Notify,
    stopped: AtomicBool,
}

impl Runtime {
    pub fn start() -> io::Result<Self> {
        let tokio = Some(Builder::new_current_thread().enable_all().build()?);
        let shared = Arc::new(Shared { tokio, pause: Notify::new(), stopped: false.into() });
        let runtime = Self(shared.clone());
        std::thread::Builder::new().name("redistinto".into()).spawn(move || {
            while !shared.stopped.load(Relaxed) {
                shared.tokio().block_on(async {
                    shared.pause.notified().await;
                    // Runs the tasks once, in case the callers keep coming but never have to wait.
                    tokio::task::yield_now().await;
                });
                std::thread::sleep(PAUSE);
            }
        })?;
        Ok(runtime)
    }

    /// Of several threads in here, one runs the tasks, and another takes over when it leaves. So
    /// `future` must not run the user's code, which would hold up the renewals.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.pause.notify_one();
        self.0.tokio().block_on(future)
    }

    /// For polling a future by hand, while the background thread runs the tasks.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.tokio().enter()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.0.stopped.store(true, Relaxed);
        self.0.pause.notify_one();
    }
}

impl Shared {
    fn tokio(&self) -> &tokio::runtime::Runtime {
        self.tokio.as_ref().expect("it has not been dropped")
    }
}

/// Just dropping a Tokio runtime panics inside another, and a guard may be dropped anywhere.
impl Drop for Shared {
    fn drop(&mut self) {
        self.tokio.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
