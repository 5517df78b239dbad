//! The console's loop: lines in, answers and notices out.

use super::terminal::{self, Typed};
use super::{Grammar, Operator, Slot, parse, words, words_of};
use redistinto_host::screen;
use redistinto_protocol::console::{Answer, Command, EsiState, Query, Reply};
use redistinto_protocol::event::Ending;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::net::{Endpoint, LinkError};
use std::time::Duration;
use tokio::sync::mpsc;

/// Commands that a console has beyond the planner's.
pub trait Extras {
    const GRAMMAR: &'static [Grammar];

    /// Runs a line that starts with one of them. What the planner says meanwhile goes to `show`.
    fn run(
        &mut self,
        line: &str,
        operator: &mut Operator,
        show: fn(News),
    ) -> impl Future<Output = Result<Reply, LinkError>> + Send;
}

impl Extras for () {
    const GRAMMAR: &'static [Grammar] = &[];

    async fn run(&mut self, _: &str, _: &mut Operator, _: fn(News)) -> Result<Reply, LinkError> {
        Ok(Err("this console has no other commands".into()))
    }
}

pub struct Console<E> {
    typed: mpsc::Receiver<Typed>,
    extras: E,
}

impl<E: Extras> Console<E> {
    /// Starts reading standard input.
    pub fn open(extras: E) -> Self {
        Self { typed: terminal::read_input(E::GRAMMAR), extras }
    }

    /// The events that a console shows: every change to a person, and otherwise only notices.
    pub fn watch() -> Watch {
        if screen::is_watched() { Watch::Changes } else { Watch::Notices }
    }

    /// Runs commands until the person quits. The end of a pipe only ends the commands.
    pub async fn attend(&mut self, operator: &mut Operator) -> Result<(), LinkError> {
        loop {
            tokio::select! {
                news = operator.next() => show(news?),
                Some(typed) = self.typed.recv() => match typed {
                    Typed::Line(line, _done) => {
                        if self.run(&line, operator).await? {
                            self.typed.close();
                            return Ok(());
                        }
                    }
                    Typed::Complete(slot, prefix, reply) => {
                        let _ = reply.send(complete(slot, prefix, operator).await?);
                    }
                    Typed::Quit => return Ok(()),
                },
            }
        }
    }

    /// Returns whether the line was `quit`.
    async fn run(&mut self, line: &str, operator: &mut Operator) -> Result<bool, LinkError> {
        let is_extra = |word: &&str| E::GRAMMAR.iter().any(|grammar| grammar.is_called(word));
        let reply = match parse(line, E::GRAMMAR) {
            _ if words_of(line).first().is_some_and(is_extra) => {
                self.extras.run(line, operator, show).await?
            }
            Ok(None) => return Ok(false),
            Ok(Some(Command::Quit)) => return Ok(true),
            Ok(Some(Command::Help)) => {
                let rows = [super::help()].into_iter().chain(E::GRAMMAR.iter().map(Grammar::help));
                Ok(Answer::Done(rows.collect::<Vec<_>>().join("\n")))
            }
            // These can take long, and a person must be able to type `pause` meanwhile.
            Ok(Some(slow @ (Command::Step(_) | Command::Settle))) if terminal::is_interactive() => {
                operator.send(slow);
                return Ok(false);
            }
            Ok(Some(command)) => operator.call(command, show).await?,
            Err(error) => Err(error.message),
        };
        // Printed directly, because an answer must not be skipped however long it is.
        screen::drain();
        let _ = screen::print(words::reply(&reply));
        Ok(false)
    }
}

fn show(news: News) {
    match news {
        News::Event(event) => words::event(&event).into_iter().for_each(screen::show),
        News::Reply(_, reply) => screen::show(words::reply(&reply)),
    }
}

async fn complete(
    slot: Slot,
    prefix: String,
    operator: &mut Operator,
) -> Result<Vec<String>, LinkError> {
    let question = match slot {
        Slot::Key => Command::Ask(Query::Keys { prefix }),
        Slot::Esi => Command::Ps,
        Slot::Instance => Command::Ask(Query::Instances),
        Slot::Other(_) => return Ok(Vec::new()),
    };
    Ok(match operator.call(question, show).await? {
        Ok(Answer::Keys(keys)) => keys.iter().map(|key| key.as_str().into()).collect(),
        Ok(Answer::Instances(all)) => {
            all.iter().map(|instance| instance.name.to_string()).collect()
        }
        Ok(Answer::Ps(all)) => {
            let killable = all.esis.iter().filter(|esi| match esi.state {
                EsiState::Ended(Ending::Aborted { .. }) => !esi.tokens.is_empty(),
                EsiState::Ended(_) => false,
                _ => true,
            });
            killable.map(|esi| esi.esi.to_string()).collect()
        }
        _ => Vec::new(),
    })
}

/// Gives the planner at `own` its console.
pub(crate) fn open_own(own: Endpoint) {
    let attend = async move {
        let mut console = Console::open(());
        loop {
            match Operator::connect(&own, Console::<()>::watch()).await {
                Ok(mut operator) => {
                    if console.attend(&mut operator).await.is_ok() {
                        return drop(operator.call(Command::Quit, drop).await);
                    }
                }
                Err(error) => tracing::debug!("the console cannot reach its planner: {error}"),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    std::thread::spawn(move || {
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(attend),
            Err(error) => tracing::error!("cannot start the console: {error}"),
        }
    });
}
