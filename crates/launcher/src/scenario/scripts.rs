//! Finds the scripts that a scenario starts.

use redistinto_esi::spool;
use redistinto_protocol::text::{listed, printable};
use redistinto_protocol::text::{shown, suggestion};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Source {
    Inline(Arc<[u8]>),
    File(PathBuf),
    /// A temporary copy of a pipe, which can be read only once.
    Spooled(Arc<File>),
}

/// Where scripts are looked up.
#[derive(Clone, Debug)]
pub struct Scripts {
    pub(super) inline: BTreeMap<String, Arc<[u8]>>,
    pub(super) folders: Vec<PathBuf>,
}

impl Scripts {
    /// The name and source of a script given on the command line, where `-` is standard input.
    pub(super) fn given(&self, path: &Path) -> Result<(String, Source), String> {
        let spooled = |name: String, copy: io::Result<File>| {
            let copy =
                copy.map_err(|e| format!("cannot read the script {}: {e}", printable(&name)))?;
            Ok((name, Source::Spooled(copy.into())))
        };
        if path == "-" {
            return spooled("stdin".into(), spool(io::stdin()));
        }
        let name = path.to_string_lossy().into_owned();
        match self.find(path)? {
            Source::File(path) if !path.is_file() => {
                spooled(name, File::open(path).and_then(spool))
            }
            source => Ok((name, source)),
        }
    }

    pub(super) fn find(&self, path: &Path) -> Result<Source, String> {
        let name = path.to_string_lossy().into_owned();
        if let Some(text) = self.inline.get(&name) {
            return Ok(Source::Inline(text.clone()));
        }
        let mut paths = self.folders.iter().map(|folder| folder.join(path));
        let Some(found) = paths.find(|path| path.exists() && !path.is_dir()) else {
            let places = self.folders.iter().map(|folder| shown(&Path::new(".").join(folder)));
            let places = Some("[scripts]".into())
                .filter(|_| !self.inline.is_empty())
                .into_iter()
                .chain(places);
            return Err(format!(
                "there is no script `{}` in {}.{} Check its name, or give its folder with `--scripts DIR`",
                shown(path),
                listed(places),
                suggestion(&name, self.inline.keys().map(String::as_str)),
            ));
        };
        // Check only regular files: a pipe can be opened and read only once.
        if found.is_file() {
            File::open(&found)
                .map_err(|e| format!("cannot read the script {}: {e}", shown(&found)))?;
        }
        Ok(Source::File(found))
    }
}
