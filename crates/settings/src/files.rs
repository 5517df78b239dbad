//! Opening a settings or scenario file.

use redistinto_config::{FILE_BYTES, TextFile};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{decoded, shown};
use std::{fs::File, io::Read, path::Path};

pub fn read_text(path: &Path) -> Result<TextFile, Fatal> {
    let (name, mut bytes) = (shown(path), Vec::new());
    File::open(path)
        .and_then(|file| decoded(file).take(FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Code::Usage.because(tr!(
                "{name}: cannot read it: {error}",
                "{name}: no se puede leer: {error}"
            ))
        })?;
    TextFile::new(name, &bytes).map_err(|cause| Code::Usage.because(cause))
}

/// Whether the file's name ends in a dot and `extension`, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
