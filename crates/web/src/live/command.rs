//! What a page may ask for, and who carries it out.

use super::feed::Live;
use redistinto_launcher::Control;
use redistinto_protocol::console::{Command, Reply, TokenState};
use redistinto_protocol::lang::tr;
use redistinto_view::grammar;
use serde::Deserialize;

/// What the page was showing when its button was pressed.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Shown {
    connection: Option<u64>,
    /// A [`TokenState`] as JSON text, as the snapshot gave it.
    token: Option<String>,
}

/// The first line of `body` is a console command, `restart` or `run-to N`. A second line, if there
/// is one, is a [`Shown`] as JSON. Returns the command's name and its reply, or why it was not run.
pub async fn run(live: &Live, body: &str) -> Result<(&'static str, Reply), String> {
    let (line, Shown { connection, token }) = match body.split_once('\n') {
        Some((line, shown)) => (line, from_json(shown)?),
        None => (body, Shown::default()),
    };
    if let Some(scenario) = &live.scenario
        && let Some((name, control)) = control(line)
    {
        return Ok((name, scenario.send(control).await.await));
    }
    let command = match (grammar::parse(line, &[])?, token) {
        (Some(Command::Unblock(key)), Some(token)) => {
            Command::UnblockIf(key, from_json::<TokenState>(&token)?)
        }
        (Some(command @ (Command::Unblock(_) | Command::Kill(_))), _) => command,
        (Some(command), _) if command.sets_pace() => command,
        _ => {
            return Err(tr!(
                "a page may only pause, resume, step, settle, unblock and kill",
                "una página solo puede usar pause, resume, step, settle, unblock y kill"
            ));
        }
    };
    Ok((command.name(), live.command(command, connection).await))
}

/// The command for a scenario's player, if `line` is one.
fn control(line: &str) -> Option<(&'static str, Control)> {
    match grammar::split(line)[..] {
        ["restart"] => Some(("restart", Control::Restart)),
        ["run-to", done] => Some(("run-to", Control::RunTo(done.parse().ok()?))),
        _ => {
            let command = grammar::parse(line, &[]).ok()?.filter(Command::sets_pace)?;
            Some((command.name(), Control::Pace(command)))
        }
    }
}

fn from_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}
