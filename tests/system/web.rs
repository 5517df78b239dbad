//! `redistinto web`.
