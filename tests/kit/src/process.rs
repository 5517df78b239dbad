//! One child process, with its output collected as it comes.

use crate::{Signal, TIMEOUT};
use rustix::process::{Pid, WaitId, WaitIdOptions, kill_process, waitid};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, Once, mpsc};

/// One of the five programs, as cargo built it for this profile, with no settings from outside, and
/// in English under any locale.
pub fn program(name: &str) -> Command {
    let folder =
        Path::new(env!("OUT_DIR")).ancestors().nth(3).expect("target/PROFILE/build/PACKAGE/out");
    assert!(folder.join(name).exists(), "`{name}` is not built; run `cargo build` first");
    let mut command = Command::new(folder.join(name));
    for (variable, _) in std::env::vars_os() {
        if variable.as_encoded_bytes().starts_with(b"REDISTINTO_") || variable == "RUST_LOG" {
            command.env_remove(variable);
        }
    }
    command.env("REDISTINTO_LANG", "en");
    // So that a shell under `redistinto lock` finds this build.
    let path = std::env::var("PATH").unwrap_or_default();
    command.env("PATH", format!("{}:{path}", folder.display()));
    command
}

/// Runs a command to its end, with nothing on its standard input.
pub fn run(command: &mut Command) -> Finished {
    Process::spawn(command).finish()
}

#[derive(Debug)]
pub struct Finished {
    /// 128 + n for signal n.
    pub code: i32,
    /// The signal that it died of, if it did.
    pub signal: Option<Signal>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Asserts that it died of this signal, which is not the same as exiting with 128 + n.
    #[track_caller]
    pub fn dies_of(self, signal: Signal) -> Self {
        assert_eq!(self.signal, Some(signal), "{self:#?}");
        self
    }

    /// Asserts that either output has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:#?}"
        );
        self
    }

    /// Standard output, as one JSON object a line.
    pub fn json(&self) -> Vec<serde_json::Value> {
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {self:#?}"));
        self.stdout.lines().map(parse).collect()
    }
}

pub struct Process {
    child: Child,
    input: Option<File>,
    stdout: Output,
    stderr: Output,
}

impl Process {
    /// Starts the command with its standard input, output and error on pipes.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_output(command, Stdio::piped(), Stdio::piped())
    }

    /// Starts the command with these outputs. Only what is [`Stdio::piped`] is collected.
    pub fn spawn_with_output(command: &mut Command, stdout: Stdio, stderr: Stdio) -> Self {
        catch_ignored_signals();
        command.stdin(Stdio::piped()).stdout(stdout).stderr(stderr);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let input = child.stdin.take().map(|pipe| OwnedFd::from(pipe).into());
        let (stdout, stderr) = (Output::of(child.stdout.take()), Output::of(child.stderr.take()));
        Self { child, input, stdout, stderr }
    }

    /// Starts the command on a new pseudo-terminal. All its output then counts as standard output.
    pub fn on_terminal(command: &Command) -> Self {
        catch_ignored_signals();
        let (terminal, child_end) = pty_process::blocking::open().unwrap();
        terminal.resize(pty_process::Size::new(50, 200)).unwrap();
        let mut on_pty = pty_process::blocking::Command::new(command.get_program());
        on_pty = on_pty.args(command.get_args()).env("TERM", "xterm");
        on_pty = on_pty.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        for (name, value) in command.get_envs() {
            on_pty = match value {
                Some(value) => on_pty.env(name, value),
                None => on_pty.env_remove(name),
            };
        }
        let child = on_pty.spawn(child_end).unwrap();
        let input = Some(terminal.as_fd().try_clone_to_owned().unwrap().into());
        Self { child, input, stdout: Output::of(Some(terminal)), stderr: Output::of(None::<File>) }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes to its standard input.
    pub fn types(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.input.as_mut().expect("its input is open").write_all(text.as_ref()).unwrap();
        self
    }

    pub fn close_input(&mut self) -> &mut Self {
        self.input = None;
        self
    }

    /// Waits for `text` on standard output, after whatever was last waited for.
    #[track_caller]
    pub fn prints(&mut self, text: &str) -> &mut Self {
        if self.stdout.until(text).is_none() {
            self.fail_waiting_for(text);
        }
        self
    }

    /// Like [`prints`](Self::prints), and returns the rest of that line.
    #[track_caller]
    pub fn line_after(&mut self, text: &str) -> String {
        let rest = self.prints(text).stdout.until("\n");
        rest.unwrap_or_else(|| self.fail_waiting_for("the end of the line")).trim().into()
    }

    /// Waits for `text` on standard error, after whatever was last waited for.
    #[track_caller]
    pub fn logs(&mut self, text: &str) -> &mut Self {
        if self.stderr.until(text).is_none() {
            self.fail_waiting_for(text);
        }
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        if self.is_running() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
        self
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Closes its input, and waits until it has exited and its outputs are closed.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        self.input = None;
        let (pid, (exited, exit)) = (Pid::from_child(&self.child), mpsc::channel());
        if self.is_running() {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            std::thread::spawn(move || exited.send(waitid(WaitId::Pid(pid), options).is_ok()));
            if exit.recv_timeout(TIMEOUT).is_err() {
                self.fail_waiting_for("its exit");
            }
        }
        let status = self.child.wait().unwrap();
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        let signal = status.signal().and_then(Signal::from_named_raw);
        match (self.stdout.whole(), self.stderr.whole()) {
            (Some(stdout), Some(stderr)) => Finished { code, signal, stdout, stderr },
            _ => self.fail_waiting_for("the end of its output, which a descendant holds open"),
        }
    }

    #[track_caller]
    fn fail_waiting_for(&self, what: &str) -> ! {
        let (stdout, stderr) = (self.stdout.so_far(), self.stderr.so_far());
        panic!("timed out waiting for {what:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `scripts/test &` starts with SIGINT and SIGQUIT ignored, `nohup` adds SIGHUP, and children would
/// inherit that. A handler that does nothing has the same effect here, and is not inherited.
fn catch_ignored_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
        let ignored = u128::from_str_radix(ignored.trim(), 16).unwrap();
        for signal in [Signal::HUP, Signal::INT, Signal::QUIT].map(Signal::as_raw) {
            if ignored & (1 << (signal - 1)) != 0 {
                signal_hook::flag::register(signal, Arc::default()).unwrap();
            }
        }
    });
}

