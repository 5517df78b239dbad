use super::state::Instance;
use crate::instance::disk::{Change, Disk};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redistinto_protocol::messages::instance::{Report, Request, Roster, Written};
use redistinto_protocol::{Eviction, Key, Layout, Replacement, Value};
use std::collections::BTreeMap;
use std::io;
use strum::VariantArray;

#[derive(Default)]
struct MemoryDisk {
    committed: BTreeMap<Key, Value>,
    files: BTreeMap<Key, Value>,
    syncs: usize,
    full: bool,
    broken: bool,
}

fn put(map: &mut BTreeMap<Key, Value>, key: &Key, value: Option<&Value>) {
    map.remove(key);
    map.extend(value.map(|value| (key.clone(), value.clone())));
}

impl Disk for MemoryDisk {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        Ok(self.committed.get(key).cloned())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        self.committed.clone().into_iter().for_each(|(key, value)| visit(key, value));
        Ok(())
    }

    fn room(&mut self, _: usize) -> io::Result<()> {
        if self.full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        if self.broken {
            return Err(io::Error::other("broken"));
        }
        changes.iter().for_each(|(key, c)| put(&mut self.committed, key, c.value.as_ref()));
        self.syncs += usize::from(sync);
        Ok(())
    }

    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()> {
        put(&mut self.files, key, value);
        Ok(())
    }

    fn roster(&mut self) -> io::Result<Option<Roster>> {
        Ok(None)
    }

    fn save_roster(&mut self, _: &Roster) -> io::Result<()> {
        Ok(())
    }

    fn set_aside(&mut self, _: &Key, _: &Value) -> io::Result<()> {
        Ok(())
    }
}

fn joined(entries: u64, replacement: Replacement) -> Instance<MemoryDisk> {
    let mut instance = Instance::new(MemoryDisk::default(), replacement);
    instance.join(Layout { entries, entry_size: 4, evicted: Eviction::Keep }).unwrap();
    instance
}

fn set(key: &str, value: &str, durable: bool) -> Request {
    Request::Set { key: key.parse().unwrap(), value: value.parse().unwrap(), durable }
}

fn update(key: &str, read: Option<&str>, value: &str) -> Request {
    let read = read.map(|read| read.parse::<Value>().unwrap().digest());
    Request::Update { key: key.parse().unwrap(), read, value: value.parse().ok() }
}

fn read(key: &str) -> Request {
    Request::Read(key.parse().unwrap())
}

/// One word for each report: the value, "ok" or the error's name.
fn turn(instance: &mut Instance<MemoryDisk>, requests: &[Request]) -> Vec<String> {
    let word = |report| match report {
        Report::Written(Written { result: Err(failure), .. }) | Report::Value(Err(failure)) => {
            failure.kind.name().into()
        }
        Report::Value(Ok(value)) => value.map_or("none".into(), Value::into_string),
        _ => "ok".into(),
    };
    let mut words = Vec::new();
    instance.turn(requests, |report| words.push(word(report))).unwrap();
    words
}

#[test]
fn the_writes_of_one_turn_share_one_sync() {
    let mut instance = joined(8, Replacement::Circ);
    turn(&mut instance, &[set("a", "1", true), set("b", "2", true), set("c", "3", false)]);
    assert_eq!((instance.disk.syncs, instance.disk.files.len()), (1, 2));
}

#[test]
fn only_the_first_of_a_run_of_updates_waits_for_its_file() {
    let mut instance = joined(8, Replacement::Circ);
    let mut file_after = |request| {
        match request {
            Some(request) => assert_eq!(turn(&mut instance, &[request]), ["ok"]),
            None => instance.write_late_files(),
        }
        instance.disk.files.values().next().map_or("none".into(), Value::to_string)
    };
    let files = [
        Some(update("a", None, "1")),
        Some(update("a", Some("1"), "2")),
        None,
        None,
        Some(update("a", Some("2"), "3")),
        Some(update("a", Some("3"), "4")),
        Some(set("a", "5", true)),
        Some(update("a", Some("5"), "6")),
        Some(Request::Delete("a".parse().unwrap())),
        None,
    ];
    assert_eq!(
        files.map(&mut file_after),
        ["1", "1", "2", "2", "3", "3", "5", "5", "none", "none"]
    );
}

