//! A backup file, which is JSON Lines. It is a stored format: every later release must read version 1.
//!
//! ```text
//! {"format":"redistinto-backup","version":1}
//! {"key":"menu","value":"soup"}               one for each key, in the order of their bytes
//! {"keys":1,"fence":1798000000000000}
//! {"sha256":"…"}                              of every byte before this line
//! ```
//!
//! Editors and transfers may add a byte order mark, CRLF or blank lines at the end. These are read as if
//! they were not there, also for the checksum.

use redistinto_client::Summary;
use redistinto_protocol::limits::{KEY_BYTES, VALUE_BYTES};
use redistinto_protocol::text::read_line;
use redistinto_protocol::{Fence, Key, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::{self, BufRead, Write};

const FORMAT: &str = "redistinto-backup";
const VERSION: u64 = 1;
const HEADER_BYTES: usize = 1024;
/// JSON writes a control character as six bytes.
const LINE_BYTES: usize = 6 * (KEY_BYTES + VALUE_BYTES) + 1024;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line<K, V> {
    Entry { key: K, value: V },
    Totals { keys: u64, fence: u64 },
    Checksum { sha256: String },
}

pub struct Writer<W> {
    out: W,
    hash: Sha256,
    keys: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = Self { out, hash: Sha256::new(), keys: 0 };
        writer.line(&Header { format: FORMAT.into(), version: VERSION })?;
        Ok(writer)
    }

    /// Keys must come in order.
    pub fn entry(&mut self, key: &str, value: &str) -> io::Result<()> {
        self.keys += 1;
        self.line(&Line::Entry { key, value })
    }

    /// Returns how many keys were written.
    pub fn finish(mut self, fence: Fence) -> io::Result<u64> {
        self.line(&Line::<(), ()>::Totals { keys: self.keys, fence: fence.0 })?;
        self.line(&Line::<(), ()>::Checksum { sha256: hex(&self.hash) })?;
        self.out.flush().map(|()| self.keys)
    }

    fn line(&mut self, line: &impl Serialize) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        self.hash.update(&bytes);
        self.out.write_all(&bytes)
    }
}

/// What a file that has been read to its end, and found whole, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents {
    pub summary: Summary,
    /// The start of its checksum.
    pub id: u64,
}

pub enum Next {
    Entry(Key, Value),
    End(Contents),
}

pub struct Reader<R> {
    input: R,
    hash: Sha256,
    lines: u64,
    last_key: Option<Key>,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header.
    pub fn new(input: R) -> io::Result<Self> {
        let mut reader = Self { input, hash: Sha256::new(), lines: 1, last_key: None };
        let mut line = Vec::new();
        io::Read::take(&mut reader.input, HEADER_BYTES as u64).read_until(b'\n', &mut line)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        reader.add_to_hash(line);
        match serde_json::from_slice(line).ok().filter(|header: &Header| header.format == FORMAT) {
            Some(Header { version: VERSION, .. }) => Ok(reader),
            Some(Header { version, .. }) => Err(io::Error::other(format!(
                "it is a backup of version {version}, and this release reads version {VERSION}"
            ))),
            None => Err(io::Error::other(match line {
                [0x1f, 0x8b, ..] => "it is compressed with gzip. Unpack it first, with `gunzip`",
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it was saved as UTF-16. Save it as UTF-8",
                _ => "it is not a file that `redistinto backup` wrote",
            })),
        }
    }

    /// The entries that it gives are known to be right only once it has given the end.
    pub fn next(&mut self) -> io::Result<Next> {
        match self.line()? {
            Line::Entry { key, .. } if self.last_key.as_ref() >= Some(&key) => {
                Err(self.damaged("is out of order"))
            }
            Line::Entry { key, value } => {
                self.last_key = Some(key.clone());
                Ok(Next::Entry(key, value))
            }
            // Two of the lines so far are the header and this one.
            Line::Totals { keys, fence } if keys == self.lines - 2 && fence <= i64::MAX as u64 => {
                self.end(Summary { keys, fence: Fence(fence) }).map(Next::End)
            }
            _ => Err(self.damaged("does not agree with the lines before it")),
        }
    }

