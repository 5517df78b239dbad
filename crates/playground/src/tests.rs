use crate::examples::EXAMPLES;
use serde_json::{Value, json};

fn try_ask(question: &str, mut request: Value) -> Result<Value, String> {
    (request["ask"], request["lang"]) = (question.into(), "en".into());
    let mut answer: Value = crate::answer(&request.to_string()).parse().unwrap();
    answer["error"].as_str().map(String::from).map_or_else(|| Ok(answer["ok"].take()), Err)
}

fn ask(question: &str, request: Value) -> Value {
    try_ask(question, request).unwrap()
}

fn example(name: &str) -> Value {
    ask("example", json!({"name": name}))
}

fn export(text: &Value, kind: &str) -> Value {
    ask("export", json!({"text": text, "title": "t", "algorithms": [], "kind": kind}))
}

fn stops(text: &Value) -> Vec<Value> {
    ask("stops", json!({"text": text}))["stops"].as_array().unwrap().clone()
}

fn form(text: &Value) -> Value {
    ask("read", json!({"text": text}))["form"].take()
}

#[test]
fn the_form_loses_nothing_that_changes_a_run() {
    let awkward = r#"steps = '''
job A 0,2,3 previous 4,6 priority -1 # starts in I/O

job "B\ 2 at 1 estimate 2.5
start a b
job C 1
'''
scripts."a b" = "GET k,1\nSET k,1 ''' \"\"\"\nSTORE k,1"
planner = { algorithm = "srtf", blocked_keys = ["k,1", "x"], ties = ["new", "io", "quantum"] }
instance = [{ name = "007" }, {}]
"#;
    let files = EXAMPLES.iter().map(|it| it.text).chain([awkward]);
    for text in files.map(Value::from) {
        let written = ask("write", json!({"form": form(&text)}));
        assert_eq!(written["mistakes"], json!([]), "{text}");
        assert_eq!(export(&written["text"], "events"), export(&text, "events"), "{text}");
        assert_eq!(form(&written["text"]), form(&text));
    }
}

#[test]
fn a_mistake_is_placed_in_its_field() {
    for (name, pointer, typed, field, line, cause) in [
        ("exam", "/jobs/1/arrival", "soon", "jobs.1.arrival", None, "`soon` is no time"),
        ("exam", "/jobs/2/bursts/1", "", "jobs.2.bursts.1", None, "length of this burst"),
        ("exam", "/jobs/2/bursts/1", "0", "jobs.2", None, "only the first may be 0"),
        ("exam", "/jobs/3/name", "A", "jobs.3.name", None, "another job"),
        ("exam", "/jobs/0/name", "A 1\njob Z", "jobs.0.name", None, "one word"),
        ("exam", "/jobs/0/previous", "3", "jobs.0.estimate", None, "estimated at"),
        ("exam", "/steps", "step\n\nkil 1", "steps", Some(3), "Did you mean `kill`?"),
        ("exam", "/planner/algorithm", "RR", "planner.algorithm", None, "needs the setting"),
        ("mlfq", "/planner/quantum", "2,0", "planner.quantum", None, "more than 0"),
        ("deadlock", "/scripts/0/name", "right", "scripts.1.name", None, "its own name"),
        ("deadlock", "/scripts/2/name", "visitor", "steps", Some(4), "no script `guest`"),
        ("replacement", "/instances/0/replacement", "x", "instances.0.replacement", None, "LRU"),
        ("replacement", "/coordinator/entries", "999999999", "file", None, "256 MiB"),
    ] {
        let mut form = form(&example(name));
        *form.pointer_mut(pointer).unwrap() = typed.into();
        let mistake = &ask("write", json!({"form": form}))["mistakes"][0];
        assert_eq!((&mistake["field"], &mistake["line"]), (&json!(field), &json!(line)), "{typed}");
        assert!(mistake["message"].as_str().unwrap().contains(cause), "{mistake}");
    }
}

