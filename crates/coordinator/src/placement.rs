//! Choosing a new key's instance: EL, LSU and KE.

use crate::InstanceId;
use redistinto_protocol::{Distribution, Key};

/// A connected instance.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub id: InstanceId,
    pub free: u64,
}

/// Where the round of turns stands among all the instances that ever joined. It wraps only when it
/// is next used, so an instance that joins at the end in the meantime is not skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor(u32);

/// The instance for `key`, and the cursor afterwards. `candidates` are in the order of joining.
pub fn choose(
    distribution: Distribution,
    cursor: Cursor,
    candidates: &[Candidate],
    key: &Key,
) -> Option<(InstanceId, Cursor)> {
    match distribution {
        Distribution::El => in_turn(cursor, candidates),
        Distribution::Lsu => {
            let most = candidates.iter().map(|candidate| candidate.free).max()?;
            let tied: Vec<_> = candidates.iter().copied().filter(|c| c.free == most).collect();
            match tied[..] {
                [only] => Some((only.id, cursor)),
                _ => in_turn(cursor, &tied),
            }
        }
        Distribution::Ke => match key.as_str().as_bytes()[0].to_ascii_lowercase() {
            letter @ b'a'..=b'z' if !candidates.is_empty() => {
                let letters_each = 26_usize.div_ceil(candidates.len());
                Some((candidates[usize::from(letter - b'a') / letters_each].id, cursor))
            }
            _ => in_turn(cursor, candidates),
        },
    }
}

fn in_turn(cursor: Cursor, candidates: &[Candidate]) -> Option<(InstanceId, Cursor)> {
    let next = candidates.iter().find(|candidate| candidate.id.0 >= cursor.0);
    let id = next.or(candidates.first())?.id;
    Some((id, Cursor(id.0 + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Places each key on the instances given with it, as `(id, free entries)`.
    fn placed(distribution: Distribution, keys: &[(&str, &[(u32, u64)])]) -> Vec<u32> {
        let mut cursor = Cursor::default();
        let place = |(key, up): &(&str, &[(u32, u64)])| {
            let up: Vec<_> =
                up.iter().map(|&(id, free)| Candidate { id: InstanceId(id), free }).collect();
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
