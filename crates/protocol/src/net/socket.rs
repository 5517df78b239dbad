//! The options of every TCP socket, on either side.

use std::io;
use tokio::net::TcpStream;

pub(super) fn tune(socket: &TcpStream) -> io::Result<()> {
    // Within one machine there is no network to model or to pace packets for, which is what a
    // default such as BBR spends time on. Every kernel allows Reno, and a refusal does no harm.
    #[cfg(target_os = "linux")]
    if socket.peer_addr()?.ip().to_canonical().is_loopback() {
        let _ = rustix::net::sockopt::set_tcp_congestion(socket, "reno");
    }
    socket.set_nodelay(true)
}
