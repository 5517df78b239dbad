//! A second scheduler, written straight from the manual and as plainly as can be. It visits every
//! tick, keeps no index, and shares no code with the real one or its algorithms.

use crate::planner::Policy;
use redistinto_protocol::{Group, IoMode, Job, MostUrgent, Prediction, Scale, Tick};

/// Jobs are known by their index.
#[derive(Clone, Debug)]
pub struct Case {
    pub policy: Policy,
    pub jobs: Vec<Job>,
    /// What the console does while the clock is paused at a tick.
    pub commands: Vec<(Tick, Command, usize)>,
    /// The statement of this job at this tick is a `GET` that blocks.
    pub blocks: Vec<(Tick, usize)>,
    /// The first statement at this tick wakes this job.
    pub wakes: Vec<(Tick, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Command {
    Kill,
    Block,
    Unblock,
}

#[derive(Debug, PartialEq)]
pub enum Fact {
    Dispatch { tick: Tick, job: usize, cpu: usize, is_switch: bool },
    Statement { tick: Tick, job: usize },
    End { tick: Tick, job: usize, waiting: Tick, response: Option<Tick>, admission: Tick },
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Expected,
    Held,
    InGroup(Group),
    Ready,
    OnCpu,
    InIo,
    OnKey,
    Ended,
}

#[derive(Default)]
struct Process {
    place: Place,
    /// What is left, the present burst first.
    bursts: Vec<Tick>,
    estimate: f64,
    burst: Tick,
    level: usize,
    used: Tick,
    entered: u64,
    since: Tick,
    waiting: Tick,
    admission: Tick,
    response: Option<Tick>,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    job: Option<usize>,
    loaded: Option<usize>,
    was_used: bool,
    switch_left: Tick,
}

struct Model<'a> {
    case: &'a Case,
    name: &'static str,
    now: Tick,
    all: Vec<Process>,
    cpus: Vec<Cpu>,
    io: Vec<usize>,
    /// Those who became ready on this tick, in order. The woken are kept apart until they enter.
    woken: Vec<usize>,
    grouped: Vec<usize>,
    entries: u64,
    facts: Vec<Fact>,
}

pub fn run(case: &Case, ticks: Tick) -> Vec<Fact> {
    let all = case.jobs.iter().map(|job| {
        let bursts: Vec<_> = job.bursts.iter().map(|burst| Scale::Whole.ticks(*burst)).collect();
        let known = bursts[if bursts[0] == 0 { 2 } else { 0 }] as f64;
        let estimate =
            if let Prediction::First(estimate) = job.prediction { estimate } else { known };
        Process { bursts, estimate, ..Process::default() }
    });
    let (now, io, woken, grouped, entries, facts) = Default::default();
    let (name, cpus) = (case.policy.algorithm.names[0], vec![Cpu::default(); case.policy.cpus]);
    let mut model =
        Model { case, name, now, all: all.collect(), cpus, io, woken, grouped, entries, facts };
    model.admit();
    while model.now < ticks {
        model.tick();
    }
    model.facts
}

impl Model<'_> {
    fn tick(&mut self) {
        let (case, now) = (self.case, self.now);
        for &(_, command, job) in case.commands.iter().filter(|(tick, ..)| *tick == now) {
            if case.policy.is_classic() {
                self.enter_groups();
            }
            match (command, self.all[job].place) {
                (Command::Kill, place) if place != Place::Ended => self.leave(job, Place::Ended),
                (Command::Block, Place::InGroup(_) | Place::Ready | Place::OnCpu) => {
                    self.all[job].level = self.level_if_dropped(job);
                    self.leave(job, Place::OnKey);
                }
                (Command::Unblock, Place::OnKey) => self.come_back(job, false),
                _ => {}
            }
            self.admit();
        }
        self.enter_groups();
        self.choose();
        self.pass_one_tick();
        self.admit();
    }

