//! Writing a set of files without replacing anyone's work.

use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::shown;
use std::{fs, io::Write, path::PathBuf};

/// Writes those that are missing, with their folders. Writes nothing if one is there and differs.
pub fn write(files: impl Iterator<Item = (PathBuf, impl AsRef<[u8]>)>) -> Result<(), Fatal> {
    let mut missing = Vec::new();
    for (path, text) in files {
        if path.symlink_metadata().is_err() {
            missing.push((path, text));
        } else if !fs::read(&path).is_ok_and(|bytes| bytes == text.as_ref()) {
            let cause = tr!(
                "{} is there already, and differs. Choose a new folder",
                "{} ya existe, y es distinto. Elija una carpeta nueva",
                shown(&path)
            );
            return Err(Code::Usage.because(cause));
        }
    }
    for (path, text) in missing {
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::File::create_new(&path)?.write_all(text.as_ref()))
            .map_err(|error| {
                Code::Usage.because(tr!(
                    "cannot write {}: {error}",
                    "no se puede escribir {}: {error}",
                    shown(&path)
                ))
            })?;
    }
    Ok(())
}
