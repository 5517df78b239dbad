//! Listening on every address of a name. `localhost` is often both `::1` and `127.0.0.1`, and a
//! client may try either.

use rustix::io::Errno;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::task::Poll;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};

/// How often port 0 is tried, in case the port that is free on one address is taken on another.
const ATTEMPTS: usize = 16;

/// The addresses that a `HOST:PORT` stands for, each once.
pub struct ListenAddresses(Vec<SocketAddr>);

impl ListenAddresses {
    pub async fn resolve(address: &str) -> io::Result<Self> {
        let mut addresses = Vec::new();
        for found in lookup_host(address).await? {
            if !addresses.contains(&found) {
                addresses.push(found);
            }
        }
        Ok(Self(addresses))
    }

    pub fn are_loopback(&self) -> bool {
        self.0.iter().all(|address| address.ip().to_canonical().is_loopback())
    }

    /// At least one listener, all on the same port.
    pub fn bind(&self) -> io::Result<Vec<TcpListener>> {
        let any_port = self.0.iter().all(|address| address.port() == 0);
        for _ in 1..ATTEMPTS {
            match self.bind_each() {
                Err(error) if any_port && error.kind() == io::ErrorKind::AddrInUse => {}
                bound => return bound,
            }
        }
        self.bind_each()
    }

    fn bind_each(&self) -> io::Result<Vec<TcpListener>> {
        let mut listeners = Vec::<TcpListener>::new();
        let mut skipped = io::ErrorKind::AddrNotAvailable.into();
        for mut address in self.0.iter().copied() {
            if let Some(first) = listeners.first() {
                address.set_port(first.local_addr()?.port());
            }
            match bind_one(address) {
                Ok(listener) => listeners.push(listener),
                Err(error) if is_not_local(&error) => skipped = error,
                Err(error) => return Err(error),
            }
        }
        if listeners.is_empty() { Err(skipped) } else { Ok(listeners) }
    }
}

/// The next connection on any of the listeners.
pub async fn accept_any(listeners: &mut [TcpListener]) -> io::Result<(TcpStream, SocketAddr)> {
    // Take turns, so that a busy address cannot starve another.
    listeners.rotate_left(1);
    poll_fn(|cx| {
        let mut polls = listeners.iter().map(|listener| listener.poll_accept(cx));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

/// Whether an HTTP `Host` header names this machine in a way that no web site can. Any port will do,
/// since a tunnel may change it.
pub fn is_loopback_host(host: &str) -> bool {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Whether this machine lacks the address, as it lacks `::1` when IPv6 is turned off.
fn is_not_local(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT))
}

fn bind_one(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn addresses(hosts: [&str; 2], port: u16) -> ListenAddresses {
        ListenAddresses(hosts.map(|host| SocketAddr::new(host.parse().unwrap(), port)).into())
    }

    #[tokio::test]
    async fn every_address_is_bound_on_one_port_and_none_may_be_taken() {
        let listeners = addresses(["127.0.0.1", "127.0.0.2"], 0).bind().unwrap();
        let bound: Vec<_> = listeners.iter().map(|it| it.local_addr().unwrap()).collect();
        let port = bound[0].port();
        assert_eq!(bound, addresses(["127.0.0.1", "127.0.0.2"], port).0);
        let half_taken = addresses(["127.0.0.3", "127.0.0.2"], port).bind();
        assert_eq!(half_taken.unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }

    #[test]
    fn only_a_name_that_no_site_can_own_is_loopback() {
        for host in ["127.0.0.1:8002", "127.8.9.1", "LocalHost:9", "[::1]:8002", "[::1]"] {
            assert!(is_loopback_host(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example:80", "a@localhost", "0.0.0.0:1"] {
            assert!(!is_loopback_host(host), "{host}");
        }
    }

    #[test]
    fn one_address_beyond_loopback_exposes_the_name() {
        assert!(addresses(["::1", "127.0.0.1"], 0).are_loopback());
        assert!(!addresses(["127.0.0.1", "0.0.0.0"], 0).are_loopback());
    }
}
