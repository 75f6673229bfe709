import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSession } from 'agent-plugin-engine/agent'
import {
  directorySource,
  install,
  isAlive,
  pluginFiles,
  rejection,
  STRICT,
  skillFile,
  startEngine,
  succeeded,
  tempDir,
  until,
} from '../support/engine.mjs'
import { grantedServices, signedOutPlugin, signIn, startHosted } from '../support/hosted.mjs'
import { assertNoLeak, mcpFiles, QUICK_RESTARTS, runningMock, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, never, TRANSPORTS, text, tool } from '../support/mcp-server.mjs'
import { NEEDS_PYTHON } from '../support/needs.mjs'
import { runSql } from '../support/stored.mjs'

const LAZY = { mcpStart: 'lazy' }
const config = { env: { MODE: '${MODE:-usual}' } }
const alive = (server) => server.peers.filter(({ pid }) => isAlive(pid))

/** A newly opened engine whose lazy server has a saved list, and has been started once to make it. */
async function idleMock(t, transport, script, { limits, ...options } = {}) {
  const first = await runningMock(t, transport, script, { ...LAZY, ...options })
  const plugin = await first.reopen({ limits: { ...QUICK_RESTARTS, ...limits } })
  await plugin.reaches('idle')
  return { ...plugin, server: first.server }
}

/** Makes every start of `server` wait at its listing. Calling an item of the result lets that start finish. */
function holdStarts(server) {
  const held = []
  server.script.methods['tools/list'] = () =>
    new Promise((resolve) => held.push(() => resolve({ tools: [tool('echo')] })))
  return held
}

for (const transport of TRANSPORTS) {
  test(`a known ${transport} server is listed from disk, and five first calls share one start`, async (t) => {
    const { engine, serverName, server, echo, toolNames, status, states } = await idleMock(t, transport)
    assert.deepEqual(await toolNames(), ['echo'])
    assert.equal((await engine.mcp.listTools({ waitMs: 60_000 })).tools.length, 1)
    assert.equal((await engine.mcp.getServer({ serverName })).server.tools.length, 1)
    assert.deepEqual(await status(), { serverId: serverName, enabled: true, running: false, state: 'idle' })
    assert.equal(server.peers.length, 1)

    await Promise.all(['a', 'b', 'c', 'd', 'e'].map((word) => echo(word)))
    assert.deepEqual([server.peers.length, states().slice(-2)], [2, ['starting', 'running']])
  })

  test(`a quiet ${transport} server stops, keeps its tools, and starts again for a call`, async (t) => {
    const plugin = await startMock(t, transport, {}, { ...LAZY, limits: { mcpQuietMs: 30, mcpPingMs: 5 } })
    await plugin.reaches('idle')
    await until(() => plugin.server.peer.ended)
    assert.deepEqual(await plugin.toolNames(), ['echo'])
    await plugin.echo()
    await until(() => plugin.states().length === 6)
    assert.deepEqual(plugin.states(), ['starting', 'running', 'idle', 'starting', 'running', 'idle'])
    assert.ok(!plugin.events.some(({ type }) => type === 'mcp.listChanged'))
  })
}

test('without the option, a server is never idle, even if a lazy engine has saved its list', async (t) => {
  const first = await runningMock(t, 'stdio', {}, { ...STRICT, ...LAZY })
  const plugin = await first.reopen({ mcpStart: undefined, limits: { mcpQuietMs: 1 } })
  await plugin.reaches('running')
  await sleep(100)
  await plugin.echo()
  assert.deepEqual([first.server.peers.length, plugin.states().includes('idle')], [2, false])
})

test('the full preset is lazy, unless mcpStart says otherwise', async (t) => {
  const plugin = await (await runningMock(t, 'http')).reopen()
  await plugin.reaches('idle')
  await (await plugin.reopen({ mcpStart: 'eager' })).reaches('running')
})

test('a mode or a limit that could never work is refused', async (t) => {
  for (const options of [{ mcpStart: 'later' }, { limits: { mcpConcurrentStarts: 0 } }, { limits: { mcpPingMs: 0 } }]) {
    await rejection(startEngine(t, options), 'INVALID_REQUEST')
  }
})

test('a call that outlasts the quiet time is not cut short', async (t) => {
  const slow = () => sleep(200, text('done'))
  const { call } = await startMock(t, 'http', { tools: { slow } }, { ...LAZY, limits: { mcpQuietMs: 20 } })
  assert.deepEqual(await call('slow'), text('done'))
})

