//! Reading and writing the keys' plain files, without destroying a file that someone else wrote.
//!
//! The caller says what the instance last wrote under a name. A file is overwritten or deleted only
//! if it still holds exactly that. Anything else under the name is set aside first.
//!
//! Overwriting a file that is still open takes three system calls (statx, read, write), and one more if
//! the value shrinks.

use redistinto_protocol::limits::VALUE_BYTES;
use redistinto_protocol::{Digest, Value};
use redistinto_store::{Folder, HIDDEN};
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Statx, StatxFlags};
use rustix::io::Errno;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirEntryExt, FileExt};
use std::path::{Path, PathBuf};

/// Each name in the folder, and whether it is a plain file. They come in the order of their inodes,
/// which is near to their order on the disk.
pub fn list(path: &Path) -> io::Result<impl Iterator<Item = (OsString, bool)> + use<>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name();
        if name != HIDDEN {
            entries.push((entry.ino(), name, entry.file_type()?.is_file()));
        }
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    Ok(entries.into_iter().map(|(_, name, is_file)| (name, is_file)))
}

/// `None` if there is no such file, and an error if it is not a valid value.
pub fn read(folder: &File, name: &str) -> io::Result<Option<Value>> {
    match open(folder, name, OFlags::RDONLY) {
        Ok(file) => contents(&file, &status(&file, "")?).map(Some),
        Err(Errno::NOENT) => Ok(None),
        Err(Errno::LOOP) => Err(io::Error::other("it is a link")),
        Err(other) => Err(other.into()),
    }
}

/// A key's file, kept open for its next write.
pub struct OpenFile {
    file: File,
    inode: u64,
}

/// Makes the file hold `value`, or removes it. `last_written` is `None` if the instance has no file
/// of its own under this name. `kept` is what the last call for this name left there, if anything.
pub fn write(
    folder: &mut Folder,
    name: &str,
    last_written: Option<Digest>,
    value: Option<&Value>,
    kept: &mut Option<OpenFile>,
) -> io::Result<()> {
    let (handle, earlier) = (folder.handle(), kept.take());
    let done = match (last_written, value) {
        (Some(last), Some(value)) => {
            *kept = overwrite(handle, name, earlier, last, value)?;
            kept.is_some()
        }
        (None, Some(value)) => create(handle, name, value)?,
        (_, None) => false,
    };
    if done {
        return Ok(());
    }
    match read(handle, name) {
        Ok(None) => {}
        Ok(Some(found)) if Some(found.digest()) == last_written => {
            rustix::fs::unlinkat(handle, name, AtFlags::empty())?;
        }
        _ => {
            if let Some(aside) = folder.set_aside(name)? {
                tracing::warn!("{name:?} was not as this instance wrote it; it is now {aside:?}");
            }
        }
    }
    match value {
        Some(value) if !create(folder.handle(), name, value)? => Err(Errno::EXIST.into()),
        _ => Ok(()),
    }
}

/// Makes the file hold `value`, or removes it, whatever it holds now. Only for [copies](crate::copies).
pub fn replace(folder: &File, name: &str, value: Option<&Value>) -> io::Result<()> {
    let Some(value) = value else {
        return match rustix::fs::unlinkat(folder, name, AtFlags::empty()) {
            Err(Errno::NOENT) => Ok(()),
            removed => Ok(removed?),
        };
    };
    let file = open(folder, name, OFlags::WRONLY | OFlags::CREATE)?;
    write_in_place(&file, status(&file, "")?.stx_size, value)
}

/// Write first and truncate afterwards: ext4 flushes a file that was truncated to nothing.
fn write_in_place(file: &File, size: u64, value: &Value) -> io::Result<()> {
    file.write_all_at(value.as_bytes(), 0)?;
    let length = value.as_bytes().len() as u64;
    if length < size { file.set_len(length) } else { Ok(()) }
}

/// Writes a value under `set-aside/`, without syncing it.
pub fn copy_aside(folder: &mut Folder, name: &str, value: &Value) -> io::Result<(File, PathBuf)> {
    let path = folder.aside(name)?;
    let mut file = File::from(rustix::fs::open(&path, NEW_FILE | OFlags::CLOEXEC, PRIVATE)?);
    file.write_all(value.as_bytes())?;
    Ok((file, path))
}

const NEW_FILE: OFlags = OFlags::WRONLY.union(OFlags::CREATE).union(OFlags::EXCL);
const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

/// Returns false if the name is taken.
fn create(folder: &File, name: &str, value: &Value) -> io::Result<bool> {
    match open(folder, name, NEW_FILE) {
        Err(Errno::EXIST) => Ok(false),
        file => file?.write_all(value.as_bytes()).map(|()| true),
    }
}

/// Writes in place. Returns `None`, having changed nothing, unless the file still holds
/// `last_written` and has no other hard link.
fn overwrite(
    folder: &File,
    name: &str,
    kept: Option<OpenFile>,
    last_written: Digest,
    value: &Value,
) -> io::Result<Option<OpenFile>> {
    // The name may have been given to another file since.
    let still_named = |OpenFile { file, inode }| {
        Some((file, status(folder, name).ok().filter(|status| status.stx_ino == inode)?))
    };
    let open_again = || {
        // Without NOATIME, each read before a write would update the inode.
        let file = open(folder, name, OFlags::RDWR | OFlags::NOATIME).ok()?;
        status(&file, "").ok().map(|status| (file, status))
    };
    let Some((file, status)) = kept.and_then(still_named).or_else(open_again) else {
        return Ok(None);
    };
    let is_unchanged = || contents(&file, &status).is_ok_and(|old| old.digest() == last_written);
    if status.stx_nlink > 1 || !is_unchanged() {
        return Ok(None);
    }
    write_in_place(&file, status.stx_size, value)?;
    Ok(Some(OpenFile { file, inode: status.stx_ino }))
}

/// Follows no symbolic link, and does not block on a named pipe.
fn open(folder: &File, name: &str, flags: OFlags) -> Result<File, Errno> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::openat(folder, name, flags, PRIVATE).map(File::from)
}

/// Of `name` in the folder `at`, or with an empty name of `at` itself.
///
/// It asks for no timestamps. Once they have been read, Linux 6.13 and later give the next write a precise
/// one, and move the other files' forward too. Each sync of the store would then write its inode as well.
fn status(at: &File, name: &str) -> io::Result<Statx> {
    let wanted = StatxFlags::TYPE | StatxFlags::NLINK | StatxFlags::SIZE | StatxFlags::INO;
    Ok(rustix::fs::statx(at, name, AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW, wanted)?)
}

fn contents(file: &File, status: &Statx) -> io::Result<Value> {
    if !FileType::from_raw_mode(status.stx_mode.into()).is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if status.stx_size > VALUE_BYTES as u64 {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    let mut bytes = vec![0; status.stx_size as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Value::from_bytes(bytes).ok_or_else(|| io::Error::other("it is not UTF-8 text"))
}
