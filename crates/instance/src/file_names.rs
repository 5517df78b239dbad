//! A key's file name: the key itself, with just enough percent-encoded to keep the file inside the
//! folder and apart from every other key's file. A long key's name is shortened, and ends in a hash.

use percent_encoding::{percent_decode_str, percent_encode_byte};
use redistinto_protocol::Key;
use redistinto_protocol::limits::KEY_CHARS;
use redistinto_store::HIDDEN;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use unicode_normalization::{UnicodeNormalization, is_nfc};

const NAME_BYTES: usize = 255;
/// If a key of up to 40 characters would have too long a name, it gets this prefix and then each
/// character's code point in hex.
const CODE_POINTS: &str = "%u";
const DIGITS: usize = 6;
const _: () = assert!(CODE_POINTS.len() + DIGITS * KEY_CHARS <= NAME_BYTES);
/// A longer key then gets the start of its name, this mark, and the start of its SHA-256 in hex. The
/// hash is a cryptographic one, so that no one can choose a key that shares another's file.
const HASH_MARK: &str = "%h";
const HASH_DIGITS: usize = 32;
const KEPT_BYTES: usize = 160;

/// The naming rules for one folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileNames {
    case: Case,
    /// Whether `ñ` as one character and `n` with a combining tilde are one file. Then a key that is
    /// not in the composed form (NFC) has all but ASCII encoded.
    ignores_form: bool,
}

/// What is encoded because of letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    /// Nothing: `A` and `a` are two files.
    Sensitive = 0,
    /// Capitals, which is all that format 1 encoded where `A` and `a` are one file.
    CapitalsOnly = 1,
    /// Every character that case folding may change or drop.
    Folded = 2,
}

impl FileNames {
    /// Finds out which names the folder takes for the same. Its hidden subfolder must exist.
    pub fn probe(folder: &Path) -> io::Result<Self> {
        let hidden = folder.join(HIDDEN);
        let (composed, decomposed) = (hidden.join("probe-\u{f1}"), hidden.join("probe-n\u{303}"));
        File::create(&composed)?;
        let ignores_form = decomposed.exists();
        let case =
            if hidden.join("PROBE-\u{f1}").exists() { Case::Folded } else { Case::Sensitive };
        fs::remove_file(composed)?;
        Ok(Self { case, ignores_form })
    }

    /// All the rules that a folder's files may have been named by.
    pub fn all() -> impl Iterator<Item = Self> {
        let cases = [Case::Sensitive, Case::CapitalsOnly, Case::Folded].into_iter();
        cases.flat_map(|case| [false, true].map(|ignores_form| Self { case, ignores_form }))
    }

