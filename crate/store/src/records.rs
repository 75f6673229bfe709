//! Reads the installed plugins when the store opens. A record that cannot be read affects only its own plugin.

use std::collections::HashMap;
use std::sync::Arc;

use ape_format::{
    Dialect, Error, ErrorCode, Hook, Location, Package, PluginId, ProjectAccess, ProjectScope, Result, Sandbox,
    Selection, Source,
};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row};

use crate::database::json_column;
use crate::folders::{SNAPSHOTS, is_own_name};
use crate::{Assignments, Revision, ServerRecord, Snapshot, Store};

#[derive(Clone)]
pub struct PluginRecord {
    pub id: PluginId,
    pub enabled: bool,
    pub current: Arc<Revision>,
    pub previous: Option<Arc<Revision>>,
    pub assignments: Assignments,
    pub scope: ProjectScope,
    /// For a plugin that ships with the app, the selection that the app last gave it.
    pub builtin: Option<Selection>,
    /// Set if the current revision's files were found changed before, and still are.
    pub damage: Option<Error>,
    /// By binding.
    pub servers: HashMap<String, ServerRecord>,
}

impl PluginRecord {
    /// For a plugin that has just been installed.
    pub fn new(id: PluginId, current: Arc<Revision>, servers: HashMap<String, ServerRecord>) -> Self {
        let (assignments, scope) = Default::default();
        Self { id, enabled: false, current, previous: None, assignments, scope, builtin: None, damage: None, servers }
    }
}

/// Stands for a folder name that cannot be read. No snapshot has this name.
const NO_FOLDER: &str = "unreadable";
const NO_NAME: &str = "unreadable-plugin";

impl Revision {
    /// False if damage has left only a stand-in for the source.
    pub fn knows_source(&self) -> bool {
        self.fault.is_none() || !self.source.place().is_empty()
    }

    /// False if damage has left only stand-ins for the name and the publisher.
    pub fn knows_labels(&self) -> bool {
        self.fault.is_none() || self.package.name != NO_NAME
    }
}

pub(crate) fn unreadable_record(part: &str) -> Error {
    let message = format!(
        "The stored record of this plugin's {part} cannot be read. To repair the plugin, review an update from its source and apply it. You can also uninstall it."
    );
    Error::new(ErrorCode::StoreDamaged, message)
}

impl Store {
    /// In order of installation.
    pub fn plugins(&self) -> Result<Vec<PluginRecord>> {
        let mut records = self.read_plugins()?;
        let damaged: Vec<String> = self.read(|db| {
            let mut query = db.prepare("SELECT folder FROM revision_notes WHERE is_damaged")?;
            Ok(query.query_map([], |row| row.get(0))?.flatten().collect())
        })?;
        for record in
            records.iter_mut().filter(|record| damaged.iter().any(|name| name == record.current.snapshot.name()))
        {
            match self.verify(&record.current) {
                Ok(_) => self.set_damaged(&record.current, false),
                Err(error) => record.damage = Some(error).filter(Error::is_damage),
            }
        }
        Ok(records)
    }

    fn read_plugins(&self) -> Result<Vec<PluginRecord>> {
        const QUERY: &str = "SELECT id, enabled, scope, selection FROM plugins
            LEFT JOIN project_scopes ON project_scopes.plugin_id = id LEFT JOIN builtins ON builtins.plugin_id = id
            ORDER BY position";
        self.read(|db| {
            let mut query = db.prepare(QUERY)?;
            let mut rows = query.query([])?;
            let mut records = Vec::new();
            while let Some(row) = rows.next()? {
                let Ok(id) = row.get::<_, String>(0).map(PluginId::new) else {
                    tracing::warn!("a plugin is left out because its stored ID cannot be read");
                    continue;
                };
                let current = self.revision(db, &id, true)?.unwrap_or_else(|| Revision {
                    selection: self.selection_after_damage(&id),
                    ..self.missing_revision()
                });
                let previous = self.revision(db, &id, false)?.filter(|previous| previous.fault.is_none());
                let has = |column: usize| row.get_ref(column).is_ok_and(|value| value != ValueRef::Null);
                // An unreadable scope becomes an empty one, so that damage never widens where the plugin applies.
                let scope = has(2).then(|| json_column(row, 2).unwrap_or_else(|_| ProjectScope::nowhere()));
                records.push(PluginRecord {
                    scope: scope.unwrap_or_default(),
                    builtin: has(3).then(|| json_column(row, 3).unwrap_or_default()),
                    damage: None,
                    enabled: row.get(1).unwrap_or(false),
                    current: Arc::new(current),
                    previous: previous.map(Arc::new),
                    // An unreadable list of agents becomes an empty one, so the skill reaches no agent by mistake.
                    assignments: json_by_key(db, "SELECT skill, agent_ids FROM assignments WHERE plugin_id = ?", &id)?,
                    // A server whose setup is unreadable asks for it again.
                    servers: json_by_key(db, "SELECT binding, saved FROM servers WHERE plugin_id = ?", &id)?,
                    id,
                });
            }
            Ok(records)
        })
    }

