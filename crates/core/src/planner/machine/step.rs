//! Taking one input, and deciding what comes next.

use super::io::{Input, Output};
use super::operators::Asker;
use super::state::{Pace, Planner, Purpose};
use redistinto_protocol::activity::{Notice, Violation};
use redistinto_protocol::console::Reply;
use redistinto_protocol::event::{Ending, Event};
use redistinto_protocol::messages::esi::Order;
use redistinto_protocol::messages::planner::{News, Request};
use redistinto_protocol::messages::{ToPlanner, Welcome};
use redistinto_protocol::{ConnId, EsiId, Refused, RequestId};

impl Planner {
    pub fn step(&mut self, input: Input) {
        match input {
            Input::Joined(lease) => {
                (self.joined, self.lease, self.told_watched) = (true, lease, false);
                self.await_request(Request::Claim(self.blocked_keys.clone()), Purpose::Claim);
            }
            Input::Coordinator(news) => self.coordinator_says(news),
            Input::CoordinatorLost => self.lose_coordinator(),
            Input::Message(conn, message) => self.receive(conn, message),
            Input::Closed(conn) => self.disconnected(conn),
        }
        self.advance();
        self.publish();
    }

    /// What the steps so far want done, in order. The caller carries it out and empties it.
    pub fn outputs(&mut self) -> &mut Vec<Output> {
        &mut self.outputs
    }

    /// Whether an order is out, so that more events are on their way.
    pub fn is_running(&self) -> bool {
        self.ordered.is_some()
    }

    /// Does the next thing, until there is one to wait for.
    fn advance(&mut self) {
        while self.awaited.is_none() {
            // The CPUs run their statements one after another, with nothing in between.
            if self.ordered.is_none()
                && self.scheduler.is_in_tick()
                && let Some(esi) = self.scheduler.next_order()
            {
                self.order(esi);
            }
            // An ESI lost with its order out may never answer, so that one cannot wait.
            let urgent = |lost: &EsiId| self.ordered.is_none_or(|ordered| ordered == *lost);
            if let Some(lost) = self.losses.iter().position(urgent) {
                let lost = self.losses.remove(lost).filter(|lost| self.live.contains_key(lost));
                lost.into_iter()
                    .for_each(|esi| self.await_request(Request::Lose(esi), Purpose::Lose(esi)));
                continue;
            }
            if self.ordered.is_some() {
                return;
            }
            self.apply_wakes();
            if self.finish_pace() {
                continue;
            }
            if self.joined && self.told_watched != self.operators.any_watches() {
                self.told_watched ^= true;
                self.request(Request::Watch(self.told_watched), Purpose::Nothing);
            }
            if let Some((asker, command)) = self.commands.pop_front() {
                self.run(asker, command);
            } else if let Some((conn, arrival)) = self.arrivals.pop_front_if(|_| self.joined) {
                self.begin_admission(conn, arrival);
            } else if !self.pass_time() {
                return;
            }
        }
    }

    fn coordinator_says(&mut self, news: News) {
        match news {
            News::Ran(ran) => self.ran(ran),
            News::Woken(esi) => self.woken.push(esi),
            News::Gone(esi) => self.losses.push_back(esi),
            News::Event(event) => self.scheduler.events.push(Event::Cluster(event)),
            News::Deferred(id) => _ = self.awaited.take_if(|awaited| *awaited == id),
            News::Reply(id, reply) => self.answered(id, reply),
            News::Holdings(id, holdings) => {
                if let Some(Purpose::Ps(asker)) = self.requests.remove(&id) {
                    self.ps(asker, holdings);
                }
            }
        }
    }

    fn answered(&mut self, id: RequestId, reply: Reply) {
        self.awaited.take_if(|awaited| *awaited == id);
        match self.requests.remove(&id) {
            Some(Purpose::Claim) if reply.is_ok() => {
                self.scheduler.events.push(Event::Coordinator { connected: true });
                self.publish();
                self.outputs.push(Output::Ready);
            }
            Some(Purpose::Admit(conn, arrival)) => match reply {
                Ok(_) => self.admit(conn, arrival),
                Err(_) if !self.joined => {
                    self.outputs.push(Output::Esi(conn, Order::Ended(Ending::Lost)))
                }
                Err(reason) => self.refuse(conn, reason),
            },
            Some(Purpose::Lose(esi)) => self.end(esi, Ending::Lost),
            Some(Purpose::Kill(asker, esi)) => self.killed(asker, esi, reply),
            Some(Purpose::Park(asker, esi, key)) => self.parked(asker, esi, key, reply),
            Some(Purpose::Relay(asker)) => self.reply(asker, reply),
            Some(Purpose::Ps(asker)) => self.ps(asker, Vec::new()),
            Some(Purpose::Claim | Purpose::Nothing) | None => {}
        }
    }

