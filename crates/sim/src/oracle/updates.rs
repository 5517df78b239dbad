//! What a grant may carry, and what an update may build on.

use super::messages::Oracle;
use super::tokens::RequestKey;
use crate::coverage::CodePath;
use redistinto_protocol::Key;
use redistinto_protocol::messages::client::KnownValue;

impl Oracle {
    /// Only an update may be granted a key while a write of it is in flight. For anyone else, the value
    /// that comes with the grant is a read like any other.
    pub(super) fn check_early_grant(
        &mut self,
        key: &Key,
        request: Option<RequestKey>,
        value: Option<&KnownValue>,
    ) {
        let is_update = request.is_some_and(|request| self.in_progress.updaters.contains(&request));
        if self.is_being_written(key) {
            assert!(is_update, "{key} moves on while a write under it is in flight");
            self.coverage.count(CodePath::EarlyGrant);
        } else if let Some(KnownValue(value)) = value {
            self.coverage.count(CodePath::CarriedValue);
            let floor = self.values.floor(key);
            self.values.read(key, floor, value.as_ref());
        }
    }

    /// A call has been confirmed. Returns false unless it is an update that wrote nothing.
    pub(super) fn check_update(&mut self, request: RequestKey) -> bool {
        let Some(&(read, writes)) = self.in_progress.updates.get(&request) else { return false };
        if writes {
            self.coverage.count(CodePath::Update);
            self.values.built_on(&self.in_progress.writes[&request], read);
        } else if let Some((key, floor)) = self.in_progress.reads.remove(&request) {
            self.coverage.count(CodePath::IdleUpdate);
            self.values.read_durably(&key, floor, read);
        }
        !writes
    }
}
