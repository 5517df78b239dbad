//! The four programs as child processes.

use redistinto_host::{Code, Fatal, screen};
use redistinto_protocol::text::printable;
use rustix::process::{Pid, Signal, kill_process};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

/// The program of that name beside this one. It gets a process group of its own, so that Ctrl-C
/// reaches only the launcher, which then stops everything in order.
pub fn program(name: &str) -> Result<Command, Fatal> {
    let here = std::env::current_exe().map_err(|error| cannot_start(name, &error))?;
    let mut command = Command::new(here.with_file_name(name));
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

fn cannot_start(name: &str, error: &io::Error) -> Fatal {
    Code::Usage.because(format!(
        "cannot start `{name}`, which must be installed beside `redistinto`: {error}"
    ))
}

async fn first_line(output: impl AsyncRead + Unpin) -> Option<String> {
    BufReader::new(output).lines().next_line().await.ok().flatten()
}

/// A coordinator, a planner or an instance.
pub struct Server {
    name: String,
    child: Child,
    logs: JoinHandle<()>,
    /// The server stops when this closes, which even SIGKILL of the launcher brings about.
    _lifeline: Option<ChildStdin>,
}

impl Server {
    pub fn spawn(name: &str, mut command: Command) -> Result<Self, Fatal> {
        command.arg("--lifeline").stdin(Stdio::piped());
        let spawned = tokio::process::Command::from(command).spawn();
        let mut child = spawned.map_err(|error| cannot_start(name, &error))?;
        let mut logs = BufReader::new(child.stderr.take().expect("it is piped")).lines();
        let prefix = format!("[{name}]");
        let logs = tokio::spawn(async move {
            while let Ok(Some(line)) = logs.next_line().await {
                screen::log(format!("{prefix} {line}"));
            }
        });
        Ok(Self { name: name.into(), _lifeline: child.stdin.take(), child, logs })
    }

    /// Waits until it is ready for work, and returns the last word of the line that says so.
    pub async fn ready(&mut self) -> Result<String, Fatal> {
        if let Some(stdout) = self.child.stdout.take()
            && let Some(line) = first_line(stdout).await
        {
            return Ok(line.rsplit(' ').next().unwrap_or_default().into());
        }
        let code = match self.exit().await {
            Some(code) if code == Code::Usage as i32 => Code::Usage,
            _ => Code::Unreachable,
        };
        Err(code.because(format!("{} did not start", self.name)))
    }

    /// Waits for its end and its last words, and returns its exit code.
    pub async fn exit(&mut self) -> Option<i32> {
        let code = self.child.wait().await.ok().and_then(|status| status.code());
        if !self.logs.is_finished() {
            let _ = (&mut self.logs).await;
        }
        code
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, signal);
        }
    }

    /// Passes on no more of its logs.
    pub fn silence(&self) {
        self.logs.abort();
    }
}

/// The ESIs. They keep no descriptor open here, so there can be thousands. One that outlived the
/// launcher would end with the planner.
#[derive(Default)]
pub struct Esis {
    children: Vec<std::process::Child>,
    /// Those that have ended are reaped when there are this many.
    reap_at: usize,
}

impl Esis {
    /// Starts an ESI and waits until the planner has it. Returns its first line, or its complaint.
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
        let mut complaint = String::new();
        ChildStderr::from_std(stderr)
            .map_err(failed)?
            .read_to_string(&mut complaint)
            .await
            .map_err(failed)?;
        Err(printable(complaint.trim().trim_start_matches("esi: ")).to_string())
    }
}

impl Drop for Esis {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(|child| _ = child.kill());
        self.children.iter_mut().for_each(|child| _ = child.wait());
    }
}