    fn pass_one_tick(&mut self) {
        let (case, tick) = (self.case, self.now);
        let on_cpus = self.cpus.iter().filter(|cpu| cpu.switch_left == 0);
        let running: Vec<_> = on_cpus.filter_map(|cpu| cpu.job).collect();
        for (job, process) in self.all.iter_mut().enumerate() {
            match process.place {
                _ if running.contains(&job) => {
                    process.response.get_or_insert(tick - arrival(&case.jobs[job]));
                    process.bursts[0] -= Tick::from(!case.blocks.contains(&(tick, job)));
                    (process.burst, process.used) = (process.burst + 1, process.used + 1);
                }
                Place::Ready | Place::OnCpu => process.waiting += 1,
                Place::Held => process.admission += 1,
                _ => {}
            }
        }
        self.facts.extend(running.iter().map(|&job| Fact::Statement { tick, job }));
        self.cpus.iter_mut().for_each(|cpu| cpu.switch_left = cpu.switch_left.saturating_sub(1));
        self.now += 1;

        let devices = if case.policy.io == IoMode::Parallel { usize::MAX } else { 1 };
        for job in self.io.clone().into_iter().take(devices) {
            self.all[job].bursts[0] -= 1;
            match self.all[job].bursts[..] {
                [0] => self.leave(job, Place::Ended),
                [0, ..] => self.come_back(job, true),
                _ => {}
            }
        }
        for &job in &running {
            let used_up = Some(self.all[job].used) == self.quantum(job);
            match self.all[job].bursts[..] {
                [0] => self.leave(job, Place::Ended),
                [0, ..] => self.leave(job, Place::InIo),
                _ if case.blocks.contains(&(tick, job)) => self.leave(job, Place::OnKey),
                _ if used_up => self.leave(job, Place::InGroup(Group::Quantum)),
                _ => {}
            }
            if used_up {
                self.all[job].used = 0;
                if self.all[job].place != Place::InGroup(Group::Quantum) {
                    self.all[job].level = self.level_below(job);
                }
            }
        }
        for &(at, job) in &case.wakes {
            if at == tick && !running.is_empty() && self.all[job].place == Place::OnKey {
                self.come_back(job, false);
            }
        }
    }

    /// Takes a job from wherever it is, and puts it in `place`.
    fn leave(&mut self, job: usize, place: Place) {
        for cpu in self.cpus.iter_mut().filter(|cpu| cpu.job == Some(job)) {
            let loaded = cpu.loaded.filter(|_| cpu.switch_left == 0);
            *cpu = Cpu { job: None, loaded, was_used: true, switch_left: 0 };
        }
        for list in [&mut self.io, &mut self.woken, &mut self.grouped] {
            list.retain(|other| *other != job);
        }
        let process = &mut self.all[job];
        process.place = place;
        match place {
            Place::InGroup(_) => self.grouped.push(job),
            Place::InIo => {
                process.bursts.remove(0);
                self.io.push(job);
            }
            Place::Ready => process.since = self.now,
            Place::Ended => {
                let Process { waiting, response, admission, .. } = *process;
                self.facts.push(Fact::End { tick: self.now, job, waiting, response, admission });
            }
            _ => {}
        }
    }

    fn come_back(&mut self, job: usize, from_io: bool) {
        self.leave(job, Place::InGroup(Group::Io));
        let (policy, process) = (&self.case.policy, &mut self.all[job]);
        if process.burst > 0 {
            let sum =
                policy.alpha * process.burst as f64 + (100.0 - policy.alpha) * process.estimate;
            (process.estimate, process.burst) = (sum / 100.0, 0);
        }
        if from_io {
            process.bursts.remove(0);
            if self.case.jobs[job].prediction == Prediction::Known {
                process.estimate = process.bursts[0] as f64;
            }
        } else {
            self.woken.extend(self.grouped.pop());
        }
        if !(self.name == "VRR" && from_io || self.name == "MLFQ" && !policy.fresh_quantum) {
            process.used = 0;
        }
    }

    fn admit(&mut self) {
        let mut jobs = Vec::from_iter(0..self.all.len());
        jobs.sort_by_key(|job| arrival(&self.case.jobs[*job]));
        for job in jobs {
            if self.all[job].place == Place::Expected && arrival(&self.case.jobs[job]) == self.now {
                self.all[job].place = Place::Held;
            }
            let outside = [Place::Expected, Place::Held, Place::Ended];
            let inside = self.all.iter().filter(|it| !outside.contains(&it.place)).count();
            let limit = self.case.policy.multiprogramming;
            if self.all[job].place == Place::Held && (limit == 0 || inside < limit) {
                let starts_in_io = self.all[job].bursts[0] == 0;
                self.leave(
                    job,
                    if starts_in_io { Place::InIo } else { Place::InGroup(Group::New) },
                );
            }
        }
    }

    fn enter_groups(&mut self) {
        let order = [self.woken.clone(), self.grouped.clone()].concat();
        let free = self.cpus.iter().filter(|cpu| cpu.job.is_none()).count();
        let spared = self.name == "FB" && self.ready().len() + order.len() <= free;
        for group in self.case.policy.ties {
            for &job in &order {
                if self.all[job].place == Place::InGroup(group) {
                    if !spared {
                        self.all[job].level = self.level_if_dropped(job);
                    }
                    self.leave(job, Place::Ready);
                    self.go_last(job);
                }
            }
            let boost = Scale::Whole.ticks(self.case.policy.boost);
            let is_due = self.now > 0 && boost > 0 && self.now.is_multiple_of(boost);
            if group == Group::Quantum && self.name == "MLFQ" && is_due {
                self.boost();
            }
        }
    }

    fn boost(&mut self) {
        let mut jobs = Vec::from_iter(0..self.all.len());
        jobs.sort_by_key(|job| self.all[*job].entered);
        for level in (1..self.levels()).rev() {
            for &job in &jobs {
                let Process { place, level: own, .. } = self.all[job];
                if own == level && matches!(place, Place::Ready | Place::OnCpu) {
                    self.go_last(job);
                }
            }
        }
        self.all.iter_mut().for_each(|it| (it.level, it.used) = (0, 0));
    }

