//! Placement: choosing the instance that a new key lives on.
//!
//! The choice is made once, at the key's first `SET`, among the instances that are connected. They
//! are always taken in the order in which they first joined.

use super::record::InstanceId;
use redistinto_protocol::{Distribution, Key};
use std::ops::RangeInclusive;

/// A connected instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub id: InstanceId,
    pub free_entries: u64,
}

impl Candidate {
    pub fn new(id: u32, free_entries: u64) -> Self {
        Self { id: InstanceId(id), free_entries }
    }
}

/// The number of the instance whose turn is next. It wraps round only when it is next used, so an
/// instance that joins in the meantime is not skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor(u32);

/// EL, *equitative load*: each instance in turn, which is round robin.
///
/// It evens out the number of keys, but not their sizes.
///
/// ```
/// # use redistinto_core::coordinator::placement::{Candidate, Cursor, equitative_load};
/// let (instances, mut cursor) = ([Candidate::new(0, 8), Candidate::new(1, 8)], Cursor::default());
/// let turns = [(); 3].map(|()| equitative_load(&instances, &mut cursor).unwrap().0);
/// assert_eq!(turns, [0, 1, 0]);
/// ```
pub fn equitative_load(instances: &[Candidate], cursor: &mut Cursor) -> Option<InstanceId> {
    let at_or_after_cursor = instances.iter().find(|instance| instance.id.0 >= cursor.0);
    let chosen = at_or_after_cursor.or(instances.first())?.id;
    *cursor = Cursor(chosen.0 + 1);
    Some(chosen)
}

/// LSU, *least space used*: the instance with most free entries. Equals take turns, as under EL.
///
/// It evens out memory, so evictions come as late as they can. But a new, empty instance gets every
/// new key until it has caught up.
///
/// ```
/// # use redistinto_core::coordinator::placement::{Candidate, Cursor, least_space_used};
/// let instances = [Candidate::new(0, 3), Candidate::new(1, 7)]; // 3 and 7 entries are free
/// assert_eq!(least_space_used(&instances, &mut Cursor::default()).unwrap().0, 1);
/// ```
pub fn least_space_used(instances: &[Candidate], cursor: &mut Cursor) -> Option<InstanceId> {
    let most = instances.iter().map(|instance| instance.free_entries).max()?;
    let emptiest: Vec<_> = instances.iter().copied().filter(|i| i.free_entries == most).collect();
    match emptiest[..] {
        [only] => Some(only.id),
        _ => equitative_load(&emptiest, cursor),
    }
}

/// KE, *key explicit*: the alphabet is cut into equal ranges, and the key's first letter decides.
///
/// This is range partitioning. Anyone can tell where a key will go, but the load is only as even as
/// the keys' initials are. A key that does not start with a letter from a to z is placed by EL.
///
/// ```
/// # use redistinto_core::coordinator::placement::{Candidate, Cursor, key_explicit};
/// let instances = [Candidate::new(0, 8), Candidate::new(1, 8)]; // a to m, and n to z
/// let place = |key| key_explicit(&instances, key, &mut Cursor::default()).unwrap().0;
/// assert_eq!([place("menu"), place("napkin")], [0, 1]);
/// ```
pub fn key_explicit(instances: &[Candidate], key: &str, cursor: &mut Cursor) -> Option<InstanceId> {
    match key.chars().next()?.to_ascii_lowercase() {
        letter @ 'a'..='z' => {
            let owner =
                (0..instances.len()).find(|&at| letters(at, instances.len()).contains(&letter));
            Some(instances[owner?].id)
        }
        _ => equitative_load(instances, cursor),
    }
}

/// KE's letters for the instance at this place among so many. The last ones may get fewer, or none.
pub fn letters(place: usize, instances: usize) -> RangeInclusive<char> {
    let each = 26_usize.div_ceil(instances);
    let letter = |number: usize| char::from(b'a' + number.min(26) as u8);
    letter(place * each)..=letter((place * each + each - 1).min(25))
}

/// The instance for `key`, and the cursor afterwards.
pub fn choose(
    distribution: Distribution,
    mut cursor: Cursor,
    instances: &[Candidate],
    key: &Key,
) -> Option<(InstanceId, Cursor)> {
    let chosen = match distribution {
        Distribution::El => equitative_load(instances, &mut cursor),
        Distribution::Lsu => least_space_used(instances, &mut cursor),
        Distribution::Ke => key_explicit(instances, key.as_str(), &mut cursor),
    };
    Some((chosen?, cursor))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Places each key on the instances given with it, as `(id, free entries)`.
    fn placed(distribution: Distribution, keys: &[(&str, &[(u32, u64)])]) -> Vec<u32> {
        let mut cursor = Cursor::default();
        let place = |(key, up): &(&str, &[(u32, u64)])| {
            let up: Vec<_> = up.iter().map(|&(id, free)| Candidate::new(id, free)).collect();
            let chosen = choose(distribution, cursor, &up, &key.parse().unwrap()).unwrap();
            cursor = chosen.1;
            chosen.0.0
        };
        keys.iter().map(place).collect()
    }

    const TWO: &[(u32, u64)] = &[(0, 5), (1, 5)];
    const THREE: &[(u32, u64)] = &[(0, 5), (1, 5), (2, 5)];

    #[test]
    fn el_does_not_skip_a_newcomer() {
        let keys = [("a", TWO), ("b", TWO), ("c", THREE), ("d", THREE), ("e", &[(0, 5), (2, 5)])];
        assert_eq!(placed(Distribution::El, &keys), [0, 1, 2, 0, 2]);
    }

    #[test]
    fn lsu_moves_the_cursor_only_on_a_tie() {
        let keys = [("a", TWO), ("b", &[(0, 4), (1, 5)]), ("c", TWO)];
        assert_eq!(placed(Distribution::Lsu, &keys), [0, 1, 1]);
    }

    #[test]
    fn ke_gives_three_instances_nine_letters_each() {
        let keys = ["I", "j", "r", "s", "z", "ñ", "1"].map(|key| (key, THREE));
        assert_eq!(placed(Distribution::Ke, &keys), [0, 1, 1, 2, 2, 0, 1]);
    }
}
