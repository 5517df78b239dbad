//! What a scenario takes from the place where it is read: its scripts, and the settings it may have.

use redistinto_config::{CoordinatorRules, InstanceRules, PlannerRules, from_table};
use redistinto_protocol::lang::tr;
use redistinto_protocol::text::{excerpt, suggestion};
use std::collections::BTreeMap;
use std::sync::Arc;
use toml::Table;

/// By default a section may have only the settings that can change an event. A host that starts
/// real programs allows their other settings too.
pub trait Host: Clone {
    /// A handle to a script, such as the path of its file.
    type Script: Clone;

    fn find(&self, name: &str) -> Result<Self::Script, String>;

    /// The whole script, for playing it in process.
    fn contents(name: &str, script: &Self::Script) -> Result<Vec<u8>, String>;

    fn planner(section: &Table) -> Result<PlannerRules, String> {
        from_table(section)
    }

    fn coordinator(section: &Table) -> Result<CoordinatorRules, String> {
        from_table(section)
    }

    fn instance(section: &Table) -> Result<InstanceRules, String> {
        from_table(section)
    }
}

/// The scripts under `[scripts]`, by name. As a host it knows no others.
#[derive(Clone, Debug, Default)]
pub struct Inline(pub BTreeMap<String, Arc<[u8]>>);

impl Inline {
    pub(super) fn new(scripts: BTreeMap<String, String>) -> Self {
        Self(scripts.into_iter().map(|(name, text)| (name, text.as_bytes().into())).collect())
    }
}

impl Host for Inline {
    type Script = Arc<[u8]>;

    fn find(&self, name: &str) -> Result<Self::Script, String> {
        self.0.get(name).cloned().ok_or_else(|| {
            let hint = suggestion(name, self.0.keys().map(String::as_str));
            tr!(
                "there is no script `{}` in [scripts].{hint}",
                "no hay ningún script `{}` en [scripts].{hint}",
                excerpt(name, 60)
            )
        })
    }

    fn contents(_: &str, script: &Self::Script) -> Result<Vec<u8>, String> {
        Ok(script.to_vec())
    }
}
