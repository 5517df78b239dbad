//! The file for `--svg`: checked before the run, and written after it.

use redistinto_program::{Code, Fatal};
use redistinto_protocol::text::shown;
use redistinto_settings::has_extension;
use std::fs::{self, File};
use std::path::Path;

/// Changes nothing, so that a run that is interrupted leaves an earlier chart as it was.
pub fn check(path: &Path) -> Result<(), Fatal> {
    let refuse = |cause: String| Code::Usage.because(format!("--svg {}: {cause}", shown(path)));
    let is_svg = has_extension(path, "svg");
    let tried = match fs::metadata(path) {
        // `--svg writer.esi reader.esi` must not overwrite a script.
        Ok(old) if old.is_file() && old.len() > 0 && !is_svg => {
            return Err(refuse(
                "that would overwrite a file; give a name that ends in .svg".into(),
            ));
        }
        // A name with no extension, such as /dev/stdout, promises no other format.
        _ if !is_svg && path.extension().is_some() => {
            return Err(refuse("the chart is SVG; give a name that ends in .svg".into()));
        }
        Ok(old) if old.is_file() || old.is_dir() => {
            File::options().append(true).open(path).map(drop)
        }
        // Do not open a named pipe to test it: its reader would see the end of the file.
        Ok(_) => Ok(()),
        Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    tried.map_err(|error| refuse(format!("cannot write it: {error}. Give another path")))
}

pub fn write(path: &Path, svg: &str) -> Result<(), Fatal> {
    let failed = |error| Code::Failed.because(format!("cannot write {}: {error}", shown(path)));
    fs::write(path, svg).map_err(failed)
}
