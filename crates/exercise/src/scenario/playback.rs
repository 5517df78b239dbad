//! Cuts a scenario's steps into moves that a person can follow. The events are those of a plain
//! run, except that a long idle time comes in parts.

use redistinto_protocol::console::{Answer, Command, Done, Reply};
use redistinto_protocol::{Moment, Refused, Tick, Time};
use redistinto_view::grammar::{Action, Step};

/// How much time one move may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Unit,
    /// All that is left of the step.
    Whole,
}

/// A step, or a part of a `step` or `settle`.
pub struct Move<S> {
    pub action: Action<S>,
    /// Whether its step begins with it.
    pub begins: bool,
}

pub struct Playback<S> {
    steps: Vec<Step<S>>,
    /// How many steps are done.
    done: usize,
    /// When the next step began, if it has.
    began: Option<Tick>,
}

impl<S: Clone> Playback<S> {
    /// As in any run, the steps end at a `quit`, and otherwise with a `settle`.
    pub fn new(all: &[Step<S>]) -> Self {
        let is_quit = |step: &Step<S>| matches!(step.action, Action::Console(Command::Quit));
        let mut steps: Vec<_> = all.iter().take_while(|step| !is_quit(step)).cloned().collect();
        let last_change = steps.iter().map(|step| &step.action).rfind(|action| {
            !matches!(action, Action::Console(Command::Ask(_) | Command::Ps | Command::Why))
        });
        let settles = matches!(last_change, Some(Action::Console(Command::Settle)));
        if steps.len() == all.len() && !settles {
            steps.push(Step { text: "settle".into(), action: Action::Console(Command::Settle) });
        }
        Self { steps, done: 0, began: None }
    }

    pub fn steps(&self) -> &[Step<S>] {
        &self.steps
    }

    pub fn done(&self) -> usize {
        self.done
    }

    /// The step that comes next, or that is under way.
    pub fn current(&self) -> Option<&Step<S>> {
        self.steps.get(self.done)
    }

    /// The next move, if any step is left. Give its reply to [`answered`](Self::answered).
    pub fn next_move(&mut self, now: Moment, stride: Stride) -> Option<Move<S>> {
        let (begins, unit) = (self.began.is_none(), Time::whole(1));
        let action = self.current()?.action.clone();
        let began = *self.began.get_or_insert(now.tick);
        let action = match (action, stride) {
            (Action::Console(Command::Step(time)), _) => {
                let left = now.scale.time((began + now.scale.ticks(time)).saturating_sub(now.tick));
                let part = if stride == Stride::Unit { left.min(unit) } else { left };
                Action::Console(Command::Step(part))
            }
            (Action::Console(Command::Settle), Stride::Unit) => {
                Action::Console(Command::SettleFor(unit))
            }
            (action, _) => action,
        };
        Some(Move { action, begins })
    }

    /// Says whether the move has completed its step.
    pub fn answered(&mut self, reply: &Reply) -> bool {
        let complete = match (self.current().map(|step| &step.action), reply) {
            (_, Err(Refused::Interrupted(..))) => false,
            (Some(Action::Console(Command::Settle)), Ok(Answer::Done(Done::Paused(_)))) => false,
            (Some(Action::Console(Command::Step(time))), Ok(Answer::Done(Done::Paused(now)))) => {
                self.began.is_none_or(|began| now.tick >= began + now.scale.ticks(*time))
            }
            _ => true,
        };
        if complete {
            (self.done, self.began) = (self.done + 1, None);
        }
        complete
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Overrides, Scenario};
    use redistinto_protocol::Scale;

    fn playback(steps: &str) -> Playback<impl Clone + use<>> {
        let text = format!("steps = '''{steps}'''");
        Playback::new(&Scenario::from_text("test", &text, Overrides::default()).unwrap().steps)
    }

    #[test]
    fn the_steps_end_with_one_settle_or_at_a_quit() {
        let texts = |steps| Vec::from_iter(playback(steps).steps.into_iter().map(|it| it.text));
        assert_eq!(texts("job A 1"), ["job A 1", "settle"]);
        assert_eq!(texts("job A 1\nsettle\nps"), ["job A 1", "settle", "ps"]);
        assert_eq!(texts("job A 1\nquit"), ["job A 1"]);
    }

    #[test]
    fn a_step_goes_by_units_and_carries_on_where_it_was_interrupted() {
        let mut playback = playback("step 3.5\njob A 0.5");
        let at = |tick| Scale::fitting(["0.5".parse().unwrap()]).moment(tick);
        let paused = |tick| Ok(Answer::Done(Done::Paused(at(tick))));
        let moves = [
            (0, Stride::Unit, "1", paused(10), false),
            (10, Stride::Whole, "2.5", Err(Refused::Interrupted("pause".into(), at(27))), false),
            (27, Stride::Unit, "0.8", paused(35), true),
        ];
        for (now, stride, length, reply, completes) in moves {
            let Move { action, begins } = playback.next_move(at(now), stride).unwrap();
            assert!(
                matches!(action, Action::Console(Command::Step(it)) if it.to_string() == length)
            );
            assert_eq!((begins, playback.answered(&reply)), (now == 0, completes));
        }
    }
}
