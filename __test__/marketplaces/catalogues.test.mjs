import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, install, rejection, STRICT, until, writeTree } from '../support/engine.mjs'
import { under } from '../support/review.mjs'
import { CATALOGUE, catalogue, elsewhere, plugin, SERVERS, shop, startShop } from './support.mjs'

async function startAdded(t, serverOptions) {
  const app = await startShop(t, serverOptions)
  const repository = app.server.repository('acme/shop', shop({ alpha: 'one', beta: 'one' }))
  return { app, repository, marketplace: await app.add(repository.source) }
}

for (const [kind, options] of Object.entries(SERVERS)) {
  test(`a saved catalogue is listed offline after a restart, and installs what it listed, from ${kind}`, async (t) => {
    const { app, repository, marketplace } = await startAdded(t, options)
    assert.deepEqual([marketplace.name, marketplace.source], ['acme', repository.source])
    const before = await app.list()
    repository.commit(shop({ alpha: 'two', beta: 'one' }))
    app.server.reset()
    await app.restart()
    assert.deepEqual([await app.list(), app.server.requests], [before, []])

    const pluginId = await app.install('alpha')
    assert.deepEqual([await app.label(pluginId), await app.check()], ['one', ['available']])
    assert.deepEqual(
      (await app.list()).entries.map(({ marketplaceId, installedAs }) => [marketplaceId, installedAs]),
      [
        [marketplace.id, pluginId],
        [marketplace.id, undefined],
      ],
    )
  })
}

test('a failed refresh keeps the last good list with its age, and its error until a refresh works', async (t) => {
  const { app, repository, marketplace } = await startAdded(t)
  const pluginId = await app.install('alpha')
  const { entries } = await app.list()
  const faults = [
    ['SOURCE_UNAVAILABLE', () => app.server.respondWith(503)],
    ['INVALID_MANIFEST', () => repository.commit({ ...shop({ alpha: 'two' }), [CATALOGUE]: '{ "plugins": [' })],
    ['INVALID_MANIFEST', () => repository.commit({ [CATALOGUE]: { name: 'acme', plugins: 'none' } })],
    ['PACKAGE_NOT_FOUND', () => repository.commit({ 'README.md': 'Gone.' })],
  ]
  for (const [code, cause] of faults) {
    app.server.reset()
    cause()
    await rejection(app.refresh(marketplace), code)
    await app.restart()
    const listed = await app.list()
    const [{ error, refreshedAt, delisted }] = listed.marketplaces
    assert.deepEqual([listed.entries, refreshedAt, delisted], [entries, marketplace.refreshedAt, undefined])
    assert.ok(error.startsWith(code), error)
    assert.equal(await app.label(pluginId), 'one')
  }
  repository.commit(shop({ alpha: 'one' }))
  await app.refresh(marketplace)
  assert.deepEqual([await app.names(), (await app.list()).marketplaces[0].error], [['alpha'], undefined])
})

test("a refresh that cannot read one of two catalogues does not drop that one's entries", async (t) => {
  const app = await startShop(t)
  const second = { name: 'acme', plugins: [{ name: 'beta', source: './plugins/beta' }] }
  const files = { ...shop({ alpha: 'one', beta: 'one' }), '.cursor-plugin/marketplace.json': second }
  const repository = app.server.repository('acme/shop', files)
  const marketplace = await app.add(repository.source)
  await app.install('alpha')
  repository.commit({ ...files, [CATALOGUE]: '{ "plugins": [' })
  await app.refresh(marketplace).catch(() => {})
  const [{ error, delisted }] = (await app.list()).marketplaces
  assert.deepEqual([(await app.names()).sort(), delisted, Boolean(error)], [['alpha', 'beta'], undefined, true])
})

test('a delisted plugin is flagged and goes on working, as it does once its marketplace is removed', async (t) => {
  const { app, repository, marketplace } = await startAdded(t)
  const pluginId = await app.install('alpha')
  repository.commit(shop({ beta: 'one' }))
  await app.refresh(marketplace)
  assert.deepEqual([await app.names(), (await app.list()).marketplaces[0].delisted], [['beta'], [pluginId]])

  await app.engine.marketplaces.remove({ marketplaceId: marketplace.id })
  await app.restart()
  assert.deepEqual(await app.list(), { marketplaces: [], entries: [] })
  assert.equal((await app.engine.skills.list()).skills.length, 1)
  await rejection(app.refresh(marketplace), 'NOT_FOUND')
  await rejection(app.engine.marketplaces.remove({ marketplaceId: marketplace.id }), 'NOT_FOUND')

  repository.commit(shop({ gamma: 'one' }))
  assert.deepEqual([(await app.add(repository.source)).delisted, await app.names()], [[pluginId], ['gamma']])
})

