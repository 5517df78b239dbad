//! A key's file name: the key itself, with as little percent-encoded as keeps it inside the folder.

use percent_encoding::{percent_decode_str, percent_encode_byte};
use redistinto_protocol::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileNames {
    /// Where `A` and `a` are one file, capitals are encoded too.
    pub ignores_case: bool,
}

impl FileNames {
    pub fn name(self, key: &Key) -> String {
        let mut name = String::with_capacity(key.as_str().len());
        for (at, c) in key.as_str().char_indices() {
            let special = matches!(c, '/' | '%') || (at == 0 && c == '.');
            if special || (self.ignores_case && c.is_uppercase()) {
                name.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
            } else {
                name.push(c);
            }
        }
        name
    }

    /// The key whose file has exactly this name.
    pub fn key(self, name: &str) -> Option<Key> {
        let key = percent_decode_str(name).decode_utf8().ok()?.parse().ok()?;
        (self.name(&key) == name).then_some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_the_folder_and_map_back() {
        for (ignores_case, key, name) in [
            (false, "caña", "caña"),
            (false, "..", "%2E."),
            (false, "../a/b", "%2E.%2Fa%2Fb"),
            (false, "100%", "100%25"),
            (false, "Ñu", "Ñu"),
            (true, "ÑuA", "%C3%91u%41"),
        ] {
            let (names, key) = (FileNames { ignores_case }, key.parse().unwrap());
            assert_eq!(names.name(&key), name);
            assert_eq!(names.key(name), Some(key));
        }
    }

    #[test]
    fn two_names_never_mean_one_key() {
        for name in ["%61", ".hidden", "a%2fb", "100%", "two words"] {
            assert_eq!(FileNames { ignores_case: false }.key(name), None, "{name}");
        }
    }
}
