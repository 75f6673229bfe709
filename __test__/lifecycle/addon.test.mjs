import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { openEngine, PluginError } from 'agent-plugin-engine'
import {
  ALL,
  directorySource,
  inspect,
  install,
  pluginFiles,
  rejection,
  startEngine,
  tempDir,
} from '../support/engine.mjs'
import { failureCode, runScript, startWithGit } from '../support/review.mjs'
import { revisionFiles } from '../support/revisions.mjs'

test('CommonJS and ESM get the same exports', () => {
  assert.deepEqual({ ...createRequire(import.meta.url)('agent-plugin-engine') }, { openEngine, PluginError })
})

test('a bad request rejects with the field at fault, even from a call that replies with a result', async (t) => {
  const { engine } = await startEngine(t)
  const source = { kind: 'directory', path: tempDir(t) }
  const cases = [
    ['plugins.enable', {}, 'pluginId'],
    ['plugins.enable', { pluginId: 7 }, 'pluginId'],
    ['plugins.list', { extra: 1 }, 'extra'],
    ['plugins.list', null, 'request'],
    ['plugins.list', { big: 1n }, 'request'],
    ['plugins.installUser', { operationId: 'x', selection: { ...ALL, mcp: 'yes' } }, 'selection.mcp'],
    ['plugins.installUser', { operationId: 'x', selection: { skills: true, hooks: true } }, 'selection.mcp'],
    ['plugins.inspectSource', { source }, 'requestId'],
    ['plugins.inspectSource', { source: { ...source, kind: 'npm' }, requestId: 'r' }, 'source.kind'],
    ['plugins.inspectSource', { source: { ...source, dialect: 'unknown' }, requestId: 'r' }, 'source.dialect'],
    ['plugins.inspectSource', { source: { kind: 'git' }, requestId: 'r' }, 'source.url'],
    ['plugins.nothing', {}, 'channel'],
  ]
  for (const [channel, request, field] of cases) {
    const { details, message } = await rejection(engine.invoke(channel, request), 'INVALID_REQUEST')
    assert.equal(details.field, field, message)
    assert.ok(message.includes(field), message)
  }
})

test('a bad option is named', async (t) => {
  const dataDir = tempDir(t)
  const cases = [
    [{}, 'dataDir'],
    [{ dataDir: '' }, 'dataDir'],
    [{ dataDir, secretKey: new Uint8Array(16) }, 'secretKey'],
    [{ dataDir, limits: { entries: 0 } }, 'limits.entries'],
    [{ dataDir, limits: { entires: 1 } }, 'limits.entires'],
    [{ dataDir, network: { proxy: 'not an address' } }, 'network.proxy'],
    [{ dataDir, network: { extraCaPem: ['not a certificate'] } }, 'network.extraCaPem'],
  ]
  for (const [options, field] of cases) {
    const { details } = await rejection(openEngine(options), 'INVALID_REQUEST')
    assert.ok(details.field.startsWith(field), details.field)
  }
})

test('a failed operation is reported inside its result', async (t) => {
  const { engine } = await startEngine(t)
  for (const call of ['enable', 'disable', 'uninstallUser', 'rollback']) {
    assert.equal(await failureCode(engine.plugins[call]({ pluginId: '../unknown' })), 'NOT_FOUND')
  }
})

test('a panic rejects its own call, and the engine carries on', async (t) => {
  const { engine } = await startEngine(t)
  const error = await engine.invoke('debug.panic').then(assert.fail, (reason) => reason)
  if (error.details.field === 'channel') return t.skip('only a debug build has a call that panics')
  assert.equal(error.code, 'INTERNAL')
  assert.equal((await install(engine, directorySource(t, pluginFiles()))).enabled, true)
})

test('a reply keeps its text, whether that is ASCII, Latin-1 or more', async (t) => {
  const { engine } = await startEngine(t)
  for (const description of ['plain', 'é at the start', 'ÿ and ¡ at the end é', 'é then Ā', `${'a'.repeat(100)}é🎉`]) {
    const { package: found } = await inspect(engine, directorySource(t, pluginFiles({}, { description })))
    assert.equal(found.description, description)
  }
})

test('closing twice is safe, and later calls are refused', async (t) => {
  const { engine } = await startEngine(t)
  await Promise.all([engine.close(), engine.close()])
  await rejection(engine.plugins.list(), 'ENGINE_CLOSED')
  await rejection(engine.plugins.enable({ pluginId: 'x' }), 'ENGINE_CLOSED')
})

test('a listener that throws harms no other, and one that is removed hears nothing', async (t) => {
  const { engine } = await startEngine(t)
  const heard = []
  const removed = () => heard.push('removed')
  const faulty = () => {
    engine.off('event', faulty)
    throw new Error('expected by the test')
  }
  engine.on('event', faulty).on('event', removed).off('event', removed)
  engine.on('event', ({ change }) => change && heard.push(change))
  const warned = once(process, 'warning')
  await install(engine, directorySource(t, pluginFiles()))
  assert.deepEqual(heard, ['installed', 'enabled'])
  assert.equal((await warned)[0].name, 'PluginListenerWarning')
})

test("an engine's log reaches its own listeners as events, and no other engine's", async (t) => {
  const [busy, idle] = [await startEngine(t), await startEngine(t)]
  const { id } = await install(busy.engine, directorySource(t, pluginFiles()))
  const mentions = ({ events }) => events.filter(({ type, message }) => type === 'log' && message.includes(id))
  assert.deepEqual(Object.keys(mentions(busy)[0]), ['type', 'level', 'target', 'message'])
  assert.deepEqual(mentions(idle), [])
})

test('neither a listener nor a running server keeps Node alive', async (t) => {
  assert.equal(await runScript(t, 'listen').output, 'listening')
  assert.equal(await runScript(t, 'serve', { source: directorySource(t, revisionFiles('one')) }).output, '1')
})

test('a pending call keeps Node alive until it ends', async (t) => {
  const { server } = await startWithGit(t)
  server.stall()
  const options = { network: server.network, limits: { stallMs: 500 } }
  assert.equal(
    await runScript(t, 'inspect', { options, source: server.repository('acme/tools').source }).output,
    'TIMEOUT',
  )
})
