use super::*;
use crate::database::FILE;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

type Records = BTreeMap<Vec<u8>, Vec<u8>>;

const OWNER: &str = "the tester";

fn open(path: &Path) -> Result<Embedded, OpenError> {
    Embedded::open(Folder::lock(path)?, OWNER, 7)
}

fn put(store: &mut Embedded, name: &str, bytes: &[u8]) -> io::Result<()> {
    store.commit([(name.into(), Some(bytes))], Durability::Synced)
}

fn records(store: &mut Embedded, prefix: &[u8]) -> Records {
    let mut records = Records::new();
    let keep = |name: &[u8], bytes: &[u8]| {
        assert!(records.last_key_value().is_none_or(|(last, _)| **last < *name), "out of order");
        records.insert(name.into(), bytes.into());
        Ok(())
    };
    store.scan(prefix, keep).unwrap();
    records
}

/// An open store with small values and large ones, on several pages.
fn filled() -> (TempDir, Embedded) {
    let temp = tempfile::tempdir().unwrap();
    let mut store = open(temp.path()).unwrap();
    let changes = (0..40).map(|n| (vec![b'k', n], Some(vec![n; usize::from(n) * 9])));
    store.commit(changes, Durability::Synced).unwrap();
    put(&mut store, "large", &[7; 9000]).unwrap();
    (temp, store)
}

fn in_db(temp: &TempDir, name: &str) -> PathBuf {
    temp.path().join(".redistinto/db").join(name)
}

fn wal(temp: &TempDir) -> PathBuf {
    in_db(temp, "store.sqlite-wal")
}

/// Leaves the files as the death of the process would.
fn crash(mut store: Embedded) {
    store.database.take().unwrap().abandon();
}

#[test]
fn it_holds_what_a_map_would_across_stops_and_crashes() {
    let (temp, mut model) = (tempfile::tempdir().unwrap(), Records::new());
    let mut store = open(temp.path()).unwrap();
    assert!(store.is_new());
    // Every name gets every size after every other: none, empty, and each side of the inline limit.
    let sizes = [None, Some(0), Some(256), Some(257), Some(70_000)];
    for (round, pair) in sizes.iter().flat_map(|a| sizes.iter().map(move |b| [a, b])).enumerate() {
        for (size, durability) in pair.into_iter().zip([Durability::Synced, Durability::Written]) {
            let name = vec![b'j' + round as u8 % 3, 0xff, round as u8 % 2];
            let bytes = size.map(|size| vec![round as u8; size]);
            store.commit([(name.clone(), bytes.as_ref())], durability).unwrap();
            assert_eq!(store.get(&name).unwrap(), bytes);
            model.remove(&name);
            model.extend(bytes.map(|bytes| (name, bytes)));
        }
        if round % 2 == 0 {
            crash(store)
        } else {
            drop(store)
        }
        store = Embedded::open(Folder::lock(temp.path()).unwrap(), OWNER, 8).unwrap();
        assert_eq!((store.is_new(), store.identity()), (false, 7));
        assert!(records(&mut store, b"") == model, "round {round}");
        let under_k = model.keys().filter_map(|name| name.strip_prefix(b"k"));
        assert!(records(&mut store, b"k").keys().eq(under_k), "round {round}");
        let count = "SELECT count(*) FROM large";
        let large =
            store.database.as_ref().unwrap().connection.query_row(count, [], |row| row.get(0));
        assert_eq!(large, Ok(model.values().filter(|bytes| bytes.len() > 256).count() as i64));
    }
}

#[test]
fn a_folder_serves_one_process_and_one_owner() {
    let (temp, first) = filled();
    assert!(matches!(open(temp.path()), Err(OpenError::InUse(_))));
    let mut folder = first.into_folder();
    assert!(matches!(folder.start_fresh("another", &[]), Err(OpenError::OtherOwner { .. })));
    assert!(matches!(Embedded::open(folder, "another", 8), Err(OpenError::OtherOwner { .. })));
}

#[test]
fn a_folder_may_have_any_name_that_sqlite_can_open() {
    let temp = tempfile::tempdir().unwrap();
    put(&mut open(&temp.path().join("file:a?mode=ro#'%41")).unwrap(), "k", b"v").unwrap();
    let long = temp.path().join("x".repeat(250)).join("y".repeat(250));
    assert!(open(&long).err().unwrap().to_string().contains("name too long"));
}

#[test]
fn what_a_fresh_start_sets_aside_still_opens() {
    let (temp, mut store) = filled();
    let before = records(&mut store, b"");
    crash(store);
    let mut folder = Folder::lock(temp.path()).unwrap();
    let aside = folder.start_fresh(OWNER, &[]).unwrap().unwrap();
    assert_eq!(records(&mut Embedded::open(folder, OWNER, 8).unwrap(), b""), Records::new());
    assert!(records(&mut open(&aside).unwrap(), b"") == before);
}

#[test]
fn a_first_start_that_crashed_between_its_renames_is_done_again() {
    let temp = tempfile::tempdir().unwrap();
    drop(open(temp.path()).unwrap());
    let hidden = temp.path().join(".redistinto");
    fs::create_dir(hidden.join("unfinished")).unwrap();
    fs::rename(hidden.join(FORMAT), hidden.join("unfinished").join(FORMAT)).unwrap();
    assert!(open(temp.path()).unwrap().is_new());
    fs::remove_file(hidden.join(FORMAT)).unwrap();
    assert!(matches!(open(temp.path()), Err(OpenError::Damaged(..))));
}

