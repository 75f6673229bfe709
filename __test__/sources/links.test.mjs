import assert from 'node:assert/strict'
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
  STRICT,
  skillFile,
  tempDir,
  writeTree,
} from '../support/engine.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'
import { filesUnder, findingAbout, names, snapshotOf, startWithGit, under } from '../support/review.mjs'

const COPY = { compatibility: { copyLinks: true } }
const REPOSITORY = {
  'skills/greet/SKILL.md': skillFile('greet'),
  'skills/greet/run.sh': executable('#!/bin/sh\n'),
  ...under(
    'plugins/p',
    pluginFiles({ 'CLAUDE.md': 'rules', 'AGENTS.md': link('CLAUDE.md'), skills: link('../../skills') }),
  ),
}

test('links are refused by default, with all of them listed and the option named', async (t) => {
  const { engine, sources } = await startWithGit(t, STRICT)
  for (const source of sources(REPOSITORY)) {
    const { details, message } = await rejection(inspect(engine, source), 'LINK_REJECTED')
    assert.deepEqual(details.links, ['AGENTS.md', 'skills'])
    assert.match(message, /AGENTS\.md.*skills.*compatibility\.copyLinks/s)
  }
})

test('with copyLinks, links inside the source become plain files, and the review says so', async (t) => {
  const { engine, sources, dataDir } = await startWithGit(t, { ...STRICT, ...COPY }, { filter: true })
  const plain = { 'CLAUDE.md': 'rules', 'AGENTS.md': 'rules', ...REPOSITORY }
  const expected = pluginFiles(
    Object.fromEntries(Object.entries(plain).filter(([name]) => !name.startsWith('plugins/'))),
  )
  const { digest } = await inspect(engine, directorySource(t, expected))
  for (const source of sources(REPOSITORY)) {
    const plugin = await install(engine, source)
    assert.equal(plugin.userPlugin.digest, digest)
    assert.deepEqual(names(plugin.userPlugin.package.skills), ['greet'])
    findingAbout(plugin.userPlugin.package, 'AGENTS.md', 'link')
    findingAbout(plugin.userPlugin.package, 'skills', 'link')
    assert.ok(fs.lstatSync(path.join(snapshotOf(dataDir, plugin), 'AGENTS.md')).isFile())
  }
})

test('a link out of the source is refused even with copyLinks', async (t) => {
  const { engine, sources } = await startWithGit(t, COPY)
  const outside = path.join(writeTree(tempDir(t), { private: 'x' }), 'private')
  const cases = [
    { out: link(outside) },
    { out: link('../private') },
    { out: link('sub/hop'), 'sub/hop': link('../../private') },
    // This target looks as if it stays inside the source, but `sub/up` is itself a link, so it leads outside.
    { out: link('sub/up/../private'), 'sub/up': link('..') },
  ]
  for (const files of cases) {
    for (const source of sources(pluginFiles(files))) {
      assert.match((await rejection(inspect(engine, source), 'LINK_REJECTED')).details.path, /^(out|sub\/hop)$/)
    }
  }
})

test("a link cannot bring a checkout's .git folder into the package", NEEDS_LINKS, async (t) => {
  const { engine, dataDir } = await startWithGit(t, COPY)
  const source = directorySource(
    t,
    pluginFiles({ '.git/config': 'token', leak: link('.git/config'), all: link('.git') }),
  )
  assert.deepEqual(filesUnder(snapshotOf(dataDir, await install(engine, source))), ['.codex-plugin/plugin.json'])
})

test('a cycle or a broken link is left out with a finding', async (t) => {
  const { engine, sources } = await startWithGit(t, COPY)
  const links = { 'plugins/self': link('..'), ping: link('pong'), pong: link('ping'), broken: link('missing') }
  const { digest } = await inspect(engine, directorySource(t, pluginFiles()))
  for (const source of sources(pluginFiles(links))) {
    const prepared = await inspect(engine, source)
    assert.equal(prepared.digest, digest)
    for (const name of Object.keys(links)) findingAbout(prepared.package, name)
  }
})

test('two folders that link to each other are copied once', async (t) => {
  const { engine, sources, dataDir } = await startWithGit(t, COPY)
  for (const source of sources(pluginFiles({ 'a/1': '', 'a/b': link('../b'), 'b/2': '', 'b/a': link('../a') }))) {
    const files = filesUnder(snapshotOf(dataDir, await install(engine, source)))
    assert.deepEqual(files, ['.codex-plugin/plugin.json', 'a/1', 'a/b/2', 'b/2', 'b/a/1'])
  }
})

test('copied links count towards the limits', async (t) => {
  const { engine, sources } = await startWithGit(t, { ...COPY, limits: { entries: 200 } })
  const files = { 'level30/file': 'x' }
  for (let n = 0; n < 30; n++) for (const side of 'ab') files[`level${n}/${side}`] = link(`../level${n + 1}`)
  for (const source of sources(pluginFiles(files))) await rejection(inspect(engine, source), 'LIMIT_EXCEEDED')
})

test('a manifest that is a link is followed with copyLinks, and named without it', async (t) => {
  const files = { 'manifest.json': { name: 'linked' }, '.codex-plugin/plugin.json': link('../manifest.json') }
  const copying = await startWithGit(t, COPY)
  const strict = await startWithGit(t, STRICT)
  for (const source of copying.sources(files))
    assert.equal((await inspect(copying.engine, source)).package.name, 'linked')
  for (const source of strict.sources(files)) await rejection(inspect(strict.engine, source), 'LINK_REJECTED')
})

test('a subdirectory that is a link cannot lead out of the source', NEEDS_LINKS, async (t) => {
  const { engine } = await startWithGit(t, COPY)
  const source = directorySource(t, { out: link(directorySource(t, pluginFiles()).path) })
  await rejection(inspect(engine, { ...source, subdirectory: 'out' }), 'LINK_REJECTED')
  await rejection(inspect(engine, source), 'PACKAGE_NOT_FOUND')
})
