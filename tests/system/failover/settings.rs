//! etcd's TLS and user names, and settings that cannot work.

use super::nodes::{Nodes, has_etcd};
use redistinto_testkit::{Cluster, Etcd, Signal, program, run};
use std::fs;

#[test]
fn settings_that_cannot_work_are_refused_before_any_call() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    // A port of this test's own, on which nothing answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let (http, https) = (&*format!("http://{address}"), &*format!("https://{address}"));
    for (flags, cause) in [
        (&["--etcd", http, "--fresh"][..], "`--fresh` cannot be used with `--etcd`"),
        (&["--etcd", &address], "write each member's URL"),
        (&["--etcd", https], "needs `--etcd-ca`"),
        (&["--etcd", http, "--etcd-ca", "file"], "is not https"),
        (&["--etcd", https, "--etcd-ca", "missing"], "cannot read \"missing\""),
        (&["--etcd", http, "--etcd-user", "me"], "need each other"),
        (&["--etcd-ca", "file"], "need `--etcd`"),
        (&["--etcd", http, "--cluster", "a/b"], "--cluster"),
        (&["--etcd", http, "--failover-s", "0"], "--failover-s"),
    ] {
        for (name, own) in [
            ("coordinator", ["--listen", "127.0.0.1:0"]),
            ("instance", ["--coordinator", &address]),
        ] {
            let mut server = program(name);
            run(server.current_dir(&folder).args(own).arg("--lifeline").args(flags))
                .exits(2)
                .says(cause);
        }
    }
    assert!(!folder.path().join("data").exists());

    let scenario = format!("[coordinator]\netcd = \"{http}\"");
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    run(program("redistinto").current_dir(&folder).args(["run", "s.toml"]))
        .exits(2)
        .says("cannot set `etcd`");
}

#[test]
fn a_folder_with_an_embedded_store_and_keys_of_another_program_are_left_alone() {
    if !has_etcd() {
        return;
    }
    let nodes = Nodes::none(Etcd::start(1, &[]), &[]);
    let mut embedded = Cluster::start(&[]);
    embedded.coordinator.signal(Signal::TERM).finish();
    let mut on_etcd = nodes.server("coordinator", &["--listen", "127.0.0.1:0"]);
    run(on_etcd.current_dir(embedded.dir())).exits(2).says("holds an embedded store");

    let key = "redistinto/coordinator/leader";
    for (value, cause) in [("theirs", "another `--cluster`"), ("format=99", "Use a newer release")]
    {
        nodes.etcd.ctl(&["put", key, value]);
        nodes.coordinator(0, "127.0.0.1:0").finish().exits(2).says(cause);
        nodes.etcd.ctl(&["get", key]).says(value);
    }
}

#[test]
fn a_user_needs_its_password_and_only_its_clusters_prefix() {
    if !has_etcd() {
        return;
    }
    let etcd = Etcd::start(1, &[]);
    for command in [
        "user add root:root",
        "user grant-role root root",
        "user add locks:secret",
        "role add locks",
        "role grant-permission locks --prefix readwrite redistinto/",
        "user grant-role locks locks",
        "auth enable",
    ] {
        etcd.ctl(&command.split(' ').collect::<Vec<_>>());
    }
    let password = tempfile::NamedTempFile::new().unwrap();
    fs::write(&password, "secret\n").unwrap();
    let user = ["--etcd-user", "locks", "--etcd-password-file", password.path().to_str().unwrap()];
    let nodes = Nodes::start(etcd, 1, &user);
    nodes.redistinto(&["put", "k", "v"]).exits(0);

    let own = ["--listen", "127.0.0.1:0", "--data-dir", "other"];
    run(nodes.server("coordinator", &own).args(["--cluster", "other"]))
        .exits(2)
        .says("permission denied");
    let mut anonymous = nodes.command("coordinator", &own);
    run(anonymous.args(["--etcd", &nodes.etcd.list()])).exits(2).says("user name is empty");
    fs::write(&password, "wrong\n").unwrap();
    run(&mut nodes.server("coordinator", &own)).exits(2).says("this user name and password");
}

#[test]
fn tls_checks_both_sides() {
    if !has_etcd() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, pem: String| {
        fs::write(folder.path().join(name), pem).unwrap();
        folder.path().join(name).to_str().unwrap().to_owned()
    };
    let authority = |name: &str| {
        let mut params = rcgen::CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap()
    };
    let (ours, key) = (authority("ours"), rcgen::KeyPair::generate().unwrap());
    let member = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
    let cert = file("cert", member.signed_by(&key, &ours).unwrap().pem());
    let (ca, key) = (file("ca", ours.pem()), file("key", key.serialize_pem()));
    let other_ca = file("other", authority("other").pem());

    let flags =
        ["--cert-file", &cert, "--key-file", &key, "--trusted-ca-file", &ca, "--client-cert-auth"];
    let ours = ["--etcd-ca", &ca, "--etcd-cert", &cert, "--etcd-key", &key];
    let nodes = Nodes::start(Etcd::start(1, &flags), 1, &ours);
    nodes.redistinto(&["put", "k", "v"]).exits(0);

    let own = ["--listen", "127.0.0.1:0", "--data-dir", "other", "--etcd", &nodes.etcd.list()];
    run(nodes.command("coordinator", &own).args(["--etcd-ca", &other_ca]))
        .exits(2)
        .says("certificate");
    let mut no_certificate = nodes.command("coordinator", &own);
    redistinto_testkit::Process::spawn(no_certificate.args(["--etcd-ca", &ca])).logs("`--etcd");
}
