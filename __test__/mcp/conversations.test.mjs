// How long a lazy server lives, and what a session is told when it has lost one.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createSession } from 'agent-plugin-engine/agent'
import { textOf } from '../support/agent.mjs'
import { ALL, isAlive, rejection, startEngine, succeeded, tempDir, until } from '../support/engine.mjs'
import { mcpFiles, serverHandle, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, TRANSPORTS, text } from '../support/mcp-server.mjs'

const SOON_QUIET = { mcpQuietMs: 20 }
const LOST = /started anew/

/** A plugin with a server for each of `names`. Its tool `count` says how often that process has been called. */
async function startCounters(t, names, limits, transport = 'stdio') {
  function count(_args, { peer }) {
    peer.count = (peer.count ?? 0) + 1
    return text(String(peer.count))
  }
  const servers = {}
  for (const name of names) servers[name] = await mockServer(t, transport, { tools: { count } })
  const configs = Object.fromEntries(names.map((name) => [name, servers[name].config]))
  const attach = (plugin) => ({
    ...plugin,
    servers,
    files: (more) => mcpFiles(configs, more),
    handle: (name) => serverHandle(plugin.engine, plugin.pluginId, name),
    select: (fields) =>
      plugin.engine.plugins.setSelection({ pluginId: plugin.pluginId, selection: { ...ALL, ...fields } }),
    async count(name, sessionId, options) {
      const request = { serverName: `${plugin.pluginId}.${name}`, name: 'count', sessionId }
      const { result, notice } = await plugin.engine.mcp.callTool(request, options)
      if (notice !== undefined) assert.match(notice, LOST)
      return notice ? `${textOf(result)}, with a notice` : textOf(result)
    },
    /** Lets the quiet time pass twice, as a server that nothing keeps shows by stopping. */
    async outlastQuiet() {
      for (let round = 0; round < 2; round++) {
        await this.count('clock')
        await this.handle('clock').reaches('idle')
      }
    },
    reopen: async () => attach(await plugin.reopen()),
  })
  const plugin = attach(await startPlugin(t, mcpFiles(configs), { limits }))
  await plugin.engine.mcp.listTools({ waitMs: 60_000 })
  return plugin
}

const aliveOf = ({ servers }) =>
  Object.keys(servers).flatMap((name) => servers[name].peers.filter(({ pid }) => isAlive(pid)).map(() => name))

for (const transport of TRANSPORTS) {
  test(`a server on ${transport} keeps its state for a session that has called it, until that is deleted`, async (t) => {
    const plugin = await startCounters(t, ['main', 'clock'], SOON_QUIET, transport)
    assert.equal(await plugin.count('main', 's'), '1')
    await plugin.outlastQuiet()
    assert.equal(await plugin.count('main', 's'), '2')
    await plugin.engine.sessions.delete({ sessionId: 's' })
    await plugin.handle('main').reaches('idle')
    assert.equal(await plugin.count('main', 's'), '1')
  })
}

test('a server that two sessions have called outlives either one', async (t) => {
  const plugin = await startCounters(t, ['main', 'clock'], SOON_QUIET, 'http')
  for (const sessionId of ['one', 'two']) await plugin.count('main', sessionId)
  await plugin.engine.sessions.delete({ sessionId: 'two' })
  await plugin.outlastQuiet()
  assert.equal(await plugin.count('main', 'one'), '3')
})

test('a server stops once its session has been idle, and only that session is told, once', async (t) => {
  const plugin = await startCounters(t, ['main'], { ...SOON_QUIET, sessionIdleMs: 20 })
  await plugin.count('main', 's')
  await plugin.handle('main').reaches('idle')
  await succeeded(plugin.select({ keepRunning: ['main'] }))
  const counts = [await plugin.count('main', 'other'), await plugin.count('main', 's'), await plugin.count('main', 's')]
  assert.deepEqual(counts, ['1', '2, with a notice', '3'])
})

test('an open turn keeps its server however long it lasts, and the kit tells the model of a loss', async (t) => {
  const plugin = await startCounters(t, ['main', 'clock'], { ...SOON_QUIET, sessionIdleMs: 1 }, 'http')
  const session = createSession(plugin.engine, { sessionId: 's', cwd: tempDir(t), approve: () => true })
  const { alias: name } = (await plugin.handle('main').tools()).find((tool) => tool.name === 'count')
  const count = async (turn, id) => textOf(await turn.callTool({ id, name, input: {} }))
  const first = await session.beginTurn('Count.')
  assert.equal(await count(first, 'a'), '1')
  await plugin.outlastQuiet()
  assert.equal(await count(first, 'b'), '2')
  await first.end()
  await plugin.handle('main').reaches('idle')
  const second = await session.beginTurn('Count again.')
  assert.match(await count(second, 'c'), LOST)
  await second.end()
})

