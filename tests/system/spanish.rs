//! What `--lang es` changes, and what it leaves in English.

use redistinto_testkit::{Cluster, Finished, Signal, program, root, run};
use std::io::{Read, Write};

fn in_spanish(cluster: &Cluster, arguments: &[&str]) -> Finished {
    run(cluster.command("redistinto", arguments).env("REDISTINTO_LANG", "es"))
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_locale() {
    let help = |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = program("redistinto");
        command.env_clear().envs(variables.iter().copied()).args(arguments);
        run(&mut command)
    };
    let (english, spanish, ctl) = ("this list", "esta lista", ["ctl", "help"]);
    let locale = ("LANG", "es_AR.UTF-8");
    help(&ctl, &[]).says(english);
    help(&ctl, &[("LANG", "fr_FR.UTF-8")]).says(english);
    help(&ctl, &[locale]).says(spanish);
    help(&ctl, &[locale, ("LC_ALL", ""), ("REDISTINTO_LANG", "")]).says(spanish);
    help(&ctl, &[locale, ("LC_MESSAGES", "C")]).says(english);
    help(&ctl, &[("LC_MESSAGES", "C"), ("LC_ALL", "es_ES")]).says(spanish);
    help(&ctl, &[locale, ("REDISTINTO_LANG", "en")]).says(english);
    help(&["ctl", "help", "--lang", "es"], &[("REDISTINTO_LANG", "en")]).says(spanish);
    help(&["--lang", "es", "ctl", "help"], &[("REDISTINTO_LANG", "en")]).says(spanish);
    help(&["ctl", "help", "--lang", "fr"], &[]).exits(2).says("choose one of en, es");
}

#[test]
fn the_console_answers_and_refuses_in_spanish() {
    let mut cluster = Cluster::complete(&[], &["--lang", "es", "--blocked-keys", "menu"]);
    let mut esi = cluster.spawn("esi", &["--lang", "es", "-"]);
    esi.types("GET menu").close_input().prints("ESI 1");
    cluster
        .planner()
        .types("settle\nps\nestado menu\nmatar 7\nestdo\nmatar 1\nreanudar\n")
        .prints("bloqueado por la clave menu")
        .prints("tomada por   consola")
        .prints("rechazado: no existe el ESI 7")
        .prints("¿Quiso decir `estado`?")
        .prints("se mató al ESI 1")
        .prints("en marcha desde el instante 1");
    esi.finish().exits(1).says("ESI 1 matado");
    let mut esi = cluster.spawn("esi", &["--lang", "es", "-"]);
    esi.types("STORE otra").finish().exits(1).says("unknown_key: otra no tiene valor ni dueño");
}

#[test]
fn json_is_the_same_in_both_languages() {
    let cluster = Cluster::start(&[]);
    let steps = "start a\\nstart b\\nstep 3\\nresume\\nkill 9\\nstatus k\\nwhy\\nstop-instance X";
    let scripts = "a = \"GET k\\nSET k 1\\nSTORE z\"\nb = \"GET k\"";
    cluster.write("s.toml", format!("steps = \"{steps}\"\n[scripts]\n{scripts}"));
    // How long a token has been held differs between any two runs.
    let events = |finished: Finished| {
        let mut events = finished.exits(1).json();
        for event in &mut events {
            event.as_object_mut().unwrap().retain(|name, _| name != "held_s" && name != "queue");
        }
        events
    };
    let arguments = ["run", "s.toml", "--json", "--explain"];
    assert_eq!(events(in_spanish(&cluster, &arguments)), events(cluster.redistinto(&arguments)));
}

#[test]
fn ready_lines_logs_and_the_lock_commands_stay_in_english() {
    let mut cluster = Cluster::start(&["--lang", "es", "--audit", "all"]);
    cluster.start_instance("Inst1", &["--lang", "es"]);
    cluster.coordinator.logs("Inst1 joined with 0 keys");
    in_spanish(&cluster, &["locks"]).exits(0).says("no token is held");
    in_spanish(&cluster, &["unlock", "k"]).says("k is not blocked: its token is free");
    in_spanish(&cluster, &["lock", "k", "redistinto", "locks"]).exits(0).says("client ");
    cluster.coordinator.signal(Signal::TERM).finish();
    let audit = std::fs::read_to_string(cluster.dir().join("data/coordinator/audit.log")).unwrap();
    assert!(audit.contains("\"client ") && !audit.contains("cliente"), "{audit}");
    cluster.instance("Inst1").logs("lost the coordinator: it closed the connection");
}

#[test]
fn a_report_and_its_chart_are_in_spanish() {
    let cluster = Cluster::start(&[]);
    let exam = root().join("configs/scenarios/exam.toml");
    in_spanish(&cluster, &["run", exam.to_str().unwrap(), "--explain", "--svg", "a.svg"])
        .exits(0)
        .says("elige la menor estimación restante")
        .says("LLEGADA  FIN  RETORNO  ESPERA")
        .says("██ en ejecución");
    let svg = std::fs::read_to_string(cluster.dir().join("a.svg")).unwrap();
    assert!(svg.contains("<title>Diagrama de Gantt de exam.toml</title>"));
    // The refusal comes from the ESI's own process.
    cluster.write("late.toml", "steps = \"job A 3\\nstep 2\\njob B 1 at 1\"");
    in_spanish(&cluster, &["run", "late.toml"]).exits(1).says("el instante 1 ya pasó");
}

#[test]
fn an_exercise_is_set_and_marked_in_spanish_and_its_csv_is_unchanged() {
    let cluster = Cluster::start(&[]);
    let generate = ["generate", "--seed", "7", "--algorithm", "RR"];
    let spanish = in_spanish(&cluster, &generate).says("# Dibuje el diagrama de Gantt").stdout;
    let english = cluster.redistinto(&generate).stdout;
    assert_eq!(spanish.split_once("steps =").unwrap().1, english.split_once("steps =").unwrap().1);
    cluster.write("e.toml", "steps = \"job A 2\\njob B 1 at 1\"");
    in_spanish(&cluster, &["check", "e.toml", "B A A"])
        .exits(1)
        .says("B no llega hasta el instante 1");

    cluster.write("stuck.toml", "steps = \"job A 2\\nblock k 1\"");
    let csv = ["run", "stuck.toml", "--csv", "a.csv"];
    let read = |_: Finished| std::fs::read_to_string(cluster.dir().join("a.csv")).unwrap();
    let spanish = read(in_spanish(&cluster, &csv));
    assert!(
        spanish.contains("parked on k") && spanish == read(cluster.redistinto(&csv)),
        "{spanish}"
    );
}

#[test]
fn a_page_gets_spanish_beside_the_english_of_the_json() {
    let cluster = Cluster::complete(&[], &[]);
    let mut web = cluster.spawn("redistinto", &["web", "--listen", "127.0.0.1:0", "--lang", "es"]);
    let address = web.line_after("listening on ");
    let ask = |request: &str, body: &str| {
        let (mut stream, mut answer) =
            (std::net::TcpStream::connect(&address).unwrap(), String::new());
        let headers = format!("Host: {address}\r\nOrigin: http://{address}\r\nConnection: close");
        let length = body.len();
        write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(ask("GET /", "").contains(">En vivo<"));
    let reply = ask("POST /command", "pause");
    assert!(
        reply.contains(r#""message":"paused at tick 0","text":"en pausa en el instante 0""#),
        "{reply}"
    );
}
