//! Finds the scripts that a scenario starts.

use redistinto_config::{CoordinatorRules, FILE_BYTES, InstanceRules, PlannerRules, from_table};
use redistinto_esi::spool;
use redistinto_exercise::scenario::{Host, Inline};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{listed, printable};
use redistinto_protocol::text::{shown, suggestion};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::Table;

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
    pub(super) inline: Inline,
    pub(super) folders: Vec<PathBuf>,
}

impl Scripts {
    /// The name and source of a script given on the command line, where `-` is standard input.
    pub(super) fn given(&self, path: &Path) -> Result<(String, Source), String> {
        let spooled = |name: String, copy: io::Result<File>| {
            let copy = copy.map_err(|e| {
                tr!(
                    "cannot read the script {}: {e}",
                    "no se puede leer el script {}: {e}",
                    printable(&name)
                )
            })?;
            Ok((name, Source::Spooled(copy.into())))
        };
        if path == "-" {
            return spooled("stdin".into(), spool(io::stdin()));
        }
        let name = path.to_string_lossy().into_owned();
        match self.locate(path)? {
            Source::File(path) if !path.is_file() => {
                spooled(name, File::open(path).and_then(spool))
            }
            source => Ok((name, source)),
        }
    }

    fn locate(&self, path: &Path) -> Result<Source, String> {
        let name = path.to_string_lossy().into_owned();
        if let Some(text) = self.inline.0.get(&name) {
            return Ok(Source::Inline(text.clone()));
        }
        let mut paths = self.folders.iter().map(|folder| folder.join(path));
        let Some(found) = paths.find(|path| path.exists() && !path.is_dir()) else {
            let places = self.folders.iter().map(|folder| shown(&Path::new(".").join(folder)));
            let places = Some("[scripts]".into())
                .filter(|_| !self.inline.0.is_empty())
                .into_iter()
                .chain(places);
            return Err(tr!(
                "there is no script `{}` in {}.{} Check its name, or give its folder with `--scripts DIR`",
                "no hay ningún script `{}` en {}.{} Revise su nombre, o indique su carpeta con `--scripts DIR`",
                shown(path),
                listed(places),
                suggestion(&name, self.inline.0.keys().map(String::as_str)),
            ));
        };
        // Check only regular files: a pipe can be opened and read only once.
        if found.is_file() {
            File::open(&found).map_err(|e| {
                tr!(
                    "cannot read the script {}: {e}",
                    "no se puede leer el script {}: {e}",
                    shown(&found)
                )
            })?;
        }
        Ok(Source::File(found))
    }
}

/// Each section may have any setting of its program.
impl Host for Scripts {
    type Script = Source;

    fn find(&self, name: &str) -> Result<Source, String> {
        self.locate(Path::new(name))
    }

    fn contents(name: &str, script: &Source) -> Result<Vec<u8>, String> {
        let (name, mut bytes) = (printable(name), Vec::new());
        let mut read = |file: &File| file.take(FILE_BYTES + 1).read_to_end(&mut bytes);
        let length = match script {
            Source::Inline(text) => return Ok(text.to_vec()),
            Source::File(path) => File::open(path).and_then(|file| read(&file)),
            Source::Spooled(file) => (&**file).rewind().and_then(|()| read(file)),
        };
        match length.map_err(|error| {
            tr!(
                "cannot read the script {name}: {error}",
                "no se puede leer el script {name}: {error}"
            )
        })? as u64
        {
            0..=FILE_BYTES => Ok(bytes),
            _ => Err(tr!(
                "the script {name} is over {} MiB, the limit for an exercise",
                "el script {name} supera los {} MiB, que es el límite para un ejercicio",
                FILE_BYTES >> 20
            )),
        }
    }

    fn planner(section: &Table) -> Result<PlannerRules, String> {
        from_table(section).map(|all: redistinto_planner::Settings| all.rules)
    }

    fn coordinator(section: &Table) -> Result<CoordinatorRules, String> {
        from_table(section).map(|all: redistinto_coordinator::Settings| all.rules)
    }

    fn instance(section: &Table) -> Result<InstanceRules, String> {
        from_table(section).map(|all: redistinto_instance::Settings| all.rules)
    }
}
