//! The planner's console, from a pipe and on a terminal.

use redistinto_testkit::{Cluster, Process, Signal};
use serde_json::json;

#[test]
fn typed_commands_clear_a_deadlock() {
    let mut cluster = Cluster::complete(&[], &["--paused", "--blocked-keys", "gate"]);
    let mut first = cluster.esi("GET a\nGET gate\nGET b\nSET b from one\nSTORE b");
    let mut second = cluster.esi("GET b\nGET a");
    let planner = cluster.planner();
    planner.types("CONTINUAR\nsettle\nlistar gate\n").prints("gate is held by console\n  1. ESI 1");
    planner.types("desbloquear gate\nsettle\n").prints("gate passed from console to ESI 1");
    planner
        .prints("deadlock: ESI 1 waits for b (held by ESI 2), ESI 2 waits for a (held by ESI 1)");
    planner.types("deadlock\nkill 2\n").prints("cycle 1:").prints("killed ESI 2; released b");
    second.finish().exits(1).says("ESI 2 killed");
    planner.types("resume\n");
    first.finish().exits(0).says("ESI 1 finished");
    planner.types("status b\n").prints("from one").prints("Inst1").prints("(free)");
    planner.types("frobnicate\nquit\n").finish().exits(0).says("unknown command `frobnicate`");
}

#[test]
fn the_end_of_a_pipe_leaves_the_planner_running() {
    let mut cluster = Cluster::complete(&[], &[]);
    cluster.planner().types("ps").close_input().prints("no ESI yet");
    cluster.esi("GET a").finish().exits(0);
    cluster.redistinto(&["ctl", "quit"]).exits(0);
    cluster.planner().finish().exits(0);
}

fn on_terminal(cluster: &mut Cluster, flags: &[&str]) -> Process {
    let flags = [&["--listen", "127.0.0.1:0"], flags].concat();
    let mut planner = Process::on_terminal(&cluster.command("planner", &flags));
    cluster.planner_address = planner.line_after("listening on ");
    planner.prints("> ");
    planner
}

#[test]
fn a_terminal_has_completion_history_and_commentary() {
    let mut cluster = Cluster::with_instance(&[]);
    let mut planner = on_terminal(&mut cluster, &["--blocked-keys", "caña"]);
    let mut esi = cluster.esi("GET caña\nSET caña a\u{1b}[2Jb\nSTORE caña");
    planner
        .prints("ESI 1 blocked on caña")
        .types("unb\tca\t\r")
        .prints("passed from console to ESI 1");
    esi.finish().exits(0);
    planner.types("status caña\r").prints(r"a\u{1b}[2Jb").prints("> ");
    planner.types("\x1b[A\r").prints(r"a\u{1b}[2Jb").prints("> ");
    // Pasted lines all run, and Ctrl-C on a line with text only clears it.
    planner.types("pause\rinstances\r").prints("paused at").prints("Inst1").prints("> ");
    planner.types("quit\x03why\r").prints("chose ESI 1").prints("> ");
    planner.types("\x04").finish().exits(0);
}

#[test]
fn a_signal_stops_a_planner_that_is_reading_its_terminal() {
    let mut cluster = Cluster::start(&[]);
    for signal in [Signal::INT, Signal::TERM] {
        on_terminal(&mut cluster, &[]).signal(signal).finish().exits(0);
    }
}

#[test]
fn block_parks_and_unblock_wakes() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let _esis =
        [cluster.esi("GET a\nGET b\nSTORE a\nGET c"), cluster.esi("GET d"), cluster.esi("GET a")];
    for (command, ok) in
        [("step", true), ("block a 2", true), ("block a 2", false), ("block door 1", true)]
    {
        assert_eq!(cluster.ctl(command)["ok"], ok, "{command}");
    }
    cluster.ctl("settle");
    assert_eq!(cluster.ctl("list a")["waiting"], json!(["ESI 2", "ESI 3"]));
    assert_eq!(cluster.ctl("unblock door")["message"], "woke ESI 1; door is free");
    assert_eq!(cluster.ctl("unblock door")["ok"], false);
    // The STORE wakes the parked ESI 2 and hands the token past it.
    cluster.ctl("step 2");
    assert_eq!(cluster.ctl("status a")["holder"], "ESI 3");
    assert_eq!(cluster.ctl("ps")["esis"][1]["state"], "ready");
}

#[test]
fn kill_leaves_the_token_that_block_took() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let mut esi = cluster.esi("GET a");
    cluster.ctl("block door 1");
    cluster.redistinto(&["ctl", "kill", "1"]).exits(0).says("door stays with the console");
    esi.finish().exits(1);
    assert_eq!(cluster.ctl("status door")["holder"], "console");
    cluster.redistinto(&["ctl", "kill", "1"]).exits(1).says("left no token");
    cluster.redistinto(&["ctl", "kill", "9"]).exits(1).says("there is no ESI 9");
    cluster.redistinto(&["ctl", "kill", "x"]).exits(2);
}

#[test]
fn unblock_takes_a_token_from_a_live_holder_and_names_it() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let mut esi = cluster.esi("GET a\nSET a late");
    cluster.ctl("step");
    assert_eq!(cluster.ctl("unblock a")["message"], "a was taken from ESI 1 and is free");
    cluster.ctl("settle");
    esi.finish().exits(1).says("stdin:2: unknown_key");
}

#[test]
fn step_lets_idle_ticks_pass_and_nothing_else_does() {
    let cluster = Cluster::complete(&[], &[]);
    for command in ["settle", "step 1000000", "resume", "settle"] {
        cluster.ctl(command);
    }
    assert_eq!(cluster.ctl("ps")["tick"], 1_000_000);
}

#[test]
fn a_piped_comment_may_be_in_latin_1_and_a_bare_cr_is_named() {
    let mut cluster = Cluster::complete(&[], &[]);
    let planner = cluster.planner();
    planner.types(b"status a\xf1o\n").logs("UTF-8");
    planner.types("# old Mac\rquit\r\n").logs("bare carriage return");
    planner.types(b"step 2 # despu\xe9s\n").prints("paused at tick 2");
}
