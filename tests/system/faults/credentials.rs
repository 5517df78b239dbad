//! `keygen`, and mutual TLS on every kind of connection.

use super::ClusterExt;
use redistinto_client::{Config, Error, blocking::Client};
use redistinto_testkit::{Cluster, Signal};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

const OURS: [&str; 2] = ["--credentials", "ours.pem"];
const THEIRS: [&str; 2] = ["--credentials", "theirs.pem"];

/// A whole cluster started with these flags, in a folder with two different credentials files.
fn cluster(flags: &[&str]) -> Cluster {
    let mut cluster = Cluster::start(&[]);
    for file in ["ours.pem", "theirs.pem"] {
        cluster.redistinto(&["keygen", file]).exits(0);
    }
    cluster.restart_coordinator(flags);
    cluster.start_instance("Inst1", flags);
    cluster.start_planner(flags);
    cluster.write("write.esi", "GET a\nSET a 1\nSTORE a");
    cluster
}

fn chmod(path: PathBuf, mode: u32) {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// Asserts that every kind of peer is refused when it has these flags, and writes nothing.
fn all_are_refused(cluster: &Cluster, flags: &[&str], reason: &str) {
    for (program, arguments) in [
        ("instance", &["--name", "Inst2"][..]),
        ("planner", &["--listen", &Cluster::any_port()]),
        ("esi", &["write.esi"]),
        ("redistinto", &["ctl", "quit"]),
    ] {
        let finished = cluster.spawn(program, &[arguments, flags].concat()).finish();
        finished.exits(2).says(reason).says("--credentials");
    }
    let config = Config::new(&cluster.address);
    let config = flags.last().into_iter().fold(config, |c, file| c.credentials(cluster.path(file)));
    assert!(matches!(Client::connect(config), Err(Error::Invalid(said)) if said.contains(reason)));
    assert!(!cluster.path("data/Inst1/a").exists());
}

#[test]
fn keygen_writes_a_private_file_and_never_replaces_one() {
    let cluster = Cluster::start(&[]);
    cluster.redistinto(&["keygen", "ours.pem"]).exits(0);
    let first = cluster.read("ours.pem");
    assert_eq!(cluster.path("ours.pem").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    cluster.redistinto(&["keygen", "ours.pem"]).exits(2).says("Choose a new file");
    assert_eq!(cluster.read("ours.pem"), first);
    cluster.redistinto(&["keygen", "no/such/folder.pem"]).exits(2).says("cannot create");
}

#[test]
fn every_kind_of_connection_works_over_tls_and_no_secret_is_logged() {
    let mut cluster = cluster(&OURS);
    let pem = cluster.read("ours.pem");
    // A copy as a Windows editor saves it: with a byte-order mark and CRLF.
    chmod(cluster.write("copy.pem", format!("\u{feff}{}", pem.replace('\n', "\r\n"))), 0o600);
    let mut esi = cluster.command("esi", &["write.esi", "--credentials", "copy.pem"]);
    let esi = redistinto_testkit::run(esi.env("RUST_LOG", "trace")).exits(0);
    cluster.redistinto(&[&["ctl", "status a"], &OURS[..]].concat()).exits(0).says("Inst1");
    cluster.planner().types("status a\n").prints("Inst1");
    let config = Config::new(&cluster.address).credentials(cluster.path("ours.pem"));
    let (client, largest) = (Client::connect(config).unwrap(), "x".repeat(1 << 20));
    client.put("large", &largest).unwrap();
    assert!(client.get("large").unwrap() == Some(largest));

    let key = pem.lines().rev().nth(2).unwrap();
    let servers = [cluster.planner.as_mut().unwrap(), &mut cluster.coordinator];
    let servers = servers.into_iter().chain(cluster.instances.values_mut());
    for finished in servers.map(|server| server.signal(Signal::TERM).finish()).chain([esi]) {
        assert!(!finished.stdout.contains(key) && !finished.stderr.contains(key));
    }
}

#[test]
fn a_peer_with_no_credentials_or_other_ones_is_refused() {
    let mut cluster = cluster(&OURS);
    all_are_refused(&cluster, &[], "it uses credentials and this side has none");
    cluster.coordinator.logs("it does not use credentials");
    all_are_refused(&cluster, &THEIRS, "its credentials are not ours");

    // With our public authority and their key, the client accepts the server but is itself refused.
    let end = "-----END CERTIFICATE-----\n";
    let (ours, theirs) = (cluster.read("ours.pem"), cluster.read("theirs.pem"));
    let mut mixed: Vec<_> = theirs.split_inclusive(end).collect();
    mixed[1] = ours.split_inclusive(end).nth(1).unwrap();
    chmod(cluster.write("mixed.pem", mixed.concat()), 0o600);
    all_are_refused(&cluster, &["--credentials", "mixed.pem"], "its credentials are not ours");
    cluster.spawn("esi", &[&["write.esi"], &OURS[..]].concat()).finish().exits(0);
}

#[test]
fn a_file_from_the_first_release_still_works() {
    let mut cluster = Cluster::start(&[]);
    chmod(cluster.write("ours.pem", first_release_pem()), 0o600);
    cluster.restart_coordinator(&OURS);
    cluster.redistinto(&[&["locks"], &OURS[..]].concat()).exits(0).says("no token is held");
}

/// As 0.1.0 made it: the authority first, with no key usage, and a member that names no host.
fn first_release_pem() -> String {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Re Distinto cluster");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let params = CertificateParams::new(["member.redistinto.invalid".to_string()]).unwrap();
    let key = KeyPair::generate().unwrap();
    let member = params.signed_by(&key, &authority).unwrap();
    [authority.pem(), member.pem(), key.serialize_pem()].concat()
}

#[test]
fn a_peer_with_credentials_never_falls_back_to_a_server_without() {
    all_are_refused(&cluster(&[]), &OURS, "it does not use credentials and this side does");
}

#[test]
fn an_unusable_credentials_file_is_named_and_not_quoted() {
    let cluster = Cluster::start(&[]);
    cluster.redistinto(&["keygen", "ours.pem"]).exits(0);
    let pem = cluster.read("ours.pem");
    cluster.write("cut.pem", &pem[..pem.len() - 40]);
    cluster.write("empty.pem", "");
    for file in ["cut.pem", "empty.pem", "missing.pem"] {
        let finished = cluster.spawn("instance", &["--credentials", file]).finish();
        let said = finished.exits(2).says(file).says("redistinto keygen").stderr;
        assert!(pem.lines().filter(|line| line.len() > 20).all(|line| !said.contains(line)));
    }
    assert!(!cluster.path("data/Inst1").exists());
}

#[test]
fn no_server_listens_beyond_loopback_without_credentials() {
    let cluster = Cluster::start(&[]);
    for server in ["coordinator", "planner"] {
        for address in ["0.0.0.0:0", "[::]:0"] {
            let finished = cluster.spawn(server, &["--listen", address, "--lifeline"]).finish();
            let remedy = format!("{server} --listen {address} --credentials cluster.pem");
            finished.exits(2).says("redistinto keygen cluster.pem").says(&remedy);
        }
    }
}

#[test]
fn a_file_that_others_can_read_is_refused_and_a_pipe_is_not() {
    let cluster = cluster(&OURS);
    let shared = cluster.write("shared.pem", cluster.read("ours.pem"));
    let ps = |file| cluster.spawn("redistinto", &["ctl", "ps", "--credentials", file]);
    let is_roots = shared.metadata().unwrap().uid() == 0;
    for (mode, allowed) in [(0o400, true), (0o640, is_roots), (0o660, false), (0o604, false)] {
        chmod(shared.clone(), mode);
        let finished = ps("shared.pem").finish().exits(if allowed { 0 } else { 2 });
        assert_eq!(finished.stderr.contains("chmod 600 shared.pem"), !allowed);
    }
    let client = Client::connect(Config::new(&cluster.address).credentials(shared));
    assert!(matches!(client, Err(Error::Invalid(said)) if said.contains("mode 0604")));
    ps("/dev/stdin").types(cluster.read("ours.pem")).finish().exits(0);
}
