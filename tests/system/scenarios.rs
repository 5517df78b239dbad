//! `redistinto run` and `redistinto up`.
