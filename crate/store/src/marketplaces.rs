//! Saved catalogues. No plugin's record refers to one.

use ape_format::{CatalogueEntry, Result, Source};
use rusqlite::{Row, params};

use crate::Store;
use crate::database::{json_column, to_json};

#[derive(Clone)]
pub struct MarketplaceRecord {
    pub id: String,
    pub name: String,
    pub source: Source,
    /// Milliseconds since 1970.
    pub refreshed_at: i64,
    pub error: Option<String>,
    pub entries: Vec<CatalogueEntry>,
}

fn read_row(row: &Row) -> rusqlite::Result<MarketplaceRecord> {
    let (entries, error) = match json_column(row, 5) {
        Ok(entries) => (entries, row.get(4)?),
        Err(_) => (Vec::new(), Some("STORE_DAMAGED: The saved list cannot be read. Refresh it.".to_owned())),
    };
    let (id, name, source, refreshed_at) = (row.get(0)?, row.get(1)?, json_column(row, 2)?, row.get(3)?);
    Ok(MarketplaceRecord { id, name, source, refreshed_at, error, entries })
}

impl Store {
    /// In the order in which they were added. One whose source cannot be read is left out, and can be added again.
    pub fn marketplaces(&self) -> Result<Vec<MarketplaceRecord>> {
        const QUERY: &str = "SELECT id, name, source, refreshed_at, error, entries FROM marketplaces ORDER BY position";
        self.read(|db| Ok(db.prepare(QUERY)?.query_map([], read_row)?.flatten().collect()))
    }

    pub fn save_marketplace(&self, record: &MarketplaceRecord) -> Result<()> {
        const SAVE: &str = "INSERT OR REPLACE INTO marketplaces
            VALUES ((SELECT position FROM marketplaces WHERE id = ?1), ?1, ?2, ?3, ?4, ?5, ?6)";
        let MarketplaceRecord { id, name, source, refreshed_at, error, entries } = record;
        self.commit(|db| db.execute(SAVE, params![id, name, to_json(source)?, refreshed_at, error, to_json(entries)?]))
            .map(drop)
    }

    pub fn remove_marketplace(&self, id: &str) -> Result<()> {
        self.commit(|db| db.execute("DELETE FROM marketplaces WHERE id = ?", [id]).map(drop))
    }
}
