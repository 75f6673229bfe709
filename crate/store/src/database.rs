//! Opens the SQLite file without ever mistaking a damaged one for an empty one.

use std::path::Path;

use ape_format::{Error, ErrorCode, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode as SqliteCode, Row};
use serde::de::DeserializeOwned;

use crate::migration::{MIGRATIONS, migrate};

/// "APE1"
pub const APPLICATION_ID: i64 = 0x4150_4531;
/// The tables that hold what the user decided. Every schema has them.
const PLUGIN_TABLES: [&str; 4] = ["plugins", "revisions", "assignments", "servers"];
pub const STORE_ID: &str = "SELECT value FROM meta WHERE key = 'store_id'";
/// A larger file is mostly journal, and checking all of it would slow each start.
const FULL_CHECK_BYTES: u64 = 4 << 20;

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message = format!(
        "The plugin store `{}` is damaged ({cause}). It was left as it is. Restore it from a backup, or move its folder aside to start anew.",
        path.display()
    );
    Error::new(ErrorCode::StoreDamaged, message).with("path", path.to_string_lossy())
}

pub fn explain(path: &Path, error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(SqliteCode::DatabaseCorrupt | SqliteCode::NotADatabase | SqliteCode::Unknown) | None => {
            damaged(path, error)
        }
        Some(_) => std::io::Error::other(format!("Could not use `{}`: {error}", path.display())).into(),
    }
}

/// `has_plugins` says that folders beside the database hold plugins, so it cannot be new.
pub fn open(path: &Path, has_plugins: bool) -> Result<Connection> {
    let length = |path: &Path| std::fs::metadata(path).map_or(0, |metadata| metadata.len());
    let size = length(path);
    if size == 0 && has_plugins {
        return Err(damaged(path, "it is missing or empty, but plugins are installed"));
    }
    if !path.exists() {
        // SQLite gives its log the same permissions.
        ape_sys::fs::create_private_file(path)?;
    }
    let has_log = length(&path.with_extension("db-wal")) > 0;
    let sql = |error| explain(path, error);
    let mut connection = Connection::open(path).map_err(sql)?;
    // Closing normally copies the log into the database. That must not happen to a database that is refused.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log).map_err(sql)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE").map_err(sql)?;

    let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0)).map_err(sql);
    let version = number("PRAGMA user_version")?;
    let is_new = version == 0 && !has_plugins && number("SELECT count(*) FROM sqlite_schema")? == 0;
    if !is_new && (version < 1 || number("PRAGMA application_id")? != APPLICATION_ID) {
        return Err(damaged(path, "it is not a plugin store, or has lost its tables"));
    }
    if version > MIGRATIONS.len() as i64 {
        let message = format!(
            "The plugin store `{}` was written by a newer version of the app, and was left as it is. Update the app.",
            path.display()
        );
        return Err(Error::new(ErrorCode::StoreTooNew, message)
            .with("version", version)
            .with("supported", MIGRATIONS.len()));
    }
    // Most pages are read once, at the start. So a cache of more than 256 KiB would only hold on to memory.
    connection.execute_batch("PRAGMA cache_size = -256").map_err(sql)?;
    if !is_new {
        check_soundness(&connection, path, size)?;
    }

    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite plans a statement again at each use, if a bound value could make a partial index apply.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(sql)?;
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        .map_err(sql)?;
    // On macOS a plain flush lets the drive reorder writes, so a power cut during a checkpoint could damage the file.
    connection.pragma_update(None, "checkpoint_fullfsync", true).map_err(sql)?;
    if version < MIGRATIONS.len() as i64 {
        migrate(&mut connection, path, version as usize, &MIGRATIONS)?;
    }
    connection.pragma_update(None, "foreign_keys", true).map_err(sql)?;
    Ok(connection)
}

/// Only reads, so that a damaged database is refused before a migration changes it.
fn check_soundness(connection: &Connection, path: &Path, size: u64) -> Result<()> {
    let text = |query: &str| {
        connection.query_row(query, [], |row| row.get::<_, String>(0)).map_err(|error| explain(path, error))
    };
    for table in PLUGIN_TABLES {
        connection.prepare(&format!("SELECT 1 FROM {table}")).map_err(|error| explain(path, error))?;
    }
    // "1" checks the whole file, up to the first fault.
    let scopes = if size <= FULL_CHECK_BYTES { &["1"][..] } else { &PLUGIN_TABLES };
    for scope in scopes {
        let verdict = text(&format!("PRAGMA quick_check({scope})"))?;
        if verdict != "ok" {
            return Err(damaged(path, verdict.replace('\n', " ")));
        }
    }
    text(STORE_ID).map(drop)
}

/// Lets closing copy the log into the database again. Call it once the store has opened without fault.
pub fn trust(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map(drop)
}

pub fn json_column<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into()))
}

pub fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
