//! The results of statements and reads when a server crashes before, during or after them.

use super::ClusterExt;
use redistinto_store::{Durability, Folder, Store};
use redistinto_testkit::{Cluster, Relay, Signal};
use std::time::{Duration, UNIX_EPOCH};

const UPDATE: &str = "GET a\nSET a new\nSTORE a";
const NO_DUMPS: [&str; 2] = ["--dump-interval-s", "0"];

#[test]
fn a_confirmed_store_survives_the_death_of_every_process() {
    let mut cluster = Cluster::complete(&[], &[]);
    cluster.esi(UPDATE).finish().exits(0);
    cluster.coordinator.signal(Signal::KILL);
    cluster.instance("Inst1").signal(Signal::KILL).finish();
    cluster.restart_coordinator(&[]).logs("recovered 1 key").logs("Inst1 (1 key)");
    cluster.start_planner(&[]);

    // Until its instance is back the key is unreachable, and never empty.
    let status = cluster.ctl("status a");
    assert!(status["instance"] == "Inst1" && status["reachable"] == false, "{status}");
    assert!(cluster.client().get("a").unwrap_err().to_string().contains("key_unreachable"));
    cluster.start_instance("Inst1", &[]);
    assert_eq!(cluster.get("a").unwrap(), "new");
}

#[test]
fn a_store_whose_set_died_with_the_instance_is_value_lost() {
    for earlier in [None, Some("old")] {
        let mut cluster = Cluster::start(&[]);
        cluster.start_instance("Inst1", &NO_DUMPS);
        cluster.start_planner(&[]);
        earlier.inspect(|value| cluster.put("a", value));
        let mut esi = cluster.esi_after(2, UPDATE);
        cluster.crash_instance("Inst1");
        cluster.start_instance("Inst1", &[]);
        cluster.ctl("resume");
        esi.finish().exits(1).says("stdin:3: value_lost");
        assert_eq!(cluster.get("a").as_deref(), earlier);
    }
}

#[test]
fn an_instance_that_is_back_before_its_key_is_used_goes_unnoticed() {
    let mut cluster = Cluster::complete(&[], &[]);
    let mut esi = cluster.esi_after(2, UPDATE);
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.start_instance("Inst1", &[]);
    cluster.ctl("resume");
    esi.finish().exits(0);
    assert_eq!(cluster.get("a").unwrap(), "new");
}

#[test]
fn an_instance_lost_during_a_store_leaves_either_value_whole() {
    // The `STORE` is lost on its way, or its answer is.
    for (allowed, expected) in [(0, "old"), (1, "new")] {
        let mut cluster = Cluster::start(&[]);
        let relay = Relay::to(&cluster.address);
        cluster
            .start_instance("Inst1", &[&NO_DUMPS[..], &["--coordinator", &relay.address]].concat());
        cluster.start_planner(&[]);
        cluster.put("a", "old");
        let mut esi = cluster.esi_after(2, UPDATE);
        relay.allow(allowed);
        cluster.ctl("resume");
        relay.wait_for_dropped_message();
        cluster.crash_instance("Inst1");
        esi.finish().exits(1).says("stdin:3: outcome_unknown");
        cluster.start_instance("Inst1", &[]);
        assert_eq!([cluster.get("a").unwrap(), cluster.read("data/Inst1/a")], [expected; 2]);
    }
}

#[test]
fn no_token_moves_on_while_a_write_under_it_is_in_flight() {
    let mut cluster = Cluster::start(&[]);
    let relay = Relay::to(&cluster.address);
    cluster.start_instance("Inst1", &["--coordinator", &relay.address]);
    let (guard, other) = (cluster.client().lock("a").unwrap(), cluster.client());
    relay.allow(1);
    let writer = std::thread::spawn(move || guard.write_and_release("new"));
    relay.wait_for_dropped_message();
    assert_eq!(other.try_lock("a").unwrap_err(), redistinto_client::Error::Busy);
    relay.reset();
    assert!(writer.join().unwrap().unwrap_err().to_string().contains("outcome_unknown"));
    cluster.instance("Inst1").logs(" again");
    assert_eq!(other.lock("a").unwrap().get().unwrap().unwrap(), "new");
}

#[test]
fn fences_rise_across_a_crash_and_a_fresh_start_though_the_clock_was_set_back() {
    let mut cluster = Cluster::start(&[]);
    cluster.coordinator.signal(Signal::TERM).finish();
    // What a coordinator leaves behind if its clock was a day fast.
    let mut last = (UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(86_400)).as_micros() as u64;
    let folder = Folder::lock(&cluster.path("data/coordinator")).unwrap();
    let mut store = Store::open(folder, "the coordinator", 0).unwrap();
    store.commit([(b"fence".into(), Some(last.to_be_bytes()))], Durability::Synced).unwrap();
    drop(store);
    for flags in [&[][..], &[], &["--fresh"], &[]] {
        cluster.restart_coordinator(flags);
        let client = cluster.client();
        let fence = client.lock("a").unwrap().fence();
        assert!(fence > std::mem::replace(&mut last, fence), "{flags:?}");
        client.close();
        cluster.client().locks().unwrap();
    }
}
