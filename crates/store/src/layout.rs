//! The names in a server's folder, and the version of their format.

/// Raise this, with a migration and a test folder, when the meaning of stored bytes changes.
pub const VERSION: i64 = 2;

/// The subfolder for everything but the files that users read and edit. The names below are in it.
pub const HIDDEN: &str = ".redistinto";
pub const FORMAT: &str = "format.toml";
/// The folder of the database, its log and the file `synced`, so that one rename moves them all.
pub const DB: &str = "db";

/// Format 1's database.
pub const OLD_STORE: &str = "store";
/// The number of synced commits that format 1's database must hold, with no checksum.
pub const OLD_SYNCED: &str = "synced";
/// The name that format 1 gave the format file while a first start was making the database.
pub const OLD_UNFINISHED: &str = "format.toml.new";
/// Where a migration collects format 1's files, so that one rename sets them all aside.
pub const RETIRED: &str = "format-1";
