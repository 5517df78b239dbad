//! The health check, and readiness as systemd sees it.

use redistinto_client::Client;
use redistinto_testkit::{Cluster, Process, Signal, TIMEOUT};
use std::os::unix::net::UnixDatagram;

#[test]
fn a_cluster_is_healthy_while_every_instance_is_up() {
    let mut cluster = Cluster::start(&[]);
    cluster.redistinto(&["health"]).exits(0).says("ok");
    cluster.start_instance("Inst1", &[]);
    cluster.redistinto(&["health"]).exits(0);
    cluster.stop_instance("Inst1", Signal::KILL);
    cluster.redistinto(&["health"]).exits(69).says("Inst1 is down");
    cluster.redistinto(&["forget", "Inst1"]).exits(0);
    cluster.redistinto(&["health"]).exits(0);
}

/// The test's thread is blocked from the restart on, so the client cannot resume.
#[tokio::test]
async fn a_coordinator_that_awaits_a_session_is_not_healthy() {
    let mut cluster = Cluster::start(&["--lease-s", "3600"]);
    let client = Client::connect(&cluster.address).await.unwrap();
    let _held = client.lock("secret-key").await.unwrap();
    cluster.restart_coordinator(&[]);
    let refused = cluster.redistinto(&["health"]).exits(69).says("grants nothing");
    assert!(!refused.stderr.contains("secret-key"));
}

#[test]
fn each_server_tells_systemd_when_it_is_ready() {
    let cluster = Cluster::start(&[]);
    let path = cluster.dir().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_read_timeout(Some(TIMEOUT)).unwrap();
    let port = Cluster::any_port();
    for (name, flags) in [
        ("coordinator", &["--listen", &port, "--data-dir", "other"][..]),
        ("planner", &["--listen", &port]),
        ("instance", &[]),
    ] {
        let _server = Process::spawn(cluster.command(name, flags).env("NOTIFY_SOCKET", &path));
        let mut message = [0; 64];
        let length = systemd.recv(&mut message).unwrap();
        assert_eq!(&message[..length], b"READY=1\n", "{name}");
    }
}
