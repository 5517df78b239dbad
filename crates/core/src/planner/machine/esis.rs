//! ESIs: their arrival, their orders and their end.

use super::io::Output;
use super::state::{Live, Planner, Purpose};
use redistinto_protocol::activity::Notice;
use redistinto_protocol::event::Ending;
use redistinto_protocol::messages::esi::{Arrival, Order, Work};
use redistinto_protocol::messages::planner::{Ran, Request, Verdict};
use redistinto_protocol::{ConnId, EsiId, Prediction, Refused, Scale, WorkError};

impl Planner {
    /// Starts to admit the next arrival. The coordinator must know it before its first order.
    pub(super) fn begin_admission(&mut self, conn: ConnId, arrival: Arrival) {
        let now = self.scheduler.now();
        let checked = match &arrival.work {
            _ if !self.conns.contains_key(&conn) => return,
            Work::Nothing => return self.admit(conn, arrival),
            Work::Script { .. } if now.scale != Scale::Whole => {
                Err(WorkError::ScriptAmongDecimals.into())
            }
            Work::Script { estimate, .. } => {
                estimate.map(Prediction::check_estimate).transpose().map(drop).map_err(Into::into)
            }
            // Two jobs of one name would ask for the same key, and block each other.
            Work::Job(_) if let Some(esi) = self.jobs.get(arrival.name.as_str()) => {
                Err(Refused::JobNameTaken(arrival.name.clone(), *esi))
            }
            Work::Job(job) => {
                match (job.check(now.scale), job.arrival.map(|at| now.scale.ticks(at))) {
                    (Ok(()), Some(at)) if at < now.tick => {
                        Err(Refused::ArrivalPast { arrival: now.scale.moment(at), now })
                    }
                    (checked, _) => checked.map_err(Into::into),
                }
            }
        };
        let request = Request::Admit(EsiId(self.last_esi + 1), arrival.secret);
        match checked {
            Ok(()) => self.await_request(request, Purpose::Admit(conn, arrival)),
            Err(reason) => self.refuse(conn, reason),
        }
    }

    pub(super) fn admit(&mut self, conn: ConnId, Arrival { name, work, watched, .. }: Arrival) {
        self.last_esi += 1;
        let esi = EsiId(self.last_esi);
        self.outputs.push(Output::Esi(conn, Order::Admitted(esi)));
        if work == Work::Nothing {
            self.outputs.push(Output::Esi(conn, Order::Ended(Ending::Finished)));
        } else {
            let job = matches!(work, Work::Job(_)).then(|| name.as_str().to_string());
            self.jobs.extend(job.clone().map(|name| (name, esi)));
            self.live.insert(esi, Live { conn, repeats: false, job });
            self.watched.extend(watched.then_some((esi, conn)));
            match self.conns.get_mut(&conn) {
                Some(id) => *id = Some(esi),
                None => self.losses.push_back(esi),
            }
        }
        self.scheduler.add(esi, name, work);
    }

    pub(super) fn refuse(&mut self, conn: ConnId, reason: Refused) {
        self.outputs.extend([Output::Esi(conn, Order::Refused(reason)), Output::Close(conn)]);
    }

    pub(super) fn order(&mut self, esi: EsiId) {
        // Its terminal must say that it is running before it shows the statement.
        if self.watched.contains_key(&esi) {
            self.publish();
        }
        let Live { conn, repeats, .. } = self.live[&esi];
        self.outputs.push(Output::Esi(conn, if repeats { Order::Again } else { Order::Next }));
        self.ordered = Some(esi);
    }

    /// The coordinator reports a statement, having first told every wake-up that it caused.
    pub(super) fn ran(&mut self, ran: Ran) {
        let esi = ran.esi;
        if self.ordered.take_if(|ordered| *ordered == esi).is_none() {
            self.outputs.push(Output::Log(Notice::RanWithoutOrder(esi)));
            return self.losses.push_back(esi);
        }
        if let Some(live) = self.live.get_mut(&esi) {
            live.repeats = matches!(ran.verdict, Verdict::Blocked(_));
        }
        self.woken.drain(..).for_each(|esi| self.scheduler.wake(esi));
        self.scheduler.ran(ran);
        self.publish();
    }

    /// Ends an ESI whose tokens the coordinator has dealt with, unless it has ended already.
    pub(super) fn end(&mut self, esi: EsiId, ending: Ending) {
        if self.live.contains_key(&esi) {
            self.ordered.take_if(|ordered| *ordered == esi);
            self.scheduler.end(esi, ending);
            self.publish();
        }
    }

    /// Tells an ESI that the scheduler has ended it, and forgets it.
    pub(super) fn dismiss(&mut self, esi: EsiId, ending: &Ending) {
        if let Some(Live { conn, job, .. }) = self.live.remove(&esi) {
            self.watched.remove(&esi);
            if let Some(name) = job {
                self.jobs.remove(&name);
            }
            self.outputs.push(Output::Esi(conn, Order::Ended(ending.clone())));
        }
    }
}
