//! Reads a scenario from its text and the command line. All of it is checked before anything runs.

use super::host::{Host, Inline};
use super::sections::{BadSetting, Sections};
use redistinto_config::{TextFile, not_utf8};
use redistinto_core::esi::Script;
use redistinto_core::planner::{Policy, PolicyError, algorithm::Algorithm};
use redistinto_protocol::console::Command;
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{excerpt, printable};
use redistinto_protocol::{InstanceName, Job, Prediction, Scale, Statement, WorkError};
use redistinto_view::grammar::{Action, JobStep, Step, split};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::io::Cursor;
use toml::{Spanned, Table};

/// What the command line adds to a scenario.
#[derive(Clone, Copy, Default)]
pub struct Overrides<'a> {
    /// Each is `PROGRAM.SETTING=VALUE`, as `--set` gives it.
    pub set: &'a [String],
    /// These come after the steps, as `--job` gives them.
    pub jobs: &'a [String],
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
pub struct Scenario<H: Host> {
    /// The names of its files; safe to print.
    pub title: String,
    pub policy: Policy,
    pub steps: Vec<Step<H::Script>>,
    /// Where each of the steps was written.
    origins: Vec<Origin>,
    pub(super) host: H,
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
    fn refuse(&self, cause: impl Display) -> String {
        match self {
            Self::Line(file, line) => format!("{file}:{line}: {cause}"),
            Self::Flag(flag) => format!("{flag}: {cause}"),
        }
    }
}

impl Scenario<Inline> {
    /// A scenario that has all its scripts in it. `name` is for titles and messages.
    pub fn from_text(name: &str, text: &str, overrides: Overrides) -> Result<Self, String> {
        let source = TextFile::new(printable(name).to_string(), text.as_bytes())?;
        Self::read(source.name.clone(), &source, |inline| inline, overrides)
    }
}

impl<H: Host> Scenario<H> {
    /// A scenario with no file, whose steps only start scripts.
    pub fn of_scripts(
        title: String,
        host: H,
        starts: Vec<Step<H::Script>>,
        overrides: Overrides,
    ) -> Result<Self, String> {
        let sections = Sections::new(Table::new(), Table::new(), Vec::new());
        let mut scenario = Self::new(sections, host, title, overrides)?;
        let name = |step: &Step<_>| step.text.strip_prefix("start ").unwrap_or_default().into();
        scenario.origins = starts.iter().map(name).map(Origin::Flag).collect();
        scenario.steps = starts;
        scenario.complete(None, overrides)
    }

    /// Adds the jobs of `--job`, and checks what depends on all the steps.
    fn complete(mut self, source: Option<&TextFile>, overrides: Overrides) -> Result<Self, String> {
        for job in overrides.jobs {
            let origin = format!("--job {}", excerpt(job, 60));
            self.add_step(&format!("job {job}"), Origin::Flag(origin))?;
        }
        self.policy.scale = self.finest_scale();
        self.check_steps()?;
        self.policy.check().map_err(|error| {
            // The file's line would mislead if `--set` gave the value.
            let flagged =
                overrides.set.iter().any(|set| set.replace('-', "_").contains(error.setting()));
            let bad = BadSetting::from(error);
            match source.filter(|_| !flagged) {
                Some(source) => format!("{}:{}: {}", source.name, bad.line(source), bad.message),
                None => bad.message,
            }
        })?;
        // Where there are scripts, `initial_estimate` is taken to be meant for them alone.
        let jobs_alone = self.jobs().next().is_some()
            && !self.steps.iter().any(|step| matches!(step.action, Action::Start { .. }));
        if jobs_alone && self.planner.contains_key("initial_estimate") {
            self.job_estimate = Some(self.policy.initial_estimate);
        }
        Ok(self)
    }

