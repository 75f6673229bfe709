//! Reads every page of a list.

use std::collections::HashSet;

use ape_format::{Error, ErrorCode, Limits, Result};
use rmcp::model::ServerResult;
use serde_json::{Map, Value};

use crate::connection::Connection;

/// Each item once, and whether the transport kept it. An empty cursor is a cursor, and a repeated one is the end.
pub async fn all_pages(
    connection: &Connection,
    method: &str,
    key: &str,
    mut cursor: Option<String>,
    limits: &Limits,
) -> Result<Vec<(Value, bool)>> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    let (mut cursors, mut identities) = (HashSet::new(), HashSet::new());
    while cursors.insert(cursor.clone()) {
        if cursors.len() as u64 > limits.mcp_pages {
            return Err(Error::limit_exceeded(
                format!("The server's `{method}` has more than {} pages", limits.mcp_pages),
                "mcpPages",
                limits.mcp_pages,
            ));
        }
        let params: Map<_, _> = cursor.map(|cursor| ("cursor".to_owned(), cursor.into())).into_iter().collect();
        let (page, stand_in) = connection.exchange(method, params, None).await?;
        bytes += page.get().len();
        if bytes > connection.wire.max_bytes {
            return Err(connection.wire.too_large());
        }
        let unreadable = |error| {
            Error::new(ErrorCode::McpError, format!("The server's answer to `{method}` cannot be read: {error}."))
        };
        let mut page: Value = serde_json::from_str(&ape_format::text::mend_json(page.get())).map_err(unreadable)?;
        let kept: Option<HashSet<_>> = match &stand_in {
            ServerResult::ListToolsResult(list) => Some(list.tools.iter().map(|tool| tool.name.as_ref()).collect()),
            _ => None,
        };
        for item in page[key].as_array_mut().map(std::mem::take).unwrap_or_default() {
            let identity = ["uri", "uriTemplate", "name"].iter().find_map(|key| item.get(key)?.as_str());
            if identity.is_none_or(|identity| identities.insert(identity.to_owned())) {
                let is_kept = kept.as_ref().is_none_or(|kept| kept.contains(item["name"].as_str().unwrap_or_default()));
                items.push((item, is_kept));
            }
        }
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    Ok(items)
}