/// The bytes read so far, and whether the output has ended.
type Collected = (Vec<u8>, bool);

struct Output {
    collected: Arc<(Mutex<Collected>, Condvar)>,
    /// The offset from which the next wait searches.
    seen: usize,
}

impl Output {
    fn of(source: Option<impl Read + Send + 'static>) -> Self {
        let collected = Arc::new((Mutex::new((Vec::new(), source.is_none())), Condvar::new()));
        let shared = collected.clone();
        if let Some(mut source) = source {
            std::thread::spawn(move || {
                let (mut chunk, mut ended) = ([0; 8192], false);
                while !ended {
                    // A closed pseudo-terminal gives an error instead of an end of file.
                    let read = source.read(&mut chunk).unwrap_or(0);
                    ended = read == 0;
                    let mut collected = shared.0.lock().unwrap();
                    collected.0.extend_from_slice(&chunk[..read]);
                    collected.1 = ended;
                    shared.1.notify_all();
                }
            });
        }
        Self { collected, seen: 0 }
    }

    fn wait_for<T>(&self, find: impl Fn(&Collected) -> Option<T>) -> Option<T> {
        let (collected, grown) = &*self.collected;
        let waiting = |collected: &mut Collected| !collected.1 && find(collected).is_none();
        find(&grown.wait_timeout_while(collected.lock().unwrap(), TIMEOUT, waiting).unwrap().0)
    }

    /// Waits for the next `text`, and returns what came before it.
    fn until(&mut self, text: &str) -> Option<String> {
        let before = self.wait_for(|(bytes, _)| {
            let unseen = &bytes[self.seen..];
            let at = unseen.windows(text.len()).position(|window| window == text.as_bytes())?;
            Some(unseen[..at].to_vec())
        })?;
        self.seen += before.len() + text.len();
        Some(String::from_utf8_lossy(&before).into())
    }

    fn whole(&self) -> Option<String> {
        self.wait_for(|(_, ended)| ended.then_some(())).map(|()| self.so_far())
    }

    fn so_far(&self) -> String {
        String::from_utf8_lossy(&self.collected.0.lock().unwrap().0).into()
    }
}
