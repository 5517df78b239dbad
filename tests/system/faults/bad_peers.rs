//! A peer that breaks the protocol loses its own connection, and nothing else happens.

use super::ClusterExt;
use redistinto_client::blocking::Client;
use redistinto_net::{Endpoint, Link, LinkError, Service, frame};
use redistinto_protocol::event::Ending;
use redistinto_protocol::messages::client::Hello;
use redistinto_protocol::messages::client::{Call, Denial, News, Pass, Request};
use redistinto_protocol::messages::esi::Instruction;
use redistinto_protocol::messages::esi::{Arrival, Order, Work};
use redistinto_protocol::messages::{Role, Terms, ToCoordinator, ToPlanner, operator, planner};
use redistinto_protocol::{EsiId, FailureKind, Fence, Label, RequestId, Secret, Statement};
use redistinto_testkit::{Cluster, Process, Rng, TIMEOUT, eventually, program};
use serde::Serialize;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn coordinator(cluster: &Cluster) -> Endpoint {
    Endpoint { service: Service::Coordinator, address: cluster.address.clone(), credentials: None }
}

fn framed(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::encode(message, &mut bytes);
    bytes
}

pub fn client_role() -> Role {
    Role::Client(Hello {
        label: Label::new("raw"),
        under: Vec::new(),
        resume: None,
        in_process: false,
    })
}

/// Connects, and returns the server's first eight bytes, which a client may also send as its own.
fn connect(address: &str) -> (TcpStream, [u8; 8]) {
    let (mut socket, mut opening) = (TcpStream::connect(address).unwrap(), [0; 8]);
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket.read_exact(&mut opening).unwrap();
    (socket, opening)
}

#[track_caller]
fn assert_closes(mut socket: TcpStream) {
    let started = std::time::Instant::now();
    loop {
        match socket.read(&mut [0; 4096]) {
            Ok(0) => return,
            Ok(_) => assert!(started.elapsed() < TIMEOUT, "the server keeps the connection"),
            Err(error) => return assert_eq!(error.kind(), ErrorKind::ConnectionReset),
        }
    }
}

fn set_a(value: &str) -> ToCoordinator {
    let statement = Ok(Statement::Set("a".parse().unwrap(), value.parse().unwrap()));
    ToCoordinator::Esi(Instruction { line: 1, statement, last: false })
}

pub async fn join(cluster: &Cluster, role: Role) -> (Link, Secret) {
    let hello = ToCoordinator::Hello(role);
    let (link, welcome) = coordinator(cluster).dial::<Terms>(&hello).await.unwrap();
    (link, welcome.terms.secret)
}

#[test]
fn bad_bytes_close_that_connection_alone() {
    let mut cluster = Cluster::complete(&["--lease-s", "600"], &[]);
    let mut bystander = cluster.esi_after(2, "GET a\nSET a 1\nSTORE a");
    let mut rng = Rng::with_seed(1);
    let noise: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(300).collect();
    let hellos = [
        framed(&ToCoordinator::Hello(client_role())),
        framed(&ToPlanner::Operator(operator::Watch::Nothing)),
    ];
    let servers = [
        (&cluster.address, &mut cluster.coordinator),
        (&cluster.planner_address, cluster.planner.as_mut().unwrap()),
    ];
    for ((address, server), hello) in servers.into_iter().zip(hellos) {
        let opening = &connect(address).1[..];
        let newer = [b"RDST\xff\xff", &opening[6..]].concat();
        for (parts, reason) in [
            (&[&b"GET / HTTP/1.1\r\n\r\n"[..]][..], "does not speak the protocol"),
            (&[&noise], "does not speak the protocol"),
            (&[&newer], "it speaks protocol version 65535"),
            (&[opening, b"\0\x01\0\0"], "over the limit of 4096 bytes"),
            (&[opening, &hello, b"\xff\xff\xff\xff"], "over the limit"),
            (&[opening, &hello, b"\0\0\x01\0\0", &noise], "bytes that are no message"),
        ] {
            let mut socket = connect(address).0;
            socket.write_all(&parts.concat()).unwrap();
            assert_closes(socket);
            server.logs(reason);
        }
        let whole = [opening, &hello, &hello].concat();
        for cut in 0..=whole.len() {
            let mut socket = connect(address).0;
            socket.write_all(&whole[..cut]).unwrap();
            let _ = socket.shutdown(Shutdown::Write);
            assert_closes(socket);
        }
    }
    cluster.ctl("resume");
    bystander.finish().exits(0);
}