/// Opens the store with `file` holding `bytes`. A refusal must leave the file as it was.
#[track_caller]
fn open_with(temp: &TempDir, file: &Path, bytes: &[u8]) -> Option<Records> {
    fs::write(file, bytes).unwrap();
    match open(temp.path()) {
        Ok(mut store) => Some(records(&mut store, b"")),
        Err(error) => {
            assert!(matches!(error, OpenError::Damaged(..)), "{error}");
            assert!(fs::read(file).unwrap() == bytes);
            None
        }
    }
}

#[test]
fn a_changed_byte_in_the_database_is_refused_or_harmless() {
    let (temp, mut store) = filled();
    let before = records(&mut store, b"");
    drop(store);
    let (file, mut refusals) = (in_db(&temp, FILE), 0);
    let whole = fs::read(&file).unwrap();
    // Each page's header, and a sample of the rest.
    for at in (0..whole.len()).filter(|at| at % 4096 < 12 || at % 211 == 0 || *at < 112) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x11;
        let found = open_with(&temp, &file, &damaged);
        refusals += usize::from(found.is_none());
        assert!(found.is_none_or(|found| found == before), "at {at}");
        assert!(!wal(&temp).exists(), "at {at}");
    }
    assert!(refusals > 100, "{refusals}");
}

#[test]
fn a_page_whose_write_the_disk_lost_is_refused() {
    let (temp, store) = filled();
    drop(store);
    let file = in_db(&temp, FILE);
    let old = fs::read(&file).unwrap();
    let changes = (0..40).map(|n| (vec![b'k', n], Some(vec![!n; usize::from(n) * 9])));
    open(temp.path()).unwrap().commit(changes, Durability::Synced).unwrap();
    let new = fs::read(&file).unwrap();
    let pages = (4096..old.len()).step_by(4096).map(|at| at..at + 4096);
    let changed: Vec<_> = pages.filter(|page| old[page.clone()] != new[page.clone()]).collect();
    assert!(changed.len() > 2);
    for page in changed {
        let mut stale = new.clone();
        stale[page.clone()].copy_from_slice(&old[page.clone()]);
        assert!(open_with(&temp, &file, &stale).is_none(), "{page:?}");
    }
}

#[test]
fn damage_to_a_confirmed_commit_in_the_wal_is_refused() {
    let (temp, store) = filled();
    crash(store);
    let mut whole = fs::read(wal(&temp)).unwrap();
    let used = whole.iter().rposition(|&byte| byte != 0).unwrap();
    whole.truncate(used + 4096);
    for at in (0..used).step_by(997) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        assert!(open_with(&temp, &wal(&temp), &damaged).is_none(), "at {at}");
    }
    assert!(open_with(&temp, &wal(&temp), &whole).is_some());
}

#[test]
fn a_garbled_count_of_synced_commits_is_not_taken_for_damage() {
    let (temp, store) = filled();
    drop(store);
    let file = in_db(&temp, "synced");
    let whole = fs::read(&file).unwrap();
    assert_eq!(whole.len(), 16);
    for at in 0..whole.len() {
        let mut garbled = whole.clone();
        garbled[at] ^= 0x40;
        assert!(open_with(&temp, &file, &garbled).is_some(), "at {at}");
        assert!(open_with(&temp, &file, &whole[..at]).is_some(), "cut at {at}");
    }
}

#[test]
fn the_wal_is_reused_and_stays_within_its_room() {
    let (temp, mut store) = filled();
    for round in 0..400_u32 {
        let bytes = round.to_be_bytes().repeat(10_000);
        store.commit([(b"large".into(), Some(bytes))], Durability::Written).unwrap();
    }
    assert!(fs::metadata(wal(&temp)).unwrap().len() <= WAL_BYTES as u64);
}

/// Has the next sync fail: a pipe cannot be synced.
fn fail_a_sync(store: &mut Embedded) {
    let pipe = std::os::fd::OwnedFd::from(io::pipe().unwrap().1);
    store.database.as_mut().unwrap().wal = File::from(pipe);
    put(store, "in doubt", b"1").unwrap_err();
}

#[test]
fn after_a_failed_sync_the_wal_is_written_again_before_anything_is_confirmed() {
    let (temp, mut store) = filled();
    fail_a_sync(&mut store);
    File::open(wal(&temp)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    store.commit::<&[u8]>([], Durability::Synced).unwrap();
    assert!(fs::metadata(wal(&temp)).unwrap().modified().unwrap() > std::time::UNIX_EPOCH);
    put(&mut store, "after", b"2").unwrap();
    crash(store);
    assert_eq!(open(temp.path()).unwrap().get(b"after").unwrap().unwrap(), b"2");
}

#[test]
fn a_failure_that_loses_an_earlier_commit_stops_all_reads_and_writes() {
    let (temp, mut store) = filled();
    let before = fs::read(wal(&temp)).unwrap();
    store.commit([(b"unsynced".into(), Some("1"))], Durability::Written).unwrap();
    fail_a_sync(&mut store);
    // As if the system had dropped the pages that it could not write.
    fs::write(wal(&temp), before).unwrap();
    for error in [put(&mut store, "k", b"v"), store.room(0), store.get(b"large").map(drop)] {
        assert!(error.unwrap_err().to_string().contains("it lacks writes"));
    }
}