    /// `host` is given the file's `[scripts]`.
    pub fn read(
        title: String,
        source: &TextFile,
        host: impl FnOnce(Inline) -> H,
        overrides: Overrides,
    ) -> Result<Self, String> {
        let File { steps, scripts, planner, coordinator, instance } = source.toml()?;
        let sections = Sections::new(planner, coordinator, instance);
        let refuse = |line, cause| format!("{}:{line}: {cause}", source.name);
        sections.check::<H>().map_err(|bad| refuse(bad.line(source), bad.message))?;
        for (name, text) in scripts.iter().filter(|(_, text)| source.is_garbled(text)) {
            if let Some(line) = garbled_statement(text, source) {
                let (file, name) = (&source.name, excerpt(name, 60));
                return Err(tr!(
                    "{file}: in line {line} of the script `{name}`, {}",
                    "{file}: en la línea {line} del script `{name}`, {}",
                    not_utf8()
                ));
            }
        }
        let mut scenario = Self::new(sections, host(Inline::new(scripts)), title, overrides)?;
        let Some(steps) = steps else { return scenario.complete(Some(source), overrides) };
        // A newline straight after the opening quotes is not part of the string.
        let opening = source.text[steps.span()].trim_start_matches(['"', '\'']);
        let first =
            source.line_at(steps.span().start) + usize::from(opening.starts_with(['\r', '\n']));
        // Steps that `\n` separates share a line of the file.
        let last = source.line_at(steps.span().end);
        for (number, line) in (first..).zip(steps.get_ref().lines()) {
            let number = number.min(last);
            if split(line).iter().any(|word| source.is_garbled(word)) {
                return Err(refuse(number, not_utf8()));
            }
            scenario.add_step(line, Origin::Line(source.name.clone(), number))?;
        }
        scenario.complete(Some(source), overrides)
    }

    fn add_step(&mut self, line: &str, origin: Origin) -> Result<(), String> {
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
    fn check_steps(&self) -> Result<(), String> {
        let (scale, mut names) = (self.policy.scale, HashMap::new());
        for (step, origin) in self.steps.iter().zip(&self.origins) {
            let checked = match &step.action {
                Action::Job(JobStep { name, .. })
                    if let Some(earlier) = names.insert(name, origin) =>
                {
                    let name = excerpt(name, 60);
                    return Err(origin.refuse(match earlier {
                        Origin::Line(_, line) => tr!("the name {name} is in use by the job on line {line}; give each job its own", "el trabajo de la línea {line} ya usa el nombre {name}; cada trabajo necesita el suyo"
                        ),
                        Origin::Flag(_) => tr!("the name {name} is in use; give each job its own", "el nombre {name} ya está en uso; cada trabajo necesita el suyo"),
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
        host: H,
        title: String,
        overrides: Overrides,
    ) -> Result<Self, String> {
        for set in overrides.set {
            let refuse = |cause| format!("--set {}: {cause}", excerpt(set, 60));
            sections.set(set).map_err(refuse)?;
        }
        let (policy, names) =
            sections.check::<H>().map_err(|bad| format!("--set: {}", bad.message))?;
        let Sections { planner, coordinator, instance } = sections;
        let instances = names.into_iter().zip(instance).collect();
        let (steps, origins, job_estimate) = Default::default();
        Ok(Self {
            title,
            policy,
            steps,
            origins,
            host,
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

    /// The job that [`job_argument`](Self::job_argument) stands for.
    pub(super) fn job(&self, step: &JobStep) -> Job {
        match (self.job_estimate, step.job.prediction) {
            (Some(estimate), Prediction::Known) => {
                Job { prediction: Prediction::First(estimate), ..step.job.clone() }
            }
            _ => step.job.clone(),
        }
    }

    pub fn parse_step(&self, line: &str) -> Result<Option<Step<H::Script>>, String> {
        Step::parse(line, |name| self.host.find(name))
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

/// The first line of an inline script whose key or value had bytes that are not UTF-8.
fn garbled_statement(script: &str, source: &TextFile) -> Option<u64> {
    let is_garbled = |statement: &Statement| {
        source.is_garbled(statement.key().as_str())
            || matches!(statement, Statement::Set(_, value) if source.is_garbled(value.as_str()))
    };
    let mut lines = Script::read(Cursor::new(script.to_string())).flatten();
    lines.find(|(_, statement)| statement.as_ref().is_ok_and(is_garbled)).map(|(line, _)| line)
}
