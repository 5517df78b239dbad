//! Where settings come from, and how bad ones are refused.

use redistinto_testkit::{Cluster, Process, TIMEOUT, program, run};
use serde_json::json;
use std::io::Read;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::process::Command;

/// A command that listens on a free port and exits at once, should it wrongly accept a bad setting.
fn command(cluster: &Cluster, name: &str, arguments: &[&str]) -> Command {
    let mut command = cluster.command(name, arguments);
    command.env("REDISTINTO_LISTEN", Cluster::any_port());
    if name != "esi" {
        command.arg("--lifeline");
    }
    command
}

/// The name under which an instance joins.
fn joins_as(command: &mut Command) -> String {
    Process::spawn(command).line_after(" as ")
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let cluster = Cluster::start(&[]);
    cluster.write("i.toml", "name = \"File\"");
    let instance = |flags: &[&str]| cluster.command("instance", flags);
    let (file, variable) = (["--config", "i.toml"], "REDISTINTO_NAME");
    assert_eq!(joins_as(&mut instance(&[])), "Inst1");
    assert_eq!(joins_as(&mut instance(&file)), "File");
    assert_eq!(joins_as(instance(&file).env(variable, "Environment")), "Environment");
    assert_eq!(joins_as(instance(&file).env(variable, "Unused").args(["--name", "Flag"])), "Flag");
}

#[test]
fn a_subcommand_reads_the_file_too() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.write("tools.toml", format!("planner = \"{}\"", cluster.planner_address));
    let mut ctl = cluster.command("redistinto", &["ctl", "--config", "tools.toml", "pause"]);
    run(ctl.env_remove("REDISTINTO_PLANNER")).exits(0);
}

#[test]
fn lock_and_up_pass_poll_us_on_unless_a_section_sets_it() {
    let cluster = Cluster::with_instance(&[]);
    let locked = ["lock", "--poll-us", "7", "k", "--", "printenv", "REDISTINTO_POLL_US"];
    assert_eq!(cluster.redistinto(&locked).exits(0).stdout, "7\n");

    let addresses = ["--coordinator", &Cluster::any_port(), "--planner", &Cluster::any_port()];
    let mut up = cluster.command("redistinto", &["up", "--data", "up", "--poll-us", "0"]);
    let mut up = Process::spawn(up.args(addresses).args(["--set", "planner.poll_us=100"]));
    up.prints("the planner is on");
    let mut told = Vec::new();
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let read = |file| std::fs::read_to_string(process.path().join(file)).unwrap_or_default();
        if read("status").contains(&format!("PPid:\t{}\n", up.id()))
            && read("environ").contains("REDISTINTO_POLL_US=0")
        {
            told.push(read("comm"));
        }
    }
    told.sort();
    assert_eq!(told, ["coordinator\n", "instance\n"]);
    up.types("quit\n").finish().exits(0);
}

#[test]
fn a_value_out_of_range_is_refused_by_name_from_each_source() {
    let cluster = Cluster::start(&["--data-dir", "other"]);
    for (name, setting, value) in [
        ("coordinator", "entries", "0"),
        ("coordinator", "entry_size", "-1"),
        ("coordinator", "delay_ms", "1.5"),
        ("coordinator", "lease_s", "0"),
        ("coordinator", "lease_s", "nan"),
        ("coordinator", "distribution", "RANDOM"),
        ("coordinator", "evicted", "maybe"),
        ("coordinator", "poll_us", "501"),
        ("planner", "poll_us", "-1"),
        ("planner", "alpha", "101"),
        ("planner", "initial_estimate", "inf"),
        ("planner", "algorithm", "LOTTERY"),
        ("planner", "blocked_keys", "two words"),
        ("planner", "paused", "perhaps"),
        ("planner", "listen", "8001"),
        ("instance", "name", "../up"),
        ("instance", "replacement", "FIFO"),
        ("instance", "dump_interval_s", "-1"),
        ("instance", "coordinator", "no port"),
    ] {
        let flag = format!("--{}", setting.replace('_', "-"));
        run(&mut command(&cluster, name, &[&flag, value])).exits(2).says(&flag).says(value);
        let variable = format!("REDISTINTO_{}", setting.to_uppercase());
        run(command(&cluster, name, &[]).env(variable, value)).exits(2).says(&flag).says(value);
        cluster.write("bad.toml", format!("{setting} = \"{value}\""));
        let from_file = run(&mut command(&cluster, name, &["--config", "bad.toml"]));
        from_file.exits(2).says("bad.toml").says(&format!("`{setting}`")).says(value);
    }
    let too_much = ["--entries", "20000000", "--entry-size", "1024"];
    run(&mut command(&cluster, "coordinator", &too_much)).exits(2).says("limit of 16 GiB");
    assert!(!cluster.dir().join("data").exists(), "a refused program makes no folder");
}