    fn revision(&self, db: &Connection, id: &PluginId, is_current: bool) -> rusqlite::Result<Option<Revision>> {
        const QUERY: &str = "SELECT folder, digest, source, package, selection, tracking
            FROM revisions LEFT JOIN revision_notes USING (folder) WHERE plugin_id = ? AND is_current = ?";
        db.prepare_cached(QUERY)?.query_row((id.as_str(), is_current), |row| Ok(self.read_revision(id, row))).optional()
    }

    /// Stands for a selection that is lost. It allows nothing, and gives the narrowest sandbox to a plugin that has
    /// ever run confined, so that a repair does not lift that.
    fn selection_after_damage(&self, id: &PluginId) -> Selection {
        let narrowest = || Sandbox { project: Some(ProjectAccess::None), ..Sandbox::default() };
        Selection { sandbox: self.confined_folder(id).exists().then(narrowest), ..Selection::default() }
    }

    /// If any part is unreadable, the revision has no components and says why.
    fn read_revision(&self, id: &PluginId, row: &Row) -> Revision {
        let folder = row.get::<_, String>(0).ok().filter(|name| is_own_name(SNAPSHOTS, name));
        let digest = row.get::<_, String>(1).ok();
        let source = json_column::<Source>(row, 2).ok();
        let package = json_column::<Package>(row, 3).ok();
        let selection = json_column::<Selection>(row, 4).ok();
        let allows_hooks = selection.as_ref().is_none_or(|selection| selection.hooks);
        let may_have_guards = package.as_ref().map_or(allows_hooks, |package| {
            !package.tool_restrictions.is_empty() || (allows_hooks && package.hooks.iter().any(Hook::is_guard))
        });
        let unreadable_part = match (&folder, &digest, &source, &package, &selection) {
            (Some(_), Some(_), Some(_), Some(_), Some(_)) => None,
            (_, _, None, ..) => Some("source"),
            (.., None, _) => Some("components"),
            (.., None) => Some("consent"),
            _ => Some("files"),
        };
        let mut package = package
            .filter(|_| unreadable_part.is_none())
            .unwrap_or_else(|| empty_package(&json_column(row, 3).unwrap_or_default()));
        // These items are large, and stay in memory for as long as the plugin is installed.
        package.hooks.shrink_to_fit();
        package.mcp_servers.shrink_to_fit();
        // What is readable is kept even after damage, because a repair needs the source and a removal needs the folder.
        Revision {
            digest: digest.unwrap_or_default(),
            source: source.unwrap_or_else(no_source),
            package: Arc::new(package),
            selection: selection.unwrap_or_else(|| self.selection_after_damage(id)),
            tracking: json_column(row, 5).unwrap_or_default(),
            snapshot: Arc::new(Snapshot::new(self, folder.unwrap_or_else(|| NO_FOLDER.to_owned()), None)),
            fault: unreadable_part.map(unreadable_record),
            may_have_lost_guards: may_have_guards && unreadable_part.is_some(),
        }
    }

    fn missing_revision(&self) -> Revision {
        Revision {
            digest: String::new(),
            source: no_source(),
            package: Arc::new(empty_package(&serde_json::Value::Null)),
            selection: Selection::default(),
            tracking: Default::default(),
            snapshot: Arc::new(Snapshot::new(self, NO_FOLDER.to_owned(), None)),
            fault: Some(unreadable_record("revision")),
            may_have_lost_guards: true,
        }
    }
}

fn no_source() -> Source {
    Location::Directory { path: String::new() }.into()
}

/// A package without components. It takes its labels from `stored`, so that the user can recognise the plugin.
fn empty_package(stored: &serde_json::Value) -> Package {
    let label = |key: &str, default: &str| stored[key].as_str().unwrap_or(default).to_owned();
    Package {
        name: label("name", NO_NAME),
        version: label("version", "unversioned"),
        publisher: label("publisher", ""),
        description: label("description", ""),
        dialect: Dialect::Codex,
        display: Default::default(),
        skills: Vec::new(),
        prompts: Vec::new(),
        hooks: Vec::new(),
        hook_variables: Vec::new(),
        embedded_commands: Vec::new(),
        programs: Vec::new(),
        sets_environment: false,
        skill_scripts: Vec::new(),
        tool_grants: Vec::new(),
        lsp_servers: Vec::new(),
        dependencies: Vec::new(),
        tool_restrictions: Vec::new(),
        mcp_servers: Vec::new(),
        finding_details: Vec::new(),
        findings: Vec::new(),
    }
}

/// Reads rows of a key and a JSON value. A value that cannot be read becomes the default.
fn json_by_key<T, Map>(db: &Connection, query: &str, id: &PluginId) -> rusqlite::Result<Map>
where
    T: serde::de::DeserializeOwned + Default,
    Map: FromIterator<(String, T)>,
{
    let read_row = |row: &Row| {
        let key = String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default()).into_owned();
        let value = json_column(row, 1).unwrap_or_else(|_| {
            tracing::warn!("a stored setting of the plugin {id} cannot be read, and must be made again");
            T::default()
        });
        Ok((key, value))
    };
    db.prepare_cached(query)?.query_map([id.as_str()], read_row)?.collect()
}
