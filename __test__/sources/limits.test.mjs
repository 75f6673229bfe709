import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  contentOf,
  directorySource,
  inspect,
  link,
  pluginFiles,
  rejection,
  STRICT,
  startEngine,
  until,
} from '../support/engine.mjs'
import { IS_WINDOWS } from '../support/needs.mjs'
import { foldersIn, startWithGit, under } from '../support/review.mjs'
import { zipSource } from '../support/zip.mjs'

const MIB = 1024 * 1024
const numbered = (count, content = '') =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, content]))

async function assertOverLimit(engine, source, limit, max) {
  const { details, message } = await rejection(inspect(engine, source), 'LIMIT_EXCEEDED')
  assert.deepEqual([details.limit, details.max], [limit, max])
  assert.ok(message.includes(`limits.${limit}`), message)
  return details
}

const manifestBytes = contentOf(Object.values(pluginFiles())[0]).length
const EDGES = {
  // The manifest and its folder count as two entries, so eight more files reach the limit.
  entries: { max: 10, files: (extra) => numbered(8 + extra) },
  fileBytes: { max: 1000, files: (extra) => ({ big: 'x'.repeat(1000 + extra) }) },
  extractedBytes: { max: 1000 + manifestBytes, files: (extra) => ({ a: 'x'.repeat(500), b: 'x'.repeat(500 + extra) }) },
}
for (const [limit, { max, files }] of Object.entries(EDGES)) {
  test(`limits.${limit} admits a package at the limit and refuses one past it, from every source`, async (t) => {
    const { engine, sources, dataDir } = await startWithGit(t, { limits: { [limit]: max } })
    for (const source of sources(pluginFiles(files(1)))) {
      const details = await assertOverLimit(engine, source, limit, max)
      if (limit === 'fileBytes') assert.equal(details.path, 'big')
    }
    await until(() => foldersIn(dataDir, 'staging').length === 0)
    for (const source of sources(pluginFiles(files(0)))) await inspect(engine, source)
  })
}

test('limits.archiveBytes bounds a ZIP file and a Git download', async (t) => {
  const { engine, sources } = await startWithGit(t, { limits: { archiveBytes: 50_000 } })
  const [directory, ...archives] = sources(pluginFiles({ noise: randomBytes(100_000) }))
  for (const source of archives) await assertOverLimit(engine, source, 'archiveBytes', 50_000)
  await inspect(engine, directory)
})

test('the default limits are 200 MiB compressed, 4096 entries and 64 MiB a file', async (t) => {
  const { engine } = await startEngine(t, STRICT)
  const archive = zipSource(t, pluginFiles())
  fs.truncateSync(archive.path, 200 * MIB + 1)
  await assertOverLimit(engine, archive, 'archiveBytes', 200 * MIB)
  await assertOverLimit(engine, zipSource(t, pluginFiles(numbered(4095))), 'entries', 4096)
  const folder = directorySource(t, pluginFiles({ big: '' }))
  fs.truncateSync(path.join(folder.path, 'big'), 64 * MIB + 1)
  await assertOverLimit(engine, folder, 'fileBytes', 64 * MIB)
})

test('limits and link checks apply to the chosen package, not to the repository around it', async (t) => {
  const { engine, sources } = await startWithGit(t, { limits: { entries: 5, fileBytes: 1000, extractedBytes: 2000 } })
  const around = { ...numbered(50), big: 'x'.repeat(5000), out: link('../../x'), 'what?': '', 'other/aux.c': '' }
  for (const source of sources({ ...around, ...under('plugins/p', pluginFiles()) }, { inFolder: !IS_WINDOWS })) {
    assert.equal((await inspect(engine, { ...source, subdirectory: 'plugins/p' })).package.name, 'sample')
    assert.equal((await inspect(engine, source)).source.subdirectory, 'plugins/p')
  }
})

test('a ZIP entry is measured by its real bytes, whatever size it declares', async (t) => {
  const { engine } = await startEngine(t, { limits: { fileBytes: MIB } })
  const source = zipSource(t, [...Object.entries(pluginFiles()), ['bomb', Buffer.alloc(32 * MIB), { size: 10 }]])
  const error = await inspect(engine, source).then(assert.fail, (reason) => reason)
  assert.ok(['LIMIT_EXCEEDED', 'INVALID_ARCHIVE'].includes(error.code), error.message)
  assert.match(error.message, /bomb/)
})

test('a small ZIP or Git pack that inflates hugely is stopped at the limit', async (t) => {
  const { engine, sources } = await startWithGit(t, { limits: { fileBytes: 2 * MIB, extractedBytes: 4 * MIB } })
  for (const source of sources(pluginFiles({ bomb: Buffer.alloc(16 * MIB) })).slice(1)) {
    await assertOverLimit(engine, source, 'fileBytes', 2 * MIB)
  }
  for (const source of sources(pluginFiles(numbered(16, Buffer.alloc(MIB)))).slice(1)) {
    await assertOverLimit(engine, source, 'extractedBytes', 4 * MIB)
  }
})

test('a few Git trees that spell out a trillion paths are stopped at the limit', async (t) => {
  const { engine, server } = await startWithGit(t, { limits: { entries: 100, sourceEntries: 2000 } })
  const repository = server.repository('trees')
  const blob = repository.blob({ name: 'sample' })
  const tenOf = (mode, id) => repository.tree(Object.keys(numbered(10)).map((name) => [mode, name, id]))
  let tree = tenOf('100644', blob)
  for (let depth = 1; depth < 12; depth++) tree = tenOf('40000', tree)

  repository.commitTree(tree)
  await assertOverLimit(engine, repository.source, 'sourceEntries', 2000)
  const manifest = repository.tree([['100644', 'plugin.json', blob]])
  repository.commitTree(
    repository.tree([
      ['40000', '.codex-plugin', manifest],
      ['40000', 'bomb', tree],
    ]),
  )
  await rejection(inspect(engine, repository.source), 'LIMIT_EXCEEDED')
})

test('folders nested thousands deep are refused, not followed until the stack ends', async (t) => {
  const { engine, server } = await startWithGit(t)
  const files = pluginFiles({ [`${'d/'.repeat(2040)}file`]: '' })
  const deeper = pluginFiles({ [`${'d/'.repeat(30_000)}file`]: '' })
  for (const source of [zipSource(t, files), zipSource(t, deeper), server.repository('deep', files).source]) {
    const error = await inspect(engine, source).then(assert.fail, (reason) => reason)
    assert.ok(['UNSAFE_PATH', 'LIMIT_EXCEEDED'].includes(error.code), error.code)
  }
})
