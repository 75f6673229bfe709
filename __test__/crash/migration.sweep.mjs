// Breaks each file operation of a store's first opening after an upgrade, in turn.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { KEY } from '../fixtures/store-v1/facts.mjs'
import { brokenOpenings } from '../support/broken-openings.mjs'
import { startEngine, succeeded, tempDir } from '../support/engine.mjs'
import { FAULTS } from '../support/faults.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { copyOfStore, databaseRows, KEEP_RUNS } from '../support/stored.mjs'

/** What the engine reports, with the secret of each revision. */
async function contents(t, dataDir) {
  const { engine } = await startEngine(t, { dataDir, secretKey: KEY, limits: KEEP_RUNS })
  const { plugins } = await engine.plugins.list()
  const previous = await succeeded(engine.plugins.rollback({ pluginId: plugins[0].id }))
  const context = await engine.sessions.getContext({ sessionId: 'session', messageId: 'hello' })
  await engine.close()
  const signIns = plugins.flatMap(({ mcpServers }) => mcpServers.map(({ signedIn }) => signedIn))
  return { plugins: [...plugins, previous].map(({ userPlugin }) => userPlugin), signIns, context }
}

for (const [mode, fault] of Object.entries(FAULTS)) {
  test(`a migration leaves the old store or the new, whole, after ${fault} at any step`, NEEDS_LINUX, async (t) => {
    const [untouched, migrated] = [copyOfStore(t, 'store-v1'), copyOfStore(t, 'store-v1')]
    const oldRows = databaseRows(path.join(untouched, 'engine.db'))
    await (await startEngine(t, { dataDir: migrated, secretKey: KEY, limits: KEEP_RUNS })).engine.close()
    const newRows = databaseRows(path.join(migrated, 'engine.db'))
    const whole = await contents(t, migrated)
    const [broken, versions] = [[], new Set()]
    for await (const { dataDir, call, where } of brokenOpenings(t, mode, 'store-v1')) {
      // The rows are read from a copy, so that the engine itself is first to open what the fault left.
      const copy = tempDir(t)
      fs.cpSync(dataDir, copy, { recursive: true })
      const rows = databaseRows(path.join(copy, 'engine.db'))
      const isOld = rows.version === oldRows.version
      assert.deepEqual(rows, isOld ? oldRows : newRows, where)
      const backup = path.join(copy, 'engine.db.backup')
      if (!isOld || fs.existsSync(backup)) assert.deepEqual(databaseRows(backup), oldRows, where)
      versions.add(rows.version)

      assert.deepEqual(await contents(t, dataDir), whole, where)
      assert.equal(fs.existsSync(path.join(dataDir, 'engine.db.backup-partial')), false, where)
      if (!call) break
      broken.push(call)
    }
    assert.deepEqual([...versions], [oldRows.version, newRows.version])
    for (const call of [/backup-partial/, /^rename/m, /engine.db-wal/]) assert.match(broken.join('\n'), call)
    t.diagnostic(`${broken.length} steps`)
  })
}
