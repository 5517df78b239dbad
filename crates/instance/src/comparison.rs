//! Comparing a folder's key files with its store.

use crate::file_names::FileNames;
use crate::fingerprint::{self, Fingerprint};
use crate::key_files;
use crate::mount::Mount;
use redistinto_core::instance::Disk;
use redistinto_protocol::{Digest, Key};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;

/// A file that is not cached costs a wait for the disk, so many are read at once.
const READERS: usize = 32;
const FILES_PER_READER: usize = 256;

#[derive(Default)]
pub struct Comparison {
    /// In the order of their keys.
    pub differences: Vec<Difference>,
    pub stored_keys: usize,
    /// Names in the folder that are not the file name of any key.
    pub other_names: Vec<OsString>,
    /// Shortened names that belong to no key in the store.
    pub unknown_shortened: BTreeSet<String>,
    /// If it was to be taken, can be relied on, and the plain files hold exactly the stored values.
    pub fingerprint: Option<u128>,
}

/// A key whose file does not hold what the store has.
pub struct Difference {
    pub key: Key,
    pub is_stored: bool,
    /// `None` if there is no file, and an error if it is not a valid value.
    pub file: io::Result<Option<Digest>>,
}

impl Difference {
    /// False if the key has no value and its name is taken by something that cannot be one, such as
    /// a folder. That can be left alone.
    pub fn is_conflict(&self) -> bool {
        self.is_stored || self.file.is_ok()
    }
}

/// What a comparison does about the files' [`Fingerprint`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fingerprinting {
    None,
    /// Takes it, for the next start.
    Take,
    /// Reads no plain file if the files still have this one.
    Trust(u128),
}

pub fn compare(mount: &mut Mount, fingerprinting: Fingerprinting) -> io::Result<Comparison> {
    let (mut found, names) = (Comparison::default(), mount.names);
    let mut files = list(mount, &mut found)?;
    let folder = mount.store.folder().handle();
    let read = |name: &str| Ok(key_files::read(folder, name)?.map(|value| value.digest()));
    if let Fingerprinting::Trust(expected) = fingerprinting {
        let fingerprint = examine(&mut files, names, |name, file| {
            let fingerprint = Fingerprint::of(folder, name);
            *file = if fingerprint.is_some() { Ok(None) } else { read(name) };
            fingerprint
        });
        if fingerprint.hash == expected && files.iter().all(|it| !matches!(it.file, Ok(Some(_)))) {
            files.retain(|it| it.file.is_err());
            files.sort_unstable_by(|a, b| a.key.cmp(&b.key));
            return Ok(Comparison { differences: files, stored_keys: fingerprint.files, ..found });
        }
    }
    let began =
        (fingerprinting == Fingerprinting::Take).then(|| fingerprint::now(folder)).flatten();
    let fingerprint = examine(&mut files, names, |name, file| {
        // Before the read, so that a change which the read misses shows at the next start.
        let fingerprint = began.and_then(|_| Fingerprint::of(folder, name));
        *file = read(name);
        fingerprint
    });
    // In the store's order, so that one pass over both finds every difference.
    files.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    let mut files = files.into_iter().peekable();
    mount.scan(&mut |key, value| {
        found.stored_keys += 1;
        found.differences.extend(std::iter::from_fn(|| files.next_if(|next| next.key < key)));
        let file = files.next_if(|next| next.key == key).map_or(Ok(None), |next| next.file);
        if !matches!(file, Ok(Some(digest)) if digest == value.digest()) {
            found.differences.push(Difference { key, is_stored: true, file });
        }
    })?;
    found.differences.extend(files);
    let all_agree = fingerprint.files == found.stored_keys
        && !found.differences.iter().any(Difference::is_conflict);
    found.fingerprint =
        (all_agree && Some(fingerprint.last_change) < began).then_some(fingerprint.hash);
    Ok(found)
}

