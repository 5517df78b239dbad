//! Reads a scenario from its file and the command line.

use super::scripts::{Scripts, Source};
use super::sections::{BadSetting, Sections};
use clap::Args;
use redistinto_core::esi::Script;
use redistinto_core::planner::{Policy, PolicyError, algorithm::Algorithm};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::console::Command;
use redistinto_protocol::text::shown;
use redistinto_protocol::text::{excerpt, listed};
use redistinto_protocol::{InstanceName, Prediction, Scale, Statement, WorkError};
use redistinto_settings::{NOT_UTF8, TextFile, has_extension};
use redistinto_view::grammar::{Action, JobStep, Step, split};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use toml::{Spanned, Table};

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
    pub steps: Vec<Step<Source>>,
    /// Where each of the steps was written.
    origins: Vec<Origin>,
    scripts: Scripts,
    /// The first estimate of a job that has none of its own. If absent, its bursts are known.
    job_estimate: Option<f64>,
    pub coordinator: Table,
    pub planner: Table,
    /// In the order of joining.
    pub instances: Vec<(InstanceName, Table)>,
}

/// Where a step was written, for a message about it.
#[derive(Clone)]
enum Origin {
    /// A file's name, and a line in it.
    Line(String, usize),
    /// An argument of the command.
    Flag(String),
}

impl Origin {
    fn refuse(&self, cause: impl Display) -> Fatal {
        Code::Usage.because(match self {
            Self::Line(file, line) => format!("{file}:{line}: {cause}"),
            Self::Flag(flag) => format!("{flag}: {cause}"),
        })
    }
}

impl Scenario {
    /// One `.toml` file is a scenario. Any other files are scripts, to be started in order.
    pub fn load(files: &[PathBuf], options: &Options) -> Result<Self, Fatal> {
        Self::with_jobs(files, &[], options)
    }

    /// The same, and after its steps come these jobs, as `--job` gives them.
    pub fn with_jobs(files: &[PathBuf], jobs: &[String], options: &Options) -> Result<Self, Fatal> {
        let (mut scenario, source) = Self::from_files(files, options)?;
        for job in jobs {
            let origin = format!("--job {}", excerpt(job, 60));
            scenario.add_step(&format!("job {job}"), Origin::Flag(origin))?;
        }
        if files.is_empty() && !jobs.is_empty() {
            scenario.title = "jobs".into();
        }
        scenario.policy.scale = scenario.finest_scale();
        scenario.check_steps()?;
        scenario.policy.check().map_err(|error| {
            // The file's line would mislead if `--set` gave the value.
            let flagged =
                options.set.iter().any(|set| set.replace('-', "_").contains(error.setting()));
            let bad = BadSetting::from(error);
            Code::Usage.because(match source.filter(|_| !flagged) {
                Some(source) => format!("{}:{}: {}", source.name, bad.line(&source), bad.message),
                None => bad.message,
            })
        })?;
        // Where there are scripts, `initial_estimate` is taken to be meant for them alone.
        let jobs_alone = scenario.jobs().next().is_some()
            && !scenario.steps.iter().any(|step| matches!(step.action, Action::Start { .. }));
        if jobs_alone && scenario.planner.contains_key("initial_estimate") {
            scenario.job_estimate = Some(scenario.policy.initial_estimate);
        }
        Ok(scenario)
    }

    /// Also returns the scenario's file, if it has one.
    fn from_files(files: &[PathBuf], options: &Options) -> Result<(Self, Option<TextFile>), Fatal> {
        let refuse = |cause: String| Code::Usage.because(cause);
        if files.iter().any(|path| has_extension(path, "toml")) {
            let [path] = files else {
                return Err(refuse(
                    "give either one scenario (.toml) or any number of scripts".into(),
                ));
            };
            let source = TextFile::read(path)?;
            return Ok((Self::read(path, &source, options)?, Some(source)));
        }
        if let Some(path) = files.iter().find(|path| has_extension(path, "cfg")) {
            return Err(refuse(format!(
                "{} looks like a settings file from the course. Give scripts, or a scenario (.toml) with the settings in it; `redistinto init DIR` writes examples",
                shown(path)
            )));
        }
        let sections = Sections::new(Table::new(), Table::new(), Vec::new());
        let scripts = options.scripts(BTreeMap::new(), Path::new(""));
        let mut scenario = Self::new(sections, scripts, title(files), options)?;
        for path in files {
            let (name, source) = scenario.scripts.given(path).map_err(refuse)?;
            let action = Action::Start { name, source, estimate: None, priority: 0 };
            scenario.steps.push(Step { text: format!("start {}", shown(path)), action });
            scenario.origins.push(Origin::Flag(shown(path)));
        }
        Ok((scenario, None))
    }

