//! Which rare path a message shows to have been taken.

use crate::coverage::CodePath;
use redistinto_core::coordinator::Reply;
use redistinto_protocol::FailureKind;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::client::{self, Denial, Done, Revocation};
use redistinto_protocol::messages::instance::Written;
use redistinto_protocol::messages::planner::{self, Ran, Verdict};

pub fn of_reply(reply: &Reply) -> Option<CodePath> {
    use client::News::{Denied, Granted, Revoked};
    use planner::News as P;
    Some(match reply {
        Reply::Client(Granted(..)) => CodePath::ClientGrant,
        Reply::Client(client::News::Done(_, Done::Written)) => CodePath::Write,
        Reply::Client(Denied(_, Denial::Busy)) => CodePath::Busy,
        Reply::Client(Denied(_, Denial::OldGrant)) => CodePath::OldGrant,
        Reply::Client(Revoked(_, Revocation::MaxHold)) => CodePath::MaxHold,
        Reply::Client(Revoked(_, Revocation::Unblocked)) => CodePath::Unlock,
        Reply::Planner(P::Event(ClusterEvent::Deadlock(_))) => CodePath::Deadlock,
        Reply::Client(Denied(_, Denial::Failed(failure)))
        | Reply::Planner(P::Ran(Ran { verdict: Verdict::Aborted { failure, .. }, .. })) => {
            match failure.kind {
                FailureKind::KeyEvicted => CodePath::KeyEvicted,
                FailureKind::KeyUnreachable => CodePath::KeyUnreachable,
                FailureKind::NoSpace => CodePath::NoSpace,
                FailureKind::ValueLost => CodePath::ValueLost,
                FailureKind::StorageFailed => CodePath::StorageFailed,
                FailureKind::OutcomeUnknown => CodePath::OutcomeUnknown,
                _ => return None,
            }
        }
        _ => return None,
    })
}

pub fn of_write(written: &Written) -> impl Iterator<Item = CodePath> {
    let victims = written
        .victims
        .iter()
        .map(|victim| if victim.kept { CodePath::Kept } else { CodePath::Dropped });
    victims.chain(written.compacted.then_some(CodePath::Compaction))
}
