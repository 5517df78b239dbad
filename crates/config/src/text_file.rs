//! A settings or scenario file, with errors that name the line and the cause.

use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::{excerpt, printable};
use std::ops::Range;

/// The largest settings or scenario file. It has room for a script's longest line, and parsing
/// it can take a few hundred times its size in memory.
pub const FILE_BYTES: u64 = 2 << 20;

/// The error for bytes that are not UTF-8, outside a comment.
pub fn not_utf8() -> String {
    tr!(
        "this is not UTF-8. Save the file as UTF-8",
        "esto no es UTF-8. Guarde el archivo como UTF-8"
    )
}

/// A settings or scenario file, read whole.
pub struct TextFile {
    /// Safe to print.
    pub name: String,
    /// With U+FFFD in place of bytes that are not UTF-8, which are fine in a comment.
    pub text: String,
    is_utf8: bool,
}

impl TextFile {
    /// `name` must be safe to print. Fails past [`FILE_BYTES`].
    pub fn new(name: String, bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() as u64 > FILE_BYTES {
            return Err(tr!(
                "{name} is over the limit of {} MiB. Put long scripts in files of their own",
                "{name} supera el límite de {} MiB. Ponga los scripts largos en archivos aparte",
                FILE_BYTES >> 20
            ));
        }
        let is_utf8 = str::from_utf8(bytes).is_ok();
        Ok(Self { name, text: String::from_utf8_lossy(bytes).into(), is_utf8 })
    }

    /// Whether `part`, which was parsed from this file, had bytes that are not UTF-8.
    pub fn is_garbled(&self, part: &str) -> bool {
        !self.is_utf8 && part.contains(char::REPLACEMENT_CHARACTER)
    }

    /// The number of the line that this byte is on.
    pub fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    pub fn toml<T: serde::de::DeserializeOwned>(&self) -> Result<T, String> {
        toml::from_str(&self.text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            let source = excerpt(self.text.lines().nth(line - 1).unwrap_or_default().trim(), 60);
            let cause = self.diagnose(error.span().unwrap_or_default());
            let cause = printable(cause.as_deref().unwrap_or(error.message().trim()));
            tr!("{}:{line}: {cause}, in `{source}`", "{}:{line}: {cause}, en `{source}`", self.name)
        })
    }

    /// Names the cause when a syntax error at `span` comes from how the file was saved or pasted.
    fn diagnose(&self, span: Range<usize>) -> Option<String> {
        if self.text.split("\r\n").any(|part| part.contains('\r')) {
            let cause = pick(
                "the file holds a bare carriage return. Save it with LF or CRLF line ends",
                "el archivo tiene un retorno de carro suelto. Guárdelo con finales de línea LF o CRLF",
            );
            return Some(cause.into());
        }
        // An empty span points at the character that follows it.
        let end = self.text.ceil_char_boundary(span.end.max(span.start + 1));
        let culprit = self.text.get(span.start..end)?;
        if self.is_garbled(culprit) {
            return Some(not_utf8());
        }
        let space = culprit.chars().find(|c| c.is_whitespace() && !c.is_ascii())?;
        Some(tr!(
            "the line holds the invisible character U+{:04X}; type it again",
            "la línea tiene el carácter invisible U+{:04X}; escríbala de nuevo",
            space as u32
        ))
    }
}
