//! A scenario: the settings of a cluster, and the steps to take on it. All of it is checked before
//! anything starts.

mod steps;

pub use steps::{Action, GRAMMAR, Script, Scripts, Source, Step};

use clap::Args;
use redistinto_host::settings::from_table;
use redistinto_host::text::{TextFile, shown};
use redistinto_host::{Code, Fatal};
use redistinto_protocol::InstanceName;
use redistinto_protocol::text::excerpt;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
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
                let mut scenario = Self::new(File::default(), "--set", Path::new(""), options)?;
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
        let mut file: File = source.toml()?;
        let steps = file.steps.take();
        let mut scenario = Self::new(file, &source.name, path.parent().unwrap_or(path), options)?;
        let Some(steps) = steps else { return Ok(scenario) };
        // A newline straight after the opening quotes is not part of the string.
        let opening = source.text[steps.span()].trim_start_matches(['"', '\'']);
        let first =
            source.line_at(steps.span().start) + usize::from(opening.starts_with(['\r', '\n']));
        for (number, line) in (first..).zip(steps.get_ref().lines()) {
            let step = Step::parse(line, &scenario.scripts);
            let refuse = |cause| Code::Usage.because(format!("{}:{number}: {cause}", source.name));
            scenario.steps.extend(step.map_err(refuse)?);
        }
        Ok(scenario)
    }

    fn new(mut file: File, name: &str, beside: &Path, options: &Options) -> Result<Self, Fatal> {
        if file.instance.is_empty() {
            file.instance.push(Table::new());
        }
        let refuse = |origin: &str, cause| Code::Usage.because(format!("{origin}: {cause}"));
        let mut names = check(&file).map_err(|cause| refuse(name, cause))?;
        for set in &options.set {
            apply(&mut file, &names, set)
                .map_err(|cause| refuse(&format!("--set {}", excerpt(set, 60)), cause))?;
        }
        names = check(&file).map_err(|cause| refuse("--set", cause))?;
        let folders = options.scripts.iter().cloned().chain([beside.into()]).collect();
        Ok(Self {
            steps: Vec::new(),
            scripts: Scripts { inline: file.scripts, folders },
            coordinator: file.coordinator,
            planner: file.planner,
            instances: names.into_iter().zip(file.instance).collect(),
        })
    }
}

/// Has each program's own settings judge its section. Returns the instances' names.
fn check(file: &File) -> Result<Vec<InstanceName>, String> {
    let within = |section: &'static str| move |cause| format!("in {section}, {cause}");
    from_table::<redistinto_planner::Settings>(&file.planner).map_err(within("[planner]"))?;
    from_table::<redistinto_coordinator::Settings>(&file.coordinator)
        .and_then(|settings| settings.layout())
        .map_err(within("[coordinator]"))?;
    let mut names = Vec::new();
    for table in &file.instance {
        let name = from_table::<redistinto_instance::Settings>(table)
            .map_err(within("[[instance]]"))?
            .name;
        if names.contains(&name) {
            return Err(format!("two instances are called {name}; give each its own `name`"));
        }
        names.push(name);
    }
    Ok(names)
}

fn apply(file: &mut File, names: &[InstanceName], set: &str) -> Result<(), String> {
    let usage = "write PROGRAM.SETTING=VALUE, where PROGRAM is planner, coordinator, instance or instance.NAME";
    let (path, value) = set.split_once('=').ok_or(usage)?;
    let (program, setting) = path.trim().rsplit_once('.').ok_or(usage)?;
    let tables: Vec<&mut Table> = match (program, program.strip_prefix("instance.")) {
        ("planner", _) => vec![&mut file.planner],
        ("coordinator", _) => vec![&mut file.coordinator],
        ("instance", _) => file.instance.iter_mut().collect(),
        (_, Some(name)) => {
            let at = names.iter().position(|known| known.as_str() == name);
            vec![&mut file.instance[at.ok_or("the scenario has no such instance")?]]
        }
        _ => return Err(usage.into()),
    };
    // A value may be written as in the file, or bare.
    let value = value.trim();
    let as_in_file = value.starts_with(['[', '"']).then(|| value.parse::<toml::Value>().ok());
    for table in tables {
        table.insert(
            setting.replace('-', "_"),
            as_in_file.clone().flatten().unwrap_or(value.into()),
        );
    }
    Ok(())
}

impl Scripts {
    /// A script named on the command line, where `-` is standard input.
    fn given(&self, path: &Path) -> Result<Script, String> {
        if path != "-" {
            return self.find(path);
        }
        let mut bytes = Vec::new();
        std::io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|e| format!("cannot read standard input: {e}"))?;
        Ok(Script { name: "stdin".into(), source: Source::Inline(bytes.into()) })
    }
}
