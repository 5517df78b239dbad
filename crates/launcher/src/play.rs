//! Taking a scenario's steps, one after another.

use super::cluster::Cluster;
use crate::scenario::Source;
use redistinto_console::Operator;
use redistinto_exercise::scenario::Handling;
use redistinto_net::LinkError;
use redistinto_protocol::console::{Command, Query};
use redistinto_protocol::messages::operator::News;
use redistinto_view::report::Entry;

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
        let reply = match cluster.scenario.handling(&step.action) {
            Handling::Quit(reply) => {
                emit(Entry::Reply(step.clone(), reply));
                return Ok(false);
            }
            Handling::Answer(reply) => reply,
            Handling::Perform => {
                cluster.perform(&step.action, operator, events_to(&mut emit)).await?
            }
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
