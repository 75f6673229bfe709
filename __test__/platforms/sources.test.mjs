// A digest names the same files on every platform, so that a pin made on one holds on the others.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, executable, install, pluginFiles, skillFile, startEngine } from '../support/engine.mjs'
import { bundleManifest, bundleSource, pastedServer } from '../support/imports.mjs'
import { filesUnder, snapshotOf, startWithGit } from '../support/review.mjs'
import { zipBytes, zipSource } from '../support/zip.mjs'

const FILES = pluginFiles({
  'skills/greet/SKILL.md': skillFile('greet'),
  'notes/Zoë 日本.txt': 'one\r\ntwo\n',
  // These sort differently with a backslash between the parts, or without regard to case.
  'a/b': '',
  a0: '',
  Z: '',
  'run.sh': executable('#!/bin/sh\n'),
})
const DIGESTS = {
  files: '695c583b02efdb0839001b010ea4a49b80323f9c5d29ad07f7dbfe4cee700c74',
  bundle: 'd3b8ad02859b4425841e12029075376f2a23bad2f69a4e73e744f4bdb46aa2b2',
  pasted: '9d4617d836d808439f4a9807169f1444deeafc8e402a91aa068d4b71e866111c',
}

async function assertInstalls({ engine, dataDir }, source) {
  const plugin = await install(engine, source)
  assert.equal(plugin.userPlugin.digest, DIGESTS.files)
  assert.deepEqual(filesUnder(snapshotOf(dataDir, plugin)), Object.keys(FILES).sort())
  assert.match((await engine.skills.read({ pluginId: plugin.id, name: 'greet' })).content, /Use greet/)
}

test('a folder installs under the known digest', async (t) => {
  await assertInstalls(await startEngine(t), directorySource(t, FILES))
})

for (const style of ['unix', 'finder', 'powershell']) {
  test(`a ZIP in the style of ${style} installs under the known digest`, async (t) => {
    await assertInstalls(await startEngine(t), zipSource(t, FILES, { style }))
  })
}

test('a Git repository installs under the known digest', async (t) => {
  const app = await startWithGit(t)
  await assertInstalls(app, app.server.repository('acme/tools', FILES).source)
})

test('a download installs under the known digest', async (t) => {
  const app = await startWithGit(t)
  app.server.respondWith(200, {}, zipBytes(FILES, { folder: 'sample-1.0.0' }))
  await assertInstalls(app, { kind: 'archive', url: `${app.server.origin}/sample.zip` })
})

test('a bundle installs under the known digest', async (t) => {
  const { engine } = await startEngine(t)
  const config = { command: 'node', args: ['${__dirname}/server/relay.cjs'] }
  const manifest = bundleManifest({ type: 'node', entry_point: 'server/relay.cjs', mcp_config: config })
  const source = bundleSource(t, manifest, { files: { 'server/relay.cjs': '' } })
  assert.equal((await install(engine, source, { enable: false })).userPlugin.digest, DIGESTS.bundle)
})

test('a pasted configuration installs under the known digest', async (t) => {
  const { engine } = await startEngine(t)
  const source = pastedServer({ command: 'node', args: ['server.cjs', 'Zoë 日本'] })
  assert.equal((await install(engine, source, { enable: false })).userPlugin.digest, DIGESTS.pasted)
})
