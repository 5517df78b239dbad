//! A whole cluster in one thread: the programs' own machines, joined by queues in virtual time.
//!
//! A *node* does what a program's loop does, but over the [`Network`] trait instead of sockets.
//! [`Cluster`] runs the nodes on a network and disks that never fail, and gives the events that the
//! real processes give. The simulation runs the same nodes on a network and disks that do fail.

mod clients;
mod in_process;
mod memory_disk;
mod network;
mod queues;
mod servers;

pub use clients::{ClientNode, EsiNode};
pub use in_process::{Cluster, Output, Settings};
pub use memory_disk::MemoryDisk;
pub use network::{Link, Network, Packet, Server};
pub use servers::{InstanceNode, PlannerNode, coordinator_input, send_coordinator_output};