#[test]
fn a_bad_file_is_refused_with_its_name_and_the_cause() {
    let cluster = Cluster::start(&["--data-dir", "other"]);
    for (name, text, cause) in [
        ("coordinator", &b"entry-size = 4"[..], "`entry-size`. Did you mean `entry_size`?"),
        ("coordinator", b"fresh = true", "unknown setting `fresh`"),
        ("coordinator", b"entries = [1, 2]", "for `entries`: write a single value"),
        ("coordinator", b"entries = 1\nentries = 2", "bad.toml:2"),
        ("planner", b"\nalgorithm = HRRN", "bad.toml:2"),
        ("planner", b"entries = 4", "unknown setting `entries`"),
        ("planner", b"# Mine\nalpha = 50\nalgorithm = 'LOTTERY'", "bad.toml:3: invalid value"),
        ("planner", b"\nplanner.alpha = 50", "bad.toml:2: unknown setting `planner`"),
        ("instance", b"\n\nname = \"ca\xf1a\"", "bad.toml:3: this is not UTF-8"),
        ("planner", "alpha =\u{a0}50".as_bytes(), "invisible character U+00A0"),
        ("planner", "alpha\u{a0}= 50".as_bytes(), "invisible character U+00A0"),
        ("esi", b"[planer]", "unknown setting `planer`"),
    ] {
        cluster.write("bad.toml", text);
        let mut command = command(&cluster, name, &["--config", "bad.toml"]);
        run(command.args((name == "esi").then_some("-"))).exits(2).says("bad.toml").says(cause);
    }
    let missing = run(&mut command(&cluster, "instance", &["--config", "missing.toml"]));
    missing.exits(2).says("missing.toml: cannot read it");
}

#[test]
fn a_file_works_however_it_was_saved() {
    let cluster = Cluster::start(&[]);
    let text =
        |name| format!("\u{feff}# Mine\r\n\r\n\tname = \"{name}\" # a note\r\nreplacement = 'lru'");
    let utf16 =
        |name, bytes: fn(u16) -> [u8; 2]| text(name).encode_utf16().flat_map(bytes).collect();
    for (name, bytes) in [
        ("Caña", text("Caña").into_bytes()),
        ("Little", utf16("Little", u16::to_le_bytes)),
        ("Big", utf16("Big", u16::to_be_bytes)),
    ] {
        cluster.write("i.toml", bytes);
        assert_eq!(joins_as(&mut cluster.command("instance", &["--config", "i.toml"])), name);
    }
}

#[test]
fn a_list_has_commas_in_a_flag_and_brackets_in_a_file() {
    let mut cluster = Cluster::start(&[]);
    cluster.write("p.toml", "blocked_keys = [\"a\", \"b,c\"]\nalgorithm = \"fcfs\"\nalpha = 12.5");
    cluster.write("none.toml", "blocked_keys = []");
    for (flags, held) in [
        (&["--blocked-keys", "a, b,"][..], json!(["a", "b"])),
        (&["--config", "p.toml"], json!(["a", "b,c"])),
        (&["--config", "p.toml", "--blocked-keys", "c"], json!(["c"])),
        (&["--config", "none.toml"], json!([])),
    ] {
        cluster.start_planner(flags);
        let is_held = |key: &&str| cluster.ctl(&format!("status {key}"))["holder"] == "console";
        let keys: Vec<_> = ["a", "b", "c", "b,c"].into_iter().filter(is_held).collect();
        assert_eq!(json!(keys), held, "{flags:?}");
    }
}

#[test]
fn every_program_has_help_and_a_version() {
    for (name, mentions) in [
        ("coordinator", &["REDISTINTO_ENTRY_SIZE", "127.0.0.1:8000", "--fresh", "--config"][..]),
        ("planner", &["REDISTINTO_BLOCKED_KEYS", "127.0.0.1:8001", "SJF-SD", "--credentials"]),
        ("instance", &["REDISTINTO_DUMP_INTERVAL_S", "data/NAME", "--fresh"]),
        ("esi", &["--check", "--estimate", "REDISTINTO_PLANNER"]),
        ("redistinto", &["run", "ctl", "keygen"]),
    ] {
        let help = run(program(name).arg("--help")).exits(0).says("Example").stdout;
        mentions.iter().for_each(|word| assert!(help.contains(word), "no {word} in {help}"));
        let version = run(program(name).arg("--version")).exits(0).stdout;
        assert_eq!(version.trim(), format!("{name} {}", env!("CARGO_PKG_VERSION")));
        run(program(name).arg("--no-such-flag")).exits(2).says("--no-such-flag").says("--help");
    }
}

