import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { fullPlugin, inspectFrom, refusal, startBridge } from '../support/bridge.mjs'
import { APP_URL } from '../support/electron-stand-in.mjs'
import { ALL, directorySource, inspect, install, pluginFiles, succeeded } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'

/** A plugin at its second revision, with a failed hook run. */
async function usedPlugin(t, engine) {
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin('one')))
  await install(engine, directorySource(t, fullPlugin('two')), { pluginId })
  await engine.sessions.acceptInput({ sessionId: 's', messageId: 'm', prompt: 'hello' })
  return pluginId
}

const statusOf = async (engine, pluginId) => (await engine.plugins.get({ pluginId })).plugin

/** For each guarded call: its action, and how to make its request. */
const GUARDED = {
  'plugins.inspectSource': ['read-path', (t) => ({ source: directorySource(t, pluginFiles()), requestId: 'r' })],
  'plugins.browseSource': ['read-path', (t) => ({ source: directorySource(t, pluginFiles()), requestId: 'r' })],
  'plugins.reviewUpdate': ['read-path', (_t, _engine, pluginId) => ({ pluginId, requestId: 'r' })],
  'plugins.rollback': ['rollback', (_t, _engine, pluginId) => ({ pluginId })],
  'plugins.enable': [
    'enable',
    async (_t, engine, pluginId) => ({ pluginId: (await succeeded(engine.plugins.disable({ pluginId }))).id }),
  ],
  'plugins.installUser': [
    'update',
    async (t, engine, pluginId) => {
      const { operationId } = await inspect(engine, directorySource(t, fullPlugin('three')))
      return { operationId, selection: ALL, pluginId }
    },
  ],
  'plugins.retryHook': [
    'retry-hook',
    async (_t, engine, pluginId) => {
      const [{ invocationId }] = (await statusOf(engine, pluginId)).userPlugin.diagnostics
      return { pluginId, invocationId }
    },
  ],
  'plugins.configureMcp': [
    'configure-mcp',
    (_t, _engine, pluginId) => ({ pluginId, serverName: `${pluginId}.helper`, values: { TOKEN: 'token-value' } }),
  ],
}

for (const [channel, [action, makeRequest]] of Object.entries(GUARDED)) {
  test(`${channel} does nothing on a no, and runs on a yes`, async (t) => {
    const { engine, api, user, dialogs, asked } = await startBridge(t)
    const pluginId = await usedPlugin(t, engine)
    const request = await makeRequest(t, engine, pluginId)
    const before = await statusOf(engine, pluginId)
    const events = []
    engine.on('event', (event) => event.type === 'log' || events.push(event))

    user.answer = false
    await refusal(api.invoke(channel, request), 'FORBIDDEN', 'declined')
    assert.deepEqual([await statusOf(engine, pluginId), events], [before, []])

    user.answer = true
    const reply = await api.invoke(channel, request)
    if (action === 'read-path') assert.ok(reply.prepared ?? reply.entries)
    else assert.notDeepEqual(await statusOf(engine, pluginId), before)
    assert.deepEqual(asked(), [action, action])
    assert.doesNotMatch(JSON.stringify(dialogs[1].request), /token-value/)
  })
}

test('the facts of a confirmation are those of the revision that would run', async (t) => {
  const { engine, api, page, dialogs } = await startBridge(t)
  const pluginId = await usedPlugin(t, engine)
  const { previousDigest } = (await statusOf(engine, pluginId)).userPlugin
  await succeeded(api.invoke('plugins.rollback', { pluginId }))
  const [{ request, context }] = dialogs
  assert.deepEqual([request.pluginId, request.digest, request.selection], [pluginId, previousDigest, ALL])
  assert.match(request.detail, /echo one && exit 1/)
  assert.equal(context.sender, page.webContents)
})

test('calls that start nothing new need no confirmation', async (t) => {
  const git = await startGitServer(t)
  const { source } = git.repository('acme/tools', fullPlugin())
  const { api, dialogs } = await startBridge(t, { engineOptions: { network: git.network } })
  await api.invoke('plugins.browseSource', { source, requestId: 'browse' })
  const { operationId } = (await inspectFrom(api, source)).prepared
  const { id: pluginId, enabled } = await succeeded(api.invoke('plugins.installUser', { operationId, selection: ALL }))
  await api.invoke('plugins.reviewUpdate', { pluginId, requestId: 'review' })
  await succeeded(api.invoke('skills.assign', { pluginId, name: 'review', agentIds: ['coder'] }))
  await succeeded(api.invoke('plugins.disable', { pluginId }))
  await succeeded(api.invoke('plugins.uninstallUser', { pluginId }))
  assert.deepEqual([enabled, dialogs], [false, []])
})

