//! The same client for code that is not async. A thread of its own renews the lease, so the caller
//! may block or compute for as long as it likes.
//!
//! ```
//! use redistinto_client::{Error, blocking::Client};
//!
//! # fn main() -> Result<(), Error> {
//! # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
//! # let address = &cluster.address;
//! let client = Client::connect(address)?;
//! let guard = client.lock("release")?;
//! guard.write("1.4.0")?;
//! assert_eq!(guard.get()?.as_deref(), Some("1.4.0"));
//! guard.release()?;
//! # Ok(())
//! # }
//! ```

use crate::{Acquire, Config, Delegation, Error, KeyPage, Loss, Options, Runtime, TokenView};
use std::ops::ControlFlow::{Break, Continue};
use std::{sync::Arc, time::Duration};

/// See [`crate::Client`]. Its calls panic inside an async runtime, as all blocking on a future does.
#[derive(Clone, Debug)]
pub struct Client {
    client: crate::Client,
    runtime: Arc<Runtime>,
}

/// See [`crate::Guard`].
#[derive(Debug)]
#[must_use = "dropping a guard releases its lock"]
pub struct Guard {
    guard: crate::Guard,
    runtime: Arc<Runtime>,
}

impl Client {
    pub fn connect(config: impl Into<Config>) -> Result<Self, Error> {
        let runtime = Runtime::start().map_err(|error| {
            Error::Unreachable(format!("cannot start the client's thread: {error}"))
        })?;
        let client = runtime.block_on(crate::Client::connect_unbatched(config))?;
        Ok(Self { client, runtime: Arc::new(runtime) })
    }

    pub fn lock(&self, key: &str) -> Result<Guard, Error> {
        self.lock_with(key, Options::new())
    }

    pub fn try_lock(&self, key: &str) -> Result<Guard, Error> {
        self.lock_with(key, Options::new().timeout(Duration::ZERO))
    }

    pub fn lock_with(&self, key: &str, options: Options) -> Result<Guard, Error> {
        let guard = self.runtime.block_on(self.client.lock_with(key, options))?;
        Ok(Guard { guard, runtime: self.runtime.clone() })
    }

    pub fn get(&self, key: &str) -> Result<Option<String>, Error> {
        self.runtime.block_on(self.client.get(key))
    }

    pub fn put(&self, key: &str, value: impl Into<String>) -> Result<(), Error> {
        self.runtime.block_on(self.client.put(key, value.into()))
    }

    pub fn update(
        &self,
        key: &str,
        change: impl FnMut(Option<&str>) -> Option<String>,
    ) -> Result<Option<String>, Error> {
        self.update_with(key, Options::new(), change)
    }

    pub fn update_with(
        &self,
        key: &str,
        options: Options,
        mut change: impl FnMut(Option<&str>) -> Option<String>,
    ) -> Result<Option<String>, Error> {
        let mut attempt = self.runtime.block_on(self.client.begin_update(key, options))?;
        loop {
            match self.runtime.block_on(attempt.apply(&mut change))? {
                Continue(next) => attempt = next,
                Break(value) => return Ok(value),
            }
        }
    }

    pub fn delete(&self, key: &str) -> Result<(), Error> {
        self.runtime.block_on(self.client.delete(key))
    }

    pub fn delete_under(&self, grant: &Delegation, release: bool) -> Result<(), Error> {
        self.runtime.block_on(self.client.delete_under(grant, release))
    }

    pub fn keys(&self, prefix: &str, after: Option<&str>, limit: usize) -> Result<KeyPage, Error> {
        self.runtime.block_on(self.client.keys(prefix, after, limit))
    }

    pub fn get_under(&self, grant: &Delegation) -> Result<Option<String>, Error> {
        self.runtime.block_on(self.client.get_under(grant))
    }

    pub fn write_under(&self, grant: &Delegation, value: impl Into<String>) -> Result<(), Error> {
        self.runtime.block_on(self.client.write_under(grant, value.into()))
    }

    pub fn acquire(&self, key: &str, acquire: Acquire) -> Result<Delegation, Error> {
        self.runtime.block_on(self.client.acquire(key, acquire))
    }

    pub fn renew(&self, grant: &Delegation, ttl: Option<Duration>) -> Result<Duration, Error> {
        self.runtime.block_on(self.client.renew(grant, ttl))
    }

    pub fn release(&self, grant: &Delegation) -> Result<(), Error> {
        self.runtime.block_on(self.client.release(grant))
    }

    pub fn write_and_release_under(
        &self,
        grant: &Delegation,
        value: impl Into<String>,
    ) -> Result<(), Error> {
        self.runtime.block_on(self.client.write_and_release_under(grant, value.into()))
    }

    pub fn token(&self, key: &str) -> Result<Option<TokenView>, Error> {
        self.runtime.block_on(self.client.token(key))
    }

    pub fn locks(&self) -> Result<Vec<TokenView>, Error> {
        self.runtime.block_on(self.client.locks())
    }

    pub fn unlock(&self, key: &str) -> Result<String, Error> {
        self.runtime.block_on(self.client.unlock(key))
    }

    pub fn unlock_fence(&self, key: &str, fence: u64) -> Result<String, Error> {
        self.runtime.block_on(self.client.unlock_fence(key, fence))
    }

    pub fn forget(&self, instance: &str) -> Result<usize, Error> {
        self.runtime.block_on(self.client.forget(instance))
    }

    pub fn health(&self) -> Result<(), Error> {
        self.runtime.block_on(self.client.health())
    }

    pub fn close(self) {
        self.runtime.block_on(self.client.close());
    }
}

impl Guard {
    pub fn key(&self) -> &str {
        self.guard.key()
    }

    pub fn fence(&self) -> u64 {
        self.guard.fence()
    }

    pub fn delegate(&self) -> Delegation {
        self.guard.delegate()
    }

    pub fn get(&self) -> Result<Option<String>, Error> {
        self.runtime.block_on(self.guard.get())
    }

    pub fn write(&self, value: impl Into<String>) -> Result<(), Error> {
        self.runtime.block_on(self.guard.write(value.into()))
    }

    pub fn write_and_release(self, value: impl Into<String>) -> Result<(), Error> {
        self.runtime.block_on(self.guard.write_and_release(value.into()))
    }

    pub fn delete(&self) -> Result<(), Error> {
        self.runtime.block_on(self.guard.delete())
    }

    pub fn delete_and_release(self) -> Result<(), Error> {
        self.runtime.block_on(self.guard.delete_and_release())
    }

    pub fn release(self) -> Result<(), Error> {
        self.runtime.block_on(self.guard.release())
    }

    pub fn loss(&self) -> Option<Loss> {
        self.guard.loss()
    }

    pub fn time_left(&self) -> Duration {
        self.guard.time_left()
    }

    /// Blocks until the lock is lost.
    pub fn lost(&self) -> Loss {
        self.runtime.block_on(self.guard.lost())
    }
}
