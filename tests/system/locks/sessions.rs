//! A broken connection or a restart of the coordinator is a pause, and no loss.

use super::{holder, lock, wait_for_queue};
use redistinto_client::blocking::Client;
use redistinto_client::{Error, FailureKind, Loss};
use redistinto_testkit::{Cluster, Relay, Signal, eventually};

/// A test that waited for a lease this long would time out.
const LONG_LEASE: [&str; 2] = ["--lease-s", "3600"];

#[test]
fn a_restart_keeps_the_holder_its_fence_and_the_order_of_the_queue() {
    for (stop, flags) in
        [(Signal::KILL, &[][..]), (Signal::TERM, &[]), (Signal::KILL, &["--fresh"])]
    {
        let mut cluster = Cluster::with_instance(&LONG_LEASE);
        let mut first =
            lock(&cluster, &["--label", "first", "k"], "echo held; read _; redistinto put k 0");
        first.prints("held");
        let append = |n| format!("redistinto put k $(redistinto get k){n}");
        let waiters = [1, 2, 3].map(|n| {
            let waiter = lock(&cluster, &["k"], &append(n));
            wait_for_queue(&cluster, n);
            waiter
        });
        let before = wait_for_queue(&cluster, 3);

        cluster.coordinator.signal(stop).finish();
        cluster.restart_coordinator(&[&LONG_LEASE, flags].concat()).logs("back or over");
        let after = wait_for_queue(&cluster, 3);
        assert_eq!((&after["holder"], &after["fence"]), (&before["holder"], &before["fence"]));

        first.types("\n").finish().exits(0);
        waiters.into_iter().for_each(|mut waiter| drop(waiter.finish().exits(0)));
        assert_eq!(cluster.redistinto(&["get", "k"]).stdout, "0123\n");
    }
}

#[test]
fn nothing_is_granted_while_a_session_is_awaited_also_across_a_second_restart() {
    let mut cluster = Cluster::with_instance(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    let away =
        Client::connect(redistinto_client::Config::new(&relay.address).label("away")).unwrap();
    let guard = away.lock("k").unwrap();
    relay.allow(0);
    // The lease on record counts, not this one.
    cluster.restart_coordinator(&["--lease-s", "1"]);
    cluster.restart_coordinator(&["--lease-s", "2"]);

    let listed = cluster.redistinto(&["locks"]).exits(0).stdout;
    assert!(listed.contains("awaited") && listed.contains("away (59m"), "{listed}");
    cluster.redistinto(&["locks", "--json"]).exits(0).says("away");
    let mut other = lock(&cluster, &["-n", "other"], "true");
    let mut delegate = cluster.command("redistinto", &["put", "k", "lent"]);
    let mut delegate = redistinto_testkit::Process::spawn(
        delegate.env("REDISTINTO_GRANTS", guard.delegate().encode()),
    );
    wait_for_queue(&cluster, 1);
    assert!(delegate.is_running());

    relay.reset();
    other.finish().exits(0);
    delegate.finish().exits(0);
    assert_eq!(guard.get().unwrap().as_deref(), Some("lent"));
    cluster.redistinto(&["lock", "-n", "k", "true"]).exits(1).says("busy");
}

#[test]
fn a_session_that_never_comes_back_costs_one_lease() {
    let mut cluster = Cluster::start(&["--lease-s", "2"]);
    let relay = Relay::to(&cluster.address);
    let mut gone = holder(&cluster, &["--coordinator", &relay.address, "--label", "gone", "k"]);
    relay.allow(0);
    cluster.restart_coordinator(&LONG_LEASE);
    cluster.redistinto(&["lock", "k", "true"]).exits(0);
    cluster.coordinator.logs("gone did not come back");
    gone.finish().exits(75);
}

#[test]
fn a_command_that_ends_while_the_coordinator_is_away_does_not_hold_up_its_start() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let mut job = lock(&cluster, &["k"], "echo held; read _; echo done; exit 3");
    job.prints("held");
    cluster.coordinator.signal(Signal::KILL).finish();
    job.types("\n").prints("done");
    cluster.restart_coordinator(&LONG_LEASE);
    job.finish().exits(3);
    cluster.restart_coordinator(&LONG_LEASE);
    cluster.redistinto(&["lock", "-n", "k", "true"]).exits(0);
}

#[test]
fn a_connection_that_breaks_at_any_message_loses_no_update_and_repeats_none() {
    let cluster = Cluster::with_instance(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    let client = Client::connect(&relay.address).unwrap();
    // A lock, a read and a write are six messages.
    for passed in 0..6 {
        relay.allow(passed);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let guard = client.lock("n").unwrap();
                let n = client.get_under(&guard.delegate()).unwrap();
                let n: usize = n.map_or(0, |n| n.parse().unwrap());
                guard.write_and_release((n + 1).to_string()).unwrap();
            });
            relay.wait_for_dropped_message();
            if passed == 5 {
                // Only the answer is lost. Carrying the write out again would undo this one.
                cluster.redistinto(&["put", "n", "60"]).exits(0);
            }
            relay.reset();
        });
        let expected = if passed == 5 { 60 } else { passed + 1 };
        assert_eq!(client.get("n").unwrap(), Some(expected.to_string()));
    }
}