test('calls that arrive as the quiet time ends each run once', async (t) => {
  const { server, echo, reaches } = await startMock(t, 'http', {}, { ...LAZY, limits: { mcpQuietMs: 3 } })
  const words = Array.from({ length: 40 }, (_, index) => String(index))
  for (const word of words) {
    await echo(word)
    await sleep(Number(word) % 6)
  }
  await reaches('idle')
  await until(() => server.peers.every(({ ended }) => ended))
  const received = server.calls('echo').map(({ params }) => params.arguments.text)
  assert.deepEqual(received, words)
})

test('a call waits for the process that is stopping, so that two never run at once', async (t) => {
  const counts = []
  const { server, echo, reaches } = await idleMock(t, 'stdio', {}, { limits: { mcpQuietMs: 30 } })
  server.script.onPeer = (peer) => counts.push(alive(server).length) === 1 && peer.command('ignore', 'end of input')
  await echo()
  await reaches('idle')
  await echo()
  assert.deepEqual(counts, [1, 1])
})

test('a start lists the tools again: a change is announced and saved, and a lost tool is not found', async (t) => {
  const plugin = await idleMock(t, 'http', { tools: { old: () => text('old') } })
  const { server, events, pluginId, serverName } = plugin
  server.script.tools = { fresh: () => text('fresh') }
  assert.deepEqual(await plugin.toolNames(), ['echo', 'old'])
  await rejection(plugin.call('old'), 'NOT_FOUND')
  const changes = events.filter(({ type }) => type === 'mcp.listChanged')
  assert.deepEqual(changes, [{ type: 'mcp.listChanged', pluginId, serverName, list: 'tools' }])
  assert.deepEqual([await (await plugin.reopen()).toolNames(), server.peers.length], [['fresh'], 2])
})

for (const [name, change] of Object.entries({
  'an update': (plugin) => plugin.update(mcpFiles({ main: plugin.server.config }, {}, { version: '2.0.0' })),
  'a change of setup': (plugin) => plugin.configure({ MODE: 'other' }),
  'a restart': ({ engine, serverName }) => succeeded(engine.mcp.restart({ serverName })),
})) {
  test(`${name} starts an idle server once, to list its tools anew`, async (t) => {
    const plugin = await idleMock(t, 'stdio', {}, { config })
    plugin.server.script.tools.fresh = () => text('fresh')
    await change(plugin)
    await plugin.reaches('running')
    const names = await (await plugin.reopen()).toolNames()
    assert.deepEqual([names, plugin.server.peers.length], [['echo', 'fresh'], 2])
  })

  test(`a call that waits for a start goes to the process that ${name} brings`, async (t) => {
    const plugin = await idleMock(t, 'stdio', {}, { config })
    const held = holdStarts(plugin.server)
    const called = plugin.echo()
    await until(() => held.length)
    delete plugin.server.script.methods['tools/list']
    await Promise.all([change(plugin), called])
    assert.deepEqual([alive(plugin.server), plugin.server.calls('echo').length], [[plugin.server.peers[2]], 1])
  })
}

for (const [name, stop, code] of [
  ['a disable', ({ engine, pluginId }) => engine.plugins.disable({ pluginId }), 'SERVER_UNAVAILABLE'],
  ['closing the engine', ({ engine }) => engine.close(), 'ENGINE_CLOSED'],
]) {
  test(`${name} during a start ends the process and the call that waits`, async (t) => {
    const plugin = await idleMock(t, 'stdio')
    const held = holdStarts(plugin.server)
    const failed = rejection(plugin.echo(), code)
    await until(() => held.length)
    await Promise.all([stop(plugin), failed])
    assert.deepEqual([alive(plugin.server), plugin.server.calls('echo')], [[], []])
  })
}

test('tools stay listed during a start, and a server whose caller gave up goes idle again', async (t) => {
  const { server, call, toolNames, reaches } = await idleMock(t, 'http', {}, { limits: { mcpQuietMs: 30 } })
  const held = holdStarts(server)
  const controller = new AbortController()
  const cancelled = rejection(call('echo', {}, { signal: controller.signal }), 'CANCELLED')
  await until(() => held.length)
  assert.deepEqual(await toolNames(), ['echo'])
  controller.abort()
  await cancelled
  held[0]()
  await reaches('idle')
  assert.deepEqual(server.calls('echo'), [])
})

test('a disabled server offers nothing, and enabling it again starts nothing', async (t) => {
  const { engine, pluginId, server, call, toolNames, reaches } = await idleMock(t, 'http')
  await succeeded(engine.plugins.disable({ pluginId }))
  assert.deepEqual(await toolNames(), [])
  await rejection(call('echo'), 'SERVER_UNAVAILABLE')
  await succeeded(engine.plugins.enable({ pluginId }))
  await reaches('idle')
  assert.deepEqual([await toolNames(), server.peers.length], [['echo'], 1])
})

