//! The servers' default addresses.

/// Where the coordinator listens unless told otherwise.
pub const DEFAULT_COORDINATOR: &str = "127.0.0.1:8000";
/// Where the planner listens unless told otherwise.
pub const DEFAULT_PLANNER: &str = "127.0.0.1:8001";
