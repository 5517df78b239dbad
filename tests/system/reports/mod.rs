//! What `redistinto run` shows.
