import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  inspect,
  install,
  pluginFiles,
  rejection,
  seededRandom,
  startEngine,
  tempDir,
  until,
} from '../support/engine.mjs'
import { IS_WINDOWS } from '../support/needs.mjs'
import { filesUnder, foldersIn, snapshotOf, startWithGit } from '../support/review.mjs'
import { zipSource } from '../support/zip.mjs'

const MANIFEST = '.codex-plugin/plugin.json'
const zipWith = (t, paths) => zipSource(t, [...Object.entries(pluginFiles()), ...paths.map((name) => [name, name])])

test('traversal and absolute names in a ZIP are refused by name', async (t) => {
  const { engine } = await startEngine(t)
  for (const name of ['../x', 'a/../../x', 'a/../x', '/x', '//host/share/x', 'C:/x', 'C:x', '..\\x', '\\x']) {
    const { details } = await rejection(inspect(engine, zipWith(t, [name])), 'UNSAFE_PATH')
    assert.equal(details.path.replaceAll('\\', '/'), name.replaceAll('\\', '/'))
  }
})

test('a name that another system cannot hold is refused from every source', async (t) => {
  const { engine, sources } = await startWithGit(t)
  for (const name of [
    'CON',
    'docs/aux.txt',
    'Lpt1',
    'a:b',
    'why?',
    'a*',
    'a|b',
    '"a"',
    'dot.',
    'space ',
    'line\nbreak',
  ]) {
    for (const source of sources(pluginFiles({ [name]: 'x' }), { inFolder: !IS_WINDOWS })) {
      assert.equal((await rejection(inspect(engine, source), 'UNSAFE_PATH')).details.path, name)
    }
  }
})

test('names that only look dangerous are kept', async (t) => {
  const { engine, dataDir } = await startEngine(t)
  const paths = ['..a', 'a..b', 'console.md', 'com10', '.gitignore', '.github/x', "it's [a] (b) $c & d", '-rf', '😀']
  const snapshot = snapshotOf(dataDir, await install(engine, zipWith(t, paths)))
  assert.deepEqual(filesUnder(snapshot), [MANIFEST, ...paths].sort())
})

test('names that differ only by case or Unicode form collide in every source', async (t) => {
  const { engine, sources } = await startWithGit(t)
  const pairs = [
    ['README.md', 'readme.md'],
    ['Docs/a', 'docs/b'],
    ['é', 'e\u0301'],
    ['É', 'é'],
    ['Lib', 'lib/a'],
    ['σ', 'ς'],
  ]
  for (const [first, second] of pairs) {
    // A directory can hold such a pair only where the file system tells the names apart.
    const inFolder = process.platform === 'linux'
    for (const source of sources(pluginFiles({ [first]: '1', [second]: '2' }), { inFolder })) {
      const { details } = await rejection(inspect(engine, source), 'PATH_COLLISION')
      assert.ok(
        [first, second].some((name) => name.normalize().startsWith(details.path.normalize())),
        details.path,
      )
    }
  }
})

test('a ZIP that repeats a name, or uses one for a file and a folder, is refused', async (t) => {
  const { engine } = await startEngine(t)
  for (const paths of [['a', 'a'], ['a/b', 'a\\b'], ['a', './a'], ['a', 'a/b'], ['a/b', 'a'], [MANIFEST]]) {
    await rejection(inspect(engine, zipWith(t, paths)), 'PATH_COLLISION')
  }
})

test('a Git tree with names that Git itself would refuse is refused', async (t) => {
  const { engine, server } = await startWithGit(t)
  const repository = server.repository('crafted')
  const blob = repository.blob({ name: 'sample' })
  const folder = repository.tree([['100644', 'plugin.json', blob]])
  const cases = [
    ['UNSAFE_PATH', ['40000', '..', folder]],
    ['UNSAFE_PATH', ['40000', '.', folder]],
    ['UNSAFE_PATH', ['100644', 'a/../../x', blob]],
    ['UNSAFE_PATH', ['100644', 'a\\b', blob]],
    ['UNSAFE_PATH', ['100644', Buffer.from([0x61, 0xff]), blob]],
    ['PATH_COLLISION', ['100644', 'a', blob], ['100644', 'a', blob]],
    ['PATH_COLLISION', ['100644', 'a', blob], ['40000', 'a', folder]],
  ]
  for (const [code, ...entries] of cases) {
    repository.commitTree(repository.tree([['40000', '.codex-plugin', folder], ...entries]))
    await rejection(inspect(engine, repository.source), code)
  }
})

test('no mix of archive paths writes outside staging or overwrites a file', async (t) => {
  const parent = tempDir(t)
  const { engine, dataDir } = await startEngine(t, { dataDir: path.join(parent, 'store') })
  const random = seededRandom(20_260_101)
  const pick = (list) => list[Math.floor(random() * list.length)]
  const segment = () =>
    pick(
      random() < 0.85
        ? ['a', 'A', 'b', 'c d', 'é', 'e\u0301', 'x.md']
        : ['..', '.', '', 'nul', 'C:', 'a.', '\0', '...'],
    )
  const randomPath = () => Array.from({ length: pick([1, 2, 3]) }, segment).join(pick(['/', '/', '\\']))
  const tidy = (name) => path.posix.normalize(name.replaceAll('\\', '/')).normalize()
  const outcomes = { accepted: 0, UNSAFE_PATH: 0, PATH_COLLISION: 0 }

  for (let round = 0; round < 150; round++) {
    const paths = Array.from({ length: pick([1, 2, 3, 4]) }, randomPath).filter((name) => !/(^|[/\\])\.?$/.test(name))
    const outcome = await inspect(engine, zipWith(t, paths)).catch((error) => error)
    const context = JSON.stringify(paths)
    assert.ok((outcome.code ?? 'accepted') in outcomes, `${context}: ${outcome.message}`)
    outcomes[outcome.code ?? 'accepted']++
    if (!outcome.code) {
      const staged = filesUnder(path.join(dataDir, 'staging'))
      const root = staged.find((name) => name.endsWith(MANIFEST)).slice(0, -MANIFEST.length)
      assert.deepEqual(staged, [MANIFEST, ...paths].map((name) => root + tidy(name)).sort(), context)
      assert.equal(new Set(staged.map((name) => name.toLowerCase())).size, staged.length, context)
      for (const name of paths)
        assert.equal(fs.readFileSync(path.join(dataDir, 'staging', root, tidy(name)), 'utf8'), name)
      await engine.plugins.discardPrepared({ operationId: outcome.operationId })
    }
    await until(() => foldersIn(dataDir, 'staging').length === 0)
  }
  assert.deepEqual(fs.readdirSync(parent), ['store'])
  assert.deepEqual(
    filesUnder(dataDir).filter((name) => !/^(lock|engine\.db)/.test(name)),
    [],
  )
  for (const [outcome, count] of Object.entries(outcomes)) assert.ok(count >= 10, `only ${count} ${outcome}`)
})
