//! The SQL: named records, with checksums.
//!
//! SQLite checks its log but not its pages. So each record has a checksum, and one record, the
//! [`Summary`], has the XOR of all the others' checksums. The first finds a changed record; the
//! second finds one that is missing or out of date.

use crate::error::damage;
use rusqlite::{CachedStatement, Connection, OptionalExtension, Row};
use std::io;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A search in a table `WITHOUT ROWID` reads the whole of each row that it passes. So a value over
/// [`INLINE_BYTES`] is in `large`, and its `bytes` in `records` are `NULL`.
pub const SCHEMA: &str = "
    CREATE TABLE records (name BLOB PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB) WITHOUT ROWID;
    CREATE TABLE large (name BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);";
const INLINE_BYTES: usize = 256;

macro_rules! select {
    ($condition:literal) => {
        concat!(
            "SELECT name, checksum, coalesce(bytes, (SELECT bytes FROM large WHERE name = records.name))
             FROM records WHERE ",
            $condition
        )
    };
}

/// The summary's name; no other name starts with a zero byte. It is in the same table as the rest,
/// so that a commit to a small store writes a single page.
pub const SUMMARY: &[u8] = b"\0seal";

/// What every commit records about the store as a whole.
#[derive(Clone, Copy)]
pub struct Summary {
    pub identity: u64,
    pub commits: u64,
    /// The XOR of the checksums of all other records.
    pub checksums: u64,
}

pub fn get(connection: &Connection, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached(select!("name = ?1")).map_err(io::Error::other)?;
    let mut rows = select.query([name]).map_err(io::Error::other)?;
    let row = rows.next().map_err(io::Error::other)?;
    row.map(|row| Ok(checked(row)?.bytes.to_vec())).transpose()
}

pub struct Record<'a> {
    pub name: &'a [u8],
    pub bytes: &'a [u8],
    checksum: u64,
}

/// Visits the records from `first` on, in byte order, until `visit` returns false.
pub fn scan(
    connection: &Connection,
    first: &[u8],
    mut visit: impl FnMut(Record) -> bool,
) -> io::Result<()> {
    let select = connection.prepare_cached(select!("name >= ?1 ORDER BY name"));
    let mut select = select.map_err(io::Error::other)?;
    let mut rows = select.query([first]).map_err(io::Error::other)?;
    while let Some(row) = rows.next().map_err(io::Error::other)? {
        let record = checked(row)?;
        if record.name != SUMMARY && !visit(record) {
            break;
        }
    }
    Ok(())
}

/// Reads the whole database, and returns its summary if nothing is damaged.
pub fn verify(connection: &Connection) -> io::Result<Summary> {
    let verdict = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    let verdict = verdict.map_err(io::Error::other)?;
    if verdict != "ok" {
        return Err(damage(format!("SQLite reports {verdict:?}")));
    }
    let summary = get(connection, SUMMARY)?.unwrap_or_default();
    let (&[identity, commits, checksums], []) = summary.as_chunks() else {
        return Err(damage("it lacks its identity"));
    };
    let [identity, commits, checksums] = [identity, commits, checksums].map(u64::from_be_bytes);
    let mut found = 0;
    scan(connection, b"", |record| {
        found ^= record.checksum;
        true
    })?;
    if found != checksums {
        return Err(damage("some of its records are missing or out of date"));
    }
    Ok(Summary { identity, commits, checksums })
}

fn checked<'a>(row: &'a Row) -> io::Result<Record<'a>> {
    let blob = |column| row.get_ref(column).ok()?.as_blob().ok();
    let stored = row.get(1).map(i64::cast_unsigned);
    match (blob(0), stored, blob(2)) {
        (Some(name), Ok(stored), Some(bytes)) if stored == checksum(name, bytes) => {
            Ok(Record { name, bytes, checksum: stored })
        }
        _ => Err(damage("a record does not match its checksum")),
    }
}

fn checksum(name: &[u8], bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, xxh3_64(name))
}

/// An open transaction. After an error the connection must be closed, which rolls it back.
pub struct Transaction<'a> {
    connection: &'a Connection,
    find: CachedStatement<'a>,
    update: CachedStatement<'a>,
    summary: Summary,
}

impl<'a> Transaction<'a> {
    pub fn begin(connection: &'a Connection, summary: Summary) -> rusqlite::Result<Self> {
        connection.prepare_cached("BEGIN")?.execute([])?;
        let find = "SELECT checksum, bytes IS NULL FROM records WHERE name = ?1";
        let find = connection.prepare_cached(find)?;
        let update = "UPDATE records SET checksum = ?2, bytes = ?3 WHERE name = ?1";
        Ok(Self { connection, find, update: connection.prepare_cached(update)?, summary })
    }

    /// `None` removes the name.
    pub fn set(&mut self, name: &[u8], bytes: Option<&[u8]>) -> rusqlite::Result<()> {
        let old = self.find.query_row([name], |row| <(i64, bool)>::try_from(row)).optional()?;
        let (old_checksum, was_large) = old.unwrap_or_default();
        self.summary.checksums ^= old_checksum.cast_unsigned();
        match bytes {
            Some(bytes) => self.summary.checksums ^= self.write_row(name, bytes, old.is_some())?,
            None => self.execute("DELETE FROM records WHERE name = ?1", [name])?,
        }
        match bytes.filter(|bytes| bytes.len() > INLINE_BYTES) {
            Some(bytes) => self.execute(
                "INSERT INTO large VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2",
                [name, bytes],
            ),
            None if was_large => self.execute("DELETE FROM large WHERE name = ?1", [name]),
            None => Ok(()),
        }
    }

    /// Returns the new summary.
    pub fn commit(mut self) -> rusqlite::Result<Summary> {
        self.summary.commits += 1;
        let Summary { identity, commits, checksums } = self.summary;
        self.write_row(
            SUMMARY,
            [identity, commits, checksums].map(u64::to_be_bytes).as_flattened(),
            commits > 1,
        )?;
        self.execute("COMMIT", [])?;
        Ok(self.summary)
    }

    /// Writes the row in `records`, and returns its checksum.
    fn write_row(&mut self, name: &[u8], bytes: &[u8], exists: bool) -> rusqlite::Result<u64> {
        let checksum = checksum(name, bytes);
        let inline = (bytes.len() <= INLINE_BYTES).then_some(bytes);
        let row = (name, checksum.cast_signed(), inline);
        if exists {
            self.update.execute(row)?;
        } else {
            self.execute("INSERT INTO records VALUES (?1, ?2, ?3)", row)?;
        }
        Ok(checksum)
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute(parameters).map(drop)
    }
}
