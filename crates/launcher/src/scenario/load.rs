//! Reads a scenario from its files and the command line.

use super::scripts::Scripts;
use clap::Args;
use redistinto_config::TextFile;
use redistinto_exercise::scenario::{self, Inline, Overrides};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{listed, shown};
use redistinto_settings::{has_extension, read_text};
use redistinto_view::grammar::{Action, Step};
use std::path::{Path, PathBuf};

/// A scenario whose scripts may be files.
pub type Scenario = scenario::Scenario<Scripts>;

/// The flags that shape a scenario.
#[derive(Args, Clone, Debug)]
pub struct Options {
    /// Override a setting, such as planner.algorithm=HRRN or instance.Inst2.replacement=LRU
    #[arg(long, value_name = "PROGRAM.SETTING=VALUE")]
    pub set: Vec<String>,
    /// Where to look for scripts, before looking beside the scenario
    #[arg(long, value_name = "DIR")]
    scripts: Option<PathBuf>,
}

impl Options {
    /// One `.toml` file is a scenario. Any other files are scripts, to be started in order. The
    /// `jobs` come last.
    pub fn load(&self, files: &[PathBuf], jobs: &[String]) -> Result<Scenario, Fatal> {
        let refuse = |cause: String| Code::Usage.because(cause);
        let overrides = Overrides { set: &self.set, jobs };
        let title = match files {
            [] if !jobs.is_empty() => tr!("jobs", "trabajos"),
            _ => listed(files.iter().map(|path| shown(path.file_name().map_or(path, Path::new)))),
        };
        if files.iter().any(|path| has_extension(path, "toml")) {
            let [path] = files else {
                return Err(refuse(tr!(
                    "give either one scenario (.toml) or any number of scripts",
                    "indique un solo escenario (.toml), o bien cualquier cantidad de scripts"
                )));
            };
            let scripts = |inline| self.scripts(inline, path.parent().unwrap_or(path));
            return Scenario::read(title, &read_text(path)?, scripts, overrides).map_err(refuse);
        }
        if let Some(path) = files.iter().find(|path| has_extension(path, "cfg")) {
            return Err(refuse(tr!(
                "{} looks like a settings file from the course. Give scripts, or a scenario (.toml) with the settings in it; `redistinto init DIR` writes examples",
                "{} parece un archivo de configuración de la cátedra. Indique scripts, o un escenario (.toml) con la configuración; `redistinto init DIR` escribe ejemplos",
                shown(path)
            )));
        }
        let (scripts, mut starts) = (self.scripts(Inline::default(), Path::new("")), Vec::new());
        for path in files {
            let (name, source) = scripts.given(path).map_err(refuse)?;
            let action = Action::Start { name, source, estimate: None, priority: 0 };
            starts.push(Step { text: format!("start {}", shown(path)), action });
        }
        Scenario::of_scripts(title, scripts, starts, overrides).map_err(refuse)
    }

    /// A scenario that is in no file.
    pub fn load_text(&self, title: String, bytes: &[u8]) -> Result<Scenario, Fatal> {
        let scripts = |inline| self.scripts(inline, Path::new(""));
        let overrides = Overrides { set: &self.set, jobs: &[] };
        TextFile::new(title.clone(), bytes)
            .and_then(|file| Scenario::read(title, &file, scripts, overrides))
            .map_err(|cause| Code::Usage.because(cause))
    }

    fn scripts(&self, inline: Inline, beside: &Path) -> Scripts {
        Scripts { inline, folders: self.scripts.iter().cloned().chain([beside.into()]).collect() }
    }
}
