//! Starts and stops a cluster's processes.

use super::child::{Esis, Server, program};
use super::data;
use crate::scenario::{Scenario, Source};
use redistinto_console::Operator;
use redistinto_net::{Endpoint, LinkError, Service};
use redistinto_program::{Code, Fatal};
use redistinto_protocol::console::{Answer, Command, Done, Query, Reply};
use redistinto_protocol::lang::tr;
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::{InstanceName, Priority, Refused};
use redistinto_settings::{Common, Polling};
use redistinto_view::grammar::Action;
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command as Process;
use tempfile::TempDir;
use toml::Table;

/// What a step did, or why it failed.
type Outcome = Result<String, String>;

/// Where a cluster runs.
#[derive(Clone, Debug)]
pub struct Site {
    /// The addresses to listen on; port 0 takes a free one.
    pub coordinator: String,
    pub planner: String,
    /// Where to serve the HTTP API, if anywhere.
    pub http: Option<String>,
    /// Where the data is kept, unless it is temporary.
    pub data: Option<PathBuf>,
    pub fresh: bool,
    pub credentials: Option<PathBuf>,
    /// For every program whose own section does not set it.
    pub polling: Polling,
    /// A scenario must give the same events every time. So its planner starts paused, periodic
    /// dumps are off, and `REDISTINTO_*` variables do not reach it.
    pub repeatable: bool,
    /// Whether a person can type steps, such as `start-instance`.
    pub has_console: bool,
}

pub struct Cluster {
    /// With the real addresses, once the servers listen.
    pub site: Site,
    pub scenario: Scenario,
    /// The URL of the HTTP API, once it is served.
    pub api: Option<String>,
    esis: Esis,
    planner: Option<Server>,
    instances: BTreeMap<InstanceName, Server>,
    coordinator: Option<Server>,
    /// Settings files, inline scripts and temporary data.
    scratch: TempDir,
    files: usize,
}

impl Cluster {
    /// Starts nothing yet. Whatever happens after this, call [`stop`](Self::stop).
    pub fn new(scenario: Scenario, mut site: Site) -> Result<Self, Fatal> {
        refuse_network_settings(&scenario)?;
        let scratch = scratch_folder()?;
        let own = scenario.coordinator.get("credentials").and_then(toml::Value::as_str);
        site.credentials = site.credentials.or(own.map(PathBuf::from));
        let (esis, planner, instances, coordinator, files, api) = Default::default();
        let cluster =
            Self { site, scenario, api, esis, planner, instances, coordinator, scratch, files };
        cluster.folder(&cluster.scenario.coordinator, "data_dir", "coordinator")?;
        for (name, settings) in &cluster.scenario.instances {
            cluster.folder(settings, "mount", name.as_str())?;
        }
        data::create(cluster.data())?;
        Ok(cluster)
    }

    /// Starts the servers, and returns the planner's endpoint.
    pub async fn start(&mut self) -> Result<Endpoint, Fatal> {
        let mut settings = self.scenario.coordinator.clone();
        settings.entry("listen").or_insert(self.site.coordinator.clone().into());
        let mut command =
            self.server_command("coordinator", settings, Some(("data_dir", "coordinator")))?;
        command.args(self.site.http.iter().flat_map(|address| ["--http", address]));
        let coordinator = self.coordinator.insert(Server::spawn("coordinator", command)?);
        (self.site.coordinator, self.api) =
            coordinator.coordinator_ready(self.site.http.is_some()).await?;
        if self.site.has_console {
            coordinator.report_exit(tr!(
                "To go on, `quit` and run `redistinto up` again",
                "Para seguir, escriba `salir` y ejecute de nuevo `redistinto up`"
            ));
        }

        let mut settings = self.scenario.planner.clone();
        settings.entry("listen").or_insert(self.site.planner.clone().into());
        if self.site.repeatable {
            settings.insert("paused".into(), true.into());
        }
        let mut command = self.server_command("planner", settings, None)?;
        command.arg(format!("--tick={}", self.scenario.policy.scale.time(1)));
        self.planner = Some(Server::spawn("planner", command)?);
        for (name, _) in self.scenario.instances.clone() {
            self.start_instance(&name).await?;
        }
        if let Some(planner) = &mut self.planner {
            self.site.planner = planner.ready().await?;
        }
        let common = Common { credentials: self.site.credentials.clone(), ..Common::default() };
        common.endpoint(Service::Planner, &self.site.planner)
    }