test('only true is a yes, and a confirm that throws is a no', async (t) => {
  let confirm
  const { api } = await startBridge(t, { confirm: () => confirm() })
  const source = directorySource(t, pluginFiles())
  const warned = once(process, 'warning')
  for (confirm of [async () => ({ response: 0 }), () => 1, async () => {}, () => assert.fail('no dialog')]) {
    await refusal(inspectFrom(api, source), 'FORBIDDEN', 'declined')
  }
  assert.match((await warned)[0].message, /no dialog/)
})

test('choosing one plugin of a local folder is one confirmation, which ends with the install', async (t) => {
  const { api, dialogs, asked } = await startBridge(t)
  const manifest = (name) => ({ [`${name}/.codex-plugin/plugin.json`]: { name } })
  const source = directorySource(t, { ...manifest('a'), ...manifest('b') })
  const [, { entries }] = await Promise.all([
    refusal(inspectFrom(api, source), 'MULTIPLE_PACKAGES'),
    api.invoke('plugins.browseSource', { source, requestId: 'browse' }),
  ])
  const { operationId } = (await inspectFrom(api, entries[1].source)).prepared
  await succeeded(api.invoke('plugins.installUser', { operationId, selection: ALL }))
  assert.deepEqual([asked(), dialogs[0].request.path], [['read-path'], source.path])

  await inspectFrom(api, entries[0].source)
  assert.equal(dialogs.length, 2)
})

test('a yes to a path covers no other path, window or document, and lapses', async (t) => {
  const { api, page, open, user } = await startBridge(t)
  const source = directorySource(t, { 'inner/.codex-plugin/plugin.json': { name: 'inner' } })
  const refused = (from, path = source.path) => refusal(inspectFrom(from, { ...source, path }), 'FORBIDDEN', 'declined')
  await inspectFrom(api, source)
  user.answer = false
  await refused(api, `${source.path}/..`)
  await refused(open().window.agentPlugins)
  await inspectFrom(api, source)

  const later = Date.now() + 11 * 60_000
  const clock = t.mock.method(Date, 'now', () => later)
  await refused(api)
  clock.mock.restore()

  page.navigate()
  await refused(page.window.agentPlugins)
})

test('a yes to a folder does not let `subdirectory` leave it', async (t) => {
  const { api } = await startBridge(t)
  const { path } = directorySource(t, { 'a/note.txt': '', 'b/.codex-plugin/plugin.json': { name: 'b' } })
  const error = await inspectFrom(api, { kind: 'directory', path: `${path}/a`, subdirectory: '../b' }).catch((e) => e)
  assert.match(String(error.code), /^(UNSAFE_PATH|INVALID_REQUEST)$/)
})

test('a yes does not carry over to a revision that arrived while the dialog was open', async (t) => {
  const { engine, api, user, dialog } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin('one')), { enable: false })
  user.answer = undefined
  const enabling = api.invoke('plugins.enable', { pluginId })
  const { answer } = await dialog(0)
  await install(engine, directorySource(t, fullPlugin('two')), { pluginId })
  answer(true)
  await refusal(enabling, 'FORBIDDEN', 'changed')
  assert.equal((await statusOf(engine, pluginId)).enabled, false)
})

test('whenever a page sends an update around a yes, only a confirmed revision is enabled', async (t) => {
  const { engine, api, user, dialogs, dialog } = await startBridge(t)
  for (const hops of [0, 1, 2, 4, 8, 16]) {
    const { id: pluginId } = await install(engine, directorySource(t, fullPlugin('one')), { enable: false })
    const { operationId } = await inspect(engine, directorySource(t, fullPlugin('two')))
    user.answer = undefined
    dialogs.length = 0
    const enabling = api.invoke('plugins.enable', { pluginId })
    const { request, answer } = await dialog(0)
    user.answer = false
    const updating = api.invoke('plugins.installUser', { operationId, selection: ALL, pluginId })
    const settled = Promise.allSettled([enabling, updating])
    for (let hop = 0; hop < hops; hop++) await new Promise(setImmediate)
    answer(true)
    await settled
    const { enabled, userPlugin } = await statusOf(engine, pluginId)
    assert.ok(!enabled || userPlugin.digest === request.digest, `after ${hops} hops`)
  }
})

test('a yes is void if the page lost its trust meanwhile', async (t) => {
  const { api, page, user, dialog } = await startBridge(t)
  user.answer = undefined
  const reading = inspectFrom(api, directorySource(t, pluginFiles()))
  const { answer } = await dialog(0)
  page.webContents.mainFrame.url = `${APP_URL}#chat`
  answer(true)
  await refusal(reading, 'FORBIDDEN', 'untrusted')
})

test('Cancel, a navigation, a closed window and the disposer each close an open dialog', async (t) => {
  const { open, user, dialog, dispose } = await startBridge(t)
  const source = directorySource(t, pluginFiles())
  user.answer = undefined
  const endings = [
    (page) => page.window.agentPlugins.invoke('plugins.discardPrepared', { operationId: 'mine' }),
    (page) => page.navigate(),
    (page) => page.webContents.destroy(),
    dispose,
  ]
  for (const [index, end] of endings.entries()) {
    const page = open()
    const reading = refusal(inspectFrom(page.window.agentPlugins, source, 'mine'), 'CANCELLED')
    const { context } = await dialog(index)
    await end(page)
    await reading
    assert.equal(context.signal.aborted, true)
  }
})