    fn choose(&mut self) {
        let is_free = |cpus: &[Cpu], cpu: &usize| cpus[*cpu].job.is_none();
        let mut chosen = self.ready();
        chosen.truncate(self.cpus.iter().filter(|cpu| cpu.job.is_none()).count());
        let (mut taken, count) = (self.cpus.clone(), self.cpus.len());
        for must_be_loaded in [true, false] {
            for &job in &chosen {
                let suits = |cpu: &usize| !must_be_loaded || taken[*cpu].loaded == Some(job);
                let cpu = (0..count).filter(|cpu| is_free(&taken, cpu)).find(suits);
                if let Some(cpu) = cpu.filter(|_| taken.iter().all(|cpu| cpu.job != Some(job))) {
                    taken[cpu].job = Some(job);
                }
            }
        }
        for job in chosen {
            self.load(job, taken.iter().position(|cpu| cpu.job == Some(job)).unwrap());
        }
        while ["SJF-CD", "PRIORITY-CD", "MLFQ"].contains(&self.name)
            && let Some(&best) = self.ready().first()
        {
            let strict = |job: usize| {
                (self.score(job), self.all[job].entered * u64::from(self.name == "MLFQ"))
            };
            let running = (0..count).filter(|cpu| self.cpus[*cpu].switch_left == 0);
            let running = running.filter_map(|cpu| Some((cpu, self.cpus[cpu].job?)));
            let worst = running.max_by_key(|(cpu, job)| (strict(*job), *cpu));
            let Some((cpu, worst)) = worst.filter(|(_, job)| strict(best) < strict(*job)) else {
                break;
            };
            self.leave(worst, Place::Ready);
            if self.name != "MLFQ" {
                self.all[worst].used = 0;
                self.go_last(worst);
            }
            self.load(best, cpu);
        }
    }

    fn load(&mut self, job: usize, cpu: usize) {
        let (policy, Cpu { loaded, was_used, .. }) = (&self.case.policy, self.cpus[cpu]);
        let is_switch = loaded != Some(job) && (was_used || policy.switch_at_start);
        let switch_left = Scale::Whole.ticks(policy.switch_time) * Tick::from(is_switch);
        self.all[job].place = Place::OnCpu;
        self.cpus[cpu] = Cpu { job: Some(job), loaded: Some(job), was_used: true, switch_left };
        self.facts.push(Fact::Dispatch { tick: self.now, job, cpu: cpu + 1, is_switch });
    }

    /// Best first.
    fn ready(&self) -> Vec<usize> {
        let mut ready: Vec<_> =
            (0..self.all.len()).filter(|job| self.all[*job].place == Place::Ready).collect();
        ready.sort_by_key(|job| (self.score(*job), self.all[*job].entered));
        ready
    }

    /// The lower is better.
    fn score(&self, job: usize) -> i64 {
        let (it, priority) = (&self.all[job], f64::from(self.case.jobs[job].priority));
        let score = match self.name {
            "FIFO" | "RR" => 0.0,
            "SJF-SD" | "SJF-CD" => (it.estimate - it.burst as f64).max(0.0),
            "HRRN" => -((self.now - it.since) as f64 + it.estimate) / it.estimate,
            "VRR" => f64::from(it.used == 0),
            "FB" | "MLFQ" => it.level as f64,
            _ if self.case.policy.most_urgent == MostUrgent::Highest => -priority,
            _ => priority,
        };
        (score * 1e9).round() as i64
    }

    fn go_last(&mut self, job: usize) {
        self.entries += 1;
        self.all[job].entered = self.entries;
    }

    fn levels(&self) -> usize {
        match (self.name, self.case.policy.quantum.len()) {
            ("FB" | "MLFQ", 1) => 3,
            ("FB" | "MLFQ", levels) => levels,
            _ => 1,
        }
    }

    fn level_below(&self, job: usize) -> usize {
        (self.all[job].level + 1).min(self.levels() - 1)
    }

    /// Its level once it has been charged for a quantum that has just ended on the CPU.
    fn level_if_dropped(&self, job: usize) -> usize {
        let process = &self.all[job];
        if process.place == Place::InGroup(Group::Quantum) {
            self.level_below(job)
        } else {
            process.level
        }
    }

    fn quantum(&self, job: usize) -> Option<Tick> {
        let given = &self.case.policy.quantum;
        let quantum = given.get(self.all[job].level).or(given.first())?;
        let applies = ["RR", "VRR", "PRIORITY-CD", "FB", "MLFQ"].contains(&self.name);
        applies.then(|| Scale::Whole.ticks(*quantum))
    }
}

fn arrival(job: &Job) -> Tick {
    Scale::Whole.ticks(job.arrival.unwrap_or_default())
}