    /// Runs one step. Events that arrive meanwhile go to `meanwhile`.
    pub async fn perform(
        &mut self,
        action: &Action<Source>,
        operator: &mut Operator,
        meanwhile: impl FnMut(News),
    ) -> Result<Reply, LinkError> {
        let done = match action {
            Action::Console(command) => return operator.call(command.clone(), meanwhile).await,
            Action::Start { name, source, estimate, priority } => {
                self.start_script(name, source, *estimate, *priority).await
            }
            Action::Job(job) => {
                self.start_esi([format!("--job={}", self.scenario.job_argument(job)).into()]).await
            }
            Action::StartInstance(name) if self.is_running(name) => {
                Err(tr!("{name} is running already", "{name} ya está en ejecución"))
            }
            Action::StartInstance(name) => match self.start_instance(name).await {
                Ok(()) => Ok(tr!("started {name}", "se inició {name}")),
                Err(fatal) => Err(fatal.message),
            },
            Action::StopInstance(name) | Action::CrashInstance(name) => {
                let clean = matches!(action, Action::StopInstance(_));
                let stopped = self.stop_instance(name, clean).await;
                // The coordinator can answer this only once it has seen that the instance is gone.
                let probe = Command::Ask(Query::Entries { instance: name.clone(), most: 0 });
                operator.call(probe, meanwhile).await?.ok();
                stopped
            }
        };
        Ok(done.map(|text| Answer::Done(Done::Locally(text))).map_err(Refused::Locally))
    }

    /// Leaves no process behind. Data that is kept is saved first; returns whether that worked.
    pub async fn stop(mut self) -> bool {
        drop(std::mem::take(&mut self.esis));
        let instances = std::mem::take(&mut self.instances).into_values();
        let mut servers: Vec<_> = self.planner.take().into_iter().chain(instances).collect();
        servers.extend(self.coordinator.take());
        servers.retain(Server::is_running);
        if self.site.data.is_none() {
            servers.iter().for_each(Server::silence);
            servers.iter().for_each(|server| server.signal(Signal::KILL));
        }
        let mut saved = true;
        for server in servers {
            server.signal(Signal::TERM);
            // A server stopped by SIGSTOP cannot handle SIGTERM until it is continued.
            server.signal(Signal::CONT);
            saved &= server.exit().await != Some(Code::Failed as i32);
        }
        saved
    }

    /// Starts over with new processes on the same addresses. Data that is kept stays.
    pub async fn restart(&mut self) -> Result<Endpoint, Fatal> {
        let (mut scenario, mut site) = (self.scenario.clone(), self.site.clone());
        // The site has the real addresses, where these may say port 0.
        scenario.coordinator.remove("listen");
        scenario.planner.remove("listen");
        site.http = self.api.as_ref().and_then(|url| url.split('/').nth(2)).map(String::from);
        std::mem::replace(self, Self::new(scenario, site)?).stop().await;
        self.start().await
    }

    /// Waits for the planner's process to end, and says whether it was asked to.
    pub async fn planner_quit(&self) -> bool {
        let Some(planner) = &self.planner else { return false };
        let limit = std::time::Duration::from_secs(2);
        tokio::time::timeout(limit, planner.exit()).await == Ok(Some(Code::Done as i32))
    }

    /// Whether an earlier run left this instance's folder here.
    pub fn has_folder(&self, name: &InstanceName) -> bool {
        self.data().join(name.as_str()).is_dir()
    }

    fn is_running(&self, name: &InstanceName) -> bool {
        self.instances.get(name).is_some_and(Server::is_running)
    }

    async fn start_instance(&mut self, name: &InstanceName) -> Result<(), Fatal> {
        let declared = self.scenario.instances.iter().find(|(declared, _)| declared == name);
        let mut settings = declared.map(|(_, settings)| settings.clone()).unwrap_or_default();
        settings.insert("name".into(), name.as_str().into());
        if self.site.repeatable {
            settings.entry("dump_interval_s").or_insert(0.into());
        }
        let command = self.server_command("instance", settings, Some(("mount", name.as_str())))?;
        let server = Server::spawn(name.as_str(), command)?;
        let server = self.instances.entry(name.clone()).insert_entry(server).into_mut();
        server.ready().await?;
        if self.site.has_console {
            server.report_exit(tr!(
                "Type `start-instance {name}` to start it again",
                "Escriba `start-instance {name}` para iniciarla de nuevo"
            ));
        }
        Ok(())
    }

    async fn stop_instance(&mut self, name: &InstanceName, clean: bool) -> Outcome {
        let Some(server) = self.instances.get(name).filter(|server| server.is_running()) else {
            return Err(tr!(
                "no instance called {name} is running here",
                "aquí no se ejecuta ninguna instancia llamada {name}"
            ));
        };
        server.signal(if clean { Signal::TERM } else { Signal::KILL });
        match server.exit().await {
            Some(0) => Ok(tr!("stopped {name}", "se detuvo {name}")),
            _ if clean => {
                Err(tr!("{name} did not stop cleanly", "{name} no se detuvo ordenadamente"))
            }
            _ => Ok(tr!("killed {name}", "se mató a {name}")),
        }
    }

    async fn start_script(
        &mut self,
        name: &str,
        source: &Source,
        estimate: Option<f64>,
        priority: Priority,
    ) -> Outcome {
        let path = match source {
            Source::File(path) => Ok(path.clone()),
            Source::Inline(text) => self.scratch_file(&**text),
            Source::Spooled(file) => {
                (&**file).rewind().map_err(cannot_write).and_then(|()| self.scratch_file(&**file))
            }
        };
        let path = path.map_err(|fatal| fatal.message)?;
        let flags = [format!("--label={name}"), format!("--priority={priority}")].into_iter();
        let flags = flags.chain(estimate.map(|estimate| format!("--estimate={estimate}")));
        self.start_esi(flags.map(Into::into).chain(["--".into(), path.into()])).await
    }

