import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  ALL,
  directorySource,
  inspect,
  install,
  isAlive,
  pluginFiles,
  rejection,
  startEngine,
  succeeded,
  until,
  writeTree,
} from '../support/engine.mjs'
import { failureCode, foldersIn, reviewUpdate, snapshotOf } from '../support/review.mjs'
import {
  allOf,
  contextFor,
  NEEDS_TOKEN,
  NOTHING,
  offered,
  PATIENT,
  probe,
  revisionFiles,
  startInstalled,
} from '../support/revisions.mjs'

test('a plugin installs disabled, offers its parts once enabled, and withdraws them when disabled', async (t) => {
  const { engine, events } = await startEngine(t, { limits: PATIENT })
  const {
    operationId,
    source,
    digest,
    package: found,
  } = await inspect(engine, directorySource(t, revisionFiles('one')))
  const plugin = await succeeded(engine.plugins.installUser({ operationId, selection: ALL }))
  const pluginId = plugin.id
  assert.match(pluginId, /^user\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/)
  assert.deepEqual(plugin, {
    id: pluginId,
    name: 'sample',
    version: '1.0.0',
    publisher: '',
    installed: true,
    enabled: false,
    mcpServers: [{ serverId: `${pluginId}.probe`, enabled: false, running: false, state: 'stopped' }],
    userPlugin: {
      source,
      digest,
      package: found,
      selection: ALL,
      setup: { [`${pluginId}.probe`]: [] },
      assignments: {},
      components: ['skill:greet', 'command:go', `hook:${found.hooks[0].id}`, 'server:probe'].map((name) => ({
        name,
        runs: false,
        reason: 'The plugin is disabled.',
      })),
      diagnostics: [],
    },
  })
  assert.deepEqual(await engine.plugins.list(), { plugins: [plugin] })
  assert.deepEqual(await engine.invoke('plugins.get', { pluginId }), { plugin })
  assert.deepEqual(await offered(engine), NOTHING)

  for (const _ of [1, 2]) assert.equal((await succeeded(engine.plugins.enable({ pluginId }))).enabled, true)
  assert.deepEqual(await offered(engine), allOf('one'))
  const { pid } = await probe(engine, pluginId)

  for (const _ of [1, 2]) assert.equal((await succeeded(engine.plugins.disable({ pluginId }))).enabled, false)
  assert.equal(isAlive(pid), false)
  assert.deepEqual(await offered(engine), NOTHING)
  await engine.plugins.uninstallUser({ pluginId })
  assert.deepEqual(
    events.filter(({ type }) => type === 'plugin.changed'),
    ['installed', 'enabled', 'disabled', 'removed'].map((change) => ({ type: 'plugin.changed', pluginId, change })),
  )
})

for (const [part, keys] of Object.entries({ skills: ['skills', 'prompts'], hooks: ['context'], mcp: ['tools'] })) {
  test(`selecting only ${part} offers nothing else`, async (t) => {
    const { engine } = await startEngine(t, { limits: PATIENT })
    const selection = { skills: false, hooks: false, mcp: false, [part]: true }
    await install(engine, directorySource(t, revisionFiles('one')), { selection })
    assert.deepEqual(await offered(engine), {
      ...NOTHING,
      ...Object.fromEntries(keys.map((key) => [key, allOf('one')[key]])),
    })
  })
}

test('what is installed is what was inspected, whatever happens to the source afterwards', async (t) => {
  const { engine } = await startEngine(t, { limits: PATIENT })
  const source = directorySource(t, revisionFiles('one'))
  const { operationId } = await inspect(engine, source)
  writeTree(source.path, revisionFiles('two'))
  const { id } = await succeeded(engine.plugins.installUser({ operationId, selection: ALL }))
  await engine.plugins.enable({ pluginId: id })
  assert.deepEqual(await offered(engine), allOf('one'))
})

test('a plugin, its setup and its assignments come back after a restart with the source gone', async (t) => {
  const { engine, dataDir, source, pluginId, serverName } = await startInstalled(t, NEEDS_TOKEN)
  await succeeded(engine.plugins.configureMcp({ pluginId, serverName, values: { TOKEN: 'saved' } }))
  await succeeded(engine.skills.assign({ pluginId, name: 'greet', agentIds: ['coder'] }))
  await install(engine, directorySource(t, revisionFiles('off')), { enable: false })
  const summary = async (from) =>
    (await from.plugins.list()).plugins.map(({ id, enabled, userPlugin }) => ({ id, enabled, userPlugin }))
  const before = await summary(engine)
  await engine.close()
  fs.rmSync(source.path, { recursive: true })

  const { engine: reopened } = await startEngine(t, { dataDir, limits: PATIENT })
  assert.deepEqual(await summary(reopened), before)
  await rejection(reviewUpdate(reopened, pluginId), 'SOURCE_UNAVAILABLE')
  assert.deepEqual(await offered(reopened), allOf('one'))
  assert.equal((await probe(reopened, pluginId)).token, 'saved')
})

