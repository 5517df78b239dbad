//! Small values that were confirmed lately, so that a grant or a read needs no instance.
//!
//! Every write passes through the coordinator, so it knows when an entry goes stale. Only a confirmed
//! write with none behind it makes an entry. It goes when another write of the key is sent, the key is
//! dropped, or an instance leaves.

use foldhash::HashMap;
use redistinto_protocol::{Key, Value};

/// The largest value that is kept, and so the most that a grant carries.
const VALUE_BYTES: usize = 16 << 10;
const TOTAL_BYTES: usize = 2 << 20;
/// What an entry takes beside its key and value.
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub struct ValueCache {
    values: HashMap<Key, Value>,
    bytes: usize,
}

impl ValueCache {
    pub fn accepts(value: &Value) -> bool {
        value.as_bytes().len() <= VALUE_BYTES
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.values.get(key)
    }

    /// A full cache starts again from nothing. A key in use is back with its next write.
    pub fn insert(&mut self, key: Key, value: Value) {
        self.remove(&key);
        if self.bytes + size(&key, &value) > TOTAL_BYTES {
            self.clear();
        }
        self.bytes += size(&key, &value);
        self.values.insert(key, value);
    }

    pub fn remove(&mut self, key: &Key) {
        self.bytes -= self.values.remove(key).map_or(0, |value| size(key, &value));
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.bytes = 0;
    }
}

fn size(key: &Key, value: &Value) -> usize {
    ENTRY_BYTES + key.as_str().len() + value.as_bytes().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_bound_and_keeps_the_newest() {
        let (mut cache, value) = (ValueCache::default(), Value::from_bytes([b'x'; 1000]).unwrap());
        for number in 0..5000 {
            let key: Key = (number / 2).to_string().parse().unwrap();
            cache.insert(key.clone(), value.clone());
            assert_eq!(cache.get(&key), Some(&value));
        }
        let bytes: usize = cache.values.iter().map(|(key, value)| size(key, value)).sum();
        assert!(cache.bytes == bytes && bytes <= TOTAL_BYTES, "{} and {bytes}", cache.bytes);
    }
}