#[test]
fn pasted_cells_find_their_columns() {
    let paste = |text: &str, row: usize, column: usize| {
        let mut form = form(&json!("steps = '''\njob X 9\njob Y 9\njob Z 9'''"));
        let columns = ["name", "arrival"];
        let request = json!({"text": text, "jobs": form["jobs"], "columns": columns, "row": row, "column": column});
        form["jobs"] = try_ask("paste", request)?;
        let text = ask("write", json!({"form": form}))["text"].take();
        let steps = text.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("job "));
        Ok::<_, String>(steps.collect::<Vec<_>>().join("; "))
    };
    for (text, row, column, jobs) in [
        ("A\t0\t5\t2\t3\r\nB\t1,5\t2\t0\t0\r\n", 0, 0, "A 5,2,3 at 0; B 2 at 1.5"),
        (
            "Proceso\tPrioridad\tTiempo de llegada\tCPU\tE/S\tCPU\nP 1\t2\t1\t4\t-\t-",
            2,
            1,
            "P_1 4 at 1 priority 2",
        ),
        (
            "| Process | Burst time | Arrival time | Waiting time |\n|---|---|---|---|\n| A | 3 | 1 | 7 |",
            0,
            0,
            "A 3 at 1",
        ),
        ("Arrival,I/O,CPU\n0,2,3", 0, 0, "P1 0,2,3 at 0"),
        ("A 0 5,2,3\nB 2 1", 0, 0, "A 5,2,3 at 0; B 1 at 2"),
        ("4\n5\n6", 1, 2, "X 9 at 0; Y 4 at 0; Z 5 at 0; P4 6"),
        ("Proceso\tLlegada\tCPU\tInicio\tFin\nB\t1\t2\t3\t5", 0, 0, "B 2 at 1"),
        ("Proceso\tInicio\tLlegada\tCPU\nB\t3\t1\t2", 0, 0, "B 2 at 1"),
        ("Proceso\tInicio\tCPU\nB\t3\t2", 0, 0, "B 2 at 3"),
        ("Job;PID;Priority;Final priority;CPU\nB;7;1;4;2", 0, 0, "B 2 priority 1"),
        ("Job,Arrival,CPU\nA,0,\"2,5\"\nB,\"1,5\",3", 0, 0, "A 2.5 at 0; B 3 at 1.5"),
        ("Job,CPU\n\"A;1\",2,\n\nB,3", 0, 0, "A;1 2; B 3"),
        ("Job\t\"Arrival\ntime\"\tCPU\nA\t1\t2", 0, 0, "A 2 at 1"),
        ("|   | Arrival | CPU |\n|:-:|:-:|:-:|\n| A | 1 | 2 |", 0, 0, "A 2 at 1"),
        ("\r\n4\r\n\r\n9\r\n\r\n", 0, 1, "X 9 at 4; Y 9; Z 9 at 9"),
        ("4\n-\n---\n9", 0, 1, "X 9 at 4; Y 9; Z 9 at 9"),
        ("Process Arrival Time Burst Time\nP1 1 5", 0, 0, "P1 5 at 1"),
        ("Process ID  CPU Burst (ms)  I/O Burst  CPU Burst\nP1  1  2  3", 0, 0, "P1 1,2,3"),
        ("Proceso Tiempo de entrada Ráfaga de CPU\nProceso 1 1 5", 0, 0, "Proceso_1 5 at 1"),
        ("Job Burst I/O Burst\nA 1 2 3", 0, 0, "A 1,2,3"),
        ("PID\tAT\tBT\tCT\tTAT\tWT\n1\t2\t3\t5\t3\t0", 0, 0, "1 3 at 2"),
        ("Job\tFinished at\tEstado\tCPU\tEntrada y salida\tCPU\nA\t9\t1\t2\t3\t4", 0, 0, "A 2,3,4"),
        ("#\tProceso\tCPU\n1\tA\t2", 0, 0, "A 2"),
        ("Job Arrival_time Burst(ms)\nA 1 2", 0, 0, "A 2 at 1"),
        ("Proceso A", 0, 0, "Proceso_A 9 at 0; Y 9 at 0; Z 9 at 0"),
        ("Proc 1\r\nProc 2\r\n", 0, 0, "Proc_1 9 at 0; Proc_2 9 at 0; Z 9 at 0"),
    ] {
        assert_eq!(paste(text, row, column).as_deref(), Ok(jobs), "{text}");
    }
    for (text, cause) in [
        ("Job\tColour\nA\t1", "`Colour`"),
        ("Job,Arrival,CPU\nA,0,2,5", "`A 0 2 5` has more cells"),
        ("Job,Arrival,CPU\nA,0,\"2,5", "not closed"),
        ("Job\tArrival\tCPU\r\n", "only headings"),
        ("Job Arrival CPU", "only headings"),
        ("Job Estimación anterior CPU\nA 1 2", "which heading"),
        (&format!("A\t0\t{}1", "1,".repeat(40)), "31 columns"),
    ] {
        let refusal = paste(text, 0, 0).unwrap_err();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}

#[test]
fn a_decimal_comma_is_taken_or_explained() {
    let mut form = form(&example("exam"));
    form["planner"]["alpha"] = "12,5".into();
    let written = ask("write", json!({"form": form}));
    assert_eq!(written["mistakes"], json!([]));
    assert!(written["text"].as_str().unwrap().contains("alpha = 12.5"));

    let mark = |text, answer| try_ask("mark", json!({"text": text, "answer": answer}));
    assert_eq!(mark("steps = 'job A 2.5'", "A 0-2,5").unwrap()["is_right"], true);
    assert!(mark("steps = 'job A 3'", "A 0-2,5").unwrap_err().ends_with("as in 2.5"));
}

