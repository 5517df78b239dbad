//! `redistinto run` and `redistinto up`, as launchers of real processes.

use crate::reports::support::{Workdir, example, fields};
use redistinto_testkit::{Process, Signal, run};
use serde_json::json;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

const SCRIPTS: &str = r#"[scripts]
store = "GET k\nSET k one\nSTORE k"
hold = "GET k\nSET k two\nGET gate"
bad = "SET k x"
"#;
const BLOCK_GATE: [&str; 2] = ["--set", "planner.blocked_keys=gate"];
const UP: [&str; 5] = ["up", "--coordinator", "127.0.0.1:0", "--planner", "127.0.0.1:0"];

#[test]
fn the_exit_code_tells_how_the_esis_ended() {
    for (steps, code, words) in [
        ("", 0, "no ESI was started"),
        ("start store", 0, "finished"),
        ("start hold\nsettle\nkill 1", 0, "killed"),
        ("start hold", 1, "left blocked: ESI 1"),
        ("start bad", 1, "aborted at bad:1"),
        ("start bad\nquit\nkill 9", 0, "unfinished"),
    ] {
        let dir = Workdir::with_scenario(steps, SCRIPTS);
        dir.run(&["s.toml", BLOCK_GATE[0], BLOCK_GATE[1]]).exits(code).says(words);
        assert_eq!(dir.path("tmp").read_dir().unwrap().count(), 0, "a temporary folder is left");
    }
}

#[test]
fn a_refused_step_fails_the_run_but_stops_no_later_one() {
    let refused =
        "kill 7\nunblock k\nstop-instance Inst9\nstart-instance Inst9\nstart-instance Inst1";
    let dir = Workdir::with_scenario(&format!("{refused}\nstart store\nsettle\nstatus k"), SCRIPTS);
    let events = dir.run(&["s.toml", "--json"]).exits(1).json();
    assert_eq!(fields(&events, "reply", "ok"), [false, false, false, false, false, true, true]);
    assert!(fields(&events, "reply", "message").iter().all(|message| message.is_string()));
    assert_eq!(fields(&events, "reply", "value")[6], "one");
}

#[test]
fn a_fault_is_found_with_its_line_before_anything_starts() {
    for (steps, rest, words) in [
        ("job A 1\n\nstart stor", SCRIPTS, "s.toml:4: there is no script `stor`"),
        ("job A 1\n# note\nsetle", "", "s.toml:4: unknown command `setle`. Did you mean `settle`?"),
        ("job A 0,2", "", "s.toml:2: a job needs a CPU burst"),
        ("job A 4\njob A 2 at 1", "", "s.toml:3: the name A is in use by the job on line 2"),
        ("ps", "planner.alpha = 0.5", "write 50"),
        ("ps", &"#".repeat(2 << 20), "s.toml is over the limit of 2 MiB"),
        ("start store -1", SCRIPTS, "s.toml:2: an estimate is a number"),
        (
            "ps",
            "[planner]\nalpha = 5\nalgoritm = 'FIFO'",
            "s.toml:6: in [planner], unknown setting",
        ),
        ("ps", "planner.alpha = 101", "s.toml:4: in [planner], invalid value 101 for `alpha`"),
        ("ps", "[coordinator]\nentry_size = 9999999", "s.toml:4: in [coordinator], `entries`"),
        (
            "ps",
            "[[instance]]\n[[instance]]\nreplacement = 'x'",
            "s.toml:6: in [[instance]], invalid",
        ),
        ("ps", "[[instance]]\n[[instance]]", "s.toml:5: in [[instance]], two instances are called"),
        ("ps", "[planer]", "s.toml:4: unknown field `planer`"),
    ] {
        let dir = Workdir::with_scenario(steps, rest);
        let refused = dir.run(&["s.toml", "--data", "data"]).exits(2).says(words);
        assert!(refused.stdout.is_empty() && !dir.path("data").exists(), "{refused:?}");
    }
    let dir = Workdir::with_scenario("", "");
    dir.run(&["gone.toml"]).exits(2).says("gone.toml: cannot read it");
    dir.run(&["gone.esi"]).exits(2).says("there is no script `gone.esi`");
    dir.run(&["s.toml", "a.esi"]).exits(2).says("either one scenario");
    dir.run(&["s.toml", "--compare", "--data", "data"]).exits(2).says("cannot be used with");
}

