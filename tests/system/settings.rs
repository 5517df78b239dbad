//! Flags, variables and files of settings.
