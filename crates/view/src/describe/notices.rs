//! The lines of a server's log, which are always in English.

use super::nested::nested_wait;
use redistinto_protocol::activity::{Notice, Violation};
use redistinto_protocol::lang::Lang;
use redistinto_protocol::text::{count, listed};

pub fn notice(notice: &Notice) -> String {
    let keys = |keys: &usize| count(*keys, "key", "keys");
    Lang::English.scope(|| match notice {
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
    })
}
