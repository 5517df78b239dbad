//! The facts for the coordinator's commentary. None is worked out unless it runs on a terminal.

use super::in_flight::Origin;
use super::state::Coordinator;
use crate::coordinator::placement;
use crate::coordinator::record::InstanceId;
use crate::coordinator::token_table::Party;
use redistinto_protocol::activity::{Activity, Placement};
use redistinto_protocol::{Distribution, Key, Who};

impl Coordinator {
    pub(super) fn narrate(&mut self, activity: impl FnOnce(&Self) -> Activity) {
        if self.config.narrate {
            let activity = activity(self);
            self.out.activity.push(activity);
        }
    }

    /// Who asked for a write.
    pub(super) fn writer(&self, origin: Origin) -> Who {
        match origin {
            Origin::Client(session, id) => self.who(Party::Client(session, id)),
            Origin::Statement => {
                Who::Esi(self.statements.running.as_ref().expect("a statement is running").esi)
            }
        }
    }

    /// Why `chosen` has just been chosen for `key`.
    pub(super) fn placement(&self, key: &Key, chosen: InstanceId) -> Placement {
        let up = (0..).map(InstanceId).zip(&self.instances).filter(|(_, it)| it.is_up());
        let name = |id| self.membership.get(id).name.clone();
        let initial = key.as_str().chars().next().expect("no key is empty");
        match self.config.distribution {
            Distribution::El => Placement::Turn(up.map(|(id, _)| name(id)).collect()),
            Distribution::Lsu => {
                let free: Vec<_> = up.map(|(id, it)| (name(id), it.free)).collect();
                let most = self.instances[chosen.index()].free;
                let tied = free.iter().filter(|(_, free)| *free == most).count() > 1;
                Placement::MostFree { free, tied }
            }
            Distribution::Ke if initial.is_ascii_alphabetic() => {
                let place = up.clone().take_while(|(id, _)| *id != chosen).count();
                Placement::Letter(
                    initial.to_ascii_lowercase(),
                    placement::letters(place, up.count()),
                )
            }
            Distribution::Ke => Placement::NoLetter(initial),
        }
    }
}
