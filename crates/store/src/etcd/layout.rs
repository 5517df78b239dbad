//! A server's keys in etcd, under `CLUSTER/coordinator/` or `CLUSTER/instances/NAME/`.
//!
//! | Key | Value |
//! |---|---|
//! | `leader` | the format version and the [`Claim`], as a line of text |
//! | `commit` | the [`CommitNumber`], as a line of text |
//! | `identity` | the store's identity, in hexadecimal |
//! | `records/` + name | the owner's bytes |

use crate::layout::VERSION;
use redistinto_core::failover::commit::CommitNumber;
use redistinto_core::failover::election::{Candidate, Claim};
use redistinto_protocol::{InstanceName, Term};
use std::time::Duration;

pub const LEADER: &[u8] = b"leader";
pub const COMMIT: &[u8] = b"commit";
pub const IDENTITY: &[u8] = b"identity";
pub const RECORDS: &[u8] = b"records/";

/// The role that a server is elected to: the coordinator, or the instance of one name.
#[derive(Clone, Copy)]
pub enum Seat<'a> {
    Coordinator,
    Instance(&'a InstanceName),
}

/// The prefix of all the keys of this role.
#[derive(Clone)]
pub struct Prefix(pub String);

impl Prefix {
    pub fn new(cluster: &str, seat: Seat) -> Self {
        Self(match seat {
            Seat::Coordinator => format!("{cluster}/coordinator/"),
            Seat::Instance(name) => format!("{cluster}/instances/{}/", name.as_str()),
        })
    }

    pub fn key(&self, name: &[u8]) -> Vec<u8> {
        [self.0.as_bytes(), name].concat()
    }

    pub fn record(&self, name: &[u8]) -> Vec<u8> {
        [self.0.as_bytes(), RECORDS, name].concat()
    }
}

/// The first key after all those that start with `prefix`, which has a byte below 255.
pub fn end_of(mut prefix: Vec<u8>) -> Vec<u8> {
    while prefix.pop_if(|byte| *byte == u8::MAX).is_some() {}
    *prefix.last_mut().expect("a prefix starts with text") += 1;
    prefix
}

pub fn encode_claim(Claim { term, leader, sent, failover, resigned }: &Claim) -> Vec<u8> {
    let (leader, sent, failover) = (leader.0, sent.as_nanos(), failover.as_nanos());
    let resigned = u8::from(*resigned);
    format!(
        "format={VERSION} term={term} leader={leader} sent_ns={sent} failover_ns={failover} resigned={resigned}"
    )
    .into()
}

/// A swap compares bytes, so only what [`encode_claim`] would write is accepted.
pub fn decode_claim(bytes: &[u8]) -> Result<Claim, String> {
    let numbers = numbers(bytes);
    let claim = match numbers[..] {
        [format, ..] if bytes.starts_with(b"format=") && format > VERSION as u64 => {
            return Err(format!(
                "is in format {format}, and this release reads format {VERSION}. Use a newer release"
            ));
        }
        [_, term, leader, sent, failover, resigned] => Some(Claim {
            term: Term(term),
            leader: Candidate(leader),
            sent: Duration::from_nanos(sent),
            failover: Duration::from_nanos(failover),
            resigned: resigned == 1,
        }),
        _ => None,
    };
    let claim = claim.filter(|claim| encode_claim(claim) == bytes);
    claim.ok_or_else(|| "was not written by Re Distinto. Choose another `--cluster`".into())
}

pub fn encode_commit(CommitNumber { term, leader, number }: CommitNumber) -> Vec<u8> {
    format!("term={term} leader={} number={number}", leader.0).into()
}

pub fn decode_commit(bytes: &[u8]) -> Option<CommitNumber> {
    let [term, leader, number] = numbers(bytes)[..] else { return None };
    Some(CommitNumber { term: Term(term), leader: Candidate(leader), number })
}

/// The numbers of the leading `name=number` words.
fn numbers(bytes: &[u8]) -> Vec<u64> {
    let words = str::from_utf8(bytes).unwrap_or_default().split(' ');
    words.map_while(|word| word.split_once('=')?.1.parse().ok()).collect()
}
