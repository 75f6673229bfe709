import assert from 'node:assert/strict'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  directorySource,
  install,
  pluginFiles,
  rejection,
  startEngine,
  tempDir,
  until,
  writeTree,
} from '../support/engine.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'
import { foldersIn, runScript, snapshotOf } from '../support/review.mjs'

async function closedStore(t) {
  const { engine, dataDir } = await startEngine(t)
  const plugin = await install(engine, directorySource(t, pluginFiles()))
  await engine.close()
  return { dataDir, snapshot: snapshotOf(dataDir, plugin), database: path.join(dataDir, 'engine.db') }
}

test('a second engine on one folder is refused until the first closes, under any spelling', NEEDS_LINKS, async (t) => {
  const parent = tempDir(t)
  const { engine, dataDir } = await startEngine(t, { dataDir: path.join(parent, 'made', 'if missing') })
  fs.symlinkSync(dataDir, path.join(parent, 'alias'), 'junction')
  for (const spelling of [dataDir, path.join(parent, 'alias')])
    await rejection(startEngine(t, { dataDir: spelling }), 'DATA_DIR_LOCKED')
  const { id } = await install(engine, directorySource(t, pluginFiles()))
  await engine.close()
  assert.equal((await (await startEngine(t, { dataDir })).engine.plugins.get({ pluginId: id })).plugin.enabled, true)
})

test('the lock holds across processes, and dies with its own', async (t) => {
  const dataDir = tempDir(t)
  const host = runScript(t, 'hold', { options: { dataDir } })
  await once(host.child.stdout, 'data')
  await rejection(startEngine(t, { dataDir }), 'DATA_DIR_LOCKED')
  await host.kill()
  await startEngine(t, { dataDir })
})

const USER_VERSION_OFFSET = 60
const UNREADABLE = {
  'is not a database': ['STORE_DAMAGED', () => Buffer.from('x'.repeat(8192))],
  'has damaged pages': ['STORE_DAMAGED', (bytes) => bytes.fill(0xff, 4096)],
  'is empty': ['STORE_DAMAGED', () => Buffer.alloc(0)],
  'comes from a later release': [
    'STORE_TOO_NEW',
    (bytes) => bytes.fill(9, USER_VERSION_OFFSET + 2, USER_VERSION_OFFSET + 4),
  ],
}
for (const [what, [code, damage]] of Object.entries(UNREADABLE)) {
  test(`a store that ${what} is refused and left alone, not taken for empty`, async (t) => {
    const { dataDir, snapshot, database } = await closedStore(t)
    const sound = fs.readFileSync(database)
    const damaged = damage(Buffer.from(sound))
    fs.writeFileSync(database, damaged)
    await rejection(startEngine(t, { dataDir }), code)
    assert.ok(fs.readFileSync(database).equals(damaged) && fs.existsSync(snapshot))
    fs.writeFileSync(database, sound)
    assert.equal((await (await startEngine(t, { dataDir })).engine.plugins.list()).plugins.length, 1)
  })
}

test('a delete that fails does not fail the operation, and is made good at the next start', async (t) => {
  const { engine, dataDir } = await startEngine(t)
  const { id } = await install(engine, directorySource(t, pluginFiles()))
  const snapshots = path.join(dataDir, 'snapshots')
  // A read-only folder does not stop root from deleting, so a leftover snapshot is also planted for the next start.
  writeTree(snapshots, { [`${'0'.repeat(16)}-0123abcd/file`]: '' })
  fs.chmodSync(snapshots, 0o500)
  const { result } = await engine.plugins.uninstallUser({ pluginId: id }).finally(() => fs.chmodSync(snapshots, 0o700))
  assert.equal(result.ok, true)
  await engine.close()
  await startEngine(t, { dataDir })
  await until(() => foldersIn(dataDir, 'snapshots').length === 0)
})

test('a data folder can be moved', async (t) => {
  const { dataDir } = await closedStore(t)
  const moved = path.join(tempDir(t), 'moved')
  fs.renameSync(dataDir, moved)
  const { engine } = await startEngine(t, { dataDir: moved })
  const [{ id }] = (await engine.plugins.list()).plugins
  assert.equal((await engine.plugins.enable({ pluginId: id })).result.ok, true)
})
