//! Which rare path a message shows to have been taken.

use crate::Path;
use redistinto_core::coordinator::Reply;
use redistinto_protocol::FailureKind;
use redistinto_protocol::event::ClusterEvent;
use redistinto_protocol::messages::client::{self, Denial, Done, Revocation};
use redistinto_protocol::messages::instance::Written;
use redistinto_protocol::messages::planner::{self, Ran, Verdict};

pub fn reply(reply: &Reply) -> Option<Path> {
    use client::News::{Denied, Granted, Revoked};
    use planner::News as P;
    Some(match reply {
        Reply::Client(Granted(..)) => Path::ClientGrant,
        Reply::Client(client::News::Done(_, Done::Written)) => Path::Write,
        Reply::Client(Denied(_, Denial::Busy)) => Path::Busy,
        Reply::Client(Denied(_, Denial::OldGrant)) => Path::OldGrant,
        Reply::Client(Revoked(_, Revocation::MaxHold)) => Path::MaxHold,
        Reply::Client(Revoked(_, Revocation::Unblocked)) => Path::Unlock,
        Reply::Planner(P::Event(ClusterEvent::Deadlock(_))) => Path::Deadlock,
        Reply::Client(Denied(_, Denial::Failed(failure)))
        | Reply::Planner(P::Ran(Ran { verdict: Verdict::Aborted { failure, .. }, .. })) => {
            match failure.kind {
                FailureKind::KeyEvicted => Path::KeyEvicted,
                FailureKind::KeyUnreachable => Path::KeyUnreachable,
                FailureKind::NoSpace => Path::NoSpace,
                FailureKind::ValueLost => Path::ValueLost,
                FailureKind::StorageFailed => Path::StorageFailed,
                FailureKind::OutcomeUnknown => Path::OutcomeUnknown,
                _ => return None,
            }
        }
        _ => return None,
    })
}

pub fn written(written: &Written) -> impl Iterator<Item = Path> {
    let victims =
        written.victims.iter().map(|victim| if victim.kept { Path::Kept } else { Path::Dropped });
    victims.chain(written.compacted.then_some(Path::Compaction))
}
