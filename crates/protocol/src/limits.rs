//! The limits on sizes and counts that a peer or a user controls.

use std::ops::RangeInclusive;
use std::time::Duration;

/// Bytes in a key.
pub const KEY_BYTES: usize = 512;
/// Characters (not bytes) in a key that an ESI uses.
pub const KEY_CHARS: usize = 40;
/// Keys in one page of a listing. A page of the longest keys is smaller than the largest value.
pub const PAGE_KEYS: usize = 1000;
/// Bytes in a value.
pub const VALUE_BYTES: usize = 1 << 20;
/// Bytes in a script line.
pub const LINE_BYTES: usize = VALUE_BYTES + 4096;
/// Bytes in a network frame.
pub const FRAME_BYTES: usize = VALUE_BYTES + 8192;
/// Bytes in a message that spans several frames. Only a server or an instance may send one.
pub const LISTING_BYTES: usize = 512 << 20;
/// Bytes in an instance's block of entries.
pub const MEMORY_BYTES: u64 = 16 << 30;
/// Connections to one server.
pub const CONNECTIONS: usize = 16_384;
/// Tokens held plus requests queued, for one session.
pub const CLAIMS: usize = 1_000_000;
/// How long a grant without a connection may last between two renewals.
pub const TTL: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(604_800);
/// How many of the grants that a client runs under are looked at for deadlocks.
pub const OUTER_GRANTS: usize = 64;
/// Reads, writes and commands that one connection may have unanswered. Each may carry a whole
/// value, so this is what bounds the memory that one peer can tie up.
pub const UNANSWERED: usize = 64;
/// How many events a watcher that gets them all may fall behind before the planner waits for it.
pub const UNSEEN_EVENTS: u64 = 16_384;
/// CPU and I/O bursts in one textbook job.
pub const BURSTS: usize = 255;
/// CPUs of one planner.
pub const CPUS: usize = 64;
/// Ticks in one `step`, burst, quantum or arrival time.
pub const TICKS: u64 = 1_000_000_000;