#[test]
fn set_beats_the_file_and_the_environment_does_not() {
    let sections = "[planner]\nalgorithm = 'FIFO'\n[[instance]]\n[[instance]]\nname = 'Inst2'";
    let dir = Workdir::with_scenario("ps\nentries Inst1\nentries Inst2", sections);
    let sets =
        ["planner.algorithm=hrrn", "instance.replacement=LRU", "instance.Inst2.replacement=BSU"];
    let mut command = dir.command(&["run", "s.toml", "--json"]);
    command.args(sets.iter().flat_map(|set| ["--set", set])).env("REDISTINTO_ENTRIES", "3");
    let events = run(&mut command).exits(0).json();
    assert_eq!(fields(&events, "reply", "algorithm")[0], "HRRN");
    assert_eq!(fields(&events, "reply", "replacement")[1..], ["LRU", "BSU"]);
    assert_eq!(fields(&events, "reply", "entries")[1], 65536);
    for (set, words) in [
        ("alpha=5", "PROGRAM.SETTING=VALUE"),
        ("planner.alpha=x", "from 0 to 100"),
        ("instance.Inst3.replacement=LRU", "no such instance"),
    ] {
        dir.run(&["s.toml", "--set", set]).exits(2).says("--set").says(words);
    }
}

#[test]
fn scripts_are_looked_up_inline_then_in_the_folder_then_beside() {
    let dir = Workdir::new();
    dir.write("in/s.toml", "steps = \"start a\\nstart b\\nstart c d\"\nscripts.a = 'GET inline'");
    dir.write("given/a", "GET wrong").write("given/b", "GET given");
    dir.write("in/a", "GET wrong").write("in/b", "GET wrong").write("in/c d", "GET beside");
    let events = dir.write("c d", "GET wrong").run(&["in/s.toml", "--json", "--scripts", "given"]);
    assert_eq!(fields(&events.exits(0).json(), "statement", "key"), ["inline", "given", "beside"]);
}

#[test]
fn a_piped_script_serves_every_run_of_a_comparison() {
    for name in ["-", "/dev/stdin"] {
        let dir = Workdir::new();
        let mut launcher = Process::spawn(&mut dir.command(&["run", name, "--compare", "--json"]));
        let events = launcher.types("GET a\nSTORE a").finish().exits(0).json();
        assert_eq!(fields(&events, "summary", "ticks"), [2; 4]);
    }
}

#[test]
fn kept_data_serves_a_second_run_until_it_is_set_aside() {
    let dir = Workdir::with_scenario("status k\nstart store", SCRIPTS);
    let value = |flags: &[&str]| {
        let run = dir.run(&[&["s.toml", "--json", "--data", "kept"], flags].concat());
        fields(&run.exits(0).json(), "reply", "value").remove(0)
    };
    assert_eq!(value(&[]), json!(null));
    assert_eq!(dir.read("kept/Inst1/k"), "one");
    assert_eq!(value(&[]), "one");
    assert_eq!(value(&["--fresh"]), json!(null));
    dir.run(&["s.toml", "--data", "s.toml"]).exits(2).says("s.toml");
}

#[test]
fn a_stopped_instance_saves_what_a_crashed_one_loses() {
    for (how, value) in [("stop", "two"), ("crash", "one")] {
        let steps = format!(
            "start store\nstart hold\nsettle\n{how}-instance Inst1\nstatus k\nstart-instance Inst1\nstatus k\nkill 2"
        );
        let dir = Workdir::with_scenario(&steps, SCRIPTS);
        let events = dir.run(&["s.toml", "--json", BLOCK_GATE[0], BLOCK_GATE[1]]).exits(0).json();
        assert_eq!(fields(&events, "reply", "reachable")[1..3], [false, true]);
        assert_eq!(fields(&events, "reply", "value")[1..3], [json!(null), json!(value)]);
    }
}

