//! The recipes of `docs/http.md`, run as written. Each says that it skipped if its tool is missing;
//! `scripts/http-test` installs them.

use super::caller::{HTTP, cluster};
use redistinto_testkit::{Cluster, Finished, program, root, run};
use std::io::Write;
use std::process::Command;

/// Whether these programs are installed. If not it says so, past the test runner's capture of output.
fn has(tools: &[&str]) -> bool {
    let missing = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err());
    let Some(tool) = missing else { return true };
    let line = format!("skipped {}: no `{tool}`\n", std::thread::current().name().unwrap());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    false
}

/// The page's blocks of code in this language.
fn blocks(language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(root().join("docs/http.md")).unwrap();
    let fence = format!("```{language}\n");
    page.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

fn shell(cluster: &Cluster, url: &str, script: &str) -> Finished {
    let mut shell = Command::new("sh");
    shell.envs(program("redistinto").get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(cluster.dir()).env("API", url).env("no_proxy", "*");
    run(shell.args(["-c", script]))
}

#[test]
fn curl_takes_a_lock_and_writes() {
    if has(&["curl", "jq"]) {
        let (cluster, api) = cluster();
        let finished = shell(&cluster, &format!("http://{}", api.0), &blocks("sh")[0]).exits(0);
        assert_eq!(finished.stdout, "{\"ttl_s\":60}\n{\"value\":\"v1.4.0\"}\n");
        api.lock("deploy");
    }
}

#[test]
fn node_counts_without_losing_an_update() {
    if has(&["node"]) {
        let (cluster, api) = cluster();
        cluster.write("count.mjs", &blocks("js")[0]);
        let twice = "node count.mjs >/dev/null & node count.mjs >/dev/null; wait; node count.mjs";
        assert_eq!(shell(&cluster, &format!("http://{}", api.0), twice).exits(0).stdout, "30\n");
    }
}

#[test]
fn curl_verifies_the_server_and_only_a_member_gets_in() {
    if !has(&["curl"]) {
        return;
    }
    let (mut cluster, blocks) = (Cluster::start(&[]), blocks("sh"));
    shell(&cluster, "", &blocks[1]).exits(0);
    cluster.redistinto(&["keygen", "theirs.pem"]).exits(0);
    let flags = [&HTTP[..], &["--credentials", "cluster.pem"]].concat();
    let url = cluster.restart_coordinator(&flags).line_after("serving the HTTP API on ");
    assert_eq!(shell(&cluster, &url, &blocks[2]).exits(0).stdout, "[]\n");

    // Whatever the name, curl connects to this test's own server.
    let curl = |host: &str, flags: &str| {
        let to = url.strip_prefix("https://").unwrap();
        shell(&cluster, "", &format!("curl -sS --connect-to ::{to} {flags} {host}/v1/locks"))
    };
    let member = "--cacert cluster.pem --cert cluster.pem";
    for host in ["https://alpha", "https://10.0.0.5", "https://localhost"] {
        assert_eq!(curl(host, member).exits(0).stdout, "[]\n");
    }
    curl("https://beta", member).exits(60);
    for (host, flags) in [
        ("https://alpha", "--cacert cluster.pem"),
        ("https://alpha", "--cacert cluster.pem --cert theirs.pem"),
        ("http://alpha", ""),
    ] {
        let refused = curl(host, flags);
        assert!(refused.code != 0 && !refused.stdout.contains("[]"), "{refused:#?}");
    }
    cluster.coordinator.logs("refused the HTTPS connection");
}

#[test]
fn node_calls_with_credentials() {
    if has(&["node"]) {
        let mut cluster = Cluster::start(&[]);
        shell(&cluster, "", &blocks("sh")[1]).exits(0);
        let flags = [&HTTP[..], &["--credentials", "cluster.pem"]].concat();
        let url = cluster.restart_coordinator(&flags).line_after("serving the HTTP API on ");
        cluster.write("secure.mjs", &blocks("js")[1]);
        assert_eq!(shell(&cluster, &url, "node secure.mjs").exits(0).stdout, "200 60\n204\n");
    }
}
