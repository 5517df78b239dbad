//! What the servers say of their own work: commentary for a terminal, and lines for a log.

use super::nested::nested_wait;
use redistinto_protocol::activity::{Activity, Notice, Violation};
use redistinto_protocol::messages::instance::{Report, Request};
use redistinto_protocol::text::{count, excerpt, listed};

/// One line of the coordinator's commentary.
pub fn activity(activity: &Activity) -> String {
    match activity {
        Activity::Request(key, who, None) => format!("request  {key}  from {who}"),
        Activity::Request(key, who, Some(place)) => {
            format!("request  {key}  from {who}, number {place} in the queue")
        }
        Activity::Grant(key, who) => format!("grant    {key}  to {who}"),
        Activity::Release(key, who) => format!("release  {key}  by {who}"),
        Activity::Placed(key, instance) => format!("place    {key}  on {instance}"),
    }
}

/// An instance's commentary on one request.
pub fn instance_request(request: &Request, report: &Report) -> Vec<String> {
    let action = match request {
        Request::Set { key, value, durable } => {
            let verb = if *durable { "write" } else { "SET  " };
            format!("{verb} {key} {}", excerpt(value.as_str(), 40))
        }
        Request::Store { key, .. } => format!("STORE {key}"),
        Request::Delete(key) => format!("delete {key}"),
        Request::Compact => "compacted, along with another instance".into(),
        _ => return Vec::new(),
    };
    let Report::Written(written) = report else { return vec![action] };
    let evictions = written.victims.iter().map(|victim| {
        let fate = if victim.kept { "to disk" } else { "and dropped it" };
        format!(
            "evicted {} from entry {} {fate} ({})",
            victim.key, victim.first, victim.replacement
        )
    });
    let outcome = match &written.result {
        Ok(()) => format!("{action}  ({} free)", count(written.free, "entry", "entries")),
        Err(failure) => format!("{action}  failed: {failure}"),
    };
    evictions.chain(written.compacted.then(|| "compacted".into())).chain([outcome]).collect()
}

pub fn notice(notice: &Notice) -> String {
    let keys = |keys: &usize| count(*keys, "key", "keys");
    match notice {
        Notice::Joined(name, its) => format!("{name} joined with {}", keys(its)),
        Notice::Left(name, its) => format!("{name} left with {}", keys(its)),
        Notice::CameBackWithout(name, lost) => {
            format!("{name} came back without {}, now forgotten", keys(lost))
        }
        Notice::Forgot(name, its) => format!("forgot {name}, with {}", keys(its)),
        Notice::Unanswered(name, time) => {
            format!("{name} has not answered for {time:?}; its disk may be hung")
        }
        Notice::Awaiting(names) => format!(
            "this record is new or old, so new keys are unreachable until these join or are given \
             up with `redistinto forget NAME`: {}",
            listed(names)
        ),
        Notice::UnrecordedLeases(time) => format!(
            "an instance knows of a later run than this folder does. Its lock clients may still \
             hold tokens; granting none for {time:.1?}"
        ),
        Notice::NeverResumed(label) => format!("{label} did not come back within its lease"),
        Notice::GraceOver => "the earlier sessions are back or over; granting tokens".into(),
        Notice::Deadlock(cycle) => {
            format!("deadlock: {}", cycle.iter().map(nested_wait).collect::<Vec<_>>().join("; "))
        }
        Notice::Closed(conn, violation) => {
            let why = match violation {
                Violation::OutOfTurn => "it spoke out of turn",
                Violation::ReusedRequestId => "a client used a request's id twice",
                Violation::TooManyCalls => "a client has too many calls unanswered",
                Violation::StatementWithoutOrder => "an ESI sent a statement without an order",
                Violation::WrongAnswer => "an instance gave the wrong kind of answer",
            };
            format!("closed connection {conn}: {why}")
        }
        Notice::RanWithoutOrder(esi) => format!("ESI {esi} ran a statement without an order"),
    }
}
