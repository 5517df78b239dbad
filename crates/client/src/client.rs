//! The way to a coordinator.

use crate::delegation::parse_key;
use crate::guard::value;
use crate::handle::SessionHandle;
use crate::options::before;
use crate::{Awaited, Config, Delegation, Error, Guard, Options, TokenView, Who};
use redistinto_net::{Credentials, Endpoint, Service, check_addresses};
use redistinto_protocol::messages::client::{Call, Done, Hello, Wait};
use redistinto_protocol::{Fence, Label, Value};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, MutexGuard};

/// One session with a coordinator, shared by all its clones. It resumes by itself when its connection
/// breaks. If its lease runs out first, its locks are lost and the next call begins a new session.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    endpoint: Endpoint,
    hello: Hello,
    eager: bool,
    poll_us: u16,
    session: std::sync::Mutex<Arc<SessionHandle>>,
    /// Held while connecting again, so that many tasks begin one session.
    connecting: Mutex<()>,
}

impl Client {
    /// Takes an address or a [`Config`]. It waits a second for a coordinator that is not there, or
    /// six if there are standbys.
    pub async fn connect(config: impl Into<Config>) -> Result<Self, Error> {
        Self::open(config.into(), false).await
    }

    /// Like [`connect`](Self::connect), but each request and release is written at once, and not when
    /// the runtime next runs. For callers that do not keep it running, such as a binding to another language.
    pub async fn connect_unbatched(config: impl Into<Config>) -> Result<Self, Error> {
        Self::open(config.into(), true).await
    }

    async fn open(config: Config, eager: bool) -> Result<Self, Error> {
        let endpoint = Endpoint {
            service: Service::Coordinator,
            address: check_addresses(&config.address).map_err(Error::Invalid)?,
            credentials: config.credentials.as_deref().map(Credentials::load).transpose()?,
        };
        let label =
            Label::new(&config.label.unwrap_or_else(|| Config::label_of(std::process::id())));
        let hello = Hello { label, under: config.under, resume: None, in_process: false };
        before(config.deadline, Self::begin(endpoint, hello, eager, config.poll_us))
            .await
            .ok_or_else(Error::no_answer)?
    }

    /// Only for the HTTP API, which runs in the coordinator's own process. A restart does not wait
    /// for this client, so its guards protect nothing but the keys' own values.
    #[doc(hidden)]
    pub async fn inside_coordinator(
        endpoint: Endpoint,
        label: &str,
        poll_us: u16,
    ) -> Result<Self, Error> {
        let hello =
            Hello { label: Label::new(label), under: Vec::new(), resume: None, in_process: true };
        Self::begin(endpoint, hello, false, poll_us).await
    }

    async fn begin(
        endpoint: Endpoint,
        hello: Hello,
        eager: bool,
        poll_us: u16,
    ) -> Result<Self, Error> {
        let session =
            Arc::new(SessionHandle::open(&endpoint, &hello, eager, poll_us).await?).into();
        Ok(Self(Arc::new(Inner {
            endpoint,
            hello,
            eager,
            poll_us,
            session,
            connecting: Mutex::new(()),
        })))
    }

    /// The coordinator's `lease_s`.
    pub fn lease(&self) -> Duration {
        self.current().lease()
    }

    /// Waits for the key's token, behind everyone who asked before.
    pub async fn lock(&self, key: &str) -> Result<Guard, Error> {
        self.lock_with(key, Options::new()).await
    }

    /// Takes the token only if it is free, and otherwise fails with [`Error::Busy`]. A coordinator
    /// that has just restarted answers when the earlier sessions are back or over.
    ///
    /// ```
    /// # use redistinto_client::{Client, Error};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Error> {
    /// # let cluster = redistinto_testkit::Cluster::with_instance(&[]);
    /// # let client = Client::connect(&cluster.address).await?;
    /// let guard = client.try_lock("backup").await?;
    /// assert_eq!(client.try_lock("backup").await.unwrap_err(), Error::Busy);
    /// drop(guard);
    /// assert!(client.try_lock("backup").await.is_ok());
    /// # Ok(())
    /// # }
    /// ```
    pub async fn try_lock(&self, key: &str) -> Result<Guard, Error> {
        self.lock_with(key, Options::new().timeout(Duration::ZERO)).await
    }