#[test]
fn the_wrong_server_or_version_is_named_to_the_dialer() {
    let cluster = Cluster::complete(&[], &[]);
    let swapped = cluster
        .spawn("instance", &["--name", "B", "--coordinator", &cluster.planner_address])
        .finish();
    swapped.exits(2).says("does not speak the protocol of a Re Distinto coordinator");

    let newer = TcpListener::bind(Cluster::any_port()).unwrap();
    let address = newer.local_addr().unwrap().to_string();
    let mut esi = cluster.spawn("esi", &["--job", "A 1", "--coordinator", &address]);
    let mut socket = newer.accept().unwrap().0;
    socket.write_all(b"RDST\xff\xff\x01\0").unwrap();
    esi.finish().exits(2).says("protocol version 65535").says("Upgrade this program");
}

#[test]
fn a_silent_peer_is_dropped_at_any_stage() {
    let mut cluster = Cluster::start(&["--lease-s", "1.5"]);
    cluster.start_planner(&[]);
    let hello = framed(&ToCoordinator::Hello(client_role()));
    let whole = [&connect(&cluster.address).1[..], &hello, &hello].concat();
    let mut sockets = vec![connect(&cluster.planner_address).0];
    for said in [0, 3, 8, 10, 8 + hello.len(), whole.len() - 1] {
        sockets.push(connect(&cluster.address).0);
        sockets.last().unwrap().write_all(&whole[..said]).unwrap();
    }
    sockets.into_iter().for_each(assert_closes);
    cluster.coordinator.logs("it was silent for 1.5s");
}

#[test]
fn a_peer_that_never_reads_is_dropped_before_it_fills_the_memory() {
    let mut cluster = Cluster::with_instance(&["--lease-s", "600"]);
    cluster.put("large", &"x".repeat(1 << 20));
    let (mut socket, opening) = connect(&cluster.address);
    socket
        .write_all(&[&opening[..], &framed(&ToCoordinator::Hello(client_role()))].concat())
        .unwrap();
    // With Nagle's algorithm the reads would arrive together, and hit the limit on unanswered calls.
    socket.set_nodelay(true).unwrap();
    let read = Call::Read { key: "large".parse().unwrap(), pass: None };
    let read = |id| framed(&ToCoordinator::Client(Request::Call(RequestId(id), read.clone())));
    // Each round asks for 8 MiB, and another client's read shows that all of it was answered.
    let other = cluster.client();
    let dropped = (0..100).any(|round| {
        other.put("small", "still served").unwrap();
        assert_eq!(other.get("small").unwrap().unwrap(), "still served");
        socket.write_all(&(8 * round..8 * round + 8).flat_map(read).collect::<Vec<_>>()).is_err()
    });
    assert!(dropped);
    cluster.coordinator.logs("it does not read what it is sent");
    if cfg!(target_os = "linux") {
        let status = cluster.read(&format!("/proc/{}/status", cluster.coordinator.id()));
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 400 << 10, "{peak} KiB at the peak");
    }
}

#[test]
fn no_connection_can_act_as_another_esi_or_as_the_planner() {
    let cluster = Cluster::complete(&[], &[]);
    let mut holder = cluster.esi_after(2, "GET a\nSET a honest\nSTORE a");
    runtime().block_on(async {
        let kill = || ToCoordinator::Planner(RequestId(1), planner::Request::Kill(EsiId(1)));
        for (role, messages) in [
            (client_role(), vec![set_a("forged")]),
            (client_role(), vec![kill()]),
            (Role::Esi, vec![set_a("forged"), kill()]),
            (Role::Esi, vec![ToCoordinator::Hello(Role::Planner)]),
        ] {
            let (mut link, _) = join(&cluster, role).await;
            messages.iter().for_each(|message| link.sender().send(message));
            let answer = tokio::time::timeout(TIMEOUT, link.recv::<News>()).await;
            assert!(matches!(answer, Ok(Err(LinkError::Closed))), "{messages:?}: {answer:?}");
        }

        let address = cluster.planner_address.clone();
        let planner = Endpoint { service: Service::Planner, address, credentials: None };
        let arrive = async |secret| {
            let (name, work) = (Label::new("raw"), Work::Script { estimate: None, priority: 0 });
            let hello = ToPlanner::Esi(Arrival { secret, name, work, watched: false });
            let mut link = planner.dial::<redistinto_protocol::Scale>(&hello).await.unwrap().0;
            (link.recv::<Order>().await.unwrap(), link)
        };
        assert!(matches!(arrive(Secret(1)).await.0, Order::Refused(_)));

        // A properly admitted ESI gets a new id, so it does not hold the first ESI's token.
        let (link, secret) = join(&cluster, Role::Esi).await;
        let (admitted, mut orders) = arrive(secret).await;
        assert_eq!(admitted, Order::Admitted(EsiId(2)));
        assert!(matches!(arrive(secret).await.0, Order::Refused(_)));
        cluster.ctl("block elsewhere 1");
        cluster.ctl("resume");
        assert_eq!(orders.recv::<Order>().await.unwrap(), Order::Next);
        link.sender().send(&set_a("forged"));
        let ended = orders.recv().await.unwrap();
        let Order::Ended(Ending::Aborted { failure, .. }) = ended else { panic!("{ended:?}") };
        assert_eq!(failure.kind, FailureKind::KeyNotLocked);
    });
    cluster.ctl("unblock elsewhere");
    holder.finish().exits(0);
    assert_eq!(cluster.get("a").unwrap(), "honest");
}

