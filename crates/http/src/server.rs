//! The settings, the listeners, and the thread that serves them.

use crate::gateway::{Coordinator, Gateway};
use crate::guard::Hosts;
use crate::limits::{CONNECTIONS, PROBE_CONNECTIONS};
use crate::{connections, routes};
use clap::Args;
use redistinto_net::{ListenAddresses, check_address, reserve_descriptors};
use redistinto_program::{Code, Fatal};
use std::io;
use std::net::SocketAddr;
use tokio::net::TcpListener;

#[derive(Args, Clone, Debug)]
pub struct HttpArgs {
    /// Also serve the HTTP API here; beyond loopback only with credentials, which turn on HTTPS
    #[arg(long, env = "REDISTINTO_HTTP", value_name = "HOST:PORT", value_parser = check_address)]
    pub http: Option<String>,
    /// Serve only /health and /metrics here, in the clear and to anyone
    #[arg(long, env = "REDISTINTO_HTTP_PROBES", value_name = "HOST:PORT")]
    #[arg(value_parser = check_address)]
    pub http_probes: Option<String>,
}

/// The ports, taken before the coordinator opens its folder so that a bad address fails early.
pub struct Listeners {
    api: Option<Listener>,
    probes: Option<Listener>,
}

struct Listener {
    sockets: Vec<std::net::TcpListener>,
    address: SocketAddr,
    tls: bool,
    hosts: Hosts,
    connections: usize,
}

impl HttpArgs {
    /// Call it before the coordinator's own listener counts the descriptors that are left.
    pub async fn bind(&self, has_credentials: bool) -> Result<Listeners, Fatal> {
        let (mut api, mut probes) = (None, None);
        if let Some(address) = &self.http {
            let found = resolve(address, "--http").await?;
            if !has_credentials && !found.are_loopback() {
                return Err(Code::Usage.because(format!(
                    "{address} can be reached from other machines, which needs credentials. Run\n  \
                     redistinto keygen cluster.pem --host THIS-HOST\n  \
                     coordinator --http {address} --credentials cluster.pem\n\
                     To serve only /health and /metrics there, use `--http-probes`"
                )));
            }
            let bound = Listener::bind(&found, has_credentials, CONNECTIONS);
            api = Some(bound.map_err(|cause| cannot_listen(address, "--http", &cause))?);
        }
        if let Some(address) = &self.http_probes {
            let found = resolve(address, "--http-probes").await?;
            let bound = Listener::bind(&found, false, PROBE_CONNECTIONS);
            probes = Some(bound.map_err(|cause| cannot_listen(address, "--http-probes", &cause))?);
        }
        Ok(Listeners { api, probes })
    }
}

async fn resolve(address: &str, flag: &str) -> Result<ListenAddresses, Fatal> {
    ListenAddresses::resolve(address).await.map_err(|cause| cannot_listen(address, flag, &cause))
}

fn cannot_listen(address: &str, flag: &str, cause: &io::Error) -> Fatal {
    Code::Usage.because(format!(
        "cannot listen on {address}: {cause}. Stop what uses that address, or choose another with `{flag}`"
    ))
}

impl Listener {
    fn bind(found: &ListenAddresses, tls: bool, connections: usize) -> io::Result<Self> {
        let sockets = found.bind()?.into_iter().map(TcpListener::into_std);
        let sockets = sockets.collect::<io::Result<Vec<_>>>()?;
        let hosts = if found.are_loopback() && !tls { Hosts::Loopback } else { Hosts::Any };
        let (address, connections) = (sockets[0].local_addr()?, reserve_descriptors(connections));
        Ok(Self { sockets, address, tls, hosts, connections })
    }
}

impl Listeners {
    /// One line for each listener, which ends in its URL.
    pub fn announcements(&self) -> impl Iterator<Item = String> {
        [("the HTTP API", &self.api), ("probes", &self.probes)].into_iter().flat_map(
            |(what, it)| {
                let Listener { address, tls, .. } = it.as_ref()?;
                Some(format!(
                    "serving {what} on {}://{address}",
                    if *tls { "https" } else { "http" }
                ))
            },
        )
    }

    /// Serves until the process ends. With no listener it starts nothing.
    pub fn serve(self, coordinator: Coordinator) -> Result<(), Fatal> {
        if self.api.is_none() && self.probes.is_none() {
            return Ok(());
        }
        let failed = |error| Code::Failed.because(format!("cannot serve HTTP: {error}"));
        let (started, start) = std::sync::mpsc::channel();
        let run = move || match self.runtime(coordinator) {
            Ok(runtime) => {
                drop(started);
                runtime.block_on(std::future::pending::<()>());
            }
            Err(error) => _ = started.send(error),
        };
        std::thread::Builder::new().name("http".into()).spawn(run).map_err(failed)?;
        start.recv().map_or(Ok(()), |error| Err(failed(error)))
    }

    /// A runtime with a task for each listener.
    fn runtime(self, coordinator: Coordinator) -> io::Result<tokio::runtime::Runtime> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let _entered = runtime.enter();
        let waiters = self.api.as_ref().map_or(0, |api| api.connections * 3 / 4);
        let gateway: &_ = Box::leak(Box::new(Gateway::new(coordinator, waiters)));
        for (listener, routes) in [(self.api, routes::all()), (self.probes, routes::probes())] {
            let Some(Listener { sockets, tls, hosts, connections, .. }) = listener else {
                continue;
            };
            let sockets =
                sockets.into_iter().map(TcpListener::from_std).collect::<io::Result<_>>()?;
            let credentials = gateway.coordinator.credentials.clone().filter(|_| tls);
            let router = routes::router(routes, gateway, hosts);
            runtime.spawn(connections::accept(sockets, credentials, router, connections));
        }
        Ok(runtime)
    }
}
