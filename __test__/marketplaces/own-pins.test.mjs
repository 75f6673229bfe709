// A pin is what the user asked for, and only the user moves it.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { install, succeeded } from '../support/engine.mjs'
import { reviewUpdate, snapshotOf } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'
import { zipBytes } from '../support/zip.mjs'
import { catalogue, elsewhere, plugin, shop, startShop } from './support.mjs'

/** Changes a file of the installed plugin, and repairs it as the manager's page does. */
async function breakAndRepair(app, pluginId) {
  const status = await app.status(pluginId)
  fs.rmSync(path.join(snapshotOf(app.dataDir, status), 'label.txt'))
  await app.engine.plugins.checkFiles({})
  assert.ok((await app.status(pluginId)).activationError)
  await update(app.engine, pluginId, status.userPlugin.source)
  await app.restart()
}

async function fromGit(app, fieldsFor) {
  const repository = app.server.repository('acme/tool')
  const commit = repository.commit(plugin('tool'))
  const { id } = await install(app.engine, { ...repository.source, ...fieldsFor(commit) })
  return { pluginId: id, repository, publish: () => repository.commit(plugin('tool', 'two')) }
}

async function fromCatalogue(app, fieldsFor) {
  const repository = app.server.repository('acme/tool')
  const entry = elsewhere('tool', repository, fieldsFor(repository.commit(plugin('tool'))))
  await app.add(app.server.repository('acme/shop', catalogue(entry)).source)
  return { pluginId: await app.install('tool'), publish: () => repository.commit(plugin('tool', 'two')) }
}

async function fromDownload(app, fieldsFor) {
  let bytes = zipBytes(plugin('tool'))
  app.server.intercept(Boolean, (_request, response) => response.end(bytes))
  const fields = fieldsFor(createHash('sha256').update(bytes).digest('hex'))
  const { id } = await install(app.engine, { kind: 'archive', url: `${app.server.origin}/tool.zip`, ...fields })
  return { pluginId: id, publish: () => (bytes = zipBytes(plugin('tool', 'two'))) }
}

const PINNED = {
  'a commit': (app) => fromGit(app, (commit) => ({ commit })),
  'a commit of a branch': (app) => fromGit(app, (commit) => ({ commit, ref: 'main' })),
  'a ref that is a commit': (app) => fromGit(app, (ref) => ({ ref })),
  "a catalogue's pin": (app) => fromCatalogue(app, (sha) => ({ sha })),
  'a checksum': (app) => fromDownload(app, (sha256) => ({ sha256 })),
}

const FOLLOWING = {
  'a branch': (app) => fromGit(app, () => ({})),
  'an entry with no pin': (app) => fromCatalogue(app, () => ({})),
  'a download with no checksum': (app) => fromDownload(app, () => ({})),
  async 'a folder of a marketplace'(app) {
    const repository = app.server.repository('acme/shop', shop({ tool: 'one' }))
    await app.add(repository.source)
    return { pluginId: await app.install('tool'), publish: () => repository.commit(shop({ tool: 'two' })) }
  },
}

for (const [kind, installFrom] of Object.entries(PINNED)) {
  test(`neither a repair nor a default update moves a plugin from ${kind}`, async (t) => {
    const app = await startShop(t)
    const { pluginId, publish } = await installFrom(app)
    await breakAndRepair(app, pluginId)
    publish()
    assert.deepEqual(await app.check(), ['pinned'])
    // A download that has changed no longer matches its checksum.
    await update(app.engine, pluginId).catch((error) => assert.equal(error.code, 'INVALID_ARCHIVE', error))
    assert.deepEqual([await app.label(pluginId), await app.check()], ['one', ['pinned']])
  })
}

for (const [kind, installFrom] of Object.entries(FOLLOWING)) {
  test(`a repair does not pin a plugin from ${kind}`, async (t) => {
    const app = await startShop(t)
    const { pluginId, publish } = await installFrom(app)
    await app.restart()
    await breakAndRepair(app, pluginId)
    publish()
    assert.equal(await app.label(pluginId), 'one')
    assert.notDeepEqual(await app.check(), ['pinned'])
    await update(app.engine, pluginId)
    assert.equal(await app.label(pluginId), 'two')
  })
}

test('the user moves a pin by naming another commit and lifts it by naming none, and a rollback restores it', async (t) => {
  const app = await startShop(t)
  const { pluginId, repository, publish } = await PINNED['a commit'](app)
  const commit = publish()
  repository.commit(plugin('tool', 'three'))
  const state = async () => [await app.label(pluginId), await app.check()]
  await update(app.engine, pluginId, { ...repository.source, commit })
  assert.deepEqual(await state(), ['two', ['pinned']])
  await update(app.engine, pluginId, repository.source)
  assert.deepEqual(await state(), ['three', ['current']])
  await succeeded(app.engine.plugins.rollback({ pluginId }))
  assert.deepEqual(await state(), ['two', ['pinned']])
  assert.equal((await reviewUpdate(app.engine, pluginId)).changes.unchanged, true)
})