    async fn start_esi(&mut self, arguments: impl IntoIterator<Item = OsString>) -> Outcome {
        let mut command = self.base_command("esi").map_err(|fatal| fatal.message)?;
        command.args(["--planner", &self.site.planner]).args(arguments);
        self.esis.start(command).await
    }

    /// A server's command. `folder` names its setting for a folder, and that folder's usual name.
    fn server_command(
        &mut self,
        name: &str,
        settings: Table,
        folder: Option<(&str, &str)>,
    ) -> Result<Process, Fatal> {
        let mut command = self.base_command(name)?;
        command.arg("--config").arg(self.scratch_file(settings.to_string().as_bytes())?);
        for setting in settings.keys() {
            command.env_remove(format!("REDISTINTO_{}", setting.to_uppercase()));
        }
        if let Some((setting, usual)) = folder {
            let mut flag = OsString::from(format!("--{}=", setting.replace('_', "-")));
            flag.push(self.folder(&settings, setting, usual)?);
            command.arg(flag);
            // `--fresh` applies only to each server's first start.
            let again = name == "instance" && self.instances.keys().any(|it| it.as_str() == usual);
            command.args((self.site.fresh && !again).then_some("--fresh"));
        }
        // A temporary cluster starts empty, so its logs about recovery would only be noise.
        if self.site.data.is_none() && std::env::var_os("RUST_LOG").is_none() {
            command.env("RUST_LOG", "warn");
        }
        Ok(command)
    }

    /// Any program's command, with the coordinator's address and the credentials.
    fn base_command(&self, name: &str) -> Result<Process, Fatal> {
        let mut command = program(name)?;
        for (variable, _) in std::env::vars_os().filter(|_| self.site.repeatable) {
            if variable.as_encoded_bytes().starts_with(b"REDISTINTO_") {
                command.env_remove(variable);
            }
        }
        command.envs(self.site.polling.variable());
        if name != "coordinator" {
            command.args(["--coordinator", &self.site.coordinator]);
        }
        if let Some(credentials) = &self.site.credentials {
            command.arg("--credentials").arg(credentials);
        }
        Ok(command)
    }

    /// A server's folder: the one that its `setting` names, or else `usual` in the data folder.
    fn folder(&self, settings: &Table, setting: &str, usual: &str) -> Result<PathBuf, Fatal> {
        let Some(named) = settings.get(setting) else {
            let folder = self.data().join(usual);
            // Without a scenario, a link to another disk is the user's own choice.
            if self.site.repeatable {
                data::confine(setting, &folder, Some(self.data()))?;
            }
            return Ok(folder);
        };
        let folder = PathBuf::from(named.as_str().map_or_else(|| named.to_string(), String::from));
        data::confine(setting, &folder, self.site.data.as_deref()).map(|()| folder)
    }

    fn data(&self) -> &Path {
        self.site.data.as_deref().unwrap_or(self.scratch.path())
    }

    fn scratch_file(&mut self, mut bytes: impl Read) -> Result<PathBuf, Fatal> {
        self.files += 1;
        // The dot keeps it apart from the instances' folders, whose names never start with one.
        let path = self.scratch.path().join(format!(".{}", self.files));
        let copied = File::create(&path).and_then(|mut file| io::copy(&mut bytes, &mut file));
        copied.map(|_| path).map_err(cannot_write)
    }
}

/// A scenario may come from anyone, so it cannot have its servers send files or values anywhere, or
/// serve them over HTTP.
fn refuse_network_settings(scenario: &Scenario) -> Result<(), Fatal> {
    let tables = scenario.instances.iter().map(|(_, table)| table).chain([&scenario.coordinator]);
    for setting in tables.flat_map(Table::keys) {
        let remedy = match setting.split('_').next() {
            Some("etcd") => "redistinto up --failover",
            Some("http") => "redistinto up --http HOST:PORT",
            _ => continue,
        };
        return Err(Code::Usage.because(tr!(
            "a scenario cannot set `{setting}`. To try that, run `{remedy}`",
            "un escenario no puede fijar `{setting}`. Para probarlo, ejecute `{remedy}`"
        )));
    }
    Ok(())
}

/// A temporary folder, private to this user.
pub(crate) fn scratch_folder() -> Result<TempDir, Fatal> {
    let private = Permissions::from_mode(0o700);
    let scratch = tempfile::Builder::new().prefix("redistinto-").permissions(private).tempdir();
    scratch.map_err(cannot_write)
}

pub(crate) fn cannot_write(error: io::Error) -> Fatal {
    Code::Usage.because(tr!(
        "cannot write to the temporary folder: {error}. Set TMPDIR to another",
        "no se puede escribir en la carpeta temporal: {error}. Indique otra con TMPDIR"
    ))
}