#[test]
fn a_scenario_gives_the_same_output_every_time() {
    for name in ["deadlock", "replacement", "instance-returns"] {
        for flag in ["--json", "--explain"] {
            let output = || Workdir::new().run(&[&example(name), flag]).exits(0).stdout;
            let first = output();
            (0..2).for_each(|_| assert_eq!(output(), first));
        }
    }
}

/// Every descendant inherits descriptor 3, so the output ends only once they all have.
#[test]
fn no_process_outlives_the_launcher() {
    let up = UP.join(" ");
    for (launch, stopped) in [("run", 1), (up.as_str(), 0)] {
        for (signal, code) in [(Signal::INT, stopped), (Signal::TERM, stopped), (Signal::KILL, 137)]
        {
            let dir =
                Workdir::with_scenario("start hold\nsettle\njob A 1000000000\nsettle", SCRIPTS);
            let line = format!("exec redistinto {launch} s.toml {} 3>&1", BLOCK_GATE.join(" "));
            let mut launcher = Process::spawn(&mut dir.shell(&line));
            launcher
                .prints("blocked on gate")
                .prints("running")
                .signal(signal)
                .finish()
                .exits(code);
        }
    }
}

#[test]
fn up_takes_piped_commands_and_keeps_its_data() {
    let dir = Workdir::new();
    let mut up = Process::spawn(&mut dir.write("a.esi", "GET k\nSET k one").command(&UP));
    up.types("start a.esi\nsettle\nstart gone.esi\nquit\n");
    up.finish().exits(0).says("listening on 127.0.0.1:").says("no script `gone.esi`");
    assert_eq!(dir.read("data/Inst1/k"), "one");
    Process::spawn(&mut dir.command(&UP)).types("status k\nquit\n").finish().exits(0).says("one");
}

#[test]
fn up_plays_a_scenario_and_gives_a_paused_console_on_a_terminal() {
    let dir = Workdir::with_scenario("job A 3\nstep", "");
    let mut up = Process::on_terminal(dir.command(&UP).arg("s.toml"));
    up.prints("paused at tick 1").prints("> ").types("ps\r").prints("tick 1, SJF-SD, paused");
    up.prints("> ").types("settle\r").prints("settled at tick 3");
    up.prints("> ").types("\x04").finish().exits(0);
    assert!(!dir.path("data").exists());
}

#[test]
fn a_scenario_may_have_latin_1_in_any_comment_and_nowhere_else() {
    let dir = Workdir::new();
    let run = |step: &str, statement: &str| {
        let text = format!(
            "# año\nsteps = '''\n# menú\n{step} # él\n'''\nscripts.a = '''\n# sí\nGET k # qué\n{statement}'''"
        );
        let latin_1: Vec<u8> = text.chars().map(|c| c as u8).collect();
        fs::write(dir.path("s.toml"), latin_1).unwrap();
        dir.run(&["s.toml", "--json"])
    };
    assert_eq!(fields(&run("start a", "SET k v").exits(0).json(), "summary", "ticks"), [2]);
    run("job Ñ 1", "SET k v").exits(2).says("s.toml:4: this is not UTF-8");
    run("start a", "SET k v # año").exits(2).says("line 3 of the script `a`, this is not UTF-8");
}