#[test]
fn a_write_whose_answer_a_restart_loses_is_unknown_and_its_grant_is_not_reclaimed() {
    let mut cluster = Cluster::with_instance(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    let client = Client::connect(&relay.address).unwrap();
    let (guard, kept) = (client.lock("k").unwrap(), client.lock("kept").unwrap());
    relay.allow(1);
    let writer = std::thread::spawn(|| guard.write_and_release("first"));
    relay.wait_for_dropped_message();
    cluster.redistinto(&["put", "k", "second"]).exits(0);
    cluster.restart_coordinator(&LONG_LEASE);
    relay.reset();

    let Err(Error::Failed(failure)) = writer.join().unwrap() else { panic!("it cannot be known") };
    assert_eq!(failure.kind, FailureKind::OutcomeUnknown);
    kept.write("still mine").unwrap();
    assert_eq!(client.try_lock("k").unwrap().get().unwrap().as_deref(), Some("second"));
}

#[test]
fn no_call_waits_for_a_long_gone_instance_while_another_comes_and_goes() {
    let mut cluster = Cluster::with_instance(&LONG_LEASE);
    cluster.redistinto(&["put", "k", "v"]).exits(0);
    cluster.instance("Inst1").signal(Signal::KILL).finish();
    let mut reader = cluster.spawn("redistinto", &["get", "k"]);
    let ended = std::thread::spawn(move || _ = reader.finish().exits(69).says("key_unreachable"));
    eventually("the read fails although Inst2 never stays away for long", || {
        cluster.start_instance("Inst2", &[]).signal(Signal::KILL).finish();
        ended.is_finished().then_some(())
    });
    ended.join().unwrap();
}

#[tokio::test]
async fn calls_wait_for_an_instance_whose_connection_was_reset() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    cluster.start_instance("Inst1", &["--coordinator", &relay.address]);
    cluster.redistinto(&["put", "k", "old"]).exits(0);
    let client = redistinto_client::Client::connect(&cluster.address).await.unwrap();
    let (known, new) = (client.lock("k").await.unwrap(), client.lock("new").await.unwrap());
    cluster.instance("Inst1").signal(Signal::STOP);
    relay.reset();
    cluster.coordinator.logs("Inst1 left");
    let thaw = async {
        // This is answered after the coordinator has read the three calls before it.
        assert!(client.health().await.is_err());
        cluster.instance("Inst1").signal(Signal::CONT);
    };
    let (read, written, placed, ()) =
        tokio::join!(biased; client.get("k"), known.write("v"), new.write("v"), thaw);
    assert_eq!((read, written, placed), (Ok(Some("old".into())), Ok(()), Ok(())));
}

#[test]
fn an_unlock_that_is_lost_with_the_connection_is_told_again() {
    let cluster = Cluster::start(&LONG_LEASE);
    let relay = Relay::to(&cluster.address);
    let client = Client::connect(&relay.address).unwrap();
    let guard = client.lock("k").unwrap();
    relay.allow(0);
    let mut unlock = cluster.spawn("redistinto", &["unlock", "k"]);
    relay.wait_for_dropped_message();
    relay.reset();
    assert_eq!(guard.lost(), Loss::Unlocked);
    drop(guard);
    unlock.finish().exits(0);
}

#[test]
fn the_longest_hold_still_ends_a_grant_after_a_restart() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let mut job = holder(&cluster, &["--max-hold", "3", "k"]);
    cluster.restart_coordinator(&LONG_LEASE);
    job.logs("longest hold").finish().exits(75);
}

#[test]
fn a_coordinator_that_has_lost_its_folder_tells_the_holder() {
    let mut cluster = Cluster::start(&LONG_LEASE);
    let client = Client::connect(&cluster.address).unwrap();
    let guard = client.lock("k").unwrap();
    cluster.restart_coordinator(&["--data-dir", "elsewhere"]);
    assert_eq!(guard.lost(), Loss::Over);
    drop(guard);
    eventually("the same client locks again", || client.try_lock("k").ok().map(drop));
}

#[test]
fn a_list_of_addresses_finds_the_one_that_answers() {
    let cluster = Cluster::with_instance(&[]);
    // It accepts connections and says nothing, as a frozen server does.
    let frozen = std::net::TcpListener::bind(Cluster::any_port()).unwrap();
    let list = format!("{}, {}", frozen.local_addr().unwrap(), cluster.address);
    lock(&cluster, &["--coordinator", &list, "k"], "redistinto put k 1").finish().exits(0);
    cluster.redistinto(&["get", "--coordinator", "a:1,", "k"]).exits(2).says("a host and a port");
}
