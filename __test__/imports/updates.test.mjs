import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { ALL, directorySource, install, pluginFiles, startEngine, succeeded, until } from '../support/engine.mjs'
import { addServer, configFile, pasted, pastedServer, startLocal, startReviewer } from '../support/imports.mjs'
import { serverHandle } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'

/** A pasted server that is installed with `KEY=one`. `seen` gives the key and the arguments that it now runs with. */
async function installed(t) {
  const app = await startLocal(t)
  const handle = await addServer(app.engine, app.source({ KEY: 'one' }))
  return {
    ...app,
    ...handle,
    update: (source) => install(app.engine, source, { pluginId: handle.pluginId }),
    count: async () => (await app.engine.plugins.list()).plugins.length,
    async seen() {
      const { env, args } = await app.processOf(handle)
      return [env.KEY, ...args]
    },
  }
}

test('the same text again, or the stored one, is the installed plugin and adds nothing', async (t) => {
  const { engine, source, review, pluginId, plugin, count, seen } = await installed(t)
  const { userPlugin } = await plugin()
  for (const again of [source({ KEY: 'one' }), userPlugin.source]) {
    const { installedAs, digest } = await review(again)
    assert.deepEqual([installedAs, digest], [pluginId, userPlugin.digest])
    assert.equal((await install(engine, again)).id, pluginId)
  }
  assert.deepEqual([await count(), await seen()], [1, ['one']])
})

test('two installs of one text at once give one plugin', async (t) => {
  const { engine, source } = await startLocal(t)
  const [a, b] = await Promise.all([1, 2].map(() => install(engine, source({ KEY: 'one' }), { enable: false })))
  assert.equal(a.id, b.id)
})

test('the same server with another key is a second plugin, and the first keeps its own', async (t) => {
  const { engine, source, seen, processOf, count } = await installed(t)
  await seen()
  const second = await addServer(engine, source({ KEY: 'two' }))
  assert.deepEqual([(await processOf(second)).env.KEY, await count()], ['two', 2])
})

test('installedAs names the plugin of that name, from a text, a file or a folder, until it is removed', async (t) => {
  const { engine, review } = await startReviewer(t)
  const file = (name) => configFile(t, 'mcp.json', { [name]: { command: 'node' } })
  for (const [source, other] of [
    [pasted('npx notes'), pasted('npx notes', { name: 'other' })],
    [file('first'), file('second')],
    [directorySource(t, pluginFiles()), directorySource(t, pluginFiles({}, { name: 'other' }))],
  ]) {
    assert.equal((await review(source)).installedAs, undefined)
    const { id } = await install(engine, source, { enable: false })
    assert.deepEqual([(await review(source)).installedAs, (await review(other)).installedAs], [id, undefined])
    await succeeded(engine.plugins.uninstallUser({ pluginId: id }))
    assert.equal((await review(source)).installedAs, undefined)
  }
})

test('a file that has gained a server is still the installed plugin', async (t) => {
  const { engine, review } = await startReviewer(t)
  const source = configFile(t, 'mcp.json', { a: { command: 'node' } })
  const { id } = await install(engine, source, { enable: false })
  fs.writeFileSync(source.path, JSON.stringify({ a: { command: 'node' }, b: { command: 'deno' } }))
  assert.equal((await review(source)).installedAs, id)
})

test('a new key alone is listed as a change, and reaches the server', async (t) => {
  const { engine, source, pluginId, seen } = await installed(t)
  const review = (KEY) => engine.plugins.reviewUpdate({ pluginId, source: source({ KEY }), requestId: KEY })
  assert.doesNotMatch(JSON.stringify((await review('one')).changes), /"values"/)
  const { prepared, changes } = await review('two')
  assert.match(JSON.stringify(changes), /"values"/)
  assert.deepEqual(await seen(), ['one'])
  await succeeded(engine.plugins.installUser({ pluginId, operationId: prepared.operationId, selection: ALL }))
  assert.deepEqual(await seen(), ['two'])
})

test('a rollback brings back the earlier command with its own key', async (t) => {
  const { engine, source, pluginId, update, seen } = await installed(t)
  await update(source({ KEY: 'two' }, '--fast'))
  assert.deepEqual(await seen(), ['two', '--fast'])
  await succeeded(engine.plugins.rollback({ pluginId }))
  assert.deepEqual(await seen(), ['one'])
})

test('an update from the stored text keeps the saved key', async (t) => {
  const { plugin, update, seen } = await installed(t)
  await update((await plugin()).userPlugin.source)
  assert.deepEqual(await seen(), ['one'])
})

test('a value that the new text empties is no longer sent', async (t) => {
  const { source, update, seen } = await installed(t)
  await update(source({ KEY: '' }))
  assert.deepEqual(await seen(), [''])
})

test('a saved key does not follow an update to another address', async (t) => {
  const { engine } = await startEngine(t)
  const [first, second] = [await mockServer(t, 'http'), await mockServer(t, 'http')]
  const at = ({ config }, key) => pastedServer({ ...config, headers: { Authorization: `Bearer ${key}` } })
  const { pluginId, echo, missing } = await addServer(engine, at(first, 'sesame'))
  await echo()
  await install(engine, at(second, '${TOKEN}'), { pluginId })
  assert.deepEqual([await missing(), second.requests], [['TOKEN'], []])
})

test('a changed file takes effect only through an update, which reads it again', async (t) => {
  const { engine, entry, processOf } = await startLocal(t)
  const source = configFile(t, 'mcp.json', { main: entry({ KEY: 'one' }) })
  const handle = await addServer(engine, source)
  const { pluginId } = handle
  fs.writeFileSync(source.path, JSON.stringify({ main: entry({ KEY: 'two' }) }))
  assert.equal((await processOf(handle)).env.KEY, 'one')
  const { operationId } = (await engine.plugins.reviewUpdate({ pluginId, requestId: 'update' })).prepared
  await succeeded(engine.plugins.installUser({ pluginId, operationId, selection: ALL }))
  assert.equal((await processOf(handle)).env.KEY, 'two')
})

test('the values outlast the engine', async (t) => {
  const { engine, dataDir, pluginId, processOf, seen } = await installed(t)
  await seen()
  await engine.close()
  const next = await startEngine(t, { dataDir })
  assert.equal((await processOf(serverHandle(next.engine, pluginId))).env.KEY, 'one')
})

test('removal ends the server and forgets its values', async (t) => {
  const { engine, server, plugin, pluginId, seen } = await installed(t)
  await seen()
  const { source } = (await plugin()).userPlugin
  await succeeded(engine.plugins.uninstallUser({ pluginId }))
  await until(() => server.peer.ended)
  assert.deepEqual(await (await addServer(engine, source)).missing(), ['KEY'])
})
