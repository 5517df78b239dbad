//! An ESI: two connections, and one statement for each order. It has one life.

use super::{Context, Inbox, Life, Line, Program};
use crate::net::Packet;
use crate::plan::{How, PLANNER, Work};
use redistinto_core::esi::{Runner, Script};
use redistinto_protocol::Label;
use redistinto_protocol::messages::esi::{self, Arrival, Order};
use redistinto_protocol::messages::{Role, ToCoordinator, ToPlanner};
use std::io::Cursor;

pub struct Esi {
    runner: Runner,
    name: Label,
    work: esi::Work,
    coordinator: Line,
    dead: bool,
}

impl Esi {
    pub fn new(work: Work) -> Self {
        let name = Label::new(match &work {
            Work::Script(_) => "script",
            Work::Job(key, _) => key.as_str(),
        });
        let (script, work) = match work {
            Work::Script(text) => {
                (Script::read(Cursor::new(text)), esi::Work::Script { estimate: None })
            }
            Work::Job(key, job) => (Script::job(key, job.cpu_ticks()), esi::Work::Job(job)),
        };
        let runner = Runner::new(script).expect("memory can be read");
        let work = if runner.is_empty() { esi::Work::Nothing } else { work };
        Self { runner, name, work, coordinator: Line::default(), dead: false }
    }
}

impl Program for Esi {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        if self.dead {
            return Life::Ends;
        }
        self.coordinator.join(|| Role::Esi, cx);
        for (_, packet) in inbox {
            match packet {
                Packet::Greeting(Ok(welcome)) => {
                    let (secret, name) = (welcome.terms.secret, self.name.clone());
                    let arrival = Arrival { secret, name, work: self.work.clone() };
                    cx.net.dial(cx.me, PLANNER, Packet::ToPlanner(ToPlanner::Esi(arrival)));
                }
                Packet::PlannerGreeting(Ok(_)) | Packet::Order(Order::Admitted(_)) => {}
                Packet::Order(order @ (Order::Next | Order::Again)) => {
                    let instruction =
                        self.runner.obey(&order).expect("an order is within the script");
                    self.coordinator.tell(ToCoordinator::Esi(instruction), cx);
                    self.runner.read_ahead().expect("memory can be read");
                }
                _ => return Life::Ends,
            }
        }
        Life::Sleeps(None)
    }

    fn crash(&mut self, _how: How, _cx: &mut Context) {
        self.dead = true;
    }
}