#[test]
fn a_fencing_number_alone_does_not_let_anyone_write() {
    let cluster = Cluster::with_instance(&[]);
    let guard = cluster.client().lock("held").unwrap();
    runtime().block_on(async {
        let (mut link, secret) = join(&cluster, client_role()).await;
        for (id, key) in [(RequestId(1), "held"), (RequestId(2), "free")] {
            let (key, value) = (key.parse().unwrap(), "forged".parse().unwrap());
            let pass = Pass { fence: Fence(guard.fence()), secret };
            let write = Call::Write { key, pass, value: Some(value), release: true };
            link.sender().send(&ToCoordinator::Client(Request::Call(id, write)));
            let denied = News::Denied(id, Denial::OldGrant);
            assert_eq!(link.recv::<News>().await.unwrap(), denied);
        }
    });
    assert_eq!([guard.get().unwrap(), cluster.get("free")], [None, None]);
}

#[test]
fn a_delegated_grant_cannot_release_its_owners_lock() {
    let cluster = Cluster::with_instance(&[]);
    let guard = cluster.client().lock("k").unwrap();
    let grant = guard.delegate().encode();
    let secret = Secret(u128::from_str_radix(grant.split(':').nth(1).unwrap(), 16).unwrap());
    runtime().block_on(async {
        let (mut link, _) = join(&cluster, client_role()).await;
        let (key, value) = ("k".parse().unwrap(), "borrowed".parse().unwrap());
        let pass = Pass { fence: Fence(guard.fence()), secret };
        let write = Call::Write { key, pass, value: Some(value), release: true };
        link.sender().send(&ToCoordinator::Client(Request::Call(RequestId(1), write)));
        let answer = link.recv::<News>().await.unwrap();
        assert!(matches!(answer, News::Denied(_, Denial::Refused(_))), "{answer:?}");
    });
    // The grant stands, and nothing was written.
    assert_eq!(guard.get(), Ok(None));
}

#[test]
fn running_out_of_descriptors_refuses_newcomers_and_stops_nothing() -> io::Result<()> {
    let mut cluster = Cluster::start(&["--data-dir", "unused"]);
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -n 64 && exec \"$@\"", "sh"])
        .arg(program("coordinator").get_program());
    limited.args(["--listen", &Cluster::any_port()]).current_dir(cluster.dir());
    cluster.coordinator = Process::spawn(&mut limited);
    cluster.address = cluster.coordinator.line_after("listening on ");
    cluster.start_instance("Inst1", &[]);
    let early = cluster.client();

    let mut crowd = Vec::new();
    let refusal =
        (0..64).find_map(|_| Client::connect(&cluster.address).map(|c| crowd.push(c)).err());
    assert!(refusal.unwrap().to_string().contains("at its limit of connections"));
    let flood = (0..100).map(|_| TcpStream::connect(&cluster.address));
    let flood = flood.collect::<io::Result<Vec<_>>>()?;
    early.put("a", "written while full").unwrap();

    drop((crowd, flood));
    let late = eventually("there is room again", || Client::connect(&cluster.address).ok());
    assert_eq!(late.get("a").unwrap().unwrap(), "written while full");
    Ok(())
}
