//! The load. Each client is a process that prints its [events](Event), and runs until it is killed.

use crate::history::{Event, Fact, now};
use redistinto_client::blocking::{Client, Guard};
use redistinto_client::{Config, Error};
use std::env::var;
use std::thread::sleep;
use std::time::Duration;

/// How often a long holder says that it still holds.
const HOLD_REPORT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(20);

pub fn count(name: &str, key: &str, interval: Duration) {
    take_turns(name, key, |guard, event| {
        let count = guard.get()?.map_or(0, |count| count.parse().unwrap());
        Event { at: now(), fact: Fact::Read(count), ..event.clone() }.print();
        report_held(&guard, event)?;
        guard.write_and_release((count + 1).to_string())?;
        Event { at: now(), fact: Fact::Wrote, ..event.clone() }.print();
        sleep(interval);
        Ok(())
    });
}

pub fn hold(name: &str, key: &str) {
    take_turns(name, key, |guard, event| {
        loop {
            sleep(HOLD_REPORT);
            report_held(&guard, event)?;
        }
    });
}

/// It never looks at the lock, so `redistinto lock` must end it in time.
pub fn work(name: &str, key: &str) {
    let fence = var("REDISTINTO_FENCE").unwrap().parse().unwrap();
    loop {
        let (client, key) = (name.into(), key.into());
        Event { client, key, fence, asked: 0.0, at: now(), fact: Fact::Held }.print();
        sleep(HOLD_REPORT);
    }
}

/// Takes the lock and calls `turn`, again and again. Errors go to the client's log.
fn take_turns(name: &str, key: &str, turn: impl Fn(Guard, &Event) -> Result<(), Error>) {
    let config = Config::new(var("REDISTINTO_COORDINATOR").unwrap()).label(name);
    let config = config.credentials(var("REDISTINTO_CREDENTIALS").unwrap());
    let client = until_ok(|| Client::connect(config.clone()));
    loop {
        until_ok(|| {
            let (asked, guard) = (now(), client.lock(key)?);
            let (client, key, fence) = (name.into(), key.into(), guard.fence());
            let event = Event { client, key, fence, asked, at: asked, fact: Fact::Held };
            report_held(&guard, &event)?;
            turn(guard, &event)
        });
    }
}

fn until_ok<T>(attempt: impl Fn() -> Result<T, Error>) -> T {
    loop {
        match attempt() {
            Ok(result) => return result,
            Err(error) => eprintln!("{:.3} {error}", now()),
        }
        sleep(RETRY);
    }
}

/// The clock is read before the guard, so the report is true even if the process freezes between them.
fn report_held(guard: &Guard, event: &Event) -> Result<(), Error> {
    let at = now();
    if let Some(loss) = guard.loss() {
        return Err(Error::Lost(loss));
    }
    Event { at, ..event.clone() }.print();
    Ok(())
}
