//! The console's loop: lines in, answers and notices out.

use crate::operator::Operator;
use crate::terminal::{self, Input};
use redistinto_net::{Endpoint, LinkError};
use redistinto_program::screen;
use redistinto_protocol::console::{Answer, Command, Done, EsiState, Query, Reply};
use redistinto_protocol::event::Ending;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::{Refused, Scale};
use redistinto_view::describe;
use redistinto_view::grammar::{self, Argument, Syntax};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

pub struct Console {
    input: mpsc::Receiver<Input>,
    extra: &'static [Syntax],
    /// Whether the caller also runs `pause`, `resume`, `step` and `settle`.
    pub leaves_pace_to_caller: bool,
    /// Held while the caller runs an extra command, so that no prompt appears until it is done.
    busy: Option<oneshot::Sender<()>>,
}

impl Console {
    /// Starts reading standard input. `extra` are commands that the caller runs itself.
    pub fn open(extra: &'static [Syntax]) -> Self {
        Self { input: terminal::read_input(extra), extra, leaves_pace_to_caller: false, busy: None }
    }

    /// The events that a console shows: every change on a terminal, and otherwise only notices.
    pub fn watch() -> Watch {
        if screen::is_watched() { Watch::Changes } else { Watch::Notices }
    }

    /// Runs commands, and returns the line of the next extra one, or `None` when the user quits.
    /// At the end of a pipe it goes on showing events.
    pub async fn run(&mut self, operator: &mut Operator) -> Result<Option<String>, LinkError> {
        self.busy = None;
        let show = show(operator.scale);
        loop {
            let input = tokio::select! {
                news = operator.next() => {
                    show(news?);
                    continue;
                }
                Some(input) = self.input.recv() => input,
            };
            match input {
                Input::Line(line, busy) if Syntax::of(&line, self.extra).is_some() => {
                    self.busy = Some(busy);
                    return Ok(Some(line));
                }
                Input::Line(line, busy) => match grammar::parse(&line, self.extra) {
                    Ok(None) => {}
                    Ok(Some(command)) if self.leaves_pace_to_caller && command.sets_pace() => {
                        self.busy = Some(busy);
                        return Ok(Some(line));
                    }
                    Ok(Some(Command::Quit)) => {
                        self.input.close();
                        return Ok(None);
                    }
                    Ok(Some(Command::Help)) => {
                        self.print(&Ok(Answer::Done(Done::Locally(grammar::help(self.extra)))))
                    }
                    // These can take long, and the user must be able to type `pause` meanwhile.
                    Ok(Some(slow @ (Command::Step(_) | Command::Settle)))
                        if terminal::is_interactive() =>
                    {
                        operator.send(slow);
                    }
                    Ok(Some(command)) => self.print(&operator.call(command, show).await?),
                    Err(cause) => self.print(&Err(Refused::Locally(cause))),
                },
                Input::Complete(argument, prefix, reply) => {
                    let _ = reply.send(complete(argument, prefix, operator).await?);
                }
                Input::Quit => return Ok(None),
            }
        }
    }

    /// Prints directly, because the queue that events go through drops lines when it is full.
    pub fn print(&self, reply: &Reply) {
        screen::drain();
        let _ = screen::print(describe::reply(reply));
    }
}

/// Queues an event, or a reply that no one is waiting for, for the screen.
pub fn show(scale: Scale) -> impl Fn(News) + Copy {
    move |news| match news {
        News::Event(event) => describe::event(&event, scale).into_iter().for_each(screen::show),
        News::Reply(_, reply) => screen::show(describe::reply(&reply)),
    }
}

async fn complete(
    argument: Argument,
    prefix: String,
    operator: &mut Operator,
) -> Result<Vec<String>, LinkError> {
    let question = match argument {
        Argument::Key => Command::Ask(Query::Keys { prefix }),
        Argument::Esi => Command::Ps,
        Argument::Instance => Command::Ask(Query::Instances),
        Argument::Other(..) => return Ok(Vec::new()),
    };
    Ok(match operator.call(question, show(operator.scale)).await? {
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

/// Runs a planner's own console on a new thread. Quitting it stops that planner.
pub fn spawn(planner: Endpoint) {
    let console_loop = async move {
        let mut console = Console::open(&[]);
        loop {
            match Operator::connect(&planner, Console::watch()).await {
                Ok(mut operator) => {
                    if console.run(&mut operator).await.is_ok() {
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
            Ok(runtime) => runtime.block_on(console_loop),
            Err(error) => tracing::error!("cannot start the console: {error}"),
        }
    });
}
