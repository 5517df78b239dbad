//! What a caller may use up. `docs/http.md` states each of these.

use redistinto_protocol::limits::VALUE_BYTES;
use std::time::Duration;

/// Connections to the API. Requests that wait for a lock may use three quarters of them.
pub const CONNECTIONS: usize = 8192;
/// Connections to the listener that serves only `/health` and `/metrics`.
pub const PROBE_CONNECTIONS: usize = 64;
/// Bytes in a request's line and headers.
pub const HEAD_BYTES: usize = 16 << 10;
/// Bytes in a body that holds no value. Bodies of this size never count towards [`BUFFER_BYTES`].
pub const SMALL_BODY_BYTES: usize = 8 << 10;
/// Bytes in a body with a value. JSON may spell one byte as six, as in `\u0000`.
pub const VALUE_BODY_BYTES: usize = 6 * VALUE_BYTES + SMALL_BODY_BYTES;
/// Bytes of large requests and answers in memory at once.
pub const BUFFER_BYTES: usize = 256 << 20;
/// How much of that the requests which wait for a lock may have, since they can keep it for days.
pub const WAITING_BYTES: usize = BUFFER_BYTES / 4;
/// The time for each of a TLS handshake, a request's head, its body, and taking an answer.
pub const TRANSFER: Duration = Duration::from_secs(10);
/// How long the coordinator has to answer, beyond the caller's own `wait_s`.
pub const ANSWER: Duration = Duration::from_secs(30);
/// The same for `/health` and `/metrics`.
pub const PROBE_ANSWER: Duration = Duration::from_secs(2);
