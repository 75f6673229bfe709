// The query of a download's address gives access to whoever has it, so it is a secret.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { CATALOGUE, plugin, shop, startShop } from '../marketplaces/support.mjs'
import { inspectFrom, startBridge } from '../support/bridge.mjs'
import { ALL, inspect, install, rejection, startEngine, succeeded } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { assertNoLeak } from '../support/mcp.mjs'
import { browse, reviewUpdate } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'
import { zipBytes } from '../support/zip.mjs'

const SIGNATURE = 'Qv7Lm2Xc9Rt4Hb8Nw3Zk6Jd'

/** Serves the ZIP of its `files` only to a request that has exactly `query`. */
function serveSigned(server, files, query = `sig=${SIGNATURE}`) {
  const download = { files, source: { kind: 'archive', url: `${server.origin}/signed.zip?${query}` } }
  server.intercept(
    ({ url }) => url.startsWith('/signed.zip'),
    ({ url }, response) =>
      url === `/signed.zip?${query}` ? response.end(zipBytes(download.files)) : response.writeHead(403).end(),
  )
  return download
}

const QUERIES = {
  'a signature': `sig=${SIGNATURE}`,
  'a signature among other fields': `v=1&X-Amz-Credential=a%2Fb&X-Amz-Signature=${SIGNATURE}&download=1`,
  'a bare token': SIGNATURE,
}

for (const [kind, query] of Object.entries(QUERIES)) {
  test(`a query with ${kind} is in no reply and no file, and still serves updates after a restart`, async (t) => {
    const app = await startShop(t)
    const download = serveSigned(app.server, plugin('tool'), query)
    const replies = [await inspect(app.engine, download.source), await browse(app.engine, download.source)]
    const { id: pluginId } = await install(app.engine, download.source)
    await assertNoLeak(app, [SIGNATURE], replies)
    await app.restart()
    download.files = plugin('tool', 'two')
    replies.push(await app.engine.plugins.checkUpdates({}), await reviewUpdate(app.engine, pluginId))
    replies.push(await update(app.engine, pluginId))
    assert.equal(await app.label(pluginId), 'two')
    replies.push(await app.engine.plugins.rollback({ pluginId }))
    await assertNoLeak(app, [SIGNATURE], replies)
  })
}

test('the source in a reply can be given back, and names the same plugin', async (t) => {
  const app = await startShop(t)
  const download = serveSigned(app.server, plugin('tool'))
  const { id, userPlugin } = await install(app.engine, download.source)
  await app.restart()
  for (const source of [userPlugin.source, download.source, (await browse(app.engine, download.source))[0].source]) {
    assert.equal((await inspect(app.engine, source)).installedAs, id)
    assert.equal((await reviewUpdate(app.engine, id, source)).changes.unchanged, true)
  }
})

test('the source in a reply cannot send its query to another address', async (t) => {
  const app = await startShop(t)
  const other = await startGitServer(t)
  const { source } = (await install(app.engine, serveSigned(app.server, plugin('tool')).source)).userPlugin
  app.server.reset()
  for (const url of [source.url.replace(app.server.origin, other.origin), source.url.replace('signed', 'other')]) {
    await rejection(inspect(app.engine, { ...source, url }), 'INVALID_REQUEST')
  }
  assert.deepEqual([app.server.requests, other.requests], [[], []])
})

test('a signed marketplace is refreshed and installed from, and its query is in no reply and no file', async (t) => {
  const app = await startShop(t)
  const download = serveSigned(app.server, shop({ alpha: 'one', beta: 'one' }))
  const marketplace = await app.add(download.source)
  await app.restart()
  const pluginId = await app.install('alpha')
  download.files = shop({ alpha: 'two' })
  const replies = [marketplace, await app.list(), await app.add(download.source), await app.refresh(marketplace)]
  assert.equal((await app.list()).marketplaces.length, 1)
  await update(app.engine, pluginId)
  assert.equal(await app.label(pluginId), 'two')
  await assertNoLeak(app, [SIGNATURE], replies)
})

test("a signed query in a catalogue's entry is in no reply and no file either", async (t) => {
  const app = await startShop(t)
  const { url } = serveSigned(app.server, plugin('tool')).source
  const listing = { name: 'acme', plugins: [{ name: 'tool', source: { source: 'archive', url } }] }
  await app.add(app.server.repository('acme/shop', { [CATALOGUE]: listing }).source)
  await app.restart()
  const pluginId = await app.install('tool')
  assert.equal((await app.list()).entries[0].installedAs, pluginId)
  await assertNoLeak(app, [SIGNATURE], await app.list())
})

test('neither a page nor its dialog is shown the query', async (t) => {
  const server = await startGitServer(t)
  const { api, dialogs } = await startBridge(t, { engineOptions: { network: server.network } })
  const { prepared } = await inspectFrom(api, serveSigned(server, plugin('tool')).source)
  const status = await succeeded(
    api.invoke('plugins.installUser', { operationId: prepared.operationId, selection: ALL }),
  )
  await succeeded(api.invoke('plugins.enable', { pluginId: status.id }))
  const shown = [prepared, status, await api.invoke('plugins.list', {}), dialogs.map(({ request }) => request)]
  assert.ok(dialogs.length > 0 && !JSON.stringify(shown).includes(SIGNATURE))
})

test('under another key the plugin still runs, and an update asks for the whole address', async (t) => {
  const { engine: first, server, dataDir } = await startShop(t)
  const { source } = serveSigned(server, plugin('tool'))
  const { id } = await install(first, source)
  await first.close()
  const { engine } = await startEngine(t, { dataDir, network: server.network, secretKey: new Uint8Array(32) })
  assert.equal((await engine.skills.list({})).skills.length, 1)
  assert.match((await rejection(reviewUpdate(engine, id), 'INVALID_REQUEST')).message, /whole address/)
  await update(engine, id, source)
  assert.equal((await reviewUpdate(engine, id)).changes.unchanged, true)
})

test('a query that only chooses a file stays readable', async (t) => {
  const app = await startShop(t)
  const { source } = serveSigned(app.server, plugin('tool'), 'ref=main&download=1')
  assert.equal((await install(app.engine, source)).userPlugin.source.url, source.url)
})
