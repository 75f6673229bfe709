import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  directorySource,
  executable,
  inspect,
  install,
  link,
  pluginFiles,
  rejection,
  skillFile,
  startEngine,
  tempDir,
  until,
  writeTree,
} from '../support/engine.mjs'
import { NEEDS_LINKS, NEEDS_MODES, NEEDS_SH, NEEDS_UNIX_FILES } from '../support/needs.mjs'
import { filesUnder, findingAbout, foldersIn, hooksFile, snapshotOf, startWithGit, under } from '../support/review.mjs'
import { zipSource } from '../support/zip.mjs'

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte))
const FILES = pluginFiles({
  'skills/greet/SKILL.md': skillFile('greet'),
  'scripts/run.sh': executable('#!/bin/sh\necho hi\n'),
  'scripts.txt': 'sorts between a folder and its files in some orders',
  'assets/bytes.bin': EVERY_BYTE,
  'docs/café 日本.md': 'mixed\r\nline\nends\r',
  empty: '',
})

test('a package has the same digest, files and bytes from Git, a ZIP and a directory', async (t) => {
  const { engine, sources, dataDir } = await startWithGit(t)
  const digests = new Set()
  for (const source of sources(FILES)) {
    const plugin = await install(engine, source, { enable: false })
    const snapshot = snapshotOf(dataDir, plugin)
    digests.add(plugin.userPlugin.digest)
    assert.deepEqual(filesUnder(snapshot), Object.keys(FILES).sort())
    assert.deepEqual(fs.readFileSync(path.join(snapshot, 'assets/bytes.bin')), EVERY_BYTE)
    assert.equal(fs.readFileSync(path.join(snapshot, 'docs/café 日本.md'), 'utf8'), FILES['docs/café 日本.md'])
    await engine.plugins.uninstallUser({ pluginId: plugin.id })
    await until(() => foldersIn(dataDir, 'snapshots').length === 0)
  }
  assert.equal(digests.size, 1)
  assert.match([...digests][0], /^[0-9a-f]{64}$/)
})

test('the digest counts paths, bytes, executable bits and where one file ends', NEEDS_MODES, async (t) => {
  const { engine } = await startEngine(t)
  const variants = [
    { a: 'x' },
    { b: 'x' },
    { a: 'y' },
    { a: executable('x') },
    { a: 'x', b: '' },
    { a: '', b: 'x' },
    { ax: '' },
  ]
  const digests = new Set()
  for (const files of variants) digests.add((await inspect(engine, directorySource(t, pluginFiles(files)))).digest)
  assert.equal(digests.size, variants.length)
})

test(
  '.git, Finder files, empty folders and the Unicode form of a name do not change the digest',
  NEEDS_LINKS,
  async (t) => {
    const { engine } = await startEngine(t, { compatibility: { copyLinks: false } })
    const plain = await inspect(engine, directorySource(t, pluginFiles({ 'é.md': 'x' })))
    const clutter = { '.git/config': '', '.git/alias': link('config'), 'sub/.git': 'gitdir: x', '.DS_Store': '' }
    const source = directorySource(t, pluginFiles({ ['é.md'.normalize('NFD')]: 'x', ...clutter }))
    fs.mkdirSync(path.join(source.path, 'nothing/here'), { recursive: true })
    assert.equal((await inspect(engine, source)).digest, plain.digest)
  },
)

test('a hook that is an executable script runs from every source', NEEDS_SH, async (t) => {
  const { engine, sources } = await startWithGit(t)
  const output = { hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext: 'ran' } }
  const files = pluginFiles({
    'hooks/hooks.json': hooksFile({ command: '"${PLUGIN_ROOT}/hooks/start"', timeout: 30 }),
    'hooks/start': executable(`#!/bin/sh\necho '${JSON.stringify(output)}'\n`),
  })
  const plugins = []
  for (const source of [...sources(files), zipSource(t, files, { style: 'powershell' })]) {
    plugins.push(await install(engine, source))
  }
  const { contributions } = await engine.sessions.acceptInput({ sessionId: 's', messageId: 'm', prompt: 'hi' })
  assert.deepEqual(
    contributions.map(({ content }) => content),
    ['ran', 'ran', 'ran', 'ran'],
  )
  assert.equal(new Set(plugins.map(({ userPlugin }) => userPlugin.digest)).size, 1)
  findingAbout(plugins[3].userPlugin.package, 'hooks/start', 'executable')
})

