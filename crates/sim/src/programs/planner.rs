//! The planner, with a check that it has at most one order out.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::plan::CrashKind;
use redistinto_core::cluster::{Packet, PlannerNode};
use redistinto_core::coordinator::Reply;
use redistinto_core::planner::{Config, Output};
use redistinto_protocol::ConnId;
use redistinto_protocol::messages::esi::Order;
use redistinto_protocol::messages::planner::News;

pub struct SimPlanner {
    config: Config,
    node: PlannerNode,
    /// The connection of the ESI whose order is out.
    ordered: Option<ConnId>,
}

impl SimPlanner {
    pub fn new(config: Config) -> Self {
        Self { node: PlannerNode::new(config.clone()), config, ordered: None }
    }
}

impl Program for SimPlanner {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let mut checked = 0;
        for (conn, packet) in inbox {
            if matches!(packet, Packet::FromCoordinator(Reply::Planner(News::Ran(_)))) {
                assert!(self.ordered.take().is_some(), "a statement ran without an order");
            }
            self.node.receive(conn, packet, cx);
            let outputs = self.node.machine.outputs().iter();
            for output in outputs.filter(|output| matches!(output, Output::Esi(..))).skip(checked) {
                checked += 1;
                match *output {
                    Output::Esi(conn, Order::Next | Order::Again) => {
                        assert!(self.ordered.replace(conn).is_none(), "two orders are out at once");
                    }
                    Output::Esi(conn, Order::Ended(_)) => {
                        _ = self.ordered.take_if(|out| *out == conn)
                    }
                    _ => {}
                }
            }
        }
        self.node.flush(cx);
        AfterTurn::Sleeps(self.node.link.next_dial())
    }

    fn crash(&mut self, _how: CrashKind, _cx: &mut Context) {
        *self = Self::new(self.config.clone());
    }
}