test('an entry that was on screen during a refresh still belongs to its marketplace', async (t) => {
  const { app, repository, marketplace } = await startAdded(t)
  const [{ source }] = (await app.list()).entries
  repository.commit(shop({ alpha: 'one', beta: 'two' }))
  await app.refresh(marketplace)
  const { id } = await install(app.engine, source)
  assert.deepEqual(await app.check(), ['current'])
  repository.commit(shop({ beta: 'two' }))
  await app.refresh(marketplace)
  assert.deepEqual((await app.list()).marketplaces[0].delisted, [id])
})

test('adding again always fetches and saves no second copy, and a failed add saves nothing', async (t) => {
  const { app, repository, marketplace } = await startAdded(t)
  repository.commit(shop({ gamma: 'one' }))
  const again = await app.add({ kind: 'git', url: repository.url.replace(/\.git$/, '') })
  await rejection(app.add(app.server.repository('acme/empty', { 'a.txt': 'a' }).source), 'PACKAGE_NOT_FOUND')
  assert.deepEqual(
    [again.id, await app.names(), (await app.list()).marketplaces.length],
    [marketplace.id, ['gamma'], 1],
  )
})

test('a refresh that is waiting holds up no search, and does not bring back a removed marketplace', async (t) => {
  const { app, marketplace } = await startAdded(t)
  let held
  app.server.intercept(Boolean, (_request, response) => {
    held = response
  })
  const refreshing = rejection(app.refresh(marketplace), 'NOT_FOUND')
  await until(() => held)
  assert.deepEqual(await app.names('alp'), ['alpha'])
  await app.engine.marketplaces.remove({ marketplaceId: marketplace.id })
  app.server.reset()
  held.writeHead(404).end()
  await refreshing
  assert.deepEqual((await app.list()).marketplaces, [])
})

test('a search covers every marketplace, by all its words in any case, with names first', async (t) => {
  const app = await startShop(t)
  const described = (name, description) => ({ name, description, source: './p' })
  const folderOf = (...entries) => directorySource(t, { ...catalogue(...entries), ...under('p', plugin('p')) })
  await app.add(folderOf(described('diary', 'Keeps Notes for the ÉQUIPE'), described('notes-plus', 'More')))
  const second = folderOf(described('notes', 'Plain'), { name: 'lost', source: './missing' })
  const marketplace = await app.add(second)
  assert.deepEqual(await app.names(' NOTES '), ['notes', 'notes-plus', 'diary'])
  assert.deepEqual([await app.names('équipe diary'), await app.names('.*')], [['diary'], []])
  assert.match((await app.list('lost')).entries[0].unavailable, /missing/)
  await rejection(app.list('x'.repeat(2000)), 'INVALID_REQUEST')

  writeTree(second.path, catalogue(described('fresh', 'New')))
  await app.refresh(marketplace)
  assert.deepEqual(await app.names(), ['diary', 'notes-plus', 'fresh'])
})

const ROOMY = { 'the full preset': {}, 'a raised limit': { ...STRICT, limits: { configBytes: 16 << 20 } } }

for (const [setting, options] of Object.entries(ROOMY)) {
  test(`a catalogue of 10,000 entries is saved whole and searched after a restart, with ${setting}`, async (t) => {
    const app = await startShop(t, {}, options)
    const tool = app.server.repository('acme/tool', plugin('tool'))
    const sha = tool.git(['rev-parse', 'main'])
    const entries = Array.from({ length: 10_000 }, (_, index) => ({
      ...elsewhere(`tool-${index}`, tool, { sha }),
      description: `Number ${index}. ${'It does what a plugin of its kind is expected to do. '.repeat(3)}`,
    }))
    await app.add(app.server.repository('acme/shop', catalogue(...entries)).source)
    await app.restart()
    assert.equal((await app.names()).length, 10_000)
    assert.deepEqual(await app.names('number 9999'), ['tool-9999'])
    const pluginId = await app.install('tool-9999')
    assert.equal((await app.list('tool-9999')).entries[0].installedAs, pluginId)
  })
}