#[test]
fn a_full_disk_refuses_and_changes_nothing() {
    let mut instance = joined(1, Replacement::Circ);
    turn(&mut instance, &[set("a", "old", false)]);
    instance.disk.full = true;
    let got =
        turn(&mut instance, &[set("a", "new", true), set("b", "x", false), read("a"), read("b")]);
    assert_eq!(got, ["storage_failed", "storage_failed", "old", "none"]);
}

#[test]
fn a_write_in_doubt_is_neither_confirmed_nor_seen_until_it_is_durable() {
    let mut instance = joined(8, Replacement::Circ);
    instance.disk.broken = true;
    assert_eq!(turn(&mut instance, &[set("a", "new", true)]), ["outcome_unknown"]);
    assert_eq!(turn(&mut instance, &[read("a")]), ["storage_failed"]);
    instance.disk.broken = false;
    assert_eq!(turn(&mut instance, &[read("a")]), ["new"]);
    assert_eq!(instance.disk.syncs, 1);
}

#[test]
fn a_dropped_value_is_not_given_up_until_its_removal_is_durable() {
    let layout = Layout { entries: 1, entry_size: 4, evicted: Eviction::Drop };
    let mut instance = joined(1, Replacement::Circ);
    instance.join(layout).unwrap();
    turn(&mut instance, &[set("a", "old", true)]);
    instance.disk.broken = true;
    assert!(instance.turn(&[set("b", "new", false)], drop).is_err());
    assert!(instance.join(layout).is_err());
    instance.disk.broken = false;
    assert_eq!(instance.join(layout).unwrap()[0], Report::Offer(vec!["b".parse().unwrap()]));
    assert!(instance.disk.committed.is_empty());
}

#[test]
fn a_store_confirms_only_the_expected_value() {
    let mut instance = joined(8, Replacement::Circ);
    let store = |value: &str| Request::Store {
        key: "a".parse().unwrap(),
        expected: Some(value.parse::<Value>().unwrap().digest()),
    };
    let got = turn(&mut instance, &[store("1"), set("a", "1", false), store("2"), store("1")]);
    assert_eq!(got, ["value_lost", "ok", "value_lost", "ok"]);
}

#[test]
fn other_sizes_reload_in_byte_order_and_skip_what_does_not_fit() {
    let mut instance = joined(8, Replacement::Lru);
    turn(
        &mut instance,
        &[set("c", "3", false), set("b", "123456789", false), set("a", "1", false)],
    );
    instance.join(Layout { entries: 3, entry_size: 4, evicted: Eviction::Drop }).unwrap();
    assert_eq!(instance.table().keys().map(Key::as_str).collect::<Vec<_>>(), ["a", "c"]);
    assert_eq!(turn(&mut instance, &[read("b")]), ["123456789"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_value_is_lost_under_keep(
        replacement in prop::sample::select(Replacement::VARIANTS),
        steps in prop::collection::vec(("[a-h]", "[a-z]{1,16}", 0..3u8, 0..10u8), 0..60),
    ) {
        let mut instance = joined(5, replacement);
        let mut want = BTreeMap::<String, String>::new();
        for (key, value, kind, trouble) in steps {
            (instance.disk.full, instance.disk.broken) = (trouble == 0, trouble == 1);
            let write = match kind {
                2 => update(&key, want.get(&key).map(String::as_str), &value),
                _ => set(&key, &value, kind == 1),
            };
            if turn(&mut instance, &[write]) != ["storage_failed"] {
                want.insert(key, value);
            }
            (instance.disk.full, instance.disk.broken) = (false, false);
            let reads: Vec<_> = want.keys().map(|key| read(key)).collect();
            prop_assert_eq!(turn(&mut instance, &reads), want.values().cloned().collect::<Vec<_>>());
        }
        instance.dump().unwrap();
        let files = instance.disk.files.iter().map(|(key, value)| (key.to_string(), value.to_string()));
        prop_assert_eq!(files.collect::<BTreeMap<_, _>>(), want);
    }
}
