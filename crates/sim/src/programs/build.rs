//! Makes the program that a plan describes.

use super::client::Client;
use super::coordinator::{self, SimCoordinator};
use super::elected::{Elected, Replica};
use super::esi::Esi;
use super::instance::SimInstance;
use super::operator::Operator;
use super::planner::SimPlanner;
use super::program::Program;
use crate::disk::FaultyDisk;
use crate::injector::FaultInjector;
use crate::plan::{Fault, NodeId, NodeSpec, Plan};
use fastrand::Rng;

pub fn build(plan: &Plan, id: NodeId, injector: &FaultInjector, rng: Rng) -> Box<dyn Program> {
    let (injector, seat) = (injector.clone(), plan.seat(id));
    match plan.nodes[seat].1.clone() {
        NodeSpec::Coordinator { distribution, delay, changes_settings } => {
            let replaces = |(_, fault): &(_, Fault)| matches!(fault, Fault::ReplaceFolder(_));
            let settings = coordinator::Settings {
                distribution,
                delay,
                changes_settings,
                layout: plan.layout,
                instances: plan.instances(),
                steady_clock: plan.faults.iter().any(replaces),
            };
            server(SimCoordinator::new(settings, injector), plan, seat)
        }
        NodeSpec::Planner(config) => Box::new(SimPlanner::new(config)),
        NodeSpec::Instance { replacement, dump_every } => {
            let disk = FaultyDisk::new(injector, rng);
            server(SimInstance::new(seat, disk, replacement, dump_every), plan, seat)
        }
        NodeSpec::Standby(_) => unreachable!("a standby has no standby of its own"),
        NodeSpec::Esi(work) => Box::new(Esi::new(work)),
        NodeSpec::Client(operations) => Box::new(Client::new(operations, plan.survivable)),
        NodeSpec::Operator { commands, lockstep } => {
            Box::new(Operator::new(commands, lockstep, plan.keys.clone()))
        }
    }
}

fn server(server: impl Program + Replica + 'static, plan: &Plan, seat: NodeId) -> Box<dyn Program> {
    if plan.on_etcd { Box::new(Elected::new(server, seat)) } else { Box::new(server) }
}
