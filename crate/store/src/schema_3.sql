-- What a lazy server last offered, as JSON that only the MCP layer reads. Losing a row costs one start of the server.
CREATE TABLE tool_lists (
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  server TEXT NOT NULL,
  list TEXT NOT NULL,
  PRIMARY KEY (plugin_id, server)
) STRICT;
