//! What a seed stands for: the settings, the work, and what goes wrong when.

mod faults;
mod generator;
mod nodes;
mod outages;
mod plans;

pub use faults::{CrashKind, DiskFault, Fault, FolderState, Trigger};
pub use nodes::{
    COORDINATOR, LockOperation, NodeId, NodeSpec, Operation, OperationKind, PLANNER, Work,
};
pub use plans::Plan;
