import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, inspect, pluginFiles, rejection, skillFile, startEngine } from '../support/engine.mjs'
import { dialectFiles, names, startWithGit, under } from '../support/review.mjs'

const named = (name) => pluginFiles({}, { name })

test('a manifest in the requested folder wins over packages below it', async (t) => {
  const { engine, sources } = await startWithGit(t)
  const files = { ...dialectFiles('claude', {}, { name: 'outer' }), ...under('plugins/inner', named('inner')) }
  for (const source of sources(files)) {
    assert.equal((await inspect(engine, source)).package.name, 'outer')
    assert.equal((await inspect(engine, { ...source, subdirectory: 'plugins' })).package.name, 'inner')
  }
})

test('a lone package is found up to four levels down, also under a dot-folder', async (t) => {
  const { engine, sources } = await startWithGit(t)
  for (const source of sources({ 'README.md': '', ...under('.a/b/c/d', named('deep')) })) {
    assert.equal((await inspect(engine, source)).source.subdirectory, '.a/b/c/d')
  }
  for (const source of sources({ 'README.md': '', ...under('a/b/c/d/e', named('deeper')) })) {
    await rejection(inspect(engine, source), 'PACKAGE_NOT_FOUND')
    assert.equal((await inspect(engine, { ...source, subdirectory: 'a' })).source.subdirectory, 'a/b/c/d/e')
  }
})

test('several packages are listed, and each candidate can be inspected', async (t) => {
  const { engine, sources } = await startWithGit(t)
  const files = { ...under('plugins/b', named('b')), ...under('extra/a', dialectFiles('cursor', {}, { name: 'a' })) }
  for (const source of sources(files)) {
    const { details, message } = await rejection(inspect(engine, source), 'MULTIPLE_PACKAGES')
    assert.deepEqual(details.candidates, ['extra/a', 'plugins/b'])
    assert.match(message, /subdirectory/)
    for (const subdirectory of details.candidates) {
      assert.equal((await inspect(engine, { ...source, subdirectory })).package.name, subdirectory.at(-1))
    }
  }
})

test("another program's plugin.json does not mark a package", async (t) => {
  const { engine } = await startEngine(t)
  const files = { 'plugin.json': { id: 'panel' }, 'web/plugin.json': 'not JSON', ...under('agent', named('real')) }
  assert.equal((await inspect(engine, directorySource(t, files))).package.name, 'real')
})

test('a subdirectory may be written loosely, but cannot leave the source', async (t) => {
  const { engine, sources } = await startWithGit(t)
  for (const source of sources({ 'README.md': '', ...under('plugins/p', named('p')) })) {
    for (const subdirectory of ['./plugins/p', 'plugins/p/', 'plugins\\p', '.', '']) {
      assert.equal((await inspect(engine, { ...source, subdirectory })).source.subdirectory, 'plugins/p')
    }
    for (const subdirectory of ['..', 'plugins/../..']) {
      const { details } = await rejection(inspect(engine, { ...source, subdirectory }), 'UNSAFE_PATH')
      assert.equal(details.path, subdirectory)
    }
    for (const subdirectory of ['plugins/missing', 'README.md']) {
      const { message } = await rejection(inspect(engine, { ...source, subdirectory }), 'PACKAGE_NOT_FOUND')
      assert.ok(message.includes(subdirectory), message)
    }
  }
})

test('a folder with no manifest is a Claude package only when the caller says so', async (t) => {
  const { engine } = await startEngine(t)
  const source = { ...directorySource(t, { 'tools/skills/a/SKILL.md': skillFile('a') }), subdirectory: 'tools' }
  assert.equal((await inspect(engine, source)).package.dialect, 'skills')
  const found = (await inspect(engine, { ...source, dialect: 'claude' })).package
  assert.deepEqual([found.name, names(found.skills)], ['tools', ['a']])
})