    pub async fn lock_with(&self, key: &str, options: Options) -> Result<Guard, Error> {
        let (key, (wait, deadline)) = (parse_key(key)?, options.wait());
        let claimed = self.session_before(deadline).await?.claim(deadline, |session, reply| {
            session.lock(key.clone(), wait, options.max_hold, options.wind_down, reply)
        });
        let (claim, grant) = claimed.await?;
        Ok(Guard::new(claim, key, grant))
    }

    /// Only for the HTTP API, whose one session serves many callers: `label` names this one.
    #[doc(hidden)]
    pub async fn lock_for(&self, label: &str, key: &str, options: Options) -> Result<Guard, Error> {
        let (key, (wait, deadline)) = (parse_key(key)?, options.wait());
        let claimed = self.session_before(deadline).await?.claim(deadline, |session, reply| {
            session.lock_for(Label::new(label), key.clone(), wait, reply)
        });
        let (claim, grant) = claimed.await?;
        Ok(Guard::new(claim, key, grant))
    }

    /// Call it before asking for a key of which this process has [inherited](Delegation::inherited) the
    /// grant `outer`. It fails if that grant still stands and `options` would wait for it forever.
    pub async fn refuse_nesting(
        &self,
        outer: Option<&Delegation>,
        options: Options,
    ) -> Result<(), Error> {
        let (Some(outer), (Wait::Forever, _)) = (outer, options.wait()) else { return Ok(()) };
        match self.get_under(outer).await {
            Err(Error::Lost(_) | Error::Unreachable(_)) => Ok(()),
            _ => Err(Error::Invalid(format!(
                "this process already runs under the lock on {}, and would wait for itself forever",
                outer.key
            ))),
        }
    }

    /// The key's value, without taking its token. A key whose instance is down is an error, never `None`.
    pub async fn get(&self, key: &str) -> Result<Option<String>, Error> {
        self.call(Call::Read { key: parse_key(key)?, pass: None }).await.map(value)
    }

    /// Waits for the token, writes durably, and releases.
    pub async fn put(&self, key: &str, value: impl Into<String>) -> Result<(), Error> {
        self.store(key, Some(value.into()), None, Options::new()).await
    }

