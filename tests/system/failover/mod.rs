//! Coordinators and instances on a real etcd. Each test says that it skipped if there is none.

mod etcd_faults;
mod http;
mod limits;
mod nodes;
mod queue;
mod settings;
mod takeover;
mod terms;
mod trial;
