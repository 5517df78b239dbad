//! An instance's disk, in memory. It never fails, and it has no key files.

use crate::instance::{Change, Disk};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Value};
use std::{collections::BTreeMap, io};

#[derive(Clone, Default)]
pub struct MemoryDisk {
    pub values: BTreeMap<Key, Value>,
    roster: Option<Roster>,
}

impl Disk for MemoryDisk {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        Ok(self.values.get(key).cloned())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        self.values.iter().for_each(|(key, value)| visit(key.clone(), value.clone()));
        Ok(())
    }

    fn room(&mut self, _bytes: usize) -> io::Result<()> {
        Ok(())
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, _sync: bool) -> io::Result<()> {
        for (key, change) in changes {
            match &change.value {
                Some(value) => self.values.insert(key.clone(), value.clone()),
                None => self.values.remove(key),
            };
        }
        Ok(())
    }

    fn write_file(&mut self, _key: &Key, _value: Option<&Value>) -> io::Result<()> {
        Ok(())
    }

    fn roster(&mut self) -> io::Result<Option<Roster>> {
        Ok(self.roster.clone())
    }

    fn save_roster(&mut self, roster: &Roster) -> io::Result<()> {
        self.roster = Some(roster.clone());
        Ok(())
    }

    fn set_aside(&mut self, _key: &Key, _value: &Value) -> io::Result<()> {
        Ok(())
    }
}
