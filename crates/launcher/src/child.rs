//! The four programs as child processes.

use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::lang::{Lang, tr};
use redistinto_protocol::text::printable;
use rustix::process::{Pid, Signal, kill_process};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;

/// The program of that name beside this one, in the same language. It gets a process group of its
/// own, so that Ctrl-C reaches only the launcher, which then stops everything in order.
pub fn program(name: &str) -> Result<Command, Fatal> {
    let here = std::env::current_exe().map_err(|error| cannot_start(name, &error))?;
    let mut command = Command::new(here.with_file_name(name));
    command.arg(format!("--lang={}", Lang::current()));
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

fn cannot_start(name: &str, error: &io::Error) -> Fatal {
    Code::Usage.because(tr!(
        "cannot start `{name}`, which must be installed beside `redistinto`: {error}",
        "no se puede iniciar `{name}`, que debe estar instalado junto a `redistinto`: {error}"
    ))
}

async fn first_line(output: impl AsyncRead + Unpin) -> Option<String> {
    BufReader::new(output).lines().next_line().await.ok().flatten()
}

/// A coordinator, a planner or an instance.
pub struct Server {
    name: String,
    pid: Option<Pid>,
    stdout: Option<Lines<BufReader<ChildStdout>>>,
    state: Arc<watch::Sender<State>>,
    /// The server stops when this closes, which happens even if the launcher gets SIGKILL.
    _lifeline: Option<ChildStdin>,
}

/// What a [`Server`] shares with the task that supervises its process.
#[derive(Default)]
struct State {
    exited: bool,
    code: Option<i32>,
    silent: bool,
    /// How to start it again. While this is set, an exit is unexpected and is reported.
    remedy: Option<String>,
}

/// Passes on a server's logs, and then reaps it.
async fn supervise(name: String, mut child: Child, state: Arc<watch::Sender<State>>) {
    let mut logs = BufReader::new(child.stderr.take().expect("it is piped")).lines();
    let mut last_line = String::new();
    while let Ok(Some(line)) = logs.next_line().await {
        if !state.borrow().silent {
            screen::log(format!("[{name}] {line}"));
        }
        last_line = line;
    }
    let status = child.wait().await.ok();
    if let Some((status, remedy)) = status.zip(state.borrow().remedy.as_ref()) {
        let how = match status.code() {
            Some(0) => tr!("was stopped from outside", "se detuvo por una orden externa"),
            Some(code) => tr!(
                "died with exit code {code} ({last_line})",
                "murió con el código de salida {code} ({last_line})"
            ),
            None => tr!("died of {status}", "murió por {status}"),
        };
        screen::log(format!("{name} {how}. {remedy}"));
    }
    let code = status.and_then(|status| status.code());
    state.send_modify(|state| (state.exited, state.code) = (true, code));
}

impl Server {
    pub fn spawn(name: &str, mut command: Command) -> Result<Self, Fatal> {
        command.arg("--lifeline").stdin(Stdio::piped());
        let spawned = tokio::process::Command::from(command).spawn();
        let mut child = spawned.map_err(|error| cannot_start(name, &error))?;
        let server = Self {
            name: name.into(),
            pid: child.id().and_then(|id| Pid::from_raw(id as i32)),
            stdout: child.stdout.take().map(|stdout| BufReader::new(stdout).lines()),
            state: Arc::default(),
            _lifeline: child.stdin.take(),
        };
        tokio::spawn(supervise(name.into(), child, server.state.clone()));
        Ok(server)
    }

    /// Waits until it is ready for work, and returns the last word of the line that says so.
    pub async fn ready(&mut self) -> Result<String, Fatal> {
        let word = self.next_announced().await;
        self.stdout = None;
        word
    }

    /// Like [`ready`](Self::ready), for a coordinator. One that was given `--http` goes on to
    /// announce its API, whose URL is returned too.
    pub async fn coordinator_ready(
        &mut self,
        has_api: bool,
    ) -> Result<(String, Option<String>), Fatal> {
        match has_api {
            true => Ok((self.next_announced().await?, Some(self.ready().await?))),
            false => Ok((self.ready().await?, None)),
        }
    }

    async fn next_announced(&mut self) -> Result<String, Fatal> {
        if let Some(stdout) = &mut self.stdout
            && let Ok(Some(line)) = stdout.next_line().await
        {
            return Ok(line.rsplit(' ').next().unwrap_or_default().into());
        }
        let code = match self.exit().await {
            Some(code) if code == Code::Usage as i32 => Code::Usage,
            _ => Code::Unreachable,
        };
        Err(code.because(tr!("{} did not start", "{} no se inició", self.name)))
    }

    /// If it exits before it is sent a signal from here, logs why, followed by `remedy`.
    pub fn report_exit(&self, remedy: String) {
        self.state.send_modify(|state| state.remedy = Some(remedy));
    }

    /// Waits until it has exited and its logs are passed on, and returns its exit code.
    pub async fn exit(&self) -> Option<i32> {
        self.state.subscribe().wait_for(|state| state.exited).await.ok()?.code
    }

    pub fn is_running(&self) -> bool {
        !self.state.borrow().exited
    }

    pub fn signal(&self, signal: Signal) {
        self.state.send_modify(|state| state.remedy = None);
        // The pid cannot have been reused: `supervise` reaps on this thread, and records it at once.
        if let Some(pid) = self.pid.filter(|_| self.is_running()) {
            let _ = kill_process(pid, signal);
        }
    }

    /// Stops forwarding its logs.
    pub fn silence(&self) {
        self.state.send_modify(|state| state.silent = true);
    }
}

/// The ESIs. They keep no descriptor open here, so there can be thousands. If the launcher is
/// killed, its planner stops, and they exit when they lose the planner.
#[derive(Default)]
pub struct Esis {
    children: Vec<std::process::Child>,
    /// Those that have ended are reaped when there are this many.
    reap_at: usize,
}

impl Esis {
    /// Starts an ESI and waits until the planner has it. Returns its first line, or its error message.
    pub async fn start(&mut self, mut command: Command) -> Result<String, String> {
        if self.children.len() >= self.reap_at {
            self.children.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
            self.reap_at = 2 * self.children.len();
        }
        let failed = |error| cannot_start("esi", &error).message;
        let mut child = command.spawn().map_err(failed)?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("they are piped");
        self.children.push(child);
        if let Some(line) = first_line(ChildStdout::from_std(stdout).map_err(failed)?).await {
            return Ok(line);
        }
        let (mut stderr, mut message) =
            (ChildStderr::from_std(stderr).map_err(failed)?, String::new());
        stderr.read_to_string(&mut message).await.map_err(failed)?;
        Err(printable(message.trim().trim_start_matches("esi: ")).to_string())
    }
}

impl Drop for Esis {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(|child| _ = child.kill());
        self.children.iter_mut().for_each(|child| _ = child.wait());
    }
}
