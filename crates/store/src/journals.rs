//! A copy of fjall's journals, taken before it opens them.
//!
//! fjall cuts a journal at the first bytes that it cannot read. That is right for a write torn by a
//! crash, and destroys evidence when the damage lies before confirmed commits. Which of the two it
//! was shows only afterwards, so the copy lets a refusal put everything back.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Journals(Vec<Journal>);

struct Journal {
    path: PathBuf,
    length: u64,
    /// Without the preallocated hole at the end.
    bytes: Vec<u8>,
}

impl Journals {
    pub fn copy(store: &Path) -> io::Result<Self> {
        let mut journals = Vec::new();
        for path in paths(store)? {
            let length = fs::metadata(&path)?.len();
            let mut bytes = Vec::new();
            File::open(&path)?
                .take(end_of_data(&path).unwrap_or(length))
                .read_to_end(&mut bytes)?;
            journals.push(Journal { path, length, bytes });
        }
        Ok(Self(journals))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn restore(&self) -> io::Result<()> {
        for Journal { path, length, bytes } in &self.0 {
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            file.write_all_at(bytes, 0)?;
            file.set_len(*length)?;
            file.sync_all()?;
        }
        Ok(())
    }
}

/// The journals of a store, oldest first. Their names are numbers.
pub fn paths(store: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(store)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jnl"));
    paths.sort_by_cached_key(|path| (path.as_os_str().len(), path.clone()));
    Ok(paths)
}

fn end_of_data(path: &Path) -> io::Result<u64> {
    use rustix::fs::{SeekFrom, seek};
    let (file, mut end) = (File::open(path)?, 0);
    loop {
        match seek(&file, SeekFrom::Data(end)) {
            Ok(data) => end = seek(&file, SeekFrom::Hole(data))?,
            Err(rustix::io::Errno::NXIO) => return Ok(end),
            Err(other) => return Err(other.into()),
        }
    }
}
