//! Reads every page of a list.

use std::collections::HashSet;

use ape_format::{Error, ErrorCode, Limits, Result};
use rmcp::model::ServerResult;
use serde_json::Map;

use super::Connection;
use crate::task::offload;
use crate::tools::Listing;

/// An empty cursor is followed like any other. A cursor that was seen before ends the list.
pub async fn all_pages(
    connection: &Connection,
    method: &str,
    key: &'static str,
    mut cursor: Option<String>,
    limits: &Limits,
) -> Result<Listing> {
    let (mut listing, mut cursors) = (Listing::default(), HashSet::new());
    while cursors.insert(cursor.clone()) {
        if cursors.len() as u64 > limits.mcp_pages {
            return Err(Error::limit_exceeded(
                format!("The server's `{method}` has more than {} pages", limits.mcp_pages),
                "mcpPages",
                limits.mcp_pages,
            ));
        }
        let mut params = Map::new();
        if let Some(cursor) = cursor {
            params.insert("cursor".to_owned(), cursor.into());
        }
        let (page, stand_in) = connection.exchange(method, params, None).await?;
        listing.bytes += page.get().len();
        if listing.bytes > connection.wire.max_bytes {
            return Err(connection.wire.too_large());
        }
        if let ServerResult::ListToolsResult(list) = stand_in {
            listing.accepted_by_rmcp.extend(list.tools.into_iter().map(|tool| tool.name.into_owned()));
        }
        let added = offload(page.get().len(), move || listing.add_page(&page, key).map(|next| (listing, next)));
        (listing, cursor) = added.await?.map_err(|error| {
            Error::new(ErrorCode::McpError, format!("The server's answer to `{method}` cannot be read: {error}."))
        })?;
        if cursor.is_none() {
            break;
        }
    }
    Ok(listing)
}
