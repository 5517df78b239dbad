//! The planner's loop.

use super::{Context, Inbox, Life, Line, Program};
use crate::net::Packet;
use crate::plan::How;
use redistinto_core::coordinator::Reply;
use redistinto_core::planner::{Config, Input, Output, Planner};
use redistinto_protocol::ConnId;
use redistinto_protocol::messages::esi::Order;
use redistinto_protocol::messages::planner::News;
use redistinto_protocol::messages::{Role, ToCoordinator};

pub struct Shell {
    config: Config,
    machine: Planner,
    coordinator: Line,
    joined: bool,
    /// The connection of the ESI whose order is out.
    ordered: Option<ConnId>,
}

impl Shell {
    pub fn new(config: Config) -> Self {
        let machine = Planner::new(config.clone());
        Self { config, machine, coordinator: Line::default(), joined: false, ordered: None }
    }

    fn input(&mut self, conn: ConnId, packet: Packet, cx: &mut Context) -> Option<Input> {
        Some(match packet {
            Packet::ToPlanner(message) => Input::Message(conn, message),
            Packet::Closed if !self.coordinator.is(conn) => Input::Closed(conn),
            Packet::Greeting(Ok(welcome)) => {
                self.joined = true;
                Input::Joined(welcome.lease)
            }
            Packet::Reply(Reply::Planner(news)) => Input::Coordinator(news),
            _ => {
                self.coordinator.hang_up(cx);
                self.machine.outputs().retain(|out| !matches!(out, Output::Coordinator(..)));
                std::mem::take(&mut self.joined).then_some(Input::CoordinatorLost)?
            }
        })
    }

    /// Steps the machine, and checks that it has at most one order out.
    fn step(&mut self, input: Input) {
        if matches!(input, Input::Coordinator(News::Ran(_))) {
            assert!(self.ordered.take().is_some(), "a statement ran without an order");
        }
        let before = self.machine.outputs().len();
        self.machine.step(input);
        for output in &self.machine.outputs()[before..] {
            match *output {
                Output::Esi(conn, Order::Next | Order::Again) => {
                    assert!(self.ordered.replace(conn).is_none(), "two orders are out at once");
                }
                Output::Esi(conn, Order::Ended(_)) => _ = self.ordered.take_if(|out| *out == conn),
                _ => {}
            }
        }
    }
}

impl Program for Shell {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        for (conn, packet) in inbox {
            if let Some(input) = self.input(conn, packet, cx) {
                self.step(input);
            }
        }
        for output in self.machine.outputs().drain(..) {
            match output {
                Output::Coordinator(id, request) => {
                    self.coordinator.tell(ToCoordinator::Planner(id, request), cx)
                }
                Output::Greet(conn, greeting) => cx.send(conn, Packet::PlannerGreeting(greeting)),
                Output::Esi(conn, order) => cx.send(conn, Packet::Order(order)),
                Output::Operator(conn, news) => cx.send(conn, Packet::News(news)),
                Output::Close(conn) => cx.close(conn),
                Output::Log(_) | Output::Ready | Output::Quit => {}
            }
        }
        self.coordinator.join(|| Role::Planner, cx);
        Life::Sleeps(self.coordinator.deadline())
    }

    fn crash(&mut self, _how: How, _cx: &mut Context) {
        *self = Self::new(self.config.clone());
    }
}
