import assert from 'node:assert/strict'
import path from 'node:path'
import test from 'node:test'
import { checkTools, init, inspect, sync, tryPlugin, validate } from 'agent-plugin-engine/author'
import { cli, contentsOf, folderOf, readText } from '../support/author.mjs'
import { rejection, tempDir } from '../support/engine.mjs'
import { NEEDS_POWERSHELL } from '../support/needs.mjs'

const fresh = (t, name = 'demo') => path.join(tempDir(t), name)

test('what init writes passes validate --strict, with each choice of options', async (t) => {
  const plain = [undefined, 'local', 'hosted'].flatMap((mcp) => [{ mcp }, { mcp, hooks: true }])
  for (const options of [...plain, { oneSource: true }, { oneSource: true, mcp: 'hosted' }]) {
    const dir = fresh(t)
    const { files } = await init({ dir, ...options })
    const written = Object.entries(contentsOf(dir)).flatMap(([name, bytes]) =>
      bytes === null ? [] : [name.replaceAll(path.sep, '/')],
    )
    assert.deepEqual(written.sort(), files)
    const { ok, problems } = await validate({ dir, strict: true })
    assert.deepEqual({ ok, problems }, { ok: true, problems: [] }, JSON.stringify(options))
    if (options.oneSource) assert.equal((await sync({ dir, check: true })).ok, true)
  }
})

test('the hook and the local server work as written', NEEDS_POWERSHELL, async (t) => {
  const dir = fresh(t, 'My Plugin')
  assert.equal((await init({ dir, hooks: true, mcp: 'local' })).name, 'my-plugin')
  const { contributions } = await tryPlugin({ dir })
  assert.equal(contributions[0].content, `The my-plugin plugin is active in ${dir}.`)
  const { result } = await tryPlugin({ dir, tool: 'count_words', arguments: { text: 'one two three' } })
  assert.equal(result.content[0].text, '3')
  const { ok, tools } = await checkTools({ dir })
  assert.deepEqual({ ok, tools }, { ok: true, tools: { 'my-plugin': ['count_words'] } })
})

test('the name, the author and the address go into the package', async (t) => {
  const [dir, url] = [fresh(t), 'https://notes.invalid/mcp']
  await cli(t, 0, ['init', dir, '--name', 'notes', '--author', 'Notes "R" Us', '--url', url])
  const { name, publisher, mcpServers } = (await inspect({ source: dir })).package
  assert.deepEqual([name, publisher, mcpServers[0].url], ['notes', 'Notes "R" Us', url])
})

test('a name that YAML reads as another type stays text', async (t) => {
  for (const name of ['null', 'true', '2048']) {
    const dir = fresh(t, name)
    await init({ dir })
    assert.match(readText(dir, 'skills', name, 'SKILL.md'), new RegExp(`^name: ["']${name}["']$`, 'm'))
  }
})

test('init never overwrites, and then writes nothing at all', async (t) => {
  const dir = folderOf(t, { 'README.md': 'Mine.' })
  assert.match((await cli(t, 2, ['init', dir, '--name', 'demo'])).stderr, /README\.md/)
  assert.deepEqual(contentsOf(dir), { 'README.md': 'Mine.' })
})

test('init fills a folder that holds other files', async (t) => {
  const cwd = folderOf(t, { LICENSE: 'Mine.' })
  await cli(t, 0, ['init', '.', '--name', 'demo'], { cwd })
  assert.equal(readText(cwd, 'LICENSE'), 'Mine.')
  assert.equal((await validate({ dir: cwd, strict: true })).ok, true)
})

test('a write that fails half-way is undone', async (t) => {
  const dir = folderOf(t, { skills: 'A file where a folder must go.' })
  const before = contentsOf(dir)
  await rejection(init({ dir, name: 'demo', hooks: true }), 'IO_ERROR')
  assert.deepEqual(contentsOf(dir), before)
})

test('options that cannot work are refused before a folder is made', async (t) => {
  const parent = tempDir(t)
  const cases = [
    ['name', { name: '../up' }],
    ['name', { name: 'Capital' }],
    ['url', { url: 'http://notes.invalid/mcp' }],
    ['url', { mcp: 'local', url: 'https://notes.invalid/mcp' }],
    ['oneSource', { oneSource: true, hooks: true }],
    ['oneSource', { oneSource: true, mcp: 'local' }],
  ]
  for (const [field, options] of cases) {
    const error = await rejection(init({ dir: path.join(parent, 'demo'), ...options }), 'INVALID_REQUEST')
    assert.equal(error.details.field, field)
  }
  assert.deepEqual(contentsOf(parent), {})
})
