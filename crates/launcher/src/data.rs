//! The data folder of `run` and `up`. A scenario may come from anyone, so its servers write nowhere
//! else.

use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::shown;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// Creates the folder, private to this user, unless it exists.
pub fn create(data: &Path) -> Result<(), Fatal> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data)
        .map_err(|error| unusable(data, error))
}

/// Refuses a server's `folder` unless it lies inside `data`, once links are followed. `data` is
/// `None` if it is temporary, and then every folder is refused: a scenario cannot know its path.
pub fn confine(setting: &str, folder: &Path, data: Option<&Path>) -> Result<(), Fatal> {
    let refuse = |cause: String| {
        Code::Usage.because(tr!("`{setting}` is {}, {cause}. `run` and `up` write only inside their data folder: leave `{setting}` out, or give `--data DIR` and a folder inside DIR", "`{setting}` es {}, {cause}. `run` y `up` solo escriben dentro de su carpeta de datos: quite `{setting}`, o indique `--data DIR` y una carpeta dentro de DIR",
            shown(folder)
        ))
    };
    let data = data.ok_or_else(|| {
        refuse(tr!("but the data folder is temporary", "pero la carpeta de datos es temporal"))
    })?;
    let root = resolve(data).map_err(|error| unusable(data, error))?;
    match resolve(folder) {
        Ok(real) if real.starts_with(&root) && real != root => Ok(()),
        Ok(_) => Err(refuse(tr!(
            "which does not lead inside {}",
            "que no queda dentro de {}",
            shown(data)
        ))),
        Err(error) => Err(refuse(tr!(
            "which cannot be followed: {error}",
            "que no se puede resolver: {error}"
        ))),
    }
}

/// Like `canonicalize`, for a path whose last parts may not exist yet. It fails if those include
/// `..`, or if a link leads nowhere.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    // Rebuilding the path drops a trailing slash, with which `is_symlink` would follow the link.
    let path: PathBuf = std::path::absolute(path)?.components().collect();
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name)))
            if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() =>
        {
            Ok(resolve(parent)?.join(name))
        }
        (resolved, _) => resolved,
    }
}

fn unusable(data: &Path, error: io::Error) -> Fatal {
    let data = shown(data);
    Code::Usage.because(tr!(
        "cannot keep data in {data}: {error}. Give another `--data`",
        "no se pueden guardar datos en {data}: {error}. Indique otro `--data`"
    ))
}
