//! Takes the place of `member.rs` in a build without the feature `etcd`. No member can be made.

use super::call::{Access, CallError, Pair, Swap};

#[derive(Clone)]
pub struct Member(std::convert::Infallible);

impl Member {
    pub fn new(_: &str, _: &Access) -> Result<Self, String> {
        Err("this build leaves out etcd. Build it again with `--features etcd`".into())
    }

    pub async fn get(&self, _: &[u8]) -> Result<Option<Vec<u8>>, CallError> {
        match self.0 {}
    }

    pub async fn get_many(&self, _: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, CallError> {
        match self.0 {}
    }

    pub async fn range(&self, _: &[u8], _: &[u8], _: usize) -> Result<Vec<Pair>, CallError> {
        match self.0 {}
    }

    pub async fn swap(&self, _: &Swap) -> Result<Option<Vec<u8>>, CallError> {
        match self.0 {}
    }

    pub async fn uncompacted_revisions(&self, _: &[u8]) -> Result<Option<i64>, CallError> {
        match self.0 {}
    }
}
