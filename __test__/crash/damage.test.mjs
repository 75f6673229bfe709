import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { rejection, seededRandom, startEngine, tempDir, writeTree } from '../support/engine.mjs'
import { NEEDS_MODES } from '../support/needs.mjs'
import { filesUnder } from '../support/review.mjs'
import { account, makeStore, UNCHANGED } from '../support/swept-store.mjs'

// Offsets in SQLite's header: https://www.sqlite.org/fileformat.html#the_database_header
const USER_VERSION = 60
const APPLICATION_ID = 68
const PAGE = 4096

const random = seededRandom(1)
const garbage = (length) => Buffer.from(Array.from({ length }, () => random() * 256))
const withNumber = (offset, value) => (bytes) => bytes.fill(Buffer.from([0, 0, 0, value]), offset, offset + 4)
const replacing = (from, to) => (bytes) => Buffer.from(bytes.toString('latin1').replaceAll(from, to), 'latin1')

/** The name and hash of every file. Empty files are left out, because creating one loses no data. */
const contents = (dataDir) =>
  filesUnder(dataDir)
    .map((name) => [name, fs.readFileSync(path.join(dataDir, name))])
    .filter(([, bytes]) => bytes.length > 0)
    .map(([name, bytes]) => `${name} ${createHash('sha256').update(bytes).digest('hex')}`)

/**
 * A copy of the store whose database is replaced by `damage(bytes)`, or deleted if that returns nothing. It also has
 * a leftover staging folder, which shows whether the engine cleaned up a store that it should not have touched.
 */
function damagedCopy(t, original, damage) {
  const dataDir = writeTree(tempDir(t), { 'staging/0123abcd/file': 'left' })
  fs.cpSync(original, dataDir, { recursive: true })
  const database = path.join(dataDir, 'engine.db')
  const damaged = damage(fs.readFileSync(database))
  if (damaged) fs.writeFileSync(database, damaged)
  else fs.rmSync(database)
  return dataDir
}

async function assertRefusedAndUntouched(t, dataDir, code) {
  const before = contents(dataDir)
  const error = await rejection(startEngine(t, { dataDir }), code)
  assert.ok(error.message.includes(path.join(dataDir, 'engine.db')), error.message)
  assert.deepEqual(contents(dataDir), before)
}

const DAMAGE = {
  'is garbage': (bytes) => garbage(bytes.length),
  'is cut in half': (bytes) => bytes.subarray(0, bytes.length / 2),
  'is cut inside its header': (bytes) => bytes.subarray(0, 50),
  'is cut to one byte': (bytes) => bytes.subarray(0, 1),
  'has no length': () => Buffer.alloc(0),
  'is missing': () => undefined,
  "is another program's": withNumber(APPLICATION_ID, 1),
  'has lost its version': withNumber(USER_VERSION, 0),
  'has lost a table': replacing('assignments', 'assignmentz'),
}

test('a store with an unusable database is refused and left byte for byte as it was', async (t) => {
  const { dataDir } = await makeStore(t)
  for (const [what, damage] of Object.entries(DAMAGE)) {
    await t.test(`a database that ${what} is refused`, (t) =>
      assertRefusedAndUntouched(t, damagedCopy(t, dataDir, damage), 'STORE_DAMAGED'),
    )
  }
  await t.test('a later release is not taken for damage if its tables have a syntax that is new', (t) => {
    const later = (bytes) => replacing('CREATE TABLE', 'CREATE CABLE')(withNumber(USER_VERSION, 200)(bytes))
    return assertRefusedAndUntouched(t, damagedCopy(t, dataDir, later), 'STORE_TOO_NEW')
  })
  await t.test('a database that comes from a later release is refused', (t) =>
    assertRefusedAndUntouched(t, damagedCopy(t, dataDir, withNumber(USER_VERSION, 200)), 'STORE_TOO_NEW'),
  )
  assert.deepEqual(await account(t, dataDir), UNCHANGED)
})

test('the log that a killed host left beside a refused database is not touched either', async (t) => {
  const { dataDir, pluginId } = await makeStore(t)
  const { engine } = await startEngine(t, { dataDir })
  await engine.plugins.disable({ pluginId })
  assert.ok(fs.statSync(path.join(dataDir, 'engine.db-wal')).size > 0)
  // The store is copied while it is open, so each copy has the write-ahead log that a killed host would leave.
  for (const what of ['is garbage', 'has no length', 'is missing', 'has lost a table']) {
    await assertRefusedAndUntouched(t, damagedCopy(t, dataDir, DAMAGE[what]), 'STORE_DAMAGED')
  }
  await assertRefusedAndUntouched(t, damagedCopy(t, dataDir, withNumber(USER_VERSION, 200)), 'STORE_TOO_NEW')
})

test('whichever page is lost, the store is refused untouched or is whole', async (t) => {
  const original = (await makeStore(t)).dataDir
  const { size } = fs.statSync(path.join(original, 'engine.db'))
  for (let start = 0; start < size; start += PAGE) {
    const dataDir = damagedCopy(t, original, (bytes) => bytes.fill(0, start, start + PAGE))
    const before = contents(dataDir)
    const found = await account(t, dataDir).catch((error) => error)
    if (found.code === 'STORE_DAMAGED') assert.deepEqual(contents(dataDir), before)
    else assert.deepEqual(found, UNCHANGED, `page ${start / PAGE + 1}`)
  }
})

test('a folder that was never a store loses none of its files', async (t) => {
  const files = { 'prompts/mine.md': 'mine', 'staging/draft/notes.txt': 'mine' }
  const dataDir = writeTree(tempDir(t), files)
  await (await startEngine(t, { dataDir })).engine.close()
  for (const name of Object.keys(files)) assert.ok(fs.existsSync(path.join(dataDir, name)), name)
})

test('a store in a folder that others can read is still for the user alone', NEEDS_MODES, async (t) => {
  const dataDir = tempDir(t)
  fs.chmodSync(dataDir, 0o755)
  await startEngine(t, { dataDir })
  const isShared = (name) => name !== 'lock' && fs.statSync(path.join(dataDir, name)).mode & 0o077
  assert.deepEqual(fs.readdirSync(dataDir).filter(isShared), [])
})
