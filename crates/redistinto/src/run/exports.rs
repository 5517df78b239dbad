//! The files for `--svg`, `--tikz` and `--csv`: checked before the run, and written after it.

use clap::Args;
use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::shown;
use redistinto_settings::has_extension;
use redistinto_view::report::Report;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Args, Debug)]
pub struct Exports {
    /// Draw the Gantt chart in this file too
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write the chart and the table for LaTeX
    #[arg(long, value_name = "FILE")]
    tikz: Option<PathBuf>,
    /// Write the table for a spreadsheet
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

struct Kind {
    flag: &'static str,
    name: &'static str,
    /// The usual one first.
    extensions: &'static [&'static str],
    render: fn(title: &str, &[Report]) -> String,
}

const SVG: Kind = Kind { flag: "--svg", name: "SVG", extensions: &["svg"], render: Report::svg };
const TIKZ: Kind =
    Kind { flag: "--tikz", name: "LaTeX", extensions: &["tex", "tikz"], render: Report::tikz };
const CSV: Kind =
    Kind { flag: "--csv", name: "CSV", extensions: &["csv"], render: |_, runs| Report::csv(runs) };

impl Exports {
    /// Changes nothing, so that a run that is interrupted leaves earlier files as they were.
    pub fn check(&self) -> Result<(), Fatal> {
        for (at, (kind, path)) in self.wanted().enumerate() {
            let shared = self.wanted().take(at).find(|(_, other)| *other == path);
            let checked = match shared {
                Some((other, _)) => Err(tr!(
                    "{} writes there; give another name",
                    "{} escribe ahí; indique otro nombre",
                    other.flag
                )),
                None => kind.check(path),
            };
            checked.map_err(|cause| {
                Code::Usage.because(format!("{} {}: {cause}", kind.flag, shown(path)))
            })?;
        }
        Ok(())
    }

    /// Writes all that it can, and returns the first error.
    pub fn write(&self, title: &str, reports: &[Report]) -> Result<(), Fatal> {
        let write = |(kind, path): (Kind, &Path)| {
            fs::write(path, (kind.render)(title, reports)).map_err(|error| {
                Code::Failed.because(tr!(
                    "cannot write {}: {error}",
                    "no se puede escribir {}: {error}",
                    shown(path)
                ))
            })
        };
        let results: Vec<_> = self.wanted().map(write).collect();
        results.into_iter().collect()
    }

    fn wanted(&self) -> impl Iterator<Item = (Kind, &Path)> {
        let all = [(SVG, &self.svg), (TIKZ, &self.tikz), (CSV, &self.csv)];
        all.into_iter().filter_map(|(kind, path)| Some((kind, path.as_deref()?)))
    }
}

impl Kind {
    fn check(&self, path: &Path) -> Result<(), String> {
        let (name, usual) = (self.name, self.extensions[0]);
        let fits = self.extensions.iter().any(|extension| has_extension(path, extension));
        let tried = match fs::metadata(path) {
            // `--svg writer.esi reader.esi` must not overwrite a script.
            Ok(old) if old.is_file() && old.len() > 0 && !fits => {
                return Err(tr!(
                    "that would overwrite a file; give a name that ends in .{usual}",
                    "eso sobrescribiría un archivo; indique un nombre que termine en .{usual}"
                ));
            }
            // A name with no extension, such as /dev/stdout, promises no other format.
            _ if !fits && path.extension().is_some() => {
                return Err(tr!(
                    "the file is {name}; give a name that ends in .{usual}",
                    "el archivo es {name}; indique un nombre que termine en .{usual}"
                ));
            }
            // `--tikz exam.tex` must not overwrite the exam.
            Ok(old) if old.is_file() && old.len() > 0 && usual == "tex" && !is_our_chart(path) => {
                return Err(tr!(
                    "that would overwrite a document that is not a chart; give a new name",
                    "eso sobrescribiría un documento que no es un diagrama; indique un nombre nuevo"
                ));
            }
            Ok(old) if old.is_file() || old.is_dir() => {
                File::options().append(true).open(path).map(drop)
            }
            // Do not open a named pipe to test it: its reader would see the end of the file.
            Ok(_) => Ok(()),
            Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)),
        };
        tried.map_err(|error| {
            tr!(
                "cannot write it: {error}. Give another path",
                "no se puede escribir: {error}. Indique otra ruta"
            )
        })
    }
}

fn is_our_chart(path: &Path) -> bool {
    let mut start = [0; Report::TIKZ_MARK.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == Report::TIKZ_MARK.as_bytes()
}
