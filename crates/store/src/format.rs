//! `format.toml`: what a folder is, readable without touching the store.

use crate::{OpenError, layout::VERSION};
use std::{fs, io, path::Path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    pub version: i64,
    /// "the coordinator", or "instance NAME".
    pub owner: String,
    pub identity: u64,
}

impl Format {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, OpenError> {
        let damaged = |cause: &str| OpenError::Damaged(path.into(), cause.into());
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| OpenError::Io(path.into(), error))?,
        };
        let table: toml::Table = toml::from_slice(&bytes).map_err(|_| damaged("it is not TOML"))?;
        let version = match table.get("format").and_then(toml::Value::as_integer) {
            Some(known @ 1..=VERSION) => known,
            Some(newer) if newer > VERSION => return Err(OpenError::Newer(path.into(), newer)),
            _ => return Err(damaged("it has no format version")),
        };
        let text = |name| table.get(name).and_then(toml::Value::as_str);
        let identity = text("identity").and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let (owner, identity) =
            text("owner").zip(identity).ok_or_else(|| damaged("it lacks its owner or identity"))?;
        Ok(Some(Self { version, owner: owner.into(), identity }))
    }

    pub fn check_owner(&self, folder: &Path, wanted: &str) -> Result<(), OpenError> {
        if self.owner == wanted {
            return Ok(());
        }
        let owner = self.owner.escape_debug().to_string();
        Err(OpenError::OtherOwner { folder: folder.into(), owner, wanted: wanted.into() })
    }

    pub fn text(&self) -> String {
        let Self { version, owner, identity } = self;
        let owner = toml::Value::from(owner.as_str());
        format!("format = {version}\nowner = {owner}\nidentity = \"{identity:016x}\"\n")
    }
}
