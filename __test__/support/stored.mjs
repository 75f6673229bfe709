// The stores that releases have written, and a look inside their databases.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { tempDir } from './engine.mjs'

/** The full preset removes hook runs after 30 days, and the runs in these stores only get older. */
export const KEEP_RUNS = { retainMs: 2 ** 40 }

/** `fixture` is a folder of `fixtures`, such as `store-v1`. */
export function copyOfStore(t, fixture) {
  const dataDir = tempDir(t)
  fs.cpSync(new URL(`../fixtures/${fixture}/store`, import.meta.url), dataDir, { recursive: true })
  return dataDir
}

const READ_ROWS = `import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
[(version,)] = db.execute('PRAGMA user_version')
print(json.dumps({'version': version, 'rows': sorted(db.iterdump())}))`

/** `{ version, rows }`, where `rows` is the SQL that would make the database again. Node 20 has no SQLite. */
export const databaseRows = (file) => JSON.parse(execFileSync('python3', ['-S', '-c', READ_ROWS, file]))

const RUN_SQL = 'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()'

/** Changes the database of a store that is closed. */
export const runSql = (dataDir, sql) => execFileSync('python3', ['-c', RUN_SQL, `${dataDir}/engine.db`, sql])
