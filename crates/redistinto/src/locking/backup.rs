//! `redistinto backup` and `redistinto restore`. Each holds at most one page of keys and 64 values.

use super::backup_file::{Contents, Next, Reader, Writer};
use super::caller::{Caller, fatal};
use super::progress::Progress;
use clap::Args;
use futures_util::stream::{self, FuturesUnordered, StreamExt};
use redistinto_client::Client;
use redistinto_program::{Code, Fatal, Stop, screen};
use redistinto_protocol::limits::{PAGE_KEYS, UNANSWERED};
use redistinto_protocol::text::{count, shown};
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};

/// Write every value to a file while the cluster runs; every instance must be up
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto backup values.jsonl")]
pub struct Backup {
    /// The file to write. An earlier backup there is replaced only by a whole new one
    file: PathBuf,
    #[command(flatten)]
    caller: Caller,
}

impl Backup {
    pub async fn run(self) -> Result<(), Fatal> {
        let mut stop = Stop::listen(false)?;
        let unusable = |error| self.cannot_write(Code::Usage, error);
        let path = destination(&self.file).map_err(unusable)?;
        let folder = path.parent().unwrap_or(&path);
        // It has mode 600, and dropping it removes it.
        let partial = tempfile::Builder::new().prefix(".redistinto-backup-").tempfile_in(folder);
        let partial = partial.map_err(unusable)?;
        let copying = async { self.copy(&self.caller.connect().await?, partial.as_file()).await };
        let keys = tokio::select! {
            keys = copying => keys?,
            () = stop.requested() => return Err(Code::Failed.because("interrupted; no backup was written")),
        };
        let publish = || {
            partial.as_file().sync_all()?;
            partial.persist(&path)?;
            File::open(folder)?.sync_all()
        };
        publish().map_err(|error| self.cannot_write(Code::Failed, error))?;
        screen::print(format!("saved {} to {}", count(keys, "key", "keys"), shown(&self.file)))
    }

    /// Returns how many keys it wrote.
    async fn copy(&self, client: &Client, file: &File) -> Result<u64, Fatal> {
        let failed = |error| self.cannot_write(Code::Failed, error);
        let mut writer = Writer::new(BufWriter::with_capacity(1 << 16, file)).map_err(failed)?;
        let total = client.summary().await.map_err(fatal)?.keys;
        let (mut progress, mut after) = (Progress::new("saving", Some(total)), None);
        loop {
            let page = client.keys("", after.as_deref(), PAGE_KEYS).await.map_err(fatal)?;
            after = page.keys.last().cloned();
            let read = |key: String| async move { (client.get(&key).await, key) };
            let mut values = stream::iter(page.keys).map(read).buffered(UNANSWERED);
            while let Some((value, key)) = values.next().await {
                // A key may have been deleted since it was listed.
                if let Some(value) = value.map_err(fatal)? {
                    writer.entry(&key, &value).map_err(failed)?;
                }
                progress.count_one();
            }
            if !page.more {
                // Asked last, so that it covers every grant under which a saved value was written.
                let fence = client.summary().await.map_err(fatal)?.fence;
                return writer.finish(fence).map_err(failed);
            }
        }
    }

    fn cannot_write(&self, code: Code, error: io::Error) -> Fatal {
        code.because(format!("cannot write a backup to {:?}: {error}", self.file))
    }
}

/// The full path, past any symbolic link. Only an empty file or an earlier backup may be there.
fn destination(path: &Path) -> io::Result<PathBuf> {
    refuse_dash(path, "standard output could be left with half a backup")?;
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
            Err(io::Error::other("it is a symbolic link to a file that does not exist"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a plain file")),
        Ok(found) if found.len() > 0 && Reader::new(BufReader::new(File::open(path)?)).is_err() => {
            Err(io::Error::other(
                "another kind of file is there. Remove it, or choose another name",
            ))
        }
        Ok(_) => fs::canonicalize(path),
    }
}

/// Many programs take `-` for standard input or output, so it is not meant as a file's name.
fn refuse_dash(path: &Path, why: &str) -> io::Result<()> {
    match path.as_os_str() == "-" {
        true => Err(io::Error::other(format!("{why}, so name a file"))),
        false => Ok(()),
    }
}

/// Load a backup into an empty cluster, which serves nothing else meanwhile; stop the old cluster first
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto restore values.jsonl")]
pub struct Restore {
    /// A file that `redistinto backup` wrote
    file: PathBuf,
    #[command(flatten)]
    caller: Caller,
}

impl Restore {
    pub async fn run(self) -> Result<(), Fatal> {
        let (file, contents) = self.check().map_err(|error| self.unreadable(error))?;
        let client = self.caller.connect().await?;
        let restore = client.begin_restore(contents.id).await.map_err(fatal)?;
        self.load(restore, &file, contents).await.map_err(|Fatal { code, message }| {
            code.because(format!("the restore did not finish, and can be run again: {message}"))
        })?;
        let keys = count(contents.summary.keys, "key", "keys");
        screen::print(format!("restored {keys} from {}", shown(&self.file)))
    }

    /// Reads the whole file, so that a damaged one changes nothing in the cluster.
    fn check(&self) -> io::Result<(File, Contents)> {
        refuse_dash(&self.file, "standard input cannot be read twice")?;
        if !fs::metadata(&self.file)?.is_file() {
            return Err(io::Error::other("it is read twice, so it must be a plain file"));
        }
        let file = File::open(&self.file)?;
        let (mut reader, mut progress) = (from_start(&file)?, Progress::new("checking", None));
        loop {
            match reader.next()? {
                Next::Entry(..) => progress.count_one(),
                Next::End(contents) => return Ok((file, contents)),
            }
        }
    }

    async fn load(
        &self,
        restore: redistinto_client::Restore,
        file: &File,
        contents: Contents,
    ) -> Result<(), Fatal> {
        let unreadable = |error| self.unreadable(error);
        let mut reader = from_start(file).map_err(unreadable)?;
        let mut progress = Progress::new("restoring", Some(contents.summary.keys));
        let (mut writes, mut end) = (FuturesUnordered::new(), None);
        loop {
            while end.is_none() && writes.len() < UNANSWERED {
                let restore = &restore;
                match reader.next().map_err(unreadable)? {
                    Next::Entry(key, value) => writes.push(async move {
                        restore.write(key.as_str(), value.into_string()).await
                    }),
                    Next::End(found) => end = Some(found),
                }
            }
            let Some(written) = writes.next().await else { break };
            written.map_err(fatal)?;
            progress.count_one();
        }
        drop(writes);
        if end != Some(contents) {
            return Err(unreadable(io::Error::other("it changed while it was being read")));
        }
        restore.finish(contents.summary).await.map_err(fatal)
    }

    fn unreadable(&self, error: io::Error) -> Fatal {
        Code::Usage.because(format!("cannot restore {:?}: {error}", self.file))
    }
}

fn from_start(mut file: &File) -> io::Result<Reader<BufReader<&File>>> {
    file.rewind()?;
    Reader::new(BufReader::with_capacity(1 << 16, file))
}