test('uninstalling stops the server and removes the snapshot, data, assignments and setup', async (t) => {
  const { engine, dataDir, source, pluginId, serverName } = await startInstalled(t, NEEDS_TOKEN)
  await engine.plugins.configureMcp({ pluginId, serverName, values: { TOKEN: 'saved' } })
  await engine.skills.assign({ pluginId, name: 'greet', agentIds: [] })
  await contextFor(engine)
  const { pid } = await probe(engine, pluginId)

  assert.deepEqual(await engine.plugins.uninstallUser({ pluginId }), { result: { ok: true } })
  assert.equal(isAlive(pid), false)
  assert.deepEqual([await engine.plugins.get({ pluginId }), await offered(engine)], [{}, NOTHING])
  await until(() => [...foldersIn(dataDir, 'snapshots'), ...foldersIn(dataDir, 'data')].length === 0)
  const { id, userPlugin } = await install(engine, source)
  assert.deepEqual([userPlugin.assignments, userPlugin.setup], [{}, { [`${id}.probe`]: ['TOKEN'] }])
})

test('two installs of one package are independent', async (t) => {
  const { engine, source, pluginId } = await startInstalled(t)
  await install(engine, source)
  await engine.plugins.uninstallUser({ pluginId })
  assert.deepEqual(await offered(engine), allOf('one'))
})

test('a changed snapshot is not enabled until it is restored or installed again', async (t) => {
  const { engine, dataDir, source, plugin, pluginId } = await startInstalled(t)
  const label = path.join(snapshotOf(dataDir, plugin), 'label.txt')
  const tamper = async () => {
    await engine.plugins.disable({ pluginId })
    fs.writeFileSync(label, 'two')
    assert.equal(await failureCode(engine.plugins.enable({ pluginId })), 'SNAPSHOT_CHANGED')
    assert.deepEqual(await offered(engine), NOTHING)
  }
  await tamper()
  fs.writeFileSync(label, 'one')
  await succeeded(engine.plugins.enable({ pluginId }))
  await tamper()
  await install(engine, source, { pluginId, enable: true })
  assert.deepEqual(await offered(engine), allOf('one'))
})

test('a prepared package installs once, even when asked twice at the same time', async (t) => {
  const { engine } = await startEngine(t)
  const { operationId } = await inspect(engine, directorySource(t, pluginFiles()))
  const replies = await Promise.all([1, 2].map(() => engine.plugins.installUser({ operationId, selection: ALL })))
  assert.deepEqual(
    replies.map(({ result }) => result.code),
    [undefined, 'NOT_FOUND'],
  )
})

test('a prepared package that is discarded, pushed out or left at closing leaves no files', async (t) => {
  const { engine, dataDir } = await startEngine(t, { limits: { preparedPackages: 2 } })
  const source = directorySource(t, pluginFiles())
  const ids = []
  for (const _ of [1, 2, 3]) ids.push((await inspect(engine, source)).operationId)
  for (const _ of [1, 2]) assert.deepEqual(await engine.plugins.discardPrepared({ operationId: ids[1] }), {})
  for (const operationId of ids.slice(0, 2)) {
    assert.equal(await failureCode(engine.plugins.installUser({ operationId, selection: ALL })), 'NOT_FOUND')
  }
  await until(() => foldersIn(dataDir, 'staging').length === 1)
  await engine.close()
  assert.deepEqual(foldersIn(dataDir, 'staging'), [])
})

test('a prepared package expires by itself', async (t) => {
  const { engine, dataDir } = await startEngine(t, { limits: { preparedTtlMs: 50 } })
  const { operationId } = await inspect(engine, directorySource(t, pluginFiles()))
  await until(() => foldersIn(dataDir, 'staging').length === 0)
  assert.equal(await failureCode(engine.plugins.installUser({ operationId, selection: ALL })), 'NOT_FOUND')
})

test('calls made together take effect in the order made', async (t) => {
  const { engine, pluginId } = await startInstalled(t)
  const calls = ['disable', 'enable', 'disable', 'enable', 'disable'].map((call) => engine.plugins[call]({ pluginId }))
  assert.deepEqual(
    (await Promise.all(calls)).map(({ result }) => result.status.enabled),
    [false, true, false, true, false],
  )
  assert.deepEqual(await offered(engine), NOTHING)
})
