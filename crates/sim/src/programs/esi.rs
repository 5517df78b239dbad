//! An ESI. It does not start again after a crash.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::plan::{CrashKind, Work};
use redistinto_core::cluster::EsiNode;
use redistinto_protocol::{Label, Scale};

/// `None` after a crash.
pub struct Esi(Option<EsiNode>);

impl Esi {
    pub fn new(work: Work) -> Self {
        Self(Some(match work {
            Work::Script(text, priority) => {
                EsiNode::script(Label::new("script"), text.into(), None, priority)
            }
            Work::Job(key, job) => EsiNode::job(Label::new(key.as_str()), key, job, Scale::Whole),
        }))
    }
}

impl Program for Esi {
    fn start(&mut self, cx: &mut Context) {
        self.0.iter_mut().for_each(|node| node.start(cx));
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let Some(node) = &mut self.0 else { return AfterTurn::Exits };
        let goes_on = inbox.into_iter().all(|(_, packet)| node.receive(packet, cx));
        if goes_on { AfterTurn::Sleeps(None) } else { AfterTurn::Exits }
    }

    fn crash(&mut self, _how: CrashKind, _cx: &mut Context) {
        self.0 = None;
    }
}
