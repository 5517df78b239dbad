//! Makes the program that a plan describes.

use super::client::Client;
use super::coordinator::{self, SimCoordinator};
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
    let injector = injector.clone();
    match plan.nodes[id].1.clone() {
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
            Box::new(SimCoordinator::new(settings, injector))
        }
        NodeSpec::Planner(config) => Box::new(SimPlanner::new(config)),
        NodeSpec::Instance { replacement, dump_every } => {
            Box::new(SimInstance::new(id, FaultyDisk::new(injector, rng), replacement, dump_every))
        }
        NodeSpec::Esi(work) => Box::new(Esi::new(work)),
        NodeSpec::Client(operations) => Box::new(Client::new(operations)),
        NodeSpec::Operator { commands, lockstep } => {
            Box::new(Operator::new(commands, lockstep, plan.keys.clone()))
        }
    }
}