/// The keys that have something under their file's name, all unread. Other names go to `found`.
fn list(mount: &mut Mount, found: &mut Comparison) -> io::Result<Vec<Difference>> {
    let (names, shortened, mut files) = (mount.names, &mut found.unknown_shortened, Vec::new());
    let unread = |key| Difference { key, is_stored: false, file: Ok(None) };
    for (name, _) in key_files::list(mount.store.folder().path())? {
        match name.to_str().map(|name| (name, names.key(name))) {
            Some((_, Some(key))) => files.push(unread(key)),
            Some((name, None)) if FileNames::is_shortened(name) => {
                _ = shortened.insert(name.into())
            }
            _ => found.other_names.push(name),
        }
    }
    if !shortened.is_empty() {
        mount.scan(&mut |key, _| {
            if shortened.remove(&names.name(&key)) {
                files.push(unread(key));
            }
        })?;
    }
    Ok(files)
}

/// Calls `each` with every file's name, on many threads, and adds up the fingerprints that it returns.
fn examine(
    files: &mut [Difference],
    names: FileNames,
    each: impl Fn(&str, &mut io::Result<Option<Digest>>) -> Option<Fingerprint> + Sync,
) -> Fingerprint {
    let examine_share = |share: &mut [Difference]| {
        let fingerprints =
            share.iter_mut().filter_map(|it| each(&names.name(&it.key), &mut it.file));
        fingerprints.fold(Fingerprint::default(), Fingerprint::plus)
    };
    let shares = files.chunks_mut(files.len().div_ceil(READERS).max(FILES_PER_READER));
    std::thread::scope(|scope| {
        let readers: Vec<_> = shares.map(|share| scope.spawn(|| examine_share(share))).collect();
        let fingerprints = readers.into_iter().map(|reader| reader.join().expect("a panic aborts"));
        fingerprints.fold(Fingerprint::default(), Fingerprint::plus)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recovery;
    use redistinto_store::Durability;
    use std::fs::{self, File};
    use std::path::Path;

    /// A folder with the keys `a` and `b`, a subfolder and a file that is no key's; and its fingerprint.
    fn fingerprinted(path: &Path) -> (Mount, Fingerprinting) {
        ["a", "b", "two words"].iter().for_each(|name| fs::write(path.join(name), "old").unwrap());
        fs::create_dir(path.join("lost+found")).unwrap();
        let mut mount = recovery::open(path, &"Inst1".parse().unwrap(), false).unwrap();
        // There is none until the file system's clock has moved on.
        let take = || compare(&mut mount, Fingerprinting::Take).unwrap().fingerprint;
        let hash = std::iter::repeat_with(take).take(1_000_000).flatten().next().unwrap();
        (mount, Fingerprinting::Trust(hash))
    }

    fn differing(mount: &mut Mount, fingerprinting: Fingerprinting) -> String {
        let found = compare(mount, fingerprinting).unwrap();
        assert_eq!((found.stored_keys, found.other_names), (2, vec!["two words".into()]));
        found.differences.iter().map(|it| it.key.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn untouched_files_are_not_compared_with_the_store() {
        let folder = tempfile::tempdir().unwrap();
        let (mut mount, trust) = fingerprinted(folder.path());
        mount.store.commit([(b"ka".into(), Some("new"))], Durability::Written).unwrap();
        assert_eq!(differing(&mut mount, trust), "lost+found");
        assert_eq!(differing(&mut mount, Fingerprinting::None), "a lost+found");
        assert_eq!(compare(&mut mount, Fingerprinting::Take).unwrap().fingerprint, None);
    }

    #[test]
    fn every_kind_of_edit_is_found_despite_a_fingerprint() {
        fn keeping_size_and_time(path: &Path) -> io::Result<()> {
            let modified = fs::metadata(path.join("a"))?.modified()?;
            fs::write(path.join("a"), "new")?;
            File::open(path.join("a"))?.set_modified(modified)
        }
        let check = |edit: fn(&Path) -> io::Result<()>, expected| {
            let folder = tempfile::tempdir().unwrap();
            let (mut mount, trust) = fingerprinted(folder.path());
            edit(folder.path()).unwrap();
            assert_eq!(differing(&mut mount, trust), expected);
        };
        check(keeping_size_and_time, "a lost+found");
        check(|path| fs::write(path.join("c"), ""), "c lost+found");
        check(|path| fs::remove_file(path.join("b")), "b lost+found");
        check(|path| fs::rename(path.join("b"), path.join("c")), "b c lost+found");
        check(|path| std::os::unix::fs::symlink("a", path.join("c")), "c lost+found");
    }
}
