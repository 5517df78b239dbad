//! Who may use a folder or a name, and starting over with `--fresh`.

use super::damage::refused;
use super::{ClusterExt, contents};
use redistinto_testkit::{Cluster, Signal};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn the_later_of_two_is_refused_and_the_first_goes_on() {
    let cluster = Cluster::complete(&[], &[]);
    cluster.put("a", "1");
    let port = Cluster::any_port();
    for (program, flags, reason) in [
        ("instance", &[][..], "another process is using the folder \"data/Inst1\""),
        ("instance", &["--fresh"], "another process is using"),
        ("instance", &["--name", "Inst2", "--mount", "data/Inst1"], "another process is using"),
        ("instance", &["--mount", "elsewhere"], "Inst1 is already connected"),
        ("instance", &["--mount", "elsewhere", "--fresh"], "Inst1 is already connected"),
        ("coordinator", &["--listen", &port], "another process is using"),
        ("coordinator", &["--listen", &port, "--fresh"], "another process is using"),
        ("coordinator", &["--listen", &cluster.address, "--data-dir", "unmade"], "cannot listen"),
        ("planner", &["--listen", &port], "it already has a planner"),
    ] {
        cluster.spawn(program, flags).finish().exits(2).says(reason);
    }
    assert!(!cluster.path("unmade").exists());
    assert_eq!(cluster.get("a").unwrap(), "1");
    cluster.esi("GET a\nSET a 2\nSTORE a").finish().exits(0);
}

#[test]
fn a_name_and_its_folder_belong_together() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "1");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.restart_coordinator(&[]);
    let instance = |flags| cluster.spawn("instance", flags).finish().exits(2);
    instance(&["--mount", "elsewhere"]).says("knows Inst1 with another folder, which has 1 key");

    // The identity is in the folder, so it may be moved.
    fs::rename(cluster.path("data/Inst1"), cluster.path("moved")).unwrap();
    cluster.start_instance("Inst1", &["--mount", "moved"]);
    assert_eq!(cluster.get("a").unwrap(), "1");
}

#[test]
fn a_folder_of_another_owner_is_refused_even_with_fresh() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "1");
    cluster.stop_instance("Inst1", Signal::TERM).exits(0);
    cluster.coordinator.signal(Signal::TERM).finish().exits(0);
    for (server, name, folder, owner) in [
        ("instance", &["--name", "Inst2"][..], "data/Inst1", "instance Inst1"),
        ("instance", &[], "data/coordinator", "the coordinator"),
        ("coordinator", &[], "data/Inst1", "instance Inst1"),
    ] {
        for flags in [name, &[name, &["--fresh"]].concat()] {
            refused(&cluster, server, &contents(&cluster.path(folder)), flags)
                .says(&format!("belongs to {owner}"));
        }
    }
}

#[test]
fn a_hard_linked_copy_of_a_running_server_is_refused_and_harms_nothing() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "before");
    for path in contents(&cluster.path("data")).keys() {
        let link = cluster.path("copy").join(path);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        fs::hard_link(cluster.path("data").join(path), link).unwrap();
    }
    let port = Cluster::any_port();
    for (server, flags) in [
        ("instance", &["--mount", "copy/Inst1"][..]),
        ("coordinator", &["--data-dir", "copy/coordinator", "--listen", &port]),
    ] {
        let before = contents(&cluster.path("data/Inst1"));
        cluster.spawn(server, flags).finish().exits(2).says("another process is using");
        assert!(contents(&cluster.path("data/Inst1")) == before);
    }
    cluster.put("b", "after");
    cluster.crash_instance("Inst1");
    cluster.restart_coordinator(&[]);
    cluster.start_instance("Inst1", &[]);
    assert_eq!(["a", "b"].map(|key| cluster.get(key).unwrap()), ["before", "after"]);
}

#[test]
fn new_folders_and_files_are_private_to_their_user() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "1");
    cluster.start_instance("Inst1", &["--fresh"]);
    cluster.put("b", "2");
    let files = contents(cluster.dir());
    assert!(files.keys().any(|path| path.iter().any(|name| name == "set-aside")));
    for path in files.keys().flat_map(|file| file.ancestors()).filter(|path| *path != "") {
        let mode = fs::metadata(cluster.dir().join(path)).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path:?} has mode {mode:o}");
    }
}