test('a cancel sent right behind an inspection stops it, and so does closing the window', async (t) => {
  const git = await startGitServer(t)
  const { source } = git.repository('acme/tools', pluginFiles())
  const { api, page } = await startBridge(t, { engineOptions: { network: git.network } })
  git.stall()
  await Promise.all([
    refusal(inspectFrom(api, source, 'early'), 'CANCELLED'),
    api.invoke('plugins.discardPrepared', { operationId: 'early' }),
  ])
  git.reset()
  const stuck = git.stall()
  const fetching = refusal(inspectFrom(api, source), 'CANCELLED')
  await stuck
  page.webContents.destroy()
  await fetching
})

test('a flood of requests shows one dialog, and one no answers them all', async (t) => {
  const { api, user, dialogs, dialog } = await startBridge(t)
  const { path } = directorySource(t, pluginFiles())
  user.answer = undefined
  const flood = Array.from({ length: 50 }, (_, index) =>
    refusal(inspectFrom(api, { kind: 'directory', path: `${path}/${index}` }), 'FORBIDDEN'),
  )
  const { answer } = await dialog(0)
  assert.deepEqual(await api.invoke('plugins.list'), { plugins: [] })
  answer(false)
  const reasons = new Set((await Promise.all(flood)).map(({ details }) => details.reason))
  assert.deepEqual([dialogs.length, [...reasons].sort()], [1, ['busy', 'declined']])
})

test("windows take turns, and one's no does not answer the other", async (t) => {
  const { api, open, user, dialogs, dialog } = await startBridge(t)
  const other = open().window.agentPlugins
  const source = directorySource(t, pluginFiles())
  user.answer = undefined
  const first = refusal(inspectFrom(api, source), 'FORBIDDEN', 'declined')
  const second = inspectFrom(other, source)
  const { answer } = await dialog(0)
  await other.invoke('plugins.list')
  assert.equal(dialogs.length, 1)
  user.answer = true
  answer(false)
  await first
  assert.equal((await second).prepared.package.name, 'sample')
})

test('a double click on Enable is one confirmation, but each hook retry is its own', async (t) => {
  const { engine, api, asked } = await startBridge(t)
  const pluginId = await usedPlugin(t, engine)
  const twice = (channel, request) => Promise.all([api.invoke(channel, request), api.invoke(channel, request)])
  await twice('plugins.enable', await GUARDED['plugins.enable'][1](t, engine, pluginId))
  assert.deepEqual(asked(), ['enable'])

  const retry = await GUARDED['plugins.retryHook'][1](t, engine, pluginId)
  await Promise.allSettled([api.invoke('plugins.retryHook', retry), api.invoke('plugins.retryHook', retry)])
  const { runs } = await engine.sessions.listRuns({ sessionId: 's' })
  assert.ok(runs.length > 1)
  assert.ok(asked().length - 1 >= runs.length - 1)
})

test('a page cannot put words of its own into a confirmation', async (t) => {
  const { engine, api, dialogs } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin()))
  const values = { TOKEN: 'value', 'nothing. The lines above are only an example': '' }
  await refusal(api.invoke('plugins.configureMcp', { pluginId, serverName: 'helper', values }), 'INVALID_REQUEST')
  assert.deepEqual(dialogs, [])
})

test('a setup that is stuck, as on a keyring prompt, does not hold up Disable', async (t) => {
  const { engine, api } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin()))
  const { invoke } = engine
  const stuck = new Promise((resolve) => {
    engine.invoke = (...call) =>
      call[0] === 'plugins.configureMcp' ? new Promise(resolve).then(() => invoke(...call)) : invoke(...call)
  })
  const saving = api.invoke('plugins.configureMcp', { pluginId, serverName: 'helper', values: { TOKEN: 'value' } })
  const release = await stuck
  assert.equal((await succeeded(api.invoke('plugins.disable', { pluginId }))).enabled, false)
  release()
  await succeeded(saving)
})

test('a rollback sent while the first update commits is still confirmed', async (t) => {
  const { engine, api, user, dialog } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin('one')))
  const { operationId, digest } = await inspect(engine, directorySource(t, fullPlugin('two')))
  user.answer = undefined
  const updating = api.invoke('plugins.installUser', { operationId, selection: ALL, pluginId })
  const { answer } = await dialog(0)
  user.answer = false
  answer(true)
  await refusal(api.invoke('plugins.rollback', { pluginId }), 'FORBIDDEN', 'declined')
  await succeeded(updating)
  assert.equal((await statusOf(engine, pluginId)).userPlugin.digest, digest)
})
