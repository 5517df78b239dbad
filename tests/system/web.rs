//! `redistinto web`, over plain HTTP. What the pages draw is tested in `tests/browser`.

use redistinto_testkit::{Cluster, Process, Signal, TIMEOUT};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

struct Web {
    process: Process,
    address: String,
}

impl Web {
    fn start(cluster: &Cluster) -> Self {
        let mut process = cluster.spawn("redistinto", &["web", "--listen", "127.0.0.1:0"]);
        Self { address: process.line_after("listening on "), process }
    }

    /// In `headers`, `OWN` stands for this server's address. HTTP/1.0 keeps the answer unchunked.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> TcpStream {
        let headers = headers.join("\r\n").replace("OWN", &self.address);
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let length = body.len();
        let text =
            format!("{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    fn status(&self, request: &str, headers: &[&str], body: &str) -> u16 {
        let mut line = [0; 12];
        self.send(request, headers, body).read_exact(&mut line).unwrap();
        String::from_utf8_lossy(&line[9..]).parse().unwrap()
    }

    fn answer(&self, request: &str, body: &str) -> String {
        std::io::read_to_string(self.send(request, OWN, body)).unwrap()
    }

    fn command(&self, line: &str) -> Value {
        let answer = self.answer("POST /command", line);
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).expect(&answer)
    }

    fn page(&self) -> Page {
        Page(BufReader::new(self.send("GET /events", OWN, "")))
    }
}

const OWN: &[&str] = &["Host: OWN", "Origin: http://OWN"];

struct Page(BufReader<TcpStream>);

impl Page {
    /// The first picture that has `expected` at this JSON pointer.
    #[track_caller]
    fn shows(&mut self, pointer: &str, expected: Value) -> Value {
        self.until(|picture| picture.pointer(pointer) == Some(&expected))
    }

    #[track_caller]
    fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let (start, mut picture) = (Instant::now(), Value::Null);
        let lines = (&mut self.0).lines().map_while(Result::ok);
        for line in lines.take_while(|_| start.elapsed() < TIMEOUT) {
            if let Some(data) = line.strip_prefix("data: ") {
                picture = serde_json::from_str(data).unwrap();
                if wanted(&picture) {
                    return picture;
                }
            }
        }
        panic!("the picture never came; the last was {picture:#}");
    }
}

#[test]
fn a_late_page_gets_the_past_and_can_clear_a_deadlock() {
    let cluster = Cluster::complete(&[], &["--paused", "--blocked-keys", "gate"]);
    let mut first = cluster.esi("GET a\nGET gate\nGET b");
    let mut second = cluster.esi("GET b\nGET a");
    for command in ["settle", "unblock gate", "settle"] {
        assert_eq!(cluster.ctl(command)["ok"], true);
    }

    let web = Web::start(&cluster);
    let mut page = web.page();
    let picture = page.shows("/cycles/total", json!(1));
    assert_eq!(
        picture["chart"]["rows"]["items"][1]["bars"],
        json!([[0, 2, "ready"], [2, 4, "running"], [4, 6, "blocked", "a"]])
    );
    assert_eq!(picture["arrows"]["total"], 2);
    assert_eq!(web.command("kill 2")["ok"], true);
    second.finish().exits(1);
    page.shows("/cycles/total", json!(0));
    assert_eq!(web.command("kill 9")["message"], "there is no ESI 9");
    web.command("resume");
    first.finish().exits(0);
}

#[test]
fn a_job_that_is_queued_for_io_is_not_drawn_as_doing_it() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let _jobs = ["A 1,5,1", "B 1,2,1"].map(|job| {
        let mut esi = cluster.spawn("esi", &["--job", job]);
        esi.prints("ESI ");
        esi
    });
    let web = Web::start(&cluster);
    let (mut page, second) = (web.page(), "/chart/rows/items/1/bars");
    web.command("step 4");
    page.shows(second, json!([[0, 1, "ready"], [1, 2, "running"], [2, 4, "queued"]]));
    web.command("step 3");
    page.shows(second, json!([[0, 1, "ready"], [1, 2, "running"], [2, 6, "queued"], [6, 7, "io"]]));
}

