-- What a lazy server last offered, as JSON that only the MCP layer reads. Losing a row costs one start of the server.
CREATE TABLE tool_lists (
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  server TEXT NOT NULL,
  list TEXT NOT NULL,
  PRIMARY KEY (plugin_id, server)
) STRICT;

-- `tracking` is JSON that helps to find a revision's updates. `is_damaged` has its files checked at the next start.
CREATE TABLE revision_notes (
  folder TEXT PRIMARY KEY REFERENCES revisions (folder) ON DELETE CASCADE,
  tracking TEXT,
  is_damaged INTEGER NOT NULL DEFAULT 0
) STRICT;

-- A plugin with no row applies to every project.
CREATE TABLE project_scopes (
  plugin_id TEXT PRIMARY KEY REFERENCES plugins (id) ON DELETE CASCADE,
  scope TEXT NOT NULL
) STRICT;

-- The plugins that ship with the app. `selection` is the one that the app last gave, before the user's own changes.
CREATE TABLE builtins (
  plugin_id TEXT PRIMARY KEY REFERENCES plugins (id) ON DELETE CASCADE,
  selection TEXT NOT NULL
) STRICT;

CREATE TABLE session_exclusions (
  session_id TEXT NOT NULL,
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  PRIMARY KEY (session_id, plugin_id)
) STRICT;

-- A session's last folder and its parent, kept only while a scope or an exclusion depends on them.
CREATE TABLE session_places (
  position INTEGER PRIMARY KEY,
  session_id TEXT NOT NULL UNIQUE,
  cwd TEXT,
  parent_id TEXT
) STRICT;

-- `entries` is the last list that was fetched whole, and `error` says why the latest refresh failed.
CREATE TABLE marketplaces (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  source TEXT NOT NULL,
  refreshed_at INTEGER NOT NULL,
  error TEXT,
  entries TEXT NOT NULL
) STRICT;
