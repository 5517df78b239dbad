//! The listener, and `redistinto web`.

use crate::{live::Live, routes, secret::Secret};
use clap::Args;
use redistinto_launcher::Remote;
use redistinto_net::{Endpoint, ListenAddresses, check_address};
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::lang::tr;
use redistinto_settings::ServerArgs;
use std::{io, net::SocketAddr};
use tokio::net::TcpListener;

/// Where the pages are served unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8002";

/// Serve a live page for a running cluster, and the token demonstration
#[derive(Args, Debug)]
#[command(after_help = "Examples:\n  redistinto web\n  redistinto web --listen 127.0.0.1:9000")]
pub struct Settings {
    /// Where to listen; loopback only
    #[arg(long, env = "REDISTINTO_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_ADDRESS, value_parser = check_address)]
    listen: String,
    #[command(flatten)]
    servers: ServerArgs,
}

/// Serves the pages until told to stop.
pub async fn serve(settings: Settings) -> Result<Code, Fatal> {
    let mut stop = Stop::listen(false)?;
    let planner = settings.servers.planner()?;
    let listener = Listener::bind(&settings.listen, "--listen").await?;
    let pages = tokio::select! {
        pages = listener.start(planner, None) => pages?,
        () = stop.requested() => return Ok(Code::Done),
    };
    screen::print(format!("listening on {}", pages.address))?;
    if screen::is_watched() || pages.secret.is_some() {
        screen::print(tr!("the live page is on {}", "la página en vivo está en {}", pages.url()))?;
        screen::print(tr!(
            "the demonstration is on http://{}/demo",
            "la demostración está en http://{}/demo",
            pages.address
        ))?;
    }
    stop.requested().await;
    Ok(Code::Done)
}

/// A loopback port, taken before anything else starts so that a bad address fails early.
pub struct Listener {
    sockets: Vec<TcpListener>,
    address: SocketAddr,
}

impl Listener {
    /// `flag` is how the user gives another address.
    pub async fn bind(address: &str, flag: &str) -> Result<Self, Fatal> {
        let failed = |cause: io::Error| {
            Code::Usage.because(tr!("cannot serve the pages on {address}: {cause}. Stop what uses that address, or choose another with `{flag}`", "no se pueden servir las páginas en {address}: {cause}. Detenga lo que usa esa dirección, o elija otra con `{flag}`"
            ))
        };
        let found = ListenAddresses::resolve(address).await.map_err(failed)?;
        if !found.are_loopback() {
            return Err(Code::Usage.because(tr!("{address} can be reached from other machines, and the pages are not encrypted, so they are served on loopback only. \
                 Use `{flag} {DEFAULT_ADDRESS}`, and from another machine `ssh -L 8002:{DEFAULT_ADDRESS} HOST`", "{address} es accesible desde otras máquinas, y las páginas no van cifradas, así que solo se sirven en loopback. Use `{flag} {DEFAULT_ADDRESS}`, y desde otra máquina `ssh -L 8002:{DEFAULT_ADDRESS} HOST`"
            )));
        }
        let sockets = found.bind().map_err(failed)?;
        Ok(Self { address: sockets[0].local_addr().map_err(failed)?, sockets })
    }

    /// Serves for as long as the runtime lasts. If the planner is running, the page misses no event
    /// after this returns. If it is not, the page waits for it. It is an error if the planner
    /// refuses the connection or speaks another protocol version. With a `scenario`, the page's
    /// buttons move through its steps.
    pub async fn start(self, planner: Endpoint, scenario: Option<Remote>) -> Result<Pages, Fatal> {
        let secret = planner.credentials.is_some().then(Secret::random);
        let router = routes::router(Live::start(planner, scenario).await?, secret);
        for socket in self.sockets {
            tokio::spawn(axum::serve(socket, router.clone()).into_future());
        }
        Ok(Pages { address: self.address, secret })
    }
}

/// Where the pages are being served.
pub struct Pages {
    address: SocketAddr,
    secret: Option<Secret>,
}

impl Pages {
    /// What to open for the live page.
    pub fn url(&self) -> String {
        format!("http://{}/{}", self.address, self.secret.map(Secret::fragment).unwrap_or_default())
    }
}
