//! Taking a scenario's steps, one after another.

use super::cluster::Cluster;
use crate::scenario::Source;
use redistinto_console::Operator;
use redistinto_net::LinkError;
use redistinto_protocol::Refused;
use redistinto_protocol::console::{Answer, Command, Done, Query};
use redistinto_protocol::messages::operator::News;
use redistinto_view::{grammar::Action, report::Entry};

/// Returns false if the steps end in `quit`. Later steps run even if one is refused.
pub async fn play(
    cluster: &mut Cluster,
    operator: &mut Operator,
    mut emit: impl FnMut(Entry<Source>),
) -> Result<bool, LinkError> {
    // Skip the events of the cluster's own start.
    catch_up(operator, drop).await?;
    for step in &cluster.scenario.steps.clone() {
        emit(Entry::Step(step.clone()));
        let declared = |name| cluster.scenario.instances.iter().any(|(known, _)| known == name);
        let reply = match &step.action {
            Action::Console(Command::Quit) => {
                emit(Entry::Reply(step.clone(), Ok(Answer::Done(Done::Stopping))));
                return Ok(false);
            }
            Action::Console(Command::Resume) => Ok(Answer::Done(Done::Locally(
                "in a scenario, time passes only in `step` and `settle`".into(),
            ))),
            Action::StartInstance(name) if !declared(name) => {
                Err(Refused::Locally(format!("the scenario has no [[instance]] called {name}")))
            }
            action => cluster.perform(action, operator, events_to(&mut emit)).await?,
        };
        if !step.is_console_command() {
            catch_up(operator, events_to(&mut emit)).await?;
        }
        emit(Entry::Reply(step.clone(), reply));
    }
    Ok(true)
}

/// Passes on the planner's events as entries of the transcript.
pub fn events_to(emit: &mut impl FnMut(Entry<Source>)) -> impl FnMut(News) {
    move |news| {
        if let News::Event(event) = news {
            emit(Entry::Event(event));
        }
    }
}

/// Waits for the events so far. A process's ready line comes on a pipe and may arrive before the
/// events about that process, but the answer to a query always comes after them.
async fn catch_up(operator: &mut Operator, events: impl FnMut(News)) -> Result<(), LinkError> {
    operator.call(Command::Ask(Query::Instances), events).await.map(drop)
}