const LOSSES = {
  'a crash': async ({ servers: { main } }) => {
    const before = main.peer
    before.command('exit', 1)
    await until(() => main.peer !== before)
  },
  'a restart of the server': ({ engine, serverName }) => engine.mcp.restart({ serverName }),
  'an update': (plugin) => plugin.update(plugin.files({ 'new.txt': '' })),
  'a switch': async (plugin) => {
    await succeeded(plugin.select({ off: ['server:main'] }))
    await succeeded(plugin.select({}))
  },
}

for (const [cause, lose] of Object.entries(LOSSES)) {
  test(`the first result after ${cause} says that the server's state is gone`, async (t) => {
    const plugin = await startCounters(t, ['main'])
    await plugin.count('main', 's')
    await lose(plugin)
    assert.deepEqual([await plugin.count('main', 's'), await plugin.count('main', 's')], ['1, with a notice', '2'])
  })
}

test('the user can keep a server running, through an update and a restart, and let it go again', async (t) => {
  let plugin = await startCounters(t, ['main', 'clock'], SOON_QUIET, 'http')
  await succeeded(plugin.select({ keepRunning: ['main'] }))
  await plugin.update(plugin.files({ 'new.txt': '' }))
  plugin = await plugin.reopen()
  await plugin.count('main')
  await plugin.outlastQuiet()
  assert.equal(await plugin.count('main'), '2')
  await succeeded(plugin.select({ keepRunning: [] }))
  await plugin.handle('main').reaches('idle')
})

test('keeping a server running does not beat its switch, and a name that the plugin lacks is refused', async (t) => {
  const plugin = await startCounters(t, ['main'], {}, 'http')
  await rejection(plugin.select({ keepRunning: ['mian'] }), 'INVALID_REQUEST')
  await succeeded(plugin.select({ keepRunning: ['main'], off: ['server:main'] }))
  await rejection(plugin.count('main'), 'NOT_FOUND')
  await until(() => plugin.servers.main.peers.every(({ ended }) => ended))
})

test('at the bound on processes, a server that nobody relies on makes room first, and a kept one never', async (t) => {
  const plugin = await startCounters(t, ['kept', 'called', 'spare', 'new'], { mcpProcesses: 3 })
  await succeeded(plugin.select({ keepRunning: ['kept'] }))
  await plugin.count('kept')
  await plugin.count('called', 's')
  await plugin.count('spare')
  await plugin.count('new', 's')
  assert.deepEqual(aliveOf(plugin), ['kept', 'called', 'new'])
  await plugin.count('spare', 's')
  assert.deepEqual(aliveOf(plugin), ['kept', 'spare', 'new'])
  assert.equal(await plugin.count('called', 's'), '1, with a notice')
})

test('a call waits for a place while every process is busy, and can be aborted there', async (t) => {
  const plugin = await startCounters(t, ['busy', 'waiting', 'aborted'], { mcpProcesses: 1 })
  const { busy, waiting, aborted } = plugin.servers
  let finish
  busy.script.tools.count = () => new Promise((resolve) => (finish = () => resolve(text('finished'))))
  const held = plugin.count('busy', 's')
  await until(() => finish)
  const controller = new AbortController()
  const given = rejection(plugin.count('aborted', 's', { signal: controller.signal }), 'CANCELLED')
  const queued = plugin.count('waiting', 's')
  for (const name of ['aborted', 'waiting']) await plugin.handle(name).reaches('starting')
  controller.abort()
  await given
  assert.deepEqual([aliveOf(plugin), waiting.calls('count')], [['busy'], []])
  finish()
  assert.deepEqual([await held, await queued, aborted.calls('count')], ['finished', '1', []])
})

test('calls from more projects than there are places all succeed, within the bound', async (t) => {
  const options = { config: { env: { PROJECT: '${CLAUDE_PROJECT_DIR}' } }, limits: { mcpProcesses: 2 } }
  const { engine, serverName, server } = await startMock(t, 'stdio', {}, options)
  const counts = []
  server.script.onPeer = () => counts.push(server.peers.filter(({ pid }) => isAlive(pid)).length)
  server.script.tools.echo = (_args, { peer }) => text(peer.env.PROJECT)
  const projects = Array.from({ length: 5 }, () => tempDir(t))
  const call = async (cwd) =>
    textOf((await engine.mcp.callTool({ serverName, name: 'echo', cwd, sessionId: cwd })).result)
  assert.deepEqual(await Promise.all(projects.map(call)), projects)
  assert.ok(Math.max(...counts) <= 2, String(counts))
})

test('a bound of no processes is refused', async (t) => {
  await rejection(startEngine(t, { limits: { mcpProcesses: 0 } }), 'INVALID_REQUEST')
})
