//! Lock clients.