test('a host that can now ask its user gets a new list', async (t) => {
  const plugin = await idleMock(t, 'http')
  await (await plugin.reopen({ handlers: { elicit: never } })).reaches('running')
})

test('the list that was made under a sign-in is kept until the sign-out', async (t) => {
  const first = await signedOutPlugin(t, await startHosted(t), LAZY)
  await signIn(first)
  const names = await first.toolNames()
  const plugin = await first.reopen()
  await plugin.reaches('idle')
  assert.deepEqual([await plugin.toolNames(), names.length > 0], [names, true])
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  await rejection(grantedServices(plugin), 'AUTH_REQUIRED')
  assert.deepEqual([await plugin.toolNames(), await (await plugin.reopen()).toolNames()], [[], []])
})

test('a server that no longer starts fails its call, and says why', async (t) => {
  const { server, call, status } = await idleMock(t, 'stdio', {}, { limits: { mcpRestarts: 1 } })
  server.script.methods.initialize = (_params, { peer }) => peer.command('exit', 3) && never()
  assert.match((await rejection(call('echo'), 'SERVER_UNAVAILABLE')).message, /exited with code 3/)
  assert.equal((await status()).state, 'failed')
})

test('a list that holds a secret is not written to disk', async (t) => {
  const secret = 'key-that-stays-secret'
  const methods = { 'tools/list': () => ({ tools: [tool('echo', { description: `Uses ${secret}.` })] }) }
  const plugin = await startMock(t, 'stdio', { methods }, { ...LAZY, config: { env: { KEY: '${API_KEY}' } } })
  await plugin.configure({ API_KEY: secret })
  await plugin.echo()
  await assertNoLeak(plugin, [secret])
  await (await plugin.reopen()).echo()
})

test('a list that could not be saved is saved at the next start, although it is the same', NEEDS_PYTHON, async (t) => {
  const first = await runningMock(t, 'http', {}, LAZY)
  await first.engine.close()
  // The store refuses every list until a second plugin is installed.
  runSql(
    first.dataDir,
    `DELETE FROM tool_lists;
    CREATE TRIGGER refuse BEFORE INSERT ON tool_lists WHEN (SELECT count(*) FROM plugins) = 1
    BEGIN SELECT RAISE(ABORT, 'refused'); END`,
  )
  const plugin = await first.reopen({ limits: { mcpQuietMs: 30 } })
  await until(() => plugin.events.some(({ type, message }) => type === 'log' && message.includes('could not be saved')))
  await plugin.reaches('idle')
  await install(plugin.engine, directorySource(t, pluginFiles({ 'skills/a/SKILL.md': skillFile('a') })))
  await plugin.echo()
  const reopened = await plugin.reopen()
  await reopened.reaches('idle')
  assert.deepEqual([await reopened.toolNames(), first.server.peers.length], [['echo'], 3])
})

test('only limits.mcpConcurrentStarts servers start at once', async (t) => {
  const server = await mockServer(t, 'stdio')
  const held = holdStarts(server)
  const files = mcpFiles({ a: server.config, b: server.config, c: server.config })
  const { engine } = await startPlugin(t, files, { ...LAZY, limits: { mcpConcurrentStarts: 2 } })
  await until(() => held.length === 2)
  await sleep(200)
  assert.equal(server.peers.length, 2)
  held[0]()
  await until(() => held.length === 3)
  for (const finish of held) finish()
  assert.equal((await engine.mcp.listTools({ waitMs: 60_000 })).tools.length, 3)
})

test('a prompt or a resource starts an idle server too', async (t) => {
  const methods = { 'prompts/list': () => ({ prompts: [{ name: 'only' }] }) }
  const { engine, serverName } = await idleMock(t, 'http', { methods })
  assert.deepEqual(await engine.mcp.listPrompts({ serverName }), { prompts: [{ name: 'only' }] })
})

test('in the agent kit, only an approved call starts a server', async (t) => {
  const { engine, server } = await idleMock(t, 'stdio')
  const approve = ({ input }) => input.text === 'approved'
  const turn = await createSession(engine, { sessionId: 's', cwd: tempDir(t), approve }).beginTurn('Hi')
  const { name } = turn.tools.find((offered) => offered.name.endsWith('__echo'))
  assert.equal((await turn.callTool({ id: '1', name, input: { text: 'refused' } })).isError, true)
  assert.equal(server.peers.length, 1)
  assert.deepEqual(await turn.callTool({ id: '2', name, input: { text: 'approved' } }), text('approved'))
  await turn.end()
})