#[test]
fn an_alpha_that_could_be_a_fraction_is_refused() {
    let cluster = Cluster::start(&[]);
    for (alpha, remedy) in
        [("0.5", "write 50 (or \"0.5%\""), ("0.07", "write 7 ("), ("0.99", "write 99 (")]
    {
        cluster.write("p.toml", format!("alpha = {alpha}"));
        for flags in [["--alpha", alpha], ["--config", "p.toml"]] {
            run(&mut command(&cluster, "planner", &flags)).exits(2).says(remedy);
        }
    }
}

#[test]
fn a_comment_may_be_in_latin_1_and_a_bare_cr_is_named() {
    let cluster = Cluster::start(&[]);
    cluster.write("i.toml", b"# Configuraci\xf3n\nname = 'Uno' # a\xf1o");
    assert_eq!(joins_as(&mut cluster.command("instance", &["--config", "i.toml"])), "Uno");
    for (text, cause) in [
        (&b"# a\xf1o\nmount = 'a#\xf1o'"[..], "i.toml:2: this is not UTF-8"),
        (b"a\xf1o = 1\nname = 'a'", "i.toml:1: this is not UTF-8"),
        (b"# old Mac\rname = 'Dos'\r", "bare carriage return"),
    ] {
        cluster.write("i.toml", text);
        run(&mut command(&cluster, "instance", &["--config", "i.toml"])).exits(2).says(cause);
    }
}

#[test]
fn a_course_file_is_called_one() {
    let cluster = Cluster::start(&[]);
    for (file, text) in [
        ("p.cfg", "#Planificador\nIP=127.0.0.1\nALGORITMO=SJF-SD"),
        ("p.cfg", "puerto=8001"),
        ("p.config", "PUERTO=8001\nCLAVES=[a,b]"),
    ] {
        cluster.write(file, text);
        let refused = run(&mut command(&cluster, "planner", &["--config", file]));
        refused.exits(2).says(file).says("from the course").says("redistinto init");
    }
    cluster.redistinto(&["run", "p.cfg"]).exits(2).says("from the course");
    cluster.write("ours.cfg", "name = 'Uno'");
    assert_eq!(joins_as(&mut cluster.command("instance", &["--config", "ours.cfg"])), "Uno");
}

#[test]
fn the_template_serves_any_number_of_instances() {
    let cluster = Cluster::start(&[]);
    cluster.redistinto(&["init", "."]).exits(0);
    let _running = [("instance", "A"), ("instance", "B"), ("instance2", "C"), ("instance2", "D")]
        .map(|(file, name)| {
            let flags = ["--config", &format!("{file}.toml"), "--name", name];
            let mut instance = cluster.spawn("instance", &flags);
            assert_eq!(instance.line_after(" as "), name);
            assert!(cluster.dir().join("data").join(name).is_dir());
            instance
        });
}

/// This can catch a fault only on a machine where `localhost` has two addresses.
#[test]
fn a_name_is_listened_on_at_each_of_its_addresses() {
    let cluster = Cluster::start(&["--data-dir", "other"]);
    let local = |address: &SocketAddr| TcpListener::bind(address).is_ok();
    let addresses: Vec<_> = "localhost:0".to_socket_addrs().unwrap().filter(local).collect();
    let servers = [("coordinator", None), ("planner", None), ("redistinto", Some("web"))];
    for (name, subcommand) in servers {
        let mut command = cluster.command(name, subcommand.as_slice());
        let mut server = Process::spawn(command.args(["--listen", "localhost:0"]));
        let port = server.line_after("listening on ").parse::<SocketAddr>().unwrap().port();
        for address in &addresses {
            // Only a server that accepts there ever closes the connection.
            let mut stream = TcpStream::connect((address.ip(), port)).unwrap();
            stream.set_read_timeout(Some(TIMEOUT)).unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
            stream.read_to_end(&mut Vec::new()).unwrap();
        }
    }
}
