import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createSession } from 'agent-plugin-engine/agent'
import { labelled } from '../support/agent.mjs'
import { startAskingServer } from '../support/asking-server.mjs'
import { succeeded, tempDir } from '../support/engine.mjs'
import { assertNoLeak, runningMock } from '../support/mcp.mjs'

const instructionsOf = async ({ engine, serverName }) =>
  (await engine.mcp.getServer({ serverName })).server.instructions

const saying = (instructions) => ({
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'mock', version: '1.0.0' },
    instructions,
  }),
})

async function systemText(t, { engine }) {
  const turn = await createSession(engine, { sessionId: 's', cwd: tempDir(t), approve: () => true }).beginTurn('Hi')
  await turn.end()
  return turn.system
}

test('instructions reach the model under a label, are renewed at a restart, and go with a disable', async (t) => {
  const plugin = await runningMock(t, 'http', { methods: saying('Search first.') })
  const { engine, server, serverName, pluginId } = plugin
  assert.equal(await instructionsOf(plugin), 'Search first.')
  assert.ok((await systemText(t, plugin)).includes(labelled('sample:main', 'server', 'Search first.')))

  server.script.methods = saying('Read first.')
  await succeeded(engine.mcp.restart({ serverName }))
  await plugin.reaches('running')
  assert.equal(await instructionsOf(plugin), 'Read first.')

  await succeeded(engine.plugins.disable({ pluginId }))
  assert.deepEqual([await instructionsOf(plugin), await systemText(t, plugin)], [undefined, ''])
})

test("an idle server's instructions come from disk, with no secret in them", async (t) => {
  const secret = 'key-that-stays-secret'
  const options = { mcpStart: 'lazy', config: { headers: { 'x-key': '${API_KEY:-none}' } } }
  const first = await runningMock(t, 'http', {}, options)
  first.server.script.methods = saying(`The key is ${secret}.`)
  await first.configure({ API_KEY: secret })
  await first.echo()
  const plugin = await first.reopen()
  assert.match(await systemText(t, plugin), /The key is \[hidden\]\./)
  assert.equal((await plugin.status()).state, 'idle')
  await assertNoLeak(plugin, [secret])
})

test('long instructions are cut, and blank ones are none', async (t) => {
  const long = await instructionsOf(await runningMock(t, 'http', { methods: saying('é'.repeat(100_000)) }))
  assert.ok(long.startsWith('ééé') && Buffer.byteLength(long) < 33_000)
  assert.equal(await instructionsOf(await runningMock(t, 'http', { methods: saying(' \n') })), undefined)
})

test('a server of 2026-07-28 gives its instructions too', async (t) => {
  const plugin = await startAskingServer(t, 'http')
  await plugin.reaches('running')
  assert.equal(await instructionsOf(plugin), 'Ask before you act.')
})
