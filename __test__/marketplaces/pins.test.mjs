import assert from 'node:assert/strict'
import { test } from 'node:test'
import { install, succeeded } from '../support/engine.mjs'
import { browse, reviewUpdate, under } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'
import { catalogue, elsewhere, plugin, SERVERS, shop, startShop } from './support.mjs'

/** `tool` is installed from a catalogue that pins the first of its three commits. */
async function startPinned(t, options) {
  const app = await startShop(t, options)
  const tool = app.server.repository('acme/tool')
  const commits = ['one', 'two', 'three'].map((label) => tool.commit(plugin('tool', label)))
  const listing = app.server.repository('acme/shop', catalogue(elsewhere('tool', tool, { sha: commits[0] })))
  const marketplace = await app.add(listing.source)
  const relist = (...entries) => {
    listing.commit(catalogue(...entries))
    return app.refresh(marketplace)
  }
  return { app, tool, commits, marketplace, relist, pluginId: await app.install('tool') }
}

for (const [kind, options] of Object.entries(SERVERS)) {
  test(`an update follows a catalogue's pin and never passes it, from ${kind}`, async (t) => {
    const { app, tool, commits, relist, pluginId } = await startPinned(t, options)
    await app.restart()
    app.server.reset()
    assert.deepEqual([await app.label(pluginId), await app.check(), app.server.requests], ['one', ['pinned'], []])
    assert.equal((await reviewUpdate(app.engine, pluginId)).changes.unchanged, true)

    await relist(elsewhere('tool', tool, { sha: commits[1] }))
    assert.deepEqual(await app.check(), ['available'])
    await update(app.engine, pluginId)
    assert.deepEqual([await app.label(pluginId), await app.check()], ['two', ['pinned']])
    await succeeded(app.engine.plugins.rollback({ pluginId }))
    assert.deepEqual([await app.check(), await app.label(pluginId)], [['available'], 'one'])
  })
}

test("a catalogue's pin outlasts its entry and its marketplace", async (t) => {
  const { app, marketplace, relist, pluginId } = await startPinned(t)
  for (const lose of [relist, () => app.engine.marketplaces.remove({ marketplaceId: marketplace.id })]) {
    await lose()
    await update(app.engine, pluginId)
    assert.deepEqual([await app.label(pluginId), await app.check()], ['one', ['pinned']])
  }
})

test('a pin that moves to the same files is no update, and one that is lifted follows the branch', async (t) => {
  const { app, tool, relist, pluginId } = await startPinned(t)
  await relist(elsewhere('tool', tool, { sha: tool.commit(plugin('tool', 'one')) }))
  assert.deepEqual(await app.check(), ['pinned'])
  tool.commit(plugin('tool', 'four'))
  await relist(elsewhere('tool', tool))
  assert.deepEqual(await app.check(), ['available'])
  await update(app.engine, pluginId)
  assert.deepEqual([await app.label(pluginId), await app.check()], ['four', ['current']])
})

test('a pin to a commit that does not exist fails only its own check', async (t) => {
  const { app, tool, relist } = await startPinned(t)
  await install(app.engine, tool.source)
  tool.commit(plugin('tool', 'four'))
  await relist(elsewhere('tool', tool, { sha: '1'.repeat(40) }))
  assert.deepEqual(await app.check(), ['unknown SOURCE_UNAVAILABLE', 'available'])
})

test('a commit that the caller chose is pinned, and one that browsing filled in is not', async (t) => {
  const app = await startShop(t)
  const repository = app.server.repository('acme/tool')
  const commit = repository.commit(plugin('tool'))
  await install(app.engine, { ...repository.source, commit })
  await install(app.engine, { ...repository.source, ref: commit })
  repository.commit(plugin('tool', 'two'))
  await install(app.engine, (await browse(app.engine, repository.source))[0].source)
  repository.commit(plugin('tool', 'three'))
  await app.restart()
  assert.deepEqual(await app.check(), ['pinned', 'pinned', 'available'])
})

test('a marketplace that was added at a commit stays there, and so do its plugins', async (t) => {
  const app = await startShop(t)
  const repository = app.server.repository('acme/shop')
  const commit = repository.commit(shop({ alpha: 'one' }))
  repository.commit(shop({ alpha: 'two', beta: 'two' }))
  await app.refresh(await app.add({ ...repository.source, commit }))
  const pluginId = await app.install('alpha')
  assert.deepEqual([await app.names(), await app.check()], [['alpha'], ['pinned']])
  await update(app.engine, pluginId)
  assert.deepEqual([await app.label(pluginId), await app.check()], ['one', ['pinned']])
})

for (const isPinned of [true, false]) {
  test(`an entry that moves to another repository ${isPinned ? 'with' : 'without'} a pin is a flagged update`, async (t) => {
    const app = await startShop(t)
    const [first, second] = [app.server.repository('acme/tool', plugin('tool')), app.server.repository('other/tool')]
    const sha = second.commit(plugin('tool', 'two'))
    const listing = app.server.repository('acme/shop', catalogue(elsewhere('tool', first)))
    const marketplace = await app.add(listing.source)
    const pluginId = await app.install('tool')
    listing.commit(catalogue(elsewhere('tool', second, isPinned ? { sha } : {})))
    await app.refresh(marketplace)
    const { changes } = await reviewUpdate(app.engine, pluginId)
    assert.deepEqual([changes.otherPlugin, await app.check()], [true, ['available']])
  })
}

test('an entry that moves to another folder of its marketplace can still be updated', async (t) => {
  const app = await startShop(t)
  const repository = app.server.repository('acme/shop', shop({ alpha: 'one' }))
  const marketplace = await app.add(repository.source)
  const pluginId = await app.install('alpha')
  repository.commit({ ...catalogue({ name: 'alpha', source: './moved' }), ...under('moved', plugin('alpha', 'two')) })
  await app.refresh(marketplace)
  assert.deepEqual([(await app.list()).entries[0].installedAs, await app.check()], [pluginId, ['available']])
  await update(app.engine, pluginId)
  assert.equal(await app.label(pluginId), 'two')
})