    fn end(&mut self, summary: Summary) -> io::Result<Contents> {
        let (id, expected) = (self.hash.clone().finalize(), hex(&self.hash));
        if !matches!(self.line()?, Line::Checksum { sha256 } if sha256 == expected) {
            return Err(self.damaged("has a checksum that does not match"));
        }
        for byte in io::Read::bytes(&mut self.input) {
            if !byte?.is_ascii_whitespace() {
                return Err(self.damaged("should be the last"));
            }
        }
        Ok(Contents {
            summary,
            id: u64::from_be_bytes(*id.first_chunk().expect("it has 32 bytes")),
        })
    }

    fn line(&mut self) -> io::Result<Line<Key, Value>> {
        let mut line = Vec::new();
        self.lines += 1;
        match read_line(&mut self.input, &mut line, LINE_BYTES)? {
            None => return Err(self.damaged("is missing, so the file was cut short")),
            Some(false) => return Err(self.damaged("is too long")),
            Some(true) if line.trim_ascii().is_empty() => return Err(self.damaged("is blank")),
            Some(true) => self.add_to_hash(&line),
        }
        serde_json::from_slice(&line).map_err(|_| self.damaged("is cut short or garbled"))
    }

    fn add_to_hash(&mut self, line: &[u8]) {
        self.hash.update(line.trim_ascii_end());
        self.hash.update(b"\n");
    }

    fn damaged(&self, how: &str) -> io::Error {
        io::Error::other(format!("it is damaged: line {} {how}", self.lines))
    }
}

fn hex(hash: &Sha256) -> String {
    hash.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &[u8] = include_bytes!("../../../../tests/data/backup-1.jsonl");
    const ENTRIES: [(&str, &str); 3] =
        [("a/b", ""), ("caña", "two\n\"lines\"\0"), ("menu", "soup")];
    /// The year 2096, in microseconds.
    const FENCE: Fence = Fence(4_000_000_000_000_000);

    fn read(bytes: &[u8]) -> io::Result<(Vec<(Key, Value)>, Summary)> {
        let (mut reader, mut entries) = (Reader::new(bytes)?, Vec::new());
        loop {
            match reader.next()? {
                Next::Entry(key, value) => entries.push((key, value)),
                Next::End(contents) => return Ok((entries, contents.summary)),
            }
        }
    }

    fn written(entries: &[(&str, &str)]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes).unwrap();
        entries.iter().for_each(|(key, value)| writer.entry(key, value).unwrap());
        writer.finish(FENCE).unwrap();
        bytes
    }

    #[test]
    fn version_1_is_written_and_read() {
        assert_eq!(written(&ENTRIES), VERSION_1);
        let entries = ENTRIES.map(|(key, value)| (key.parse().unwrap(), value.parse().unwrap()));
        assert_eq!(read(VERSION_1).unwrap(), (entries.into(), Summary { keys: 3, fence: FENCE }));
    }

    #[test]
    fn every_cut_and_every_changed_bit_is_noticed() {
        // Only the last newline carries nothing.
        for at in 0..VERSION_1.len() - 1 {
            assert!(read(&VERSION_1[..at]).is_err(), "cut at {at}");
            for bit in 0..8 {
                let mut bytes = VERSION_1.to_vec();
                bytes[at] ^= 1 << bit;
                assert!(read(&bytes).is_err(), "bit {bit} of byte {at}");
            }
        }
        assert!(read(&VERSION_1.repeat(2)).is_err());
        assert!(read(&written(&[("a", "1"), ("a", "2")])).is_err());
    }

    #[test]
    fn what_an_editor_adds_changes_nothing() {
        let text = str::from_utf8(VERSION_1).unwrap();
        let (crlf, marked) = (text.replace('\n', "\r\n"), format!("\u{feff}{text}"));
        for saved in [format!("\u{feff}{crlf}\r\n"), crlf, marked, format!("{text}\n \n")] {
            assert_eq!(read(saved.as_bytes()).unwrap(), read(VERSION_1).unwrap());
        }
        for (start, cause) in [(b"\x1f\x8b\x08\0", "gzip"), (b"\xff\xfe{\0", "UTF-16")] {
            assert!(read(start).unwrap_err().to_string().contains(cause));
        }
    }

    #[test]
    fn the_longest_line_is_read() {
        let (key, value) = ("\"".repeat(KEY_BYTES), "\0".repeat(VALUE_BYTES));
        assert!(read(&written(&[(&key, &value)])).unwrap().0[0].1.as_str() == value);
    }
}
