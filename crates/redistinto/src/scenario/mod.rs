//! A scenario: the settings of a cluster, and the steps to take on it. All of it is checked before
//! anything starts.

mod sections;
mod steps;

pub use steps::{Action, GRAMMAR, Script, Scripts, Source, Step};

use clap::Args;
use redistinto_host::text::{TextFile, shown};
use redistinto_host::{Code, Fatal};
use redistinto_planner::Policy;
use redistinto_protocol::text::{excerpt, listed};
use redistinto_protocol::{Algorithm, InstanceName};
use sections::Sections;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Spanned, Table};

/// The flags that shape a scenario.
#[derive(Args, Clone, Debug)]
pub struct Options {
    /// Override a setting, such as planner.algorithm=HRRN or instance.Inst2.replacement=LRU
    #[arg(long, value_name = "PROGRAM.SETTING=VALUE")]
    set: Vec<String>,
    /// Where to look for scripts, before looking beside the scenario
    #[arg(long, value_name = "DIR")]
    scripts: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    steps: Option<Spanned<String>>,
    scripts: BTreeMap<String, String>,
    planner: Table,
    coordinator: Table,
    instance: Vec<Table>,
}

#[derive(Clone)]
pub struct Scenario {
    /// The names of its files; safe to print.
    pub title: String,
    pub policy: Policy,
    pub steps: Vec<Step>,
    pub scripts: Scripts,
    pub coordinator: Table,
    pub planner: Table,
    /// In the order of joining.
    pub instances: Vec<(InstanceName, Table)>,
}

impl Scenario {
    /// One `.toml` file is a scenario. Any other files are scripts, to be started in order.
    pub fn load(files: &[PathBuf], options: &Options) -> Result<Self, Fatal> {
        let is_toml =
            |path: &PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("toml"));
        match files {
            [path] if is_toml(path) => Self::read(path, options),
            _ if files.iter().any(is_toml) => {
                Err(Code::Usage
                    .because("give either one scenario (.toml) or any number of scripts"))
            }
            _ => {
                let scripts = options.scripts(BTreeMap::new(), Path::new(""));
                let mut scenario = Self::new(Sections::default(), scripts, title(files), options)?;
                for path in files {
                    let script =
                        scenario.scripts.given(path).map_err(|cause| Code::Usage.because(cause))?;
                    let text = format!("start {}", shown(path));
                    scenario.steps.push(Step { text, action: Action::Start(script, None) });
                }
                Ok(scenario)
            }
        }
    }

    fn read(path: &Path, options: &Options) -> Result<Self, Fatal> {
        let source = TextFile::read(path)?;
        let File { steps, scripts, planner, coordinator, instance } = source.toml()?;
        let sections = Sections::new(planner, coordinator, instance);
        let refuse = |line, cause| Code::Usage.because(format!("{}:{line}: {cause}", source.name));
        sections.check().map_err(|fault| refuse(fault.line(&source), fault.to_string()))?;
        let scripts = options.scripts(scripts, path.parent().unwrap_or(path));
        let mut scenario = Self::new(sections, scripts, title(&[path.into()]), options)?;
        let Some(steps) = steps else { return Ok(scenario) };
        // A newline straight after the opening quotes is not part of the string.
        let opening = source.text[steps.span()].trim_start_matches(['"', '\'']);
        let first =
            source.line_at(steps.span().start) + usize::from(opening.starts_with(['\r', '\n']));
        // Steps that `\n` separates share a line of the file.
        let last = source.line_at(steps.span().end);
        for (number, line) in (first..).zip(steps.get_ref().lines()) {
            let step = Step::parse(line, &scenario.scripts);
            scenario.steps.extend(step.map_err(|cause| refuse(number.min(last), cause))?);
        }
        Ok(scenario)
    }

    fn new(
        mut sections: Sections,
        scripts: Scripts,
        title: String,
        options: &Options,
    ) -> Result<Self, Fatal> {
        for set in &options.set {
            let refuse =
                |cause| Code::Usage.because(format!("--set {}: {cause}", excerpt(set, 60)));
            sections.set(set).map_err(refuse)?;
        }
        let (policy, names) =
            sections.check().map_err(|fault| Code::Usage.because(format!("--set: {fault}")))?;
        let Sections { planner, coordinator, instance } = sections;
        let instances = names.into_iter().zip(instance).collect();
        Ok(Self { title, policy, steps: Vec::new(), scripts, coordinator, planner, instances })
    }

    /// The same under another algorithm. It keeps no data, so that each such run starts alike.
    pub fn under(&self, algorithm: Algorithm) -> Self {
        let mut other = self.clone();
        other.policy.algorithm = algorithm;
        other.planner.insert("algorithm".into(), algorithm.to_string().into());
        other.coordinator.remove("data_dir");
        other.instances.iter_mut().for_each(|(_, settings)| _ = settings.remove("mount"));
        other
    }
}

impl Options {
    fn scripts(&self, inline: BTreeMap<String, String>, beside: &Path) -> Scripts {
        Scripts { inline, folders: self.scripts.iter().cloned().chain([beside.into()]).collect() }
    }
}

fn title(files: &[PathBuf]) -> String {
    listed(files.iter().map(|path| shown(path.file_name().map_or(path, Path::new))))
}