    /// The tokens died with the coordinator, so no ESI can go on.
    fn lose_coordinator(&mut self) {
        self.joined = false;
        self.woken.clear();
        self.ordered = None;
        self.scheduler.cut_tick_short();
        self.scheduler.events.push(Event::Coordinator { connected: false });
        self.publish();
        while let Some(&esi) = self.live.keys().next() {
            self.end(esi, Ending::Lost);
        }
        while let Some(&id) = self.requests.keys().next() {
            self.answered(id, Err(Refused::CoordinatorLost));
        }
        if self.pace.asker().is_some() {
            self.set_pace(Pace::Paused, Err(Refused::CoordinatorLost));
        }
    }

    fn receive(&mut self, conn: ConnId, message: ToPlanner) {
        let known = self.conns.contains_key(&conn) || self.operators.contains(conn);
        let terms = self.scheduler.policy().scale;
        let welcome = Output::Greet(conn, Ok(Welcome { lease: self.lease, terms }));
        match message {
            ToPlanner::Esi(arrival) if !known => {
                self.outputs.push(welcome);
                self.conns.insert(conn, None);
                self.arrivals.push_back((conn, arrival));
            }
            ToPlanner::Operator(watch) if !known => {
                self.outputs.push(welcome);
                self.operators.add(conn, watch, &mut self.outputs);
            }
            ToPlanner::Command(id, command) if self.operators.may_ask(conn) => {
                self.command(Asker(conn, id), command);
            }
            ToPlanner::Seen(events) => self.operators.has_seen(conn, events),
            _ => {
                self.outputs.push(Output::Log(Notice::Closed(conn, Violation::OutOfTurn)));
                self.outputs.push(Output::Close(conn));
                self.disconnected(conn);
            }
        }
    }

    fn disconnected(&mut self, conn: ConnId) {
        self.operators.remove(conn);
        self.losses.extend(self.conns.remove(&conn).flatten());
    }

    pub(super) fn request(&mut self, request: Request, purpose: Purpose) -> RequestId {
        self.last_request += 1;
        let id = RequestId(self.last_request);
        self.requests.insert(id, purpose);
        if self.joined {
            self.outputs.push(Output::Coordinator(id, request));
        } else {
            self.answered(id, Err(Refused::NotJoined));
        }
        id
    }

    pub(super) fn await_request(&mut self, request: Request, purpose: Purpose) {
        self.awaited = Some(self.request(request, purpose)).filter(|_| self.joined);
    }

    pub(super) fn apply_wakes(&mut self) {
        if self.ordered.is_none() && self.awaited.is_none() {
            self.woken.drain(..).for_each(|esi| self.scheduler.wake(esi));
        }
    }

    /// Answers a command, after the events that it caused.
    pub(super) fn reply(&mut self, asker: Asker, reply: Reply) {
        self.apply_wakes();
        self.publish();
        self.operators.reply(asker, reply, &mut self.outputs);
    }

    /// Passes the scheduler's events on to those who watch, and each end to its ESI.
    pub(super) fn publish(&mut self) {
        let mut events = std::mem::take(&mut self.scheduler.events);
        for event in events.drain(..) {
            if let Event::End { esi, ending, .. } = &event {
                self.dismiss(*esi, ending);
            }
            if let Some(conn) = event.changes().and_then(|esi| self.watched.get(&esi)) {
                self.outputs.push(Output::Esi(*conn, Order::Changed(event.clone().into())));
            }
            self.operators.publish(event, &mut self.outputs);
        }
        // Handed back empty, to keep its allocation.
        self.scheduler.events = events;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::{Config, Policy, algorithms::fifo};
    use redistinto_protocol::console::{Answer, Done};
    use redistinto_protocol::messages::esi::{Arrival, Work};
    use redistinto_protocol::{Label, Secret};
    use std::time::Duration;

    #[test]
    fn an_esi_whose_coordinator_dies_during_its_admission_is_lost_and_not_refused() {
        let policy = Policy::new(&fifo::ALGORITHM);
        let mut planner = Planner::new(Config { policy, blocked_keys: Vec::new(), paused: false });
        let arrival = Arrival {
            secret: Secret(1),
            name: Label::new("a"),
            work: Work::Script { estimate: None, priority: 0 },
            watched: false,
        };
        for input in [
            Input::Joined(Duration::from_secs(10)),
            Input::Coordinator(News::Reply(RequestId(1), Ok(Answer::Done(Done::Quietly)))),
            Input::Message(ConnId(1), ToPlanner::Esi(arrival)),
            Input::CoordinatorLost,
        ] {
            planner.step(input);
        }
        assert_eq!(
            planner.outputs().last(),
            Some(&Output::Esi(ConnId(1), Order::Ended(Ending::Lost)))
        );
    }
}
