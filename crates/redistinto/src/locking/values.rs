//! `redistinto get`, `put`, `delete` and `keys`.

use super::caller::{Caller, close, fatal, inherited_grant};
use super::progress::Progress;
use clap::Args;
use redistinto_client::Error;
use redistinto_program::{Code, Fatal, screen};
use redistinto_protocol::limits::{PAGE_KEYS, VALUE_BYTES};
use redistinto_protocol::text::printable;
use redistinto_protocol::{FailureKind, Key, ValueTooLarge};
use redistinto_settings::seconds;
use std::io::Read;
use std::time::Duration;

/// Print a key's value, without taking its token
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto get visits --default 0\n  redistinto get --raw menu | redistinto put old-menu -"
)]
pub struct Get {
    /// The key to read
    key: Key,
    /// What to print if the key has no value; never used when its instance is down
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    default: Option<String>,
    /// Print the value byte for byte, with no newline after it
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    caller: Caller,
}

impl Get {
    pub async fn run(self) -> Result<(), Fatal> {
        // Exit code 1 must mean "no value" and nothing else, or a counter could start over.
        let value = self.caller.connect().await?.get(self.key.as_str()).await;
        let value = value.map_err(|error| Code::Unreachable.because(error))?.or(self.default);
        let value =
            value.ok_or_else(|| Code::Failed.because(format!("{} has no value", self.key)))?;
        if self.raw {
            screen::write(value)
        } else if screen::is_watched() {
            value.split('\n').try_for_each(|line| screen::print(printable(line)))
        } else {
            screen::print(value)
        }
    }
}

/// Write a key's value durably, under its token; inside `lock` on that key, under that grant
#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  redistinto put menu 'soup of the day'\n  redistinto put menu - < menu.txt"
)]
pub struct Put {
    /// Give up if connecting and waiting for the token take longer than this
    #[arg(short, long, visible_alias = "timeout", value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
    /// The key to write
    key: Key,
    /// The value; `-` is standard input, byte for byte
    #[arg(allow_negative_numbers = true)]
    value: String,
    #[command(flatten)]
    caller: Caller,
}

impl Put {
    pub async fn run(self) -> Result<(), Fatal> {
        let value = if self.value == "-" { read_input()? } else { self.value };
        write(&self.caller, self.wait, &self.key, Some(value)).await
    }
}

/// Remove a key's value durably, under its token as `put` does; a key with no value is no error
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto delete order:42")]
pub struct Delete {
    /// Give up if connecting and waiting for the token take longer than this
    #[arg(short, long, visible_alias = "timeout", value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
    /// The key to delete
    key: Key,
    #[command(flatten)]
    caller: Caller,
}

impl Delete {
    pub async fn run(self) -> Result<(), Fatal> {
        write(&self.caller, self.wait, &self.key, None).await
    }
}

/// Writes or deletes under an inherited grant, or else under one of its own.
async fn write(
    caller: &Caller,
    wait: Option<Duration>,
    key: &Key,
    value: Option<String>,
) -> Result<(), Fatal> {
    let (client, options) = caller.connect_within(std::process::id(), wait).await?;
    let written = client.store(key.as_str(), value, inherited_grant(key)?.as_ref(), options).await;
    close(client, wait.filter(|_| written.is_err())).await;
    written.map_err(|error| match error {
        Error::Busy => Code::Failed.because(format!("{key} is busy")),
        other => fatal(other),
    })
}

/// List the keys that have values, in the order of their bytes; every instance must be up
#[derive(Args, Debug)]
#[command(after_help = "Example:\n  redistinto keys order:")]
pub struct Keys {
    /// Only the keys that start with this
    prefix: Option<String>,
    /// Print one JSON object for each key
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    caller: Caller,
}

impl Keys {
    pub async fn run(self) -> Result<(), Fatal> {
        let (client, watched) = (self.caller.connect().await?, screen::is_watched());
        let (prefix, mut after) = (self.prefix.unwrap_or_default(), None);
        let line = |key: &String| match (self.json, watched) {
            (true, _) => format!("{}\n", serde_json::json!({ "key": key })),
            (false, true) => format!("{}\n", printable(key)),
            (false, false) => format!("{key}\n"),
        };
        // On a terminal or in a pager, the keys themselves are the progress.
        let to_file = std::fs::metadata("/dev/stdout").is_ok_and(|output| output.is_file());
        let mut progress = to_file.then(|| Progress::new("listing", None));
        loop {
            let mut page =
                client.keys(&prefix, after.as_deref(), PAGE_KEYS).await.map_err(fatal)?;
            let lines: String = page.keys.iter().map(line).collect();
            // On a thread of its own, so that the session stays alive while a pager holds the output up.
            let printing = tokio::task::spawn_blocking(|| screen::write(lines));
            printing.await.expect("a panic aborts")?;
            if let Some(progress) = &mut progress {
                page.keys.iter().for_each(|_| progress.count_one());
            }
            if !page.more {
                return Ok(());
            }
            after = page.keys.pop();
        }
    }
}

fn read_input() -> Result<String, Fatal> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(VALUE_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Code::Usage.because(format!("cannot read standard input: {error}")))?;
    if bytes.len() > VALUE_BYTES {
        return Err(Code::Usage.because(FailureKind::ValueTooLarge.because(ValueTooLarge)));
    }
    String::from_utf8(bytes).map_err(|_| {
        Code::Usage
            .because("a value is UTF-8 text, and this is not. Encode it first, say with `base64`")
    })
}
