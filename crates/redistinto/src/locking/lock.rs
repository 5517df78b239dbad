//! `redistinto lock`: its arguments, and taking the token. [`redistinto_lock`] runs the command.

use super::caller::{Caller, close, fatal, grants_with, inherited_grant};
use super::waiting::Waiting;
use clap::Args;
use redistinto_client::{Client, Error, GRANTS_VARIABLE, Guard, Options};
use redistinto_lock::{Exit, Forked, Guardian};
use redistinto_net::CREDENTIALS_BYTES;
use redistinto_program::{Code, Fatal};
use redistinto_protocol::Key;
use redistinto_protocol::text::shown;
use redistinto_settings::seconds;
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::{fd::AsRawFd, unix::fs::FileTypeExt};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

/// Run a command while holding a key's token
#[derive(Args, Debug)]
#[command(args_override_self = true)]
#[command(after_help = "\
Exits as the command did, or with 75 if the lock was lost.
The command gets REDISTINTO_KEY and REDISTINTO_FENCE.

Examples:
  redistinto lock -n backup -- ./backup.sh
  redistinto lock visits -c 'n=$(redistinto get visits --default 0) && redistinto put visits $((n + 1))'")]
pub struct Lock {
    #[command(flatten)]
    waiting: Waiting,
    /// End the command when it has held the token this long
    #[arg(long, value_name = "SECS", value_parser = longest_hold)]
    max_hold: Option<Duration>,
    /// When the lock is lost, the time from SIGTERM to SIGKILL; less if the token could move sooner
    #[arg(long, value_name = "SECS", value_parser = seconds, default_value = "5")]
    kill_after: Duration,
    /// Run this line with $SHELL, in place of COMMAND
    #[arg(short = 'c', long = "command", value_name = "LINE", conflicts_with = "command")]
    shell_line: Option<OsString>,
    /// Accepted as by flock: the lock is always exclusive
    #[arg(short = 'x', short_alias = 'e', long)]
    exclusive: bool,
    /// Accepted as by flock: the command never inherits the lock's connection
    #[arg(short = 'o', long)]
    close: bool,
    #[arg(short, long, hide = true)]
    shared: bool,
    /// The key whose token to hold
    key: Key,
    /// The command and its arguments
    #[arg(required_unless_present = "shell_line", trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    caller: Caller,
}

impl Lock {
    /// It forks, so it must be called before any thread or runtime is started.
    pub fn run(mut self) -> ExitCode {
        let started = self.fork();
        // From here on this is the guardian's process, unless there was an error.
        redistinto_program::run("redistinto", async move {
            let (forked, piped_credentials) = started?;
            if let Some(copy) = &piped_credentials {
                let path = format!("/proc/{}/fd/{}", std::process::id(), copy.as_raw_fd());
                self.caller.servers.member.common.credentials = Some(path.into());
            }
            let mut guardian = Guardian::new(forked)?;
            let exit = self.connect_and_run(&mut guardian).await;
            guardian.finish(exit.unwrap_or_else(|exit| exit))
        })
    }

    /// Also returns the copy of the credentials, if they came through a pipe.
    fn fork(&self) -> Result<(Forked, Option<File>), Fatal> {
        if self.shared {
            return Err(Code::Usage.because(
                "-s (--shared) is not supported: a key has one holder at a time. Leave it out, or read with `redistinto get`, which takes no lock",
            ));
        }
        let piped_credentials = self.read_piped_credentials()?;
        Ok((redistinto_lock::start(self.key.as_str(), &self.words())?, piped_credentials))
    }

    /// The program and its arguments.
    fn words(&self) -> Vec<OsString> {
        let Some(line) = &self.shell_line else { return self.command.clone() };
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty());
        vec![shell.unwrap_or_else(|| "/bin/sh".into()), "-c".into(), line.clone()]
    }

    /// A pipe can be read only once, but each `get` and `put` in the command needs the credentials
    /// too. So they are copied to a file in memory.
    fn read_piped_credentials(&self) -> Result<Option<File>, Fatal> {
        let is_pipe = |path: &&Path| path.metadata().is_ok_and(|file| file.file_type().is_fifo());
        let path = self.caller.servers.member.common.credentials.as_deref();
        let Some(path) = path.filter(is_pipe) else { return Ok(None) };
        let copy = || {
            let (pipe, mut copy) =
                (File::open(path)?, File::from(memfd_create("credentials", MemfdFlags::CLOEXEC)?));
            copy.set_permissions(pipe.metadata()?.permissions())?;
            io::copy(&mut pipe.take(CREDENTIALS_BYTES), &mut copy).map(|_| Some(copy))
        };
        copy().map_err(|error| {
            Code::Usage
                .because(format!("cannot read the credentials from {}: {error}", shown(path)))
        })
    }

    /// Fails, with how to exit, if the command is not run.
    async fn connect_and_run(&self, guardian: &mut Guardian) -> Result<Exit, Exit> {
        let wait = self.waiting.limit();
        let connecting = self.caller.connect_within(guardian.lock_pid(), wait);
        let (client, options) =
            guardian.unless_interrupted(connecting).await?.map_err(Exit::report)?;
        let exit = async {
            let outer = inherited_grant(&self.key).map_err(Exit::report)?;
            let nesting = client.refuse_nesting(outer.as_ref(), options);
            guardian.unless_interrupted(nesting).await?.map_err(fatal).map_err(Exit::report)?;
            let guard = self.acquire(guardian, &client, options).await?;
            let environment = self.environment(&guard).map_err(Exit::report)?;
            Ok(guardian.run(&guard, &environment, self.kill_after).await)
        }
        .await;
        guardian.stop_forwarding();
        close(client, wait.filter(|_| exit.is_err())).await;
        exit
    }

    async fn acquire(
        &self,
        guardian: &mut Guardian,
        client: &Client,
        options: Options,
    ) -> Result<Guard, Exit> {
        let options = self.max_hold.map_or(options, |hold| options.max_hold(hold)).wind_down();
        loop {
            match guardian.unless_interrupted(client.lock_with(self.key.as_str(), options)).await? {
                // A stopped `lock` must not hold up the queue. It asks again when it is continued.
                Ok(guard) if guardian.is_stopped() => drop(guard),
                Ok(guard) => return Ok(guard),
                Err(Error::Busy) => return Err(Exit::Code(self.waiting.give_up(&self.key))),
                Err(error) => return Err(Exit::report(fatal(error))),
            }
            guardian.continued().await?;
        }
    }

    /// What is added to the command's environment.
    fn environment(&self, guard: &Guard) -> Result<Vec<(&'static str, OsString)>, Fatal> {
        let member = &self.caller.servers.member;
        let mut variables = vec![
            ("REDISTINTO_KEY", guard.key().into()),
            ("REDISTINTO_FENCE", guard.fence().to_string().into()),
            ("REDISTINTO_COORDINATOR", (&member.coordinator).into()),
            (GRANTS_VARIABLE, grants_with(&guard.delegate()).into()),
        ];
        variables
            .extend(member.common.polling.variable().map(|(name, value)| (name, value.into())));
        if let Some(file) = &member.common.credentials {
            let file = std::path::absolute(file).map_err(|error| {
                Code::Usage
                    .because(format!("cannot find the full path of {}: {error}", shown(file)))
            })?;
            variables.push(("REDISTINTO_CREDENTIALS", file.into()));
        }
        Ok(variables)
    }
}

fn longest_hold(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?)
        .filter(|hold| !hold.is_zero())
        .ok_or_else(|| "it must be more than 0".into())
}