#[test]
fn a_fresh_instance_keeps_its_name_and_sets_aside_a_folder_that_still_works() {
    let mut cluster = Cluster::with_instance(&[]);
    cluster.put("a", "1");
    cluster.start_instance("Inst1", &["--fresh"]).logs("the old state is now in");
    assert!(cluster.get("a").is_none() && !cluster.path("data/Inst1/a").exists());

    cluster.instances.clear();
    let aside = cluster.path("data/Inst1/.redistinto/set-aside").read_dir().unwrap().next();
    cluster.restart_coordinator(&["--fresh"]);
    cluster.start_instance("Inst1", &["--mount", aside.unwrap().unwrap().path().to_str().unwrap()]);
    assert_eq!(cluster.get("a").unwrap(), "1");
}

#[test]
fn a_fresh_coordinator_adopts_what_the_instances_have() {
    let mut cluster = Cluster::complete(&[], &[]);
    cluster.set("a", "1");
    cluster.restart_coordinator(&["--fresh"]).logs("Inst1 joined with 1 key");
    assert_eq!(cluster.get("a").unwrap(), "1");
    assert_eq!(cluster.read("data/coordinator/operations.log"), "");
    let aside = contents(&cluster.path("data/coordinator/.redistinto/set-aside"));
    assert!(aside.iter().any(|(path, log)| path.ends_with("operations.log") && !log.is_empty()));
}

#[test]
fn a_second_test_in_the_same_folder_is_told_of_the_first_and_how_to_start_clean() {
    let script = "GET a\nSET a 1\nSTORE a\nGET b\nSET b 2\nSTORE b";
    let mut cluster = Cluster::complete(&["--entries", "8", "--entry-size", "100"], &[]);
    cluster.start_instance("Inst2", &[]);
    cluster.put("long", &"x".repeat(500));
    cluster.put("b", "on Inst2");
    cluster.instances.clear();

    let sizes = ["--entries", "4", "--entry-size", "2"];
    let coordinator = cluster.restart_coordinator(&sizes);
    coordinator.logs("recovered 2 keys").logs("Inst1 (1 key), Inst2 (1 key)").logs("`--fresh`");
    cluster.start_instance("Inst1", &[]).logs("recovered 1 key").logs("`--fresh`");
    cluster.start_planner(&[]);
    assert_eq!(cluster.get("long").unwrap().len(), 500, "what no longer fits stays on disk");
    cluster.esi(script).finish().exits(1).says("b is on Inst2").says("`redistinto forget");

    cluster.instances.clear();
    cluster.restart_coordinator(&[&sizes[..], &["--fresh"]].concat());
    cluster.start_instance("Inst1", &["--fresh"]);
    cluster.start_planner(&[]);
    cluster.esi(script).finish().exits(0);
    assert_eq!(cluster.get("long"), None);
}

#[test]
fn other_sizes_reload_a_running_instance_and_lose_nothing() {
    let mut cluster = Cluster::complete(&[], &[]);
    for (key, value) in [("c", "33"), ("b", "too long now"), ("a", "1")] {
        cluster.set(key, value);
    }
    cluster
        .restart_coordinator(&["--entries", "3", "--entry-size", "1"])
        .logs("joined with 3 keys");
    cluster.planner().logs("joined the coordinator again");
    let table = cluster.ctl("entries Inst1");
    let places = table["values"].as_array().unwrap().iter();
    let places: Vec<_> = places.map(|at| format!("{} {}", at["key"], at["first"])).collect();
    assert_eq!(places, [r#""a" 0"#, r#""c" 1"#]);
    assert_eq!(cluster.get("b").unwrap(), "too long now");
}

/// After a reset of its machine, nothing closes an instance's old connection.
#[test]
fn an_instance_back_from_a_reset_waits_out_its_old_lease() {
    let mut cluster = Cluster::with_instance(&["--lease-s", "3"]);
    cluster.put("a", "1");
    cluster.instance("Inst1").signal(Signal::STOP);
    super::replace_contents(
        &cluster.path("rebooted"),
        &super::contents(&cluster.path("data/Inst1")),
    );
    let mut rebooted = cluster.spawn("instance", &["--mount", "rebooted"]);
    rebooted.prints("joined ");
    assert_eq!(cluster.get("a").unwrap(), "1");
}
