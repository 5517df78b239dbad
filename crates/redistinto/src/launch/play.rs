//! Taking a scenario's steps, one after another.

use super::Cluster;
use crate::scenario::{Action, Step};
use redistinto_planner::console::Operator;
use redistinto_protocol::console::{Answer, Command, Query, Reply};
use redistinto_protocol::event::{Ending, Event};
use redistinto_protocol::messages::operator::News;
use redistinto_protocol::net::LinkError;

/// What a scenario's audience is told, in order.
pub enum Happening {
    /// A step begins.
    Step(Step),
    Event(Event),
    /// A step has ended.
    Reply(Step, Reply),
}

impl Happening {
    /// Whether this alone makes the run a failure. A `kill` does not.
    pub fn is_failure(&self) -> bool {
        matches!(
            self,
            Self::Reply(_, Err(_))
                | Self::Event(Event::End { ending: Ending::Aborted { .. } | Ending::Lost, .. })
        )
    }
}

/// Returns false if the steps end in `quit`. A refused step stops none of the later ones.
pub async fn play(
    cluster: &mut Cluster,
    operator: &mut Operator,
    mut tell: impl FnMut(Happening),
) -> Result<bool, LinkError> {
    // The start of the cluster is no part of the story.
    catch_up(operator, drop).await?;
    for step in &cluster.scenario().steps.clone() {
        tell(Happening::Step(step.clone()));
        let mut events = |news| {
            if let News::Event(event) = news {
                tell(Happening::Event(event));
            }
        };
        let declared = |name| cluster.scenario().instances.iter().any(|(known, _)| known == name);
        let reply = match &step.action {
            Action::Console(Command::Quit) => {
                tell(Happening::Reply(step.clone(), Ok(Answer::Done("stopping".into()))));
                return Ok(false);
            }
            Action::Console(Command::Resume) => {
                Ok(Answer::Done("in a scenario, time passes only in `step` and `settle`".into()))
            }
            Action::StartInstance(name) if !declared(name) => {
                Err(format!("the scenario has no [[instance]] called {name}"))
            }
            action => cluster.perform(action, operator, &mut events).await?,
        };
        if !matches!(step.action, Action::Console(_)) {
            catch_up(operator, &mut events).await?;
        }
        tell(Happening::Reply(step.clone(), reply));
    }
    Ok(true)
}

/// A process tells of its start on a pipe, which may overtake the events about it. A question for
/// the coordinator is answered behind all that it and the planner have said so far.
async fn catch_up(operator: &mut Operator, events: impl FnMut(News)) -> Result<(), LinkError> {
    operator.call(Command::Ask(Query::Instances), events).await.map(drop)
}
