use super::*;
use crate::journals;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

fn open(path: &Path) -> Result<Store, OpenError> {
    Store::open(Folder::lock(path)?, "the tester", 7)
}

fn filled() -> tempfile::TempDir {
    let temp = tempfile::tempdir().unwrap();
    let mut store = open(temp.path()).unwrap();
    for name in ["ka", "kb", "kc"] {
        put(&mut store, name);
    }
    temp
}

#[test]
fn commits_are_there_after_reopening() {
    let temp = filled();
    let mut store = open(temp.path()).unwrap();
    store.commit([(b"kb".into(), None::<&str>)], Durability::Written).unwrap();
    let mut names = Vec::new();
    let keep = |name: &[u8], _: &[u8]| {
        names.extend_from_slice(name);
        Ok(())
    };
    store.scan(b"k", keep).unwrap();
    assert_eq!((&names[..], store.is_new(), store.identity()), (&b"ac"[..], false, 7));
}

#[test]
fn a_folder_serves_one_process_and_one_owner() {
    let temp = filled();
    let first = open(temp.path()).unwrap();
    assert!(matches!(open(temp.path()), Err(OpenError::InUse(_))));
    let other = Store::open(first.into_folder(), "another", 8);
    assert!(matches!(other, Err(OpenError::OtherOwner { .. })));
}

#[test]
fn damage_anywhere_in_the_journal_is_refused_and_left_as_it_was() {
    let temp = filled();
    drop(open(temp.path()).unwrap());
    let journal = temp.path().join(".redistinto/store/0.jnl");
    let whole = fs::read(&journal).unwrap();
    for at in (0..whole.len() - 16).step_by(23) {
        let mut damaged = whole.clone();
        damaged[at..at + 16].fill(0x7f);
        fs::write(&journal, &damaged).unwrap();
        assert!(matches!(open(temp.path()), Err(OpenError::Damaged(..))), "at {at}");
        assert!(fs::read(&journal).unwrap() == damaged, "at {at}");
    }
}

#[test]
fn a_newer_or_missing_format_is_refused() {
    let temp = filled();
    let format = temp.path().join(".redistinto/format.toml");
    fs::write(&format, "format = 2").unwrap();
    assert!(matches!(open(temp.path()), Err(OpenError::Newer(_, 2))));
    fs::remove_file(&format).unwrap();
    assert!(matches!(open(temp.path()), Err(OpenError::Damaged(..))));
}

#[test]
fn what_a_fresh_start_sets_aside_still_opens() {
    let temp = filled();
    let mut folder = Folder::lock(temp.path()).unwrap();
    let aside = folder.start_fresh(&[]).unwrap().unwrap();
    assert_eq!(Store::open(folder, "the tester", 8).unwrap().get(b"ka").unwrap(), None);
    assert_eq!(open(&aside).unwrap().get(b"ka").unwrap(), Some("ka".repeat(9).into()));
}

fn put(store: &mut Store, name: &str) {
    store.commit([(name.into(), Some(name.repeat(9)))], Durability::Synced).unwrap();
}

/// The names that start with `k`, without it, after a check of their bytes.
fn names(store: &mut Store) -> io::Result<String> {
    let mut names = String::new();
    store.scan(b"k", |name, bytes| {
        let name = str::from_utf8(name).unwrap();
        assert_eq!(bytes, format!("k{name}").repeat(9).as_bytes());
        names += name;
        Ok(())
    })?;
    Ok(names)
}

fn journal(store: &Store) -> PathBuf {
    journals::paths(&store.folder.hidden(STORE)).unwrap().pop().unwrap()
}

#[test]
fn no_sync_after_a_restart_makes_the_journal_longer() {
    let temp = filled();
    // Past journal 9, where the order of the names is not that of the numbers.
    for name in 'd'..='o' {
        let mut store = open(temp.path()).unwrap();
        store.sync().unwrap();
        let before = fs::metadata(journal(&store)).unwrap().len();
        put(&mut store, &format!("k{name}"));
        assert_eq!(fs::metadata(journal(&store)).unwrap().len(), before);
    }
    let mut store = open(temp.path()).unwrap();
    assert!(journal(&store).ends_with("12.jnl"));
    assert_eq!(names(&mut store).unwrap(), "abcdefghijklmno");
}

