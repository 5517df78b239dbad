//! A scenario's settings. Each program's own parser checks its section.

use super::host::Host;
use redistinto_config::{InstanceRules, TextFile, from_table};
use redistinto_core::planner::{Policy, PolicyError};
use redistinto_protocol::InstanceName;
use redistinto_protocol::lang::{pick, tr};
use toml::de::DeTable;
use toml::{Table, Value};

pub struct Sections {
    pub planner: Table,
    pub coordinator: Table,
    /// At least one.
    pub instance: Vec<Table>,
}

/// A section's name, and its index if it is one of an array.
type Section = (&'static str, Option<usize>);

pub struct BadSetting {
    section: Section,
    setting: String,
    pub message: String,
}

impl Sections {
    pub fn new(planner: Table, coordinator: Table, mut instance: Vec<Table>) -> Self {
        if instance.is_empty() {
            instance.push(Table::new());
        }
        Self { planner, coordinator, instance }
    }

    /// Returns the planner's policy and the instances' names.
    pub fn check<H: Host>(&self) -> Result<(Policy, Vec<InstanceName>), BadSetting> {
        let planner = read(("planner", None), &self.planner, H::planner)?;
        let section = ("coordinator", None);
        let coordinator = read(section, &self.coordinator, H::coordinator)?;
        coordinator.layout().map_err(|cause| bad(section, "entries", cause))?;
        let mut names = Vec::new();
        for (at, table) in self.instance.iter().enumerate() {
            let section = ("instance", Some(at));
            let name = read(section, table, H::instance)?.name;
            if names.contains(&name) {
                let cause = tr!(
                    "two instances are called {name}; give each its own `name`",
                    "dos instancias se llaman {name}; cada una necesita su propio `name`"
                );
                return Err(bad(section, "name", cause));
            }
            names.push(name);
        }
        Ok((planner.policy()?, names))
    }

    /// Applies `PROGRAM.SETTING=VALUE`, unchecked: a later one may make it right.
    pub fn set(&mut self, set: &str) -> Result<(), String> {
        let usage = pick(
            "write PROGRAM.SETTING=VALUE, where PROGRAM is planner, coordinator, instance or instance.NAME",
            "escriba PROGRAMA.OPCIÓN=VALOR, donde PROGRAMA es planner, coordinator, instance o instance.NOMBRE",
        );
        let (path, value) = set.split_once('=').ok_or(usage)?;
        let (program, setting) = path.trim().rsplit_once('.').ok_or(usage)?;
        let tables: Vec<&mut Table> = match (program, program.strip_prefix("instance.")) {
            ("planner", _) => vec![&mut self.planner],
            ("coordinator", _) => vec![&mut self.coordinator],
            ("instance", _) => self.instance.iter_mut().collect(),
            (_, Some(name)) => {
                let named = self.instance.iter_mut().find(|table| is_called(table, name));
                vec![named.ok_or(pick(
                    "the scenario has no such instance",
                    "el escenario no tiene esa instancia",
                ))?]
            }
            _ => return Err(usage.into()),
        };
        // A value may be written as in the file, or bare.
        let value = value.trim();
        let as_in_file = value.starts_with(['[', '"']).then(|| value.parse::<Value>().ok());
        let value = as_in_file.flatten().unwrap_or(value.into());
        for table in tables {
            table.insert(setting.replace('-', "_"), value.clone());
        }
        Ok(())
    }
}

fn is_called(instance: &Table, name: &str) -> bool {
    let naming = instance.clone().into_iter().filter(|(setting, _)| setting == "name").collect();
    from_table::<InstanceRules>(&naming).is_ok_and(|it| it.name.as_str() == name)
}

fn read<T>(
    section: Section,
    table: &Table,
    parse: fn(&Table) -> Result<T, String>,
) -> Result<T, BadSetting> {
    // One at a time first, to know which is at fault.
    for (setting, value) in table {
        let alone = Table::from_iter([(setting.clone(), value.clone())]);
        parse(&alone).map_err(|cause| bad(section, setting, cause))?;
    }
    parse(table).map_err(|cause| bad(section, "", cause))
}

fn bad(section @ (name, index): Section, setting: &str, cause: String) -> BadSetting {
    let heading = if index.is_some() { format!("[[{name}]]") } else { format!("[{name}]") };
    BadSetting {
        section,
        setting: setting.into(),
        message: tr!("in {heading}, {cause}", "en {heading}, {cause}"),
    }
}

impl From<PolicyError> for BadSetting {
    fn from(error: PolicyError) -> Self {
        bad(("planner", None), error.setting(), error.to_string())
    }
}

impl BadSetting {
    /// The setting's line in `file`, or else its section's.
    pub fn line(&self, file: &TextFile) -> usize {
        let offset = DeTable::parse(&file.text).ok().and_then(|document| {
            let named = document.get_ref().get(self.section.0)?;
            let section = self.section.1.map_or(Some(named), |at| named.get_ref().get(at))?;
            Some(section.get_ref().get(self.setting.as_str()).unwrap_or(section).span().start)
        });
        file.line_at(offset.unwrap_or(0))
    }
}
