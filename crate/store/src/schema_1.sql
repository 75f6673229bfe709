CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE plugins (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  enabled INTEGER NOT NULL
) STRICT;

-- A revision is one consent: these bytes, these components (`package`) and this selection.
CREATE TABLE revisions (
  folder TEXT PRIMARY KEY,
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  is_current INTEGER NOT NULL,
  digest TEXT NOT NULL,
  source TEXT NOT NULL,
  package TEXT NOT NULL,
  selection TEXT NOT NULL
) STRICT;
CREATE INDEX revisions_by_plugin ON revisions (plugin_id);

-- Apart from `revisions`, so that opening the store does not read it.
CREATE TABLE revision_files (
  folder TEXT PRIMARY KEY REFERENCES revisions (folder) ON DELETE CASCADE,
  files TEXT NOT NULL
) STRICT;

CREATE TABLE assignments (
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  skill TEXT NOT NULL,
  agent_ids TEXT NOT NULL,
  PRIMARY KEY (plugin_id, skill)
) STRICT;

-- `binding` is a fingerprint of the server's name, configuration and origin. Secrets in `saved` are encrypted.
CREATE TABLE servers (
  plugin_id TEXT NOT NULL REFERENCES plugins (id) ON DELETE CASCADE,
  binding TEXT NOT NULL,
  saved TEXT NOT NULL,
  PRIMARY KEY (plugin_id, binding)
) STRICT;

-- A data folder is deleted only on the word of a row here, never for lack of a plugin.
CREATE TABLE removed_plugins (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE child_sessions (session_id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- `boundary` is a fingerprint of the message and one of the prompts it has had.
CREATE TABLE inputs (
  session_id TEXT NOT NULL,
  message_id TEXT NOT NULL,
  boundary TEXT NOT NULL,
  is_current INTEGER NOT NULL,
  PRIMARY KEY (session_id, message_id, boundary)
) STRICT, WITHOUT ROWID;

-- In which run of the app (`boot`) a session first met a revision.
CREATE TABLE starts (
  session_id TEXT NOT NULL,
  plugin_id TEXT NOT NULL,
  revision TEXT NOT NULL,
  boot TEXT NOT NULL,
  PRIMARY KEY (session_id, plugin_id, revision)
) STRICT, WITHOUT ROWID;

CREATE TABLE hook_runs (
  seq INTEGER PRIMARY KEY,
  invocation_id TEXT NOT NULL UNIQUE,
  session_id TEXT NOT NULL,
  plugin_id TEXT NOT NULL,
  revision TEXT NOT NULL,
  hook_id TEXT NOT NULL,
  event TEXT NOT NULL,
  -- NULL once the session is cleared or the plugin removed; the row is then only a record.
  boundary TEXT,
  -- The runs that share one context budget.
  batch TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  status TEXT NOT NULL,
  duration_ms INTEGER,
  exit_code INTEGER,
  message TEXT,
  system_message TEXT,
  stderr TEXT,
  content TEXT,
  -- How many bytes of `content` count. NULL until the batch has ended.
  allowance INTEGER,
  -- The hook's input without its prompt, while a retry could need it.
  input TEXT
) STRICT;
CREATE INDEX runs_by_plugin ON hook_runs (plugin_id, seq);
CREATE INDEX runs_by_boundary ON hook_runs (session_id, boundary, plugin_id, revision, hook_id);
CREATE INDEX runs_by_batch ON hook_runs (batch);
CREATE INDEX session_context ON hook_runs (session_id, plugin_id, revision, hook_id, seq)
  WHERE event <> 'UserPromptSubmit' AND boundary IS NOT NULL;
CREATE INDEX unsettled_runs ON hook_runs (seq) WHERE allowance IS NULL;
CREATE INDEX retryable_runs ON hook_runs (plugin_id) WHERE input IS NOT NULL;
