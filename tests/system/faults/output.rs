//! Output that no one reads, and control characters in keys, values and labels.

use super::ClusterExt;
use redistinto_client::{Config, blocking::Client};
use redistinto_testkit::{Cluster, Process, Signal, eventually};
use rustix::fs::{OFlags, fcntl_setfl};
use std::io::{PipeReader, Write};
use std::net::TcpStream;
use std::process::Stdio;

const FORGERY: &str = "x\x1b[2J\x07\u{9b}\rFORGED";

/// Starts a server with both outputs on a pipe that is already full.
fn spawn_on_full_pipe(cluster: &Cluster, program: &str, flags: &[&str]) -> (Process, PipeReader) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
    while writer.write(&[b'.'; 4096]).is_ok() {}
    fcntl_setfl(&writer, OFlags::empty()).unwrap();
    let mut command = cluster.command(program, flags);
    let stdout = writer.try_clone().unwrap().into();
    (Process::spawn_with_output(command.env("RUST_LOG", "debug"), stdout, writer.into()), reader)
}

#[track_caller]
fn assert_only_text(output: &str) {
    assert!(output.contains("FORGED"), "the text is not there at all: {output:?}");
    assert!(!output.contains(['\x07', '\u{9b}']) && !output.contains("\x1b[2J"), "{output:?}");
    assert!(!output.contains("\rFORGED") && !output.contains("\nFORGED"), "{output:?}");
}

#[test]
fn output_that_no_one_reads_stalls_no_server() {
    // Start servers only to get free addresses: the output of the ones under test is never read.
    let mut cluster = Cluster::start(&[]);
    cluster.start_planner(&[]).signal(Signal::KILL).finish();
    cluster.coordinator.signal(Signal::KILL).finish();
    let mut servers = [
        spawn_on_full_pipe(&cluster, "planner", &["--listen", &cluster.planner_address]),
        spawn_on_full_pipe(&cluster, "instance", &[]),
        spawn_on_full_pipe(&cluster, "coordinator", &["--listen", &cluster.address]),
    ];
    eventually("a write works", || Client::connect(&cluster.address).ok()?.put("a", "1").ok());
    servers[0].0.types("help\n");
    // Cause more log lines than the log's queue holds.
    for _ in 0..4500 {
        let mut socket = TcpStream::connect(&cluster.address).unwrap();
        socket.write_all(b"??").unwrap();
        let _ = std::io::copy(&mut socket, &mut std::io::sink());
    }
    cluster.esi("GET a\nSET a 2\nSTORE a").finish().exits(0);

    spawn_on_full_pipe(&cluster, "instance", &[]).0.finish().exits(2);
    for (server, _reader) in &mut servers {
        server.signal(Signal::TERM).finish().exits(0);
    }
}

#[test]
fn output_whose_reader_has_left_stops_no_server() {
    let mut cluster = Cluster::start(&[]);
    let writer = std::io::pipe().unwrap().1;
    let stdout = Stdio::from(writer.try_clone().unwrap());
    let mut instance =
        Process::spawn_with_output(&mut cluster.command("instance", &[]), stdout, writer.into());
    cluster.coordinator.logs("Inst1 joined");
    cluster.put("a", "1");
    instance.signal(Signal::TERM).finish().exits(0);
}

#[test]
fn control_characters_forge_no_line_and_drive_no_terminal() {
    let mut cluster = Cluster::start(&[]);
    cluster.coordinator.signal(Signal::KILL).finish();
    std::fs::create_dir_all(cluster.path("data/Inst1")).unwrap();
    let with_newline = format!("{FORGERY}\nFORGED");
    cluster.write(&format!("data/Inst1/{with_newline}"), "");
    let mut coordinator =
        Process::on_terminal(&cluster.command("coordinator", &["--listen", &cluster.address]));
    let mut instance = Process::on_terminal(&cluster.command("instance", &[]));
    instance.prints("joined ");
    cluster.start_planner(&[]);

    let client = Client::connect(Config::new(&cluster.address).label(&with_newline)).unwrap();
    let guard = client.lock("b").unwrap();
    guard.write(&with_newline).unwrap();
    // A script may hold every control character but a bare carriage return.
    let value = FORGERY.replace('\r', "");
    cluster.write(&with_newline, format!("GET a\nSET a {value}\nSTORE a\n{value}"));
    let esi = cluster.spawn("esi", &[&with_newline]).finish().exits(1);
    assert_eq!(cluster.read("data/Inst1/a"), value, "the value itself is kept exactly");

    let log = cluster.read("data/coordinator/operations.log");
    assert_eq!(log.lines().count(), 4);
    let mut outputs = vec![log, esi.stdout, esi.stderr];
    outputs.extend(
        ["status a", "status b", "ps"].map(|line| cluster.redistinto(&["ctl", line]).stdout),
    );
    outputs.push(cluster.planner().prints("aborted").signal(Signal::TERM).finish().stdout);
    outputs
        .extend([&mut instance, &mut coordinator].map(|p| p.signal(Signal::TERM).finish().stdout));
    outputs.iter().for_each(|output| assert_only_text(output));
}
