//! Accepting and serving connections, within limits on their number and their slowness.

use crate::error::ApiError;
use crate::limits::{HEAD_BYTES, TRANSFER};
use crate::socket::Socket;
use crate::write_timeout::WriteTimeout;
use axum::Router;
use axum::http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use redistinto_net::{Credentials, accept_any};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// How many connections past the limit can be sent a refusal at once. Any more are just closed.
const REFUSALS: usize = 8;
/// How long a closing connection's input is still read. Closing with unread input sends a reset,
/// and a caller that is still sending a refused body would see that instead of the refusal.
const LINGER: Duration = Duration::from_secs(2);

pub async fn accept(
    mut listeners: Vec<TcpListener>,
    credentials: Option<Credentials>,
    router: Router,
    most: usize,
) {
    let (slots, refusals) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(REFUSALS)));
    let full = Router::new().fallback(move || async move {
        let message = format!("the server is at its limit of {most} connections");
        ([(CONNECTION, "close")], ApiError::unavailable(message))
    });
    loop {
        let (socket, caller) = match accept_any(&mut listeners).await {
            Ok(accepted) => accepted,
            Err(error) => {
                // Most likely out of descriptors: wait for a connection to close.
                tracing::warn!("cannot accept an HTTP connection: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let slot = slots.clone().try_acquire_owned();
        let router = if slot.is_ok() { router.clone() } else { full.clone() };
        let Ok(slot) = slot.or_else(|_| refusals.clone().try_acquire_owned()) else { continue };
        let credentials = credentials.clone();
        tokio::spawn(async move {
            if let Err(cause) = open(socket, caller, credentials, router).await {
                tracing::debug!("dropped the HTTP connection from {caller}: {cause}");
            }
            drop(slot);
        });
    }
}

async fn open(
    socket: TcpStream,
    caller: SocketAddr,
    credentials: Option<Credentials>,
    router: Router,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = Socket(&socket);
    let Some(credentials) = credentials else { return serve(socket, socket, caller, router).await };
    let stream = timeout(TRANSFER, Box::pin(credentials.accept(socket))).await?;
    let refused = |cause: &io::Error| {
        if cause.kind() == io::ErrorKind::InvalidData {
            tracing::warn!("refused the HTTPS connection from {caller}: {cause}");
        }
    };
    serve(Box::new(stream.inspect_err(refused)?), socket, caller, router).await
}

/// `stream` is `socket`, or TLS over it.
async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    socket: Socket<'_>,
    caller: SocketAddr,
    router: Router,
) -> io::Result<()> {
    let (mut stream, router) = (WriteTimeout::new(stream), TowerToHyperService::new(router));
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(caller);
        router.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(TRANSFER)
        .max_header_size(HEAD_BYTES)
        .max_buf_size(2 * HEAD_BYTES)
        .serve_connection(TokioIo::new(&mut stream), service);
    let served = tokio::select! {
        biased;
        served = connection => served,
        () = socket.hung_up() => return Err(io::ErrorKind::UnexpectedEof.into()),
    };
    match served {
        Err(error) if !error.is_parse() => Err(io::Error::other(error)),
        _ => timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop),
    }
}
