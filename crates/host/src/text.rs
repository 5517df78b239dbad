//! Text as people save and type it.

use crate::{Code, Fatal};
use encoding_rs_io::DecodeReaderBytesBuilder;
use redistinto_protocol::text::printable;
use std::io::{self, BufRead, Read};
use std::{fs::File, path::Path};

/// The largest settings or scenario file. A scenario may hold scripts.
const FILE_BYTES: u64 = 256 << 20;

/// Drops a byte-order mark, and turns the UTF-16 that one announces into UTF-8. Other bytes pass
/// unchecked, so that the caller can say where an invalid one is.
pub fn decoded<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Reads one line without its `\n`. Returns `None` at the end, and otherwise whether the line was
/// whole: past `most` bytes the rest is skipped.
pub fn read_line(
    reader: &mut impl BufRead,
    line: &mut Vec<u8>,
    most: usize,
) -> io::Result<Option<bool>> {
    line.clear();
    if reader.take(most as u64 + 1).read_until(b'\n', line)? == 0 {
        return Ok(None);
    }
    let whole = line.pop_if(|last| *last == b'\n').is_some() || line.len() <= most;
    if !whole {
        reader.skip_until(b'\n')?;
    }
    Ok(Some(whole))
}

/// Reads a TOML file into `T`.
pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Fatal> {
    let refuse = |cause: String| Code::Usage.because(format!("{}{cause}", shown(path)));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decoded(file).take(FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!(": cannot read it: {error}")))?;
    if bytes.len() as u64 > FILE_BYTES {
        return Err(refuse(format!(" is over the limit of {} MiB", FILE_BYTES >> 20)));
    }
    let line_of = |at: usize| 1 + bytes.iter().take(at).filter(|&&byte| byte == b'\n').count();
    let text = str::from_utf8(&bytes).map_err(|error| {
        refuse(format!(
            ":{}: this is not UTF-8. Save the file as UTF-8",
            line_of(error.valid_up_to())
        ))
    })?;
    toml::from_str(text).map_err(|error| {
        let line = line_of(error.span().map_or(0, |span| span.start));
        let source = text.lines().nth(line - 1).unwrap_or_default().trim();
        let source = redistinto_protocol::text::excerpt(source, 60);
        refuse(format!(":{line}: {}, in `{source}`", printable(error.message().trim())))
    })
}

/// A path, safe to print.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).to_string()
}

/// " Did you mean `x`?" if one of `known` is close to `typed`, and otherwise nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let closeness = |name: &'a str| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name);
    match known.into_iter().map(closeness).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((closeness, name)) if closeness > 0.8 => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_and_the_next_is_whole() {
        let (mut reader, mut line, mut got) = (&b"abc\nabcdefg\n\nxyz"[..], Vec::new(), Vec::new());
        while let Some(whole) = read_line(&mut reader, &mut line, 3).unwrap() {
            got.push(format!("{}:{whole}", str::from_utf8(&line).unwrap()));
        }
        assert_eq!(got, ["abc:true", "abcd:false", ":true", "xyz:true"]);
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(suggestion("Stauts", ["step", "status"]), " Did you mean `status`?");
        assert_eq!(suggestion("xyz", ["step", "status"]), "");
    }
}
