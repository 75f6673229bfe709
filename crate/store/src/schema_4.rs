//! The part of the migration to schema 4 that SQL cannot do.
//!
//! A hook's ID was its position, and now follows what the hook runs. The fields that the first schema's packages lack
//! are filled in too. This works on plain JSON, so that a later change to the engine's types cannot change what it
//! does.

use ape_format::hook_ids;
use ape_format::template::placeholders;
use rusqlite::{Connection, params};
use serde_json::{Map, Value, json};

use crate::run_keys::journal_key_of_json;

pub fn convert(db: &Connection) -> rusqlite::Result<()> {
    let mut query = db.prepare("SELECT folder, plugin_id, is_current, digest, package FROM revisions")?;
    let rows: Vec<_> =
        query.query_map([], |row| <(String, String, bool, String, String)>::try_from(row))?.flatten().collect();
    for (folder, plugin_id, is_current, digest, package) in rows {
        // A record that cannot be read stays as it is, and is reported when the store opens.
        let Ok(mut package @ Value::Object(_)) = serde_json::from_str(&package) else { continue };
        let old_key = journal_key_of_json(&digest, &package["hooks"]);
        let new_ids = convert_hooks(&mut package);
        objects(&mut package, "mcpServers").for_each(mark_typed_folders);
        db.execute("UPDATE revisions SET package = ? WHERE folder = ?", (package.to_string(), &folder))?;
        rename_switches(db, "revisions", "folder", &folder, &new_ids)?;
        if is_current {
            rename_switches(db, "builtins", "plugin_id", &plugin_id, &new_ids)?;
        }
        // The first schema emptied the revision of a cleared session's runs, and they counted as the current one's.
        const RUNS: &str = "UPDATE hook_runs SET revision = ?3,
            hook_id = ifnull((SELECT value FROM json_each(?5) WHERE key = hook_id), hook_id)
            WHERE plugin_id = ?1 AND (revision = ?2 OR (revision = '' AND ?4))";
        let new_key = journal_key_of_json(&digest, &package["hooks"]);
        db.execute(RUNS, params![plugin_id, old_key, new_key, is_current, json!(new_ids).to_string()])?;
        db.execute(
            "UPDATE starts SET revision = ?3 WHERE plugin_id = ?1 AND revision = ?2",
            (plugin_id, old_key, new_key),
        )?;
    }
    Ok(())
}

fn objects<'a>(parent: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object())
}

/// Gives each hook's new ID by its old one.
fn convert_hooks(package: &mut Value) -> Map<String, Value> {
    let (ids, mut new_ids) = (hook_ids(&package["hooks"]), Map::new());
    for (hook, id) in objects(package, "hooks").zip(ids) {
        new_ids.insert(hook["id"].as_str().unwrap_or_default().to_owned(), json!(id));
        hook["id"] = json!(id);
        if hook["can"].is_null() {
            hook["can"] = json!(["context"]);
        }
        if hook["sees"].is_null() {
            hook["sees"] = if hook["event"] == "UserPromptSubmit" { json!(["prompt"]) } else { json!([]) };
        }
        if hook["shell"] == "sh" && hook["shellWindows"] == "bash" {
            hook["shellWindowsFallback"] = json!("powershell");
        }
    }
    new_ids
}

/// Early reviews listed `${HOME}` and the project's folder as variables, and the user may have typed them in. Such a
/// value is encrypted, so the variable stays, as an optional one.
fn mark_typed_folders(server: &mut Value) {
    let text = server.to_string();
    let is_folder = |name: &Value| {
        let uses: Vec<_> = placeholders(&text).filter(|found| name == found.name).collect();
        uses.iter().any(|found| found.user_folder().is_some()) && !uses.iter().any(|found| found.is_user_config())
    };
    for variable in objects(server, "variables").filter(|variable| is_folder(&variable["name"])) {
        (variable["required"], variable["replacesFolder"]) = (json!(false), json!(true));
    }
    if let Some(Value::Array(required)) = server.get_mut("requiredVariables") {
        required.retain(|name| !is_folder(name));
    }
}

/// Converts the `selection` of the row of `table` whose `column` is `key`.
fn rename_switches(
    db: &Connection,
    table: &str,
    column: &str,
    key: &str,
    new_ids: &Map<String, Value>,
) -> rusqlite::Result<()> {
    let stored = db
        .query_row(&format!("SELECT selection FROM {table} WHERE {column} = ?"), [key], |row| row.get::<_, String>(0));
    let Some(mut selection) = stored.ok().and_then(|text| serde_json::from_str::<Value>(&text).ok()) else {
        return Ok(());
    };
    for switch in selection.get_mut("off").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(id) = switch.as_str().and_then(|switch| new_ids.get(switch.strip_prefix("hook:")?)?.as_str()) {
            *switch = json!(format!("hook:{id}"));
        }
    }
    db.execute(&format!("UPDATE {table} SET selection = ? WHERE {column} = ?"), (selection.to_string(), key)).map(drop)
}