    /// The stored form: the number of the [`Case`], plus 4 if form is ignored.
    pub fn to_byte(self) -> u8 {
        self.case as u8 + 4 * u8::from(self.ignores_form)
    }

    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::all().find(|names| names.to_byte() == byte)
    }

    pub fn name(self, key: &Key) -> String {
        let key = key.as_str();
        let name = self.encode(key, self.ignores_form && !is_nfc(key), usize::MAX);
        if name.len() <= NAME_BYTES {
            name
        } else if key.chars().count() <= KEY_CHARS {
            let code_points = key.chars().map(|c| format!("{:0DIGITS$X}", u32::from(c)));
            std::iter::once(CODE_POINTS.into()).chain(code_points).collect()
        } else {
            // All ASCII, so that every folder lists it exactly as it was created.
            let start = self.encode(key, true, KEPT_BYTES);
            let hash = Sha256::digest(key);
            let hash = u128::from_be_bytes(*hash.first_chunk().expect("it has 32 bytes"));
            format!("{start}{HASH_MARK}{hash:0HASH_DIGITS$x}")
        }
    }

    /// Encodes as many whole characters as fit in `most` bytes.
    fn encode(self, key: &str, ascii_only: bool, most: usize) -> String {
        let mut name = String::with_capacity(key.len());
        for (at, c) in key.char_indices() {
            let (special, before) = (matches!(c, '/' | '%') || (at == 0 && c == '.'), name.len());
            if special || self.case.encodes(c) || (ascii_only && !c.is_ascii()) {
                name.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
            } else {
                name.push(c);
            }
            if name.len() > most {
                name.truncate(before);
                break;
            }
        }
        name
    }

    /// Whether this looks like the shortened name of a long key. Only the store can say of which.
    pub fn is_shortened(name: &str) -> bool {
        name.rsplit_once(HASH_MARK).is_some_and(|(_, hash)| {
            hash.len() == HASH_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    }

    /// The key whose file has this name, unless the name is shortened.
    pub fn key(self, name: &str) -> Option<Key> {
        let text = decode(name)?;
        let exact = text.parse().ok().filter(|key| self.name(key) == name);
        if exact.is_some() || !self.ignores_form {
            return exact;
        }
        // Such a folder may list a name in another form than it was created with.
        let composed = text.nfc().collect::<String>().parse().ok();
        composed.filter(|key| self.name(key).nfc().eq(name.nfc()))
    }
}

impl Case {
    fn encodes(self, c: char) -> bool {
        match self {
            Self::Sensitive => false,
            Self::CapitalsOnly => c.is_uppercase(),
            // The round trip finds the small letters that fold to others, as `ß` to `ss`.
            Self::Folded => {
                let round_trip = c.to_uppercase().flat_map(char::to_lowercase);
                c.is_uppercase() || round_trip.ne([c]) || is_default_ignorable(c)
            }
        }
    }
}

/// Unicode's invisible characters, which some file systems drop when they fold case.
fn is_default_ignorable(c: char) -> bool {
    matches!(u32::from(c),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
        | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F | 0xFEFF
        | 0xFFA0 | 0xFFF0..=0xFFF8 | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A | 0xE0000..=0xE0FFF)
}

fn decode(name: &str) -> Option<String> {
    let Some(digits) = name.strip_prefix(CODE_POINTS) else {
        return Some(percent_decode_str(name).decode_utf8().ok()?.into());
    };
    let character = |hex| char::from_u32(u32::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?);
    digits.as_bytes().chunks(DIGITS).map(character).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    const PLAIN: FileNames = FileNames { case: Case::Sensitive, ignores_form: false };
    const FORM: FileNames = FileNames { case: Case::Sensitive, ignores_form: true };
    const BOTH: FileNames = FileNames { case: Case::Folded, ignores_form: true };

    #[test]
    fn names_stay_inside_the_folder_and_map_back() {
        for (names, key, name) in [
            (PLAIN, "..", "%2E."),
            (PLAIN, "../a/b", "%2E.%2Fa%2Fb"),
            (PLAIN, "100%u", "100%25u"),
            (PLAIN, "Ñun\u{303}ß", "Ñun\u{303}ß"),
            (FORM, "Caña", "Caña"),
            (FORM, "Can\u{303}a", "Can%CC%83a"),
            (BOTH, "caña", "caña"),
            (BOTH, "Menu", "%4Denu"),
            (BOTH, "Ñuß", "%C3%91u%C3%9F"),
            (BOTH, "a\u{200d}", "a%E2%80%8D"),
            (BOTH, &"Ñ".repeat(40), &"%C3%91".repeat(40)),
            (BOTH, &"Ệ".repeat(40), &format!("%u{}", "001EC6".repeat(40))),
        ] {
            let key = key.parse().unwrap();
            assert_eq!(names.name(&key), name);
            assert_eq!(names.key(name), Some(key));
        }
    }

    #[test]
    fn a_long_keys_name_is_shortened_only_if_it_must_be() {
        let name = |key: String| PLAIN.name(&key.parse().unwrap());
        assert_eq!(name("a".repeat(255)), "a".repeat(255));
        // From `printf 'a%.0s' $(seq 256) | sha256sum`.
        assert_eq!(name("a".repeat(256)), "a".repeat(160) + "%h02d7160d77e18c6447be80c2e355c7ed");
        for (names, start) in FileNames::all().flat_map(|n| ["/", "A", "ñ", "🔑"].map(|s| (n, s)))
        {
            let key = |end| format!("{}{end}", start.repeat(511 / start.len())).parse().unwrap();
            let [one, two] = [1, 2].map(|end| names.name(&key(end)));
            assert!(one != two && one.len() <= NAME_BYTES && one.is_ascii() && !one.contains('/'));
            assert!(FileNames::is_shortened(&one) && names.key(&one).is_none(), "{one}");
        }
    }

    #[test]
    fn two_names_never_mean_one_key() {
        for name in ["%61", ".hidden", "a%2fb", "100%", "two words", "%u000061", "%u", "%uñññ1"]
        {
            assert!(FileNames::all().all(|names| names.key(name).is_none()), "{name}");
        }
    }

    #[test]
    fn format_1s_records_keep_their_meaning() {
        let name = |byte| FileNames::from_byte(byte).unwrap().name(&"Aßn\u{303}".parse().unwrap());
        assert_eq!([name(0), name(1)], ["Aßn\u{303}", "%41ßn\u{303}"]);
    }

    /// Every key of up to three of these characters, in a folder that lists names decomposed.
    #[test]
    fn no_two_keys_share_a_file_where_case_and_form_are_ignored() {
        let alphabet = "nNñÑMsSßẞſσςΣiıİkKåÅǆǅαᾳι%\u{212a}\u{212b}\u{303}\u{323}\u{307}\u{345}";
        let pieces: Vec<String> = alphabet.chars().map(String::from).chain(["".into()]).collect();
        let mut owners = HashMap::new();
        for a in alphabet.chars() {
            for (b, c) in pieces.iter().flat_map(|b| pieces.iter().map(move |c| (b, c))) {
                let key: Key = format!("{a}{b}{c}").parse().unwrap();
                let listed: String = BOTH.name(&key).nfd().collect();
                assert_eq!(BOTH.key(&listed).as_ref(), Some(&key));
                let folded: String = listed.to_lowercase().to_uppercase().nfd().collect();
                assert_eq!(*owners.entry(folded).or_insert(key.clone()), key);
            }
        }
    }
}