#[test]
fn a_renewal_of_the_journal_that_is_cut_short_loses_nothing() {
    for touches in 1..=2 {
        let temp = filled();
        let mut store = open(temp.path()).unwrap();
        let (path, seal) = (store.folder.hidden(STORE), store.seal(store.commits));
        let (keyspace, left) = (&store.opened().unwrap().keyspace, std::cell::Cell::new(touches));
        let touch = || {
            keyspace.insert(SEAL, seal).unwrap();
            if left.replace(left.get() - 1) > 1 { Ok(()) } else { Err(io::Error::other("cut")) }
        };
        preallocation::renew_journal(&path, keyspace, touch, || Ok(())).unwrap_err();
        drop(store);
        put(&mut open(temp.path()).unwrap(), "kd");
        assert_eq!(names(&mut open(temp.path()).unwrap()).unwrap(), "abcd");
    }
}

#[test]
fn a_commit_stands_when_the_renewal_before_it_fails() {
    let temp = filled();
    let mut store = open(temp.path()).unwrap();
    // The flush then has nowhere to write, until fjall is opened again.
    fs::remove_dir(store.folder.hidden(STORE).join("keyspaces/1/tables")).unwrap();
    put(&mut store, "kd");
    put(&mut store, "ke");
    drop(store);
    assert_eq!(names(&mut open(temp.path()).unwrap()).unwrap(), "abcde");
}

#[test]
fn a_renewal_fails_if_commits_would_still_land_behind_the_hole() {
    let temp = filled();
    let mut store = open(temp.path()).unwrap();
    let (path, old) = (store.folder.hidden(STORE), journal(&store));
    // Stands in for a fjall that flushes and keeps its journal.
    let touch = || File::options().append(true).open(&old)?.write_all(b"touch");
    let keyspace = &store.opened().unwrap().keyspace;
    let error = preallocation::renew_journal(&path, keyspace, touch, || Ok(())).unwrap_err();
    assert_eq!(error.to_string(), "the old journal is still in use");
}

#[test]
fn small_commits_have_blocks_written_ahead_and_lose_nothing_to_that() {
    let temp = filled();
    let mut store = open(temp.path()).unwrap();
    for round in 0..40 {
        store
            .commit([(format!("z{round}").into(), Some([7; 16_000]))], Durability::Synced)
            .unwrap();
    }
    let allocated = fs::metadata(journal(&store)).unwrap().blocks() * 512;
    assert!((720_000..4 << 20).contains(&allocated), "{allocated} for 640,000 written");
    drop(store);
    let mut store = open(temp.path()).unwrap();
    assert!(
        (0..40).all(|n| store.get(format!("z{n}").as_bytes()).unwrap().unwrap() == [7; 16_000])
    );
}

/// A restart moves what was in the journal into tables, which have files of their own.
#[test]
fn damage_to_a_restarted_store_is_refused_or_harmless() {
    fn files(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
    }
    let whole = filled();
    put(&mut open(whole.path()).unwrap(), "kd");
    drop(open(whole.path()).unwrap());
    let files = files(whole.path());
    assert!(files.iter().any(|file| file.parent().unwrap().ends_with("1/tables")), "{files:?}");
    for (victim, damage) in files.iter().flat_map(|file| [(file, 0), (file, 1), (file, 2)]) {
        let copy = tempfile::tempdir().unwrap();
        for file in &files {
            let to = copy.path().join(file.strip_prefix(whole.path()).unwrap());
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            let mut bytes = fs::read(file).unwrap();
            match (file == victim, damage) {
                (false, _) => {}
                (true, 0) => continue,
                (true, 1) => bytes.truncate(bytes.len() / 8),
                (true, _) => bytes.iter_mut().for_each(|byte| *byte ^= 0x55),
            }
            fs::write(to, bytes).unwrap();
        }
        let found = open(copy.path()).ok().and_then(|mut store| names(&mut store).ok());
        assert!(found.as_ref().is_none_or(|names| names == "abcd"), "{victim:?}: {found:?}");
        let only_a_cross_check = victim.ends_with("synced") && damage == 0;
        assert!(found.is_some() || !only_a_cross_check);
    }
}
