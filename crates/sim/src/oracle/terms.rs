//! An older term is refused, in both directions between a coordinator and an instance.

use crate::coverage::{CodePath, Coverage};
use redistinto_core::coordinator::{Input, Output};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{InstanceName, Refused, Term};
use std::collections::BTreeMap;

/// The newest term of each instance that one run of a coordinator has welcomed.
#[derive(Default)]
pub struct Terms(BTreeMap<InstanceName, Option<Term>>);

impl Terms {
    /// One step of that coordinator, whether or not it gets to send the outputs.
    pub fn check(&mut self, input: &Input, outputs: &[Output], coverage: &mut Coverage) {
        let Input::Message(_, ToCoordinator::Hello(Role::Instance(hello))) = input else { return };
        for output in outputs {
            match output {
                Output::Greet { greeting: Ok(welcome), .. } => {
                    assert!(
                        hello.coordinator_term <= welcome.terms.term,
                        "an older term was accepted: a deposed coordinator welcomed {}",
                        hello.name
                    );
                    let newest = self.0.insert(hello.name.clone(), hello.term).flatten();
                    assert!(
                        newest <= hello.term,
                        "an older term was accepted: a deposed {} displaced its successor",
                        hello.name
                    );
                }
                Output::Greet { greeting: Err(refusal), .. } => match refusal.reason {
                    Refused::CoordinatorDeposed(_) => coverage.count(CodePath::OldCoordinator),
                    Refused::InstanceDeposed(..) => coverage.count(CodePath::OldInstance),
                    _ => {}
                },
                _ => {}
            }
        }
    }
}