    /// Waits for the token, removes the value durably, and releases. A key with no value is no error.
    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        self.store(key, None, None, Options::new()).await
    }

    /// Writes a value durably, or with `None` deletes it. It works under `grant`, which must be that
    /// key's and stays held. Without one, it waits for the token as `options` say, and then releases.
    pub async fn store(
        &self,
        key: &str,
        value: Option<String>,
        grant: Option<&Delegation>,
        options: Options,
    ) -> Result<(), Error> {
        // Refuse a value that is too large before queueing for the token.
        let value = value.map(Value::try_from).transpose()?.map(Value::into_string);
        match grant {
            Some(grant) if grant.key() != key => {
                Err(Error::Invalid("that grant is another key's".into()))
            }
            Some(grant) => self.store_under(grant, value, false).await,
            None => self.lock_with(key, options).await?.store_and_release(value).await,
        }
    }

    /// Writes or deletes under a grant. Only one that has no connection can be released this way.
    pub async fn store_under(
        &self,
        grant: &Delegation,
        value: Option<String>,
        release: bool,
    ) -> Result<(), Error> {
        self.call(grant.store(value, release)?).await.map(drop)
    }

    /// Deletes under a grant. Only one that has no connection can be released this way.
    pub async fn delete_under(&self, grant: &Delegation, release: bool) -> Result<(), Error> {
        self.store_under(grant, None, release).await
    }

    /// Reads under a grant that another process holds.
    pub async fn get_under(&self, grant: &Delegation) -> Result<Option<String>, Error> {
        self.call(grant.read()).await.map(value)
    }

    /// Writes durably under a grant that another process holds, and leaves it held.
    pub async fn write_under(
        &self,
        grant: &Delegation,
        value: impl Into<String>,
    ) -> Result<(), Error> {
        self.store_under(grant, Some(value.into()), false).await
    }

    /// Every held token, in key order.
    pub async fn locks(&self) -> Result<Vec<TokenView>, Error> {
        Ok(self.locks_and_awaited().await?.0)
    }

    /// The key's token, unless it is free.
    pub async fn token(&self, key: &str) -> Result<Option<TokenView>, Error> {
        Ok(match self.call(Call::Token(parse_key(key)?)).await? {
            Done::Locks(mut tokens, _) => tokens.pop(),
            _ => None,
        })
    }

    /// Who holds the key's token. It is quicker than [`token`](Self::token) when many wait.
    pub async fn holder(&self, key: &str) -> Result<Option<Who>, Error> {
        Ok(match self.call(Call::Holder(parse_key(key)?)).await? {
            Done::Holder(holder) => holder,
            _ => None,
        })
    }

    /// Every held token, with the sessions that a restarted coordinator still waits for. Until they are back
    /// or over it grants nothing, and they may hold tokens that are not listed.
    pub async fn locks_and_awaited(&self) -> Result<(Vec<TokenView>, Vec<Awaited>), Error> {
        Ok(match self.call(Call::Locks).await? {
            Done::Locks(tokens, awaited) => (tokens, awaited),
            _ => Default::default(),
        })
    }

    /// Takes a token from whoever holds it. A client is told first, and has up to a lease to let
    /// go. Returns when the token has moved, and says where to.
    pub async fn unlock(&self, key: &str) -> Result<String, Error> {
        self.take_token(key, None).await
    }

    /// Like [`unlock`](Self::unlock), but fails with [`Error::Refused`] unless the token is still
    /// held under this fencing number, so that it cannot hit a later holder.
    pub async fn unlock_fence(&self, key: &str, fence: u64) -> Result<String, Error> {
        self.take_token(key, Some(Fence(fence))).await
    }

    async fn take_token(&self, key: &str, fence: Option<Fence>) -> Result<String, Error> {
        Ok(match self.call(Call::Unlock { key: parse_key(key)?, fence }).await? {
            Done::Unlocked(moved) => moved.to_string(),
            _ => String::new(),
        })
    }

    /// Gives up on an instance that is away for good. Its keys have no value from then on, and the
    /// cluster stops waiting for it. Returns how many keys it was known to have.
    pub async fn forget(&self, instance: &str) -> Result<usize, Error> {
        Ok(match self.call(Call::Forget(instance.parse()?)).await? {
            Done::Forgotten(keys) => keys,
            _ => 0,
        })
    }

    /// Fails, saying why, unless the coordinator can grant tokens and every instance is up.
    pub async fn health(&self) -> Result<(), Error> {
        self.call(Call::Health).await.map(drop)
    }

    /// Ends the session, and returns when the coordinator has seen all that was sent in it. If the
    /// coordinator is away this tries for up to a lease (30 s at most), so that its next start need not wait.
    /// Drop the guards first: the tokens of any that are left move on only after the lease.
    pub async fn close(self) {
        self.current().close().await;
    }

    pub(crate) async fn call(&self, call: Call) -> Result<Done, Error> {
        self.session().await?.call(call, None).await
    }

    pub(crate) fn is_inside_coordinator(&self) -> bool {
        self.0.hello.in_process
    }

    pub(crate) async fn session_before(
        &self,
        deadline: Option<Instant>,
    ) -> Result<Arc<SessionHandle>, Error> {
        before(deadline, self.session()).await.ok_or_else(Error::no_answer)?
    }

    fn current(&self) -> Arc<SessionHandle> {
        self.0.session.lock().expect("no one panics while swapping sessions").clone()
    }

    async fn session(&self) -> Result<Arc<SessionHandle>, Error> {
        let mut connecting: Option<MutexGuard<()>> = None;
        loop {
            let current = self.current();
            if current.is_open() {
                return Ok(current);
            }
            if connecting.is_some() {
                let Inner { endpoint, hello, eager, poll_us, session, .. } = &*self.0;
                // Boxed, so that every call does not carry a TLS handshake's state.
                let new = Arc::new(
                    Box::pin(SessionHandle::open(endpoint, hello, *eager, *poll_us)).await?,
                );
                *session.lock().expect("no one panics while swapping sessions") = new.clone();
                return Ok(new);
            }
            connecting = Some(self.0.connecting.lock().await);
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inner { endpoint, hello: Hello { label, .. }, .. } = &*self.0;
        f.debug_struct("Client").field("address", &endpoint.address).field("label", label).finish()
    }
}