#[test]
fn only_the_servers_own_pages_may_command() {
    let cluster = Cluster::complete(&[], &["--paused"]);
    let web = Web::start(&cluster);
    let foreign_headers: [&[&str]; 6] = [
        &["Host: OWN"],
        &["Host: OWN", "Origin: null"],
        &["Host: OWN", "Origin: http://other.example"],
        &["Host: OWN", "Origin: http://127.0.0.1:1"],
        &["Host: rebound.example", "Origin: http://rebound.example"],
        &["Origin: http://OWN"],
    ];
    for headers in foreign_headers {
        assert_eq!(web.status("POST /command", headers, "step"), 403, "{headers:?}");
    }
    assert_eq!(web.status("GET /events", &["Host: rebound.example"], ""), 403);
    let cross_site = |dest| ["Host: OWN", "Sec-Fetch-Site: cross-site", dest];
    assert_eq!(web.status("GET /events", &cross_site("Sec-Fetch-Dest: empty"), ""), 403);
    assert_eq!(web.status("GET /", &cross_site("Sec-Fetch-Dest: document"), ""), 200);
    assert_eq!(web.status("GET /command", OWN, "step"), 405);
    assert_eq!(web.status("POST /command", OWN, &format!("step{}", " ".repeat(9000))), 413);
    for line in ["quit", "status k", "", "kill x"] {
        assert_eq!(web.status("POST /command", OWN, line), 400, "{line}");
    }
    assert_eq!(web.status("POST /demo/run", OWN, "{}"), 400);
    assert_eq!(cluster.ctl("ps")["tick"], 0);

    let tunnelled = ["Host: localhost:9", "Origin: http://localhost:9"];
    assert_eq!(web.status("POST /command", &tunnelled, "step"), 200);
    assert_eq!(cluster.ctl("ps")["tick"], 1);
    let page = web.answer("GET /", "");
    assert!(page.contains("default-src 'none'") && page.contains("frame-ancestors 'none'"));
}

#[test]
fn it_serves_loopback_only_and_stops_cleanly() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.redistinto(&["keygen", "cluster.pem"]).exits(0);
    let web = |flags: &[&str]| cluster.redistinto(&[&["web", "--listen"], flags].concat());
    web(&["0.0.0.0:0", "--credentials", "cluster.pem"]).exits(2).says("loopback only");
    web(&[&cluster.address]).exits(2).says("choose another with `--listen`");
    web(&["127.0.0.1:0", "--planner", &cluster.address]).exits(2).says("cannot use the planner");
    cluster.redistinto(&["up", "--web", "0.0.0.0:0"]).exits(2).says("loopback only");
    cluster.redistinto(&["up", "--web", "8002"]).exits(2).says("write a host and a port");

    for signal in [Signal::INT, Signal::TERM] {
        let mut web = Web::start(&cluster);
        let mut page = web.page();
        page.shows("/tick", json!(0));
        let finished = web.process.signal(signal).finish().exits(0);
        assert_eq!(finished.stdout, format!("listening on {}\n", web.address));
    }
}

#[test]
fn it_outlives_the_planner_and_the_coordinator() {
    let mut cluster = Cluster::complete(&[], &[]);
    cluster.esi("GET a").finish().exits(0);
    let web = Web::start(&cluster);
    let mut page = web.page();
    page.shows("/queues/ended/total", json!(1));

    cluster.planner = None;
    page.until(|picture| picture["trouble"].is_string());
    assert_eq!(web.command("pause")["ok"], false);
    cluster.start_planner(&[]);
    let picture = page.shows("/connection", json!(2));
    assert_eq!(
        [&picture["paused"], &picture["chart"]["rows"]["total"]],
        [&json!(false), &json!(0)]
    );

    cluster.coordinator.signal(Signal::KILL);
    page.shows("/trouble", json!("the planner is waiting for the coordinator"));
    cluster.restart_coordinator(&[]);
    page.shows("/instances/items/0/connected", json!(true));
}

#[test]
fn a_frozen_instance_does_not_freeze_the_page() {
    let mut cluster = Cluster::complete(&["--lease-s", "600"], &["--paused"]);
    let web = Web::start(&cluster);
    let mut page = web.page();
    page.shows("/instances/items/0/table/free", json!(65536));
    cluster.instance("Inst1").signal(Signal::STOP);
    for tick in 1..=3 {
        web.command("step");
        page.shows("/tick", json!(tick));
    }
}

#[test]
fn pages_are_limited_and_unread_ones_hold_up_no_one() {
    let cluster = Cluster::complete(&[], &[]);
    let web = Web::start(&cluster);
    let mut pages: Vec<_> = (0..64).map(|_| web.page()).collect();
    pages.iter_mut().for_each(|page| _ = page.shows("/tick", json!(0)));
    assert_eq!(web.status("GET /events", OWN, ""), 503);

    let script: String = (0..2000).map(|n| format!("GET k{n}\nSET k{n} v\n")).collect();
    web.command("pause");
    let _holder = cluster.esi(&(script + "GET last"));
    web.command("step 4000");
    let picture = pages[0].until(|picture| {
        picture["tick"] == 4000
            && picture["tokens"]["total"] == 2000
            && picture["instances"]["items"][0]["table"]["in_memory"] == 2000
    });
    let listed = |pointer| picture.pointer(pointer).unwrap().as_array().unwrap().len();
    assert_eq!((listed("/tokens/items"), listed("/instances/items/0/table/values")), (100, 1024));
    assert_eq!(listed("/log"), 100);

    // Far down in key order, but awaited, so it is listed first.
    let _waiter = cluster.esi("GET k999");
    cluster.ctl("block last 1");
    web.command("step");
    let picture = pages[0].shows("/tokens/items/0/key", json!("k999"));
    assert_eq!(picture["arrows"]["items"][0]["to"]["name"], "ESI 1");
}