#[test]
fn a_scenario_writes_only_inside_its_data_folder() {
    let dir = Workdir::with_scenario("start store", SCRIPTS);
    dir.write("mine/k", "my file").write("data/note", "");
    symlink("../mine", dir.path("data/link")).unwrap();
    symlink("../new", dir.path("data/dangling")).unwrap();
    let mine = dir.path("mine");
    let outside =
        ["mine", ".", "data", "data/../mine", "data/x/../../mine", mine.to_str().unwrap()];
    for folder in outside.into_iter().chain(["data/link", "data/link/x", "data/dangling/"]) {
        for (section, setting) in [("[[instance]]", "mount"), ("[coordinator]", "data_dir")] {
            dir.write("t.toml", &format!("{section}\n{setting} = '{folder}'"));
            let set = format!("{}.{setting}={folder}", section.trim_matches(['[', ']']));
            for given in [&["t.toml"][..], &["s.toml", "--set", &set]] {
                for data in [&[][..], &["--data", "data"]] {
                    dir.run(&[given, data].concat()).exits(2).says(setting).says("only inside");
                }
            }
        }
    }
    dir.run(&["s.toml", "--data", "data", "--set", "instance.name=link"])
        .exits(2)
        .says("only inside");
    let mut up = Process::spawn(dir.command(&UP).args(["--set", "instance.mount=mine"]));
    up.logs("only inside").finish().exits(2);
    assert_eq!((dir.read("mine/k"), mine.read_dir().unwrap().count()), ("my file".into(), 1));
    assert!(!dir.path("new").exists() && !dir.path("data/coordinator").exists());

    dir.run(&["s.toml", "--data", "data", "--set", "instance.mount=data/a/b"]).exits(0);
    assert_eq!(dir.read("data/a/b/k"), "one");
}

#[test]
fn the_launchers_folders_are_private() {
    let dir = Workdir::new();
    let line = format!("umask 0; exec redistinto {} --data a/b", UP.join(" "));
    let mut up = Process::spawn(&mut dir.shell(&line));
    up.prints("the planner is on");
    let temporary = dir.path("tmp").read_dir().unwrap().next().unwrap().unwrap().path();
    for folder in [temporary, dir.path("a"), dir.path("a/b")] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700, "{folder:?}");
    }
    up.types("quit\n").finish().exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn up_says_that_a_server_died_why_and_how_to_start_it() {
    use rustix::process::{Pid, kill_process};
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
    let dir = Workdir::new();
    let mut up = Process::spawn(&mut dir.command(&UP));
    let launcher = sysinfo::Pid::from_u32(up.prints("the planner is on").id());
    let signal = |name: &str, signal| {
        let (mut system, kind) = (System::new(), ProcessRefreshKind::nothing().without_tasks());
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind);
        let mut children = system.processes().values().filter(|it| it.parent() == Some(launcher));
        let child = children.find(|child| child.name() == name).unwrap();
        kill_process(Pid::from_raw(child.pid().as_u32() as i32).unwrap(), signal).unwrap();
    };
    signal("instance", Signal::KILL);
    up.logs("Inst1 died of signal: 9 (SIGKILL). Type `start-instance Inst1`");
    up.types("start-instance Inst1\n").prints("started Inst1");
    up.types("crash-instance Inst1\nstart-instance Inst1\n").prints("started Inst1");
    signal("instance", Signal::TERM);
    up.logs("Inst1 was stopped from outside. Type `start-instance Inst1`");
    signal("coordinator", Signal::KILL);
    up.logs("coordinator died of signal: 9").logs("`redistinto up` again");
    let logs = up.types("quit\n").finish().exits(0).stderr;
    assert_eq!(
        logs.matches("Inst1 died").count(),
        1,
        "`crash-instance` is not reported as a death: {logs}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn sighup_stops_a_server_cleanly_unless_it_was_ignored() {
    // The children would inherit SIGHUP as ignored if this test ran under `nohup`.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    let mut cluster = redistinto_testkit::Cluster::complete(&[], &[]);
    cluster.esi("GET k\nSET k never stored").finish().exits(0);
    cluster.instance("Inst1").signal(Signal::HUP).finish().exits(0);
    assert_eq!(fs::read_to_string(cluster.dir().join("data/Inst1/k")).unwrap(), "never stored");
    cluster.planner().signal(Signal::HUP).finish().exits(0);
    cluster.coordinator.signal(Signal::HUP).finish().exits(0);

    let dir = Workdir::new();
    let mut up = Process::spawn(&mut dir.command(&UP));
    up.prints("the planner is on").signal(Signal::HUP).finish().exits(0);
    let line = format!("trap '' HUP; exec redistinto {}", UP.join(" "));
    let mut up = Process::spawn(&mut dir.shell(&line));
    up.prints("the planner is on").signal(Signal::HUP).types("step\n").prints("paused at tick 1");
    up.types("quit\n").finish().exits(0);
}
