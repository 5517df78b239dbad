//! What a connection, its guards and its calls share.

use redistinto_client::{Client, Config, Error, Guard, Options, Runtime};
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::{OnceCell, watch};

pub struct Session {
    /// The guards, by fencing number. They are kept here so that an exit can release them.
    held: Mutex<HashMap<u64, Held>>,
    client: OnceCell<Client>,
    config: Config,
    /// Last, so that it outlives the client.
    pub runtime: Arc<Runtime>,
}

pub struct Held {
    /// Each call that is under way has a reference, and the last one to go releases the lock.
    pub guard: Arc<Guard>,
    /// Dropping it wakes those who wait for the lock to be lost.
    pub released: watch::Sender<()>,
}

impl Session {
    pub fn new(config: Config) -> io::Result<Self> {
        let runtime = Arc::new(Runtime::start()?);
        Ok(Self { held: Mutex::default(), client: OnceCell::new(), config, runtime })
    }

    pub fn held(&self) -> MutexGuard<'_, HashMap<u64, Held>> {
        self.held.lock().expect("no one panics while holding it")
    }

    /// Connects at the first call.
    pub async fn client(&self) -> Result<&Client, Error> {
        let connect = || Box::pin(Client::connect_unbatched(self.config.clone()));
        self.client.get_or_try_init(connect).await
    }

    /// With the options that it returns, `timeout` bounds connecting and waiting for a token together.
    pub async fn client_within(
        &self,
        timeout: Option<Duration>,
    ) -> Result<(&Client, Options), Error> {
        let options = Options::within(timeout);
        let Some(deadline) = options.gives_up_at() else {
            return Ok((self.client().await?, options));
        };
        let late = |_| Error::Unreachable("could not connect to the coordinator in time".into());
        let client = tokio::time::timeout_at(deadline.into(), self.client()).await.map_err(late)?;
        Ok((client?, options))
    }

    pub async fn close(&self) {
        if let Some(client) = self.client.get() {
            client.clone().close().await;
        }
    }
}