#[test]
fn the_player_stops_at_each_unit_and_after_a_kill() {
    let ticks = |text: &Value| stops(text).iter().map(|it| it["tick"].clone()).collect::<Value>();
    assert_eq!(ticks(&example("deadlock")), json!([0, 1, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10, 11]));
    assert_eq!(ticks(&json!("steps = 'job A 1.5 at 2'")), json!([0, 10, 20, 30, 35]));
    assert_eq!(
        ticks(&json!("steps = 'job A 1 at 1000000000'")),
        json!([0, 1_000_000_000, 1_000_000_001])
    );
    assert_eq!(ticks(&json!("steps = '''job A 9\nstep 2\nquit'''")), json!([0, 1, 2]));
    assert_eq!(ticks(&json!("")), json!([0]));
}

#[test]
fn each_stop_shows_its_tick_and_the_last_shows_the_solution() {
    for text in EXAMPLES.iter().map(|it| json!(it.text)) {
        let mut snapshot = Value::Null;
        for stop in stops(&text) {
            snapshot = ask("snapshot", json!({"text": text, "stop": stop}));
            assert_eq!(snapshot["tick"], stop["tick"], "{text}");
        }
        assert_eq!(snapshot["chart"], ask("solve", json!({"text": text}))["picture"]["chart"]);
    }
}

#[test]
fn a_command_that_bears_on_no_job_leaves_the_run_as_it_was() {
    let in_a_step =
        json!("steps = '''\njob A 4\nstep 3\njob B 1\n'''\nplanner.algorithm = 'SJF-CD'");
    for text in [example("exam"), example("two-cpus"), example("mlfq"), in_a_step] {
        for stop in stops(&text) {
            let edit =
                ask("command", json!({"text": text, "stop": stop, "line": "stop-instance Inst1"}));
            assert_eq!(export(&edit["text"], "csv"), export(&text, "csv"), "{edit}");
            let after = stops(&edit["text"]).into_iter().find(|it| it["steps"] == edit["steps"]);
            assert_eq!(after.unwrap()["tick"], stop["tick"]);
        }
    }
}

#[test]
fn a_change_becomes_a_step_and_a_refusal_does_not() {
    let text = example("exam");
    let command =
        |line| try_ask("command", json!({"text": text, "stop": stops(&text)[4], "line": line}));
    assert_eq!(form(&command("kill 1").unwrap()["text"])["steps"], "step 4\nkill 1");
    assert!(command("kill 9").unwrap_err().starts_with("refused"));
    assert_eq!(command("step 3"), Ok(json!({"effect": "step", "tick": 7})));
    assert_eq!(command("why").unwrap()["effect"], "say");
}

#[test]
fn a_huge_run_is_cut_off_and_gives_no_file() {
    let text = "steps = 'job A 1000000000'";
    let picture = &ask("solve", json!({"text": text}))["picture"];
    assert!(picture["cut"].as_str().unwrap().contains("cut off"));
    assert!((40_000..60_000).contains(&picture["chart"]["now"].as_u64().unwrap()));
    let request = json!({"text": text, "title": "t", "algorithms": [], "kind": "csv"});
    assert!(try_ask("export", request).unwrap_err().contains("cut off"));
}

#[test]
fn a_generated_exercise_is_the_command_lines_and_is_marked() {
    let wish = json!({"seed": "7", "algorithm": "RR", "jobs": 4, "io": false, "ties": false});
    let text = ask("generate", wish);
    let mark = |answer| ask("mark", json!({"text": text, "answer": answer}));
    assert_eq!(mark("A 0-4 B 4-8 A 8-11 C 11-14 D 14-17 B 17-20")["is_right"], true);
    assert_eq!(mark("A 0-7")["wrong_unit"], 4);
    assert_eq!(ask("sheet", json!({"text": text}))["units"], 25);
}

#[test]
fn each_choice_of_the_catalog_is_a_good_value() {
    let catalog = ask("catalog", json!({}));
    for (section, pointer) in
        [("planner", "/planner"), ("coordinator", "/coordinator"), ("instance", "/instances/0")]
    {
        for setting in catalog[section].as_array().unwrap() {
            assert_ne!(setting["label"], setting["name"]);
            for choice in setting["choices"].as_array().unwrap() {
                let mut form = form(&json!("planner.quantum = 2\n[[instance]]"));
                form.pointer_mut(pointer).unwrap()[setting["name"].as_str().unwrap()] =
                    choice[0].clone();
                assert_eq!(ask("write", json!({"form": form}))["mistakes"], json!([]));
            }
        }
    }
}
