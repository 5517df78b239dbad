//! Noticing that a caller has hung up, while hyper uses its socket.
//!
//! hyper looks for the end of the stream only while it has no input left over. So one byte after a
//! request's body would keep a caller that has gone in a lock's queue.

use rustix::net::{Shutdown, shutdown};
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

/// A socket that can be read and written through one copy, and watched through another.
#[derive(Clone, Copy)]
pub struct Socket<'a>(pub &'a TcpStream);

impl Socket<'_> {
    /// Waits until the caller has closed its end, however much of its input is unread.
    pub async fn hung_up(self) {
        // This interest means urgent data or a closed end, and the socket is not registered for urgent
        // data. Ignore the error: it only says that the runtime is stopping.
        let _ = self.0.ready(Interest::PRIORITY).await;
    }
}

/// Tries an operation whenever the socket is ready for it, until it does not block.
fn when_ready<T>(
    mut poll_ready: impl FnMut() -> Poll<io::Result<()>>,
    mut operation: impl FnMut() -> io::Result<T>,
) -> Poll<io::Result<T>> {
    loop {
        ready!(poll_ready())?;
        match operation() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return Poll::Ready(result),
        }
    }
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        when_ready(|| self.0.poll_read_ready(cx), || self.0.try_read_buf(buffer).map(drop))
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        when_ready(|| self.0.poll_write_ready(cx), || self.0.try_write_vectored(slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(shutdown(self.0, Shutdown::Write).map_err(Into::into))
    }
}