test('a shebang line that ends in CR is kept as it is, with a warning', async (t) => {
  const { engine, sources } = await startWithGit(t)
  for (const source of sources(pluginFiles({ 'run.sh': executable('#!/bin/sh\r\necho hi\r\n') }))) {
    assert.equal(findingAbout((await inspect(engine, source)).package, 'run.sh').severity, 'warning')
  }
})

test('only the chosen subtree is written, however long its paths', async (t) => {
  const { engine, sources, dataDir } = await startWithGit(t)
  const deep = `${'folder-name/'.repeat(18)}x.md`
  const files = { ...under('plugins/p', pluginFiles({ [deep]: 'inside' })), [`other/${deep}`]: 'outside' }
  for (const source of sources(files)) {
    const snapshot = snapshotOf(dataDir, await install(engine, { ...source, subdirectory: 'plugins/p' }))
    assert.deepEqual(filesUnder(snapshot), ['.codex-plugin/plugin.json', deep])
    assert.ok(path.relative(dataDir, snapshot).length < 48, snapshot)
  }
})

test('inspection runs nothing from the package and connects to nothing that it names', async (t) => {
  const { engine, server } = await startWithGit(t)
  const marker = path.join(tempDir(t), 'ran')
  const command = `touch ${marker}`
  const files = pluginFiles({
    'package.json': { scripts: { preinstall: command, prepare: command } },
    'hooks/hooks.json': hooksFile({ command }),
    'skills/a/SKILL.md': `---js\n{ name: require('fs').writeFileSync(${JSON.stringify(marker)}, '') }\n---\n`,
    'skills/b/SKILL.md': skillFile('b', `!\`${command}\``),
    '.mcp.json': { local: { command: 'touch', args: [marker] }, remote: { url: `${server.origin}/mcp` } },
  })
  const plugin = await install(engine, directorySource(t, files), { enable: false })
  await engine.close()
  assert.equal(plugin.userPlugin.package.mcpServers.length, 2)
  assert.equal(fs.existsSync(marker), false)
  assert.deepEqual(server.requests, [])
})

test('a special file is refused by name, and is never opened', NEEDS_UNIX_FILES, async (t) => {
  const { engine } = await startEngine(t)
  const source = directorySource(t, pluginFiles())
  const pipe = path.join(source.path, 'pipe')
  execFileSync('mkfifo', [pipe])
  const special = zipSource(t, [...Object.entries(pluginFiles()), ['pipe', '', { mode: 0o010644 }]])
  for (const each of [source, special]) {
    assert.equal((await rejection(inspect(engine, each), 'UNSAFE_PATH')).details.path, 'pipe')
  }
  await rejection(inspect(engine, { kind: 'zip', path: pipe }), 'SOURCE_UNAVAILABLE')
})

test('set-user-ID and world-writable modes do not reach the snapshot', NEEDS_MODES, async (t) => {
  const { engine, dataDir } = await startEngine(t)
  const source = zipSource(t, [...Object.entries(pluginFiles()), ['tool', 'x', { mode: 0o106777 }]])
  const { mode } = fs.statSync(path.join(snapshotOf(dataDir, await install(engine, source)), 'tool'))
  assert.equal(mode & 0o6102, 0o100)
})

test('a local path must be absolute, present and of the stated kind', async (t) => {
  const { engine } = await startEngine(t)
  const folder = writeTree(tempDir(t), { file: 'text' })
  for (const kind of ['directory', 'zip']) {
    const { details } = await rejection(inspect(engine, { kind, path: 'relative' }), 'INVALID_REQUEST')
    assert.equal(details.field, 'source.path')
    const missing = path.join(folder, 'missing')
    assert.ok(
      (await rejection(inspect(engine, { kind, path: missing }), 'SOURCE_UNAVAILABLE')).message.includes(missing),
    )
  }
  await rejection(inspect(engine, { kind: 'directory', path: path.join(folder, 'file') }), 'SOURCE_UNAVAILABLE')
  await rejection(inspect(engine, { kind: 'zip', path: folder }), 'SOURCE_UNAVAILABLE')
})

test('a directory may be reached through a link', NEEDS_LINKS, async (t) => {
  const { engine } = await startEngine(t, { compatibility: { copyLinks: false } })
  const real = directorySource(t, pluginFiles())
  const alias = path.join(writeTree(tempDir(t), { alias: link(real.path) }), 'alias')
  assert.equal((await inspect(engine, { ...real, path: alias })).digest, (await inspect(engine, real)).digest)
})