#[test]
fn with_credentials_the_cluster_needs_the_secret_from_the_printed_url() {
    let mut cluster = Cluster::start(&[]);
    cluster.redistinto(&["keygen", "c.pem"]).exits(0);
    let credentials = ["--credentials", "c.pem"];
    cluster.restart_coordinator(&credentials);
    cluster.start_planner(&credentials);
    let any = "127.0.0.1:0";
    let up = ["up", "--data", "up", "--coordinator", any, "--planner", any, "--web", any];
    let mut secrets = vec!["0".to_string(), String::new()];
    for arguments in [&up[..], &["web", "--listen", any]] {
        let mut process = cluster.spawn("redistinto", &[arguments, &credentials].concat());
        let url = process.line_after("the live page is on http://");
        let (address, secret) = url.split_once("/#secret=").expect(&url);
        let web = Web { process, address: address.into() };
        let wrong = secrets.iter().map(|other| format!("?secret={other}"));
        for query in wrong.chain([String::new()]) {
            assert_eq!(web.status(&format!("GET /events{query}"), OWN, ""), 403);
            assert_eq!(web.status(&format!("POST /command{query}"), OWN, "step"), 403);
        }
        assert!(web.answer(&format!("POST /command?secret={secret}"), "step").contains("tick 1"));
        let events = web.send(&format!("GET /events?secret={secret}"), OWN, "");
        Page(BufReader::new(events)).shows("/tick", json!(1));
        let page = web.answer("GET /", "");
        assert!(page.contains("<html") && !page.contains(secret));
        secrets.push(secret.into());
    }
}

#[test]
fn a_late_page_counts_the_evictions_that_came_before_it() {
    let cluster = Cluster::complete(&["--entries", "2"], &[]);
    cluster.esi("GET a\nSET a 1\nGET b\nSET b 2\nGET c\nSET c 3").finish().exits(0);
    let web = Web::start(&cluster);
    let picture = web.page().shows("/instances/items/0/table/evictions", json!(1));
    let latest = &picture["instances"]["items"][0]["table"]["rearrangements"][0];
    assert_eq!(latest["title"], "Room for c: 1 eviction");
    assert_eq!(latest["stages"][0]["victims"], json!(["a"]));
}

#[test]
fn steps_from_several_pages_at_once_all_count() {
    let cluster = Cluster::complete(&["--delay-ms", "50"], &["--paused"]);
    let _esi = cluster.esi(&"GET a\n".repeat(20));
    let web = Web::start(&cluster);
    let requests: Vec<_> = (0..8).map(|_| web.send("POST /command", OWN, "step")).collect();
    requests.into_iter().for_each(|request| _ = std::io::read_to_string(request).unwrap());
    assert_eq!(cluster.ctl("ps")["tick"], 8);
}

#[test]
fn a_command_about_an_earlier_planner_or_holder_does_nothing() {
    let cluster = Cluster::complete(&[], &["--paused", "--blocked-keys", "gate"]);
    let _esis = [cluster.esi("GET gate"), cluster.esi("GET gate")];
    let web = Web::start(&cluster);
    assert_eq!(web.command("kill 1\n{\"connection\": 7}")["ok"], false);
    let unblock = |picture: Value| {
        let shown = json!({"connection": 1, "token": picture["tokens"]["items"][0]["state"]});
        [(); 2].map(|()| web.command(&format!("unblock gate\n{shown}"))["ok"] == true)
    };
    for command in ["block gate 1", "settle"] {
        assert_eq!(cluster.ctl(command)["ok"], true);
    }
    // The first `unblock` wakes ESI 1, and the second gives the token to ESI 2.
    for waiters in [2, 1] {
        let picture = web.page().shows("/tokens/items/0/queue/total", json!(waiters));
        assert_eq!(unblock(picture), [true, false]);
    }
    web.page().shows("/tokens/items/0/holder/name", json!("ESI 2"));
}

#[test]
fn the_console_of_a_scenario_with_a_page_moves_through_its_steps() {
    let (cluster, any) = (Cluster::start(&[]), "127.0.0.1:0");
    let up = ["up", "deadlock.toml", "--coordinator", any, "--planner", any, "--web", any];
    let mut process = cluster.spawn("redistinto", &up);
    let address = process.line_after("the live page is on http://").replace('/', "");
    let mut web = Web { process, address };
    let mut page = web.page();
    for connection in [1, 2] {
        let picture = page.shows("/connection", json!(connection));
        assert_eq!([&picture["tick"], &picture["scenario"]["done"]], [0, 1]);
        web.process.types("step 6\n");
        assert_eq!(page.shows("/scenario/done", json!(5))["cycles"]["total"], 1);
        web.process.types("settle\n");
        assert_eq!(page.shows("/scenario/done", json!(10))["queues"]["ended"]["total"], 3);
        assert_eq!(web.command("restart")["ok"], true);
    }
    web.process.types("quit\n");
    assert_eq!(web.process.finish().exits(0).stderr, "");
}
