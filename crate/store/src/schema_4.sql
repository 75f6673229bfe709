-- Deleting a session also deletes its children, which this finds. `schema_4.rs` converts the stored packages.
CREATE INDEX sessions_by_parent ON session_places (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX sessions_without_parent ON session_places (position) WHERE parent_id IS NULL;

-- A download's query must be encrypted, and a migration has no key. This row asks the engine to do that.
INSERT INTO meta SELECT 'has_plain_queries', '' WHERE EXISTS (
  SELECT 1 FROM (SELECT source FROM revisions UNION ALL SELECT source || entries FROM marketplaces)
  WHERE source LIKE '%"archive"%' AND source LIKE '%?%'
);