    fn read(path: &Path, source: &TextFile, options: &Options) -> Result<Self, Fatal> {
        let File { steps, scripts, planner, coordinator, instance } = source.toml()?;
        let sections = Sections::new(planner, coordinator, instance);
        let refuse = |line, cause| Code::Usage.because(format!("{}:{line}: {cause}", source.name));
        sections.check().map_err(|bad| refuse(bad.line(source), bad.message))?;
        for (name, text) in scripts.iter().filter(|(_, text)| source.is_garbled(text)) {
            if let Some(line) = garbled_statement(text, source) {
                let (file, name) = (&source.name, excerpt(name, 60));
                let cause = format!("{file}: in line {line} of the script `{name}`, {NOT_UTF8}");
                return Err(Code::Usage.because(cause));
            }
        }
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
            let number = number.min(last);
            if split(line).iter().any(|word| source.is_garbled(word)) {
                return Err(refuse(number, NOT_UTF8.into()));
            }
            scenario.add_step(line, Origin::Line(source.name.clone(), number))?;
        }
        Ok(scenario)
    }

    fn add_step(&mut self, line: &str, origin: Origin) -> Result<(), Fatal> {
        if let Some(step) = self.parse_step(line).map_err(|cause| origin.refuse(cause))? {
            self.steps.push(step);
            self.origins.push(origin);
        }
        Ok(())
    }

    pub fn jobs(&self) -> impl Iterator<Item = &JobStep> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Job(job) => Some(job),
            _ => None,
        })
    }

    /// The longest tick that makes the times of all jobs and settings whole.
    fn finest_scale(&self) -> Scale {
        let settings = self.policy.times().map(|(_, time)| time);
        Scale::fitting(self.jobs().flat_map(|step| step.job.times()).chain(settings))
    }

    /// Checks what no step can know by itself: that it fits the ticks, and that a job's name is new.
    fn check_steps(&self) -> Result<(), Fatal> {
        let (scale, mut names) = (self.policy.scale, HashMap::new());
        for (step, origin) in self.steps.iter().zip(&self.origins) {
            let checked = match &step.action {
                Action::Job(JobStep { name, .. })
                    if let Some(earlier) = names.insert(name, origin) =>
                {
                    let name = excerpt(name, 60);
                    return Err(origin.refuse(match earlier {
                        Origin::Line(_, line) => format!(
                            "the name {name} is in use by the job on line {line}; give each job its own"
                        ),
                        Origin::Flag(_) => format!("the name {name} is in use; give each job its own"),
                    }));
                }
                Action::Job(step) => step.job.check(scale),
                Action::Start { .. } if scale != Scale::Whole => {
                    Err(WorkError::ScriptAmongDecimals)
                }
                Action::Console(Command::Step(time)) => WorkError::check_whole(*time, scale),
                _ => Ok(()),
            };
            checked.map_err(|error| origin.refuse(error))?;
        }
        Ok(())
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
        let (policy, names) = sections
            .check()
            .map_err(|bad| Code::Usage.because(format!("--set: {}", bad.message)))?;
        let Sections { planner, coordinator, instance } = sections;
        let instances = names.into_iter().zip(instance).collect();
        let (steps, origins, job_estimate) = Default::default();
        Ok(Self {
            title,
            policy,
            steps,
            origins,
            scripts,
            job_estimate,
            coordinator,
            planner,
            instances,
        })
    }

    /// The argument of `esi --job` for a job of this scenario.
    pub fn job_argument(&self, job: &JobStep) -> String {
        match self.job_estimate {
            Some(estimate) if job.job.prediction == Prediction::Known => {
                format!("{} estimate {estimate}", job.text)
            }
            _ => job.text.clone(),
        }
    }

    pub fn parse_step(&self, line: &str) -> Result<Option<Step<Source>>, String> {
        Step::parse(line, |name| self.scripts.find(Path::new(name)))
    }

    /// The same under another algorithm. It keeps no data, so that each such run starts alike.
    pub fn under(&self, algorithm: &'static Algorithm) -> Result<Self, PolicyError> {
        let mut other = self.clone();
        other.policy.algorithm = algorithm;
        other.planner.insert("algorithm".into(), algorithm.names[0].into());
        other.coordinator.remove("data_dir");
        other.instances.iter_mut().for_each(|(_, settings)| _ = settings.remove("mount"));
        other.policy.check().map(|()| other)
    }
}

impl Options {
    fn scripts(&self, inline: BTreeMap<String, String>, beside: &Path) -> Scripts {
        let inline =
            inline.into_iter().map(|(name, text)| (name, text.as_bytes().into())).collect();
        Scripts { inline, folders: self.scripts.iter().cloned().chain([beside.into()]).collect() }
    }
}

/// The first line of an inline script whose key or value had bytes that are not UTF-8.
fn garbled_statement(script: &str, source: &TextFile) -> Option<u64> {
    let is_garbled = |statement: &Statement| {
        source.is_garbled(statement.key().as_str())
            || matches!(statement, Statement::Set(_, value) if source.is_garbled(value.as_str()))
    };
    let mut lines = Script::read(Cursor::new(script.to_string())).flatten();
    lines.find(|(_, statement)| statement.as_ref().is_ok_and(is_garbled)).map(|(line, _)| line)
}

fn title(files: &[PathBuf]) -> String {
    listed(files.iter().map(|path| shown(path.file_name().map_or(path, Path::new))))
}
