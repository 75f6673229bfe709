import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { test } from 'node:test'
import { defer, directorySource, install, rejection, startEngine, succeeded } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { assertNoLeak, mcpFiles, serverHandle, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, rpcError, webServer } from '../support/mcp-server.mjs'

const SECRET = 'sk-live-5e4d3c2b1a09'
const BEARER = { bearer_token_env_var: 'TOKEN' }
const lastBearer = (server) =>
  server.requests.findLast(({ message }) => message?.method === 'tools/call').headers.authorization

async function configured(t, transport, config, script) {
  const plugin = await startMock(t, transport, script, { config })
  await plugin.configure({ TOKEN: SECRET })
  await plugin.echo()
  return plugin
}

test('a server waits for its variables, and never takes them from the environment of the host', async (t) => {
  process.env.TOKEN = 'from-the-host'
  defer(t, () => delete process.env.TOKEN)
  const plugin = await startMock(t, 'stdio', {}, { config: { env: { TOKEN: '${TOKEN}', USER_ID: 'id-${ID}' } } })
  assert.deepEqual([(await plugin.status()).state, await plugin.missing()], ['needs-setup', ['ID', 'TOKEN']])
  assert.match((await rejection(plugin.call('echo'), 'SERVER_UNAVAILABLE')).message, /TOKEN|setup|configureMcp/)

  await plugin.configure({ ID: '7' })
  assert.deepEqual([(await plugin.status()).state, await plugin.missing()], ['needs-setup', ['TOKEN']])
  await plugin.configure({ TOKEN: SECRET })
  await plugin.echo()
  assert.deepEqual(
    plugin.server.peers.map(({ env }) => [env.TOKEN, env.USER_ID]),
    [[SECRET, 'id-7']],
  )
  assert.equal(plugin.events.filter(({ change }) => change === 'configured').length, 2)
})

test('a value survives a restart of the app, can be replaced, and is nowhere in plain text', async (t) => {
  const first = await configured(t, 'http', BEARER)
  await assertNoLeak(first, [SECRET])
  const plugin = await first.reopen()
  await plugin.echo()
  assert.equal(lastBearer(first.server), `Bearer ${SECRET}`)

  const status = await plugin.configure({ TOKEN: 'sk-live-replacement' })
  await plugin.echo()
  assert.equal(lastBearer(first.server), 'Bearer sk-live-replacement')
  assert.deepEqual(status.userPlugin.package.mcpServers[0].headers, { Authorization: 'Bearer ${TOKEN}' })
  await assertNoLeak(plugin, [SECRET, 'sk-live-replacement'], status)
})

test('a secret that a server repeats in an error, in noise or in a log is masked', async (t) => {
  const tell = (_args, { peer, notify }) => {
    for (const stream of ['stdout', 'stderr']) peer.write(stream, `Using ${peer.env.TOKEN}\n`)
    notify('notifications/message', { level: 'error', data: peer.env.TOKEN })
    throw rpcError(-32000, `Bad key ${peer.env.TOKEN}`)
  }
  const plugin = await configured(t, 'stdio', { env: { TOKEN: '${TOKEN}' } }, { tools: { tell } })
  const error = await rejection(plugin.call('tell'), 'MCP_ERROR')
  assert.match(error.message, /Bad key/)
  await assertNoLeak(plugin, [SECRET], error)
})

test('a secret in an address stays out of a connection error', async (t) => {
  const { origin } = await webServer(t, (_request, response) => response.destroy())
  const files = mcpFiles({ main: { url: `${origin}/\${TOKEN}/mcp` } })
  const plugin = await startPlugin(t, files, { limits: { mcpRestarts: 1 } })
  await plugin.configure({ TOKEN: `${SECRET} é"` })
  await plugin.reaches('failed')
  await assertNoLeak(plugin, [SECRET])
})

test('only declared variables with usable values are accepted, and a refusal repeats no value', async (t) => {
  const plugin = await configured(t, 'http', BEARER)
  const { engine, pluginId, serverName } = plugin
  const wrong = 'sk-live-never-saved'
  const errors = []
  for (const values of [{ TOKEN: wrong, PATH: wrong }, { TOKEN: [wrong] }, { TOKEN: `${wrong}\0` }]) {
    errors.push(await rejection(engine.plugins.configureMcp({ pluginId, serverName, values }), 'INVALID_REQUEST'))
  }
  const { result } = await engine.plugins.configureMcp({ pluginId, serverName: 'absent', values: { TOKEN: wrong } })
  assert.equal(result.code, 'NOT_FOUND')
  await plugin.echo()
  assert.equal(lastBearer(plugin.server), `Bearer ${SECRET}`)
  await assertNoLeak(plugin, [wrong], errors)
})

test('a value with a line break adds no header', async (t) => {
  const plugin = await startMock(t, 'http', {}, { config: BEARER })
  const error = await rejection(plugin.configure({ TOKEN: `${SECRET}\r\nX-Added: 1` }), 'INVALID_REQUEST')
  assert.match(error.message, /Authorization/)
  assert.deepEqual(plugin.server.requests, [])
  await assertNoLeak(plugin, [SECRET], error)
})

test('an empty value replaces a saved one, and a header that it leaves blank is not sent', async (t) => {
  const plugin = await configured(t, 'http', BEARER)
  await plugin.configure({ TOKEN: '' })
  await plugin.echo()
  assert.equal(lastBearer(plugin.server), undefined)
})

test('setup of a disabled plugin starts nothing, and is there when it is enabled', async (t) => {
  const server = await mockServer(t, 'http')
  const { engine } = await startEngine(t)
  const source = directorySource(t, mcpFiles({ main: { ...server.config, ...BEARER } }))
  const { id: pluginId } = await install(engine, source, { enable: false })
  const status = await succeeded(
    engine.plugins.configureMcp({ pluginId, serverName: 'main', values: { TOKEN: SECRET } }),
  )
  assert.deepEqual([status.mcpServers[0].state, server.requests], ['stopped', []])
  await succeeded(engine.plugins.enable({ pluginId }))
  await serverHandle(engine, pluginId).echo()
})

test('a value belongs to one server of one installation, and its setup restarts no other', async (t) => {
  const [server, bystander] = [await mockServer(t, 'http'), await mockServer(t, 'http')]
  const entry = { ...server.config, ...BEARER }
  const files = mcpFiles({ main: entry, twin: entry, bystander: bystander.config })
  const { engine, pluginId, configure } = await startPlugin(t, files)
  await serverHandle(engine, pluginId, 'bystander').echo()
  await configure({ TOKEN: SECRET })
  await serverHandle(engine, pluginId, 'bystander').echo()
  assert.equal(bystander.peers.length, 1)
  assert.deepEqual(await serverHandle(engine, pluginId, 'twin').missing(), ['TOKEN'])

  await succeeded(engine.plugins.uninstallUser({ pluginId }))
  const again = await install(engine, directorySource(t, files))
  assert.deepEqual(await serverHandle(engine, again.id).missing(), ['TOKEN'])
})

test('an update that leaves the connection alone keeps the values', async (t) => {
  const config = { env: { TOKEN: '${TOKEN}' }, cwd: '${PLUGIN_ROOT}' }
  const plugin = await configured(t, 'stdio', config)
  const main = { ...plugin.server.config, ...config, tool_timeout_sec: 9, disabled_tools: ['x'], description: 'New' }
  await plugin.update(mcpFiles({ main }, { 'new.txt': '' }, { version: '2.0.0' }))
  await plugin.echo()
  assert.deepEqual([plugin.server.peers.length, plugin.server.peer.env.TOKEN], [2, SECRET])
})

for (const [what, transport, change] of [
  ['address', 'http', ({ url }) => ({ url: `${url}/other` })],
  ['default address', 'http', ({ url }) => ({ url: `\${ADDRESS:-${url}/other}` })],
  ['transport', 'http', () => ({ type: 'sse' })],
  ['header template', 'http', () => ({ headers: { 'X-Copy': '${TOKEN}' } })],
  ['command', 'stdio', () => ({ command: process.execPath })],
  ['arguments', 'stdio', ({ args }) => ({ args: [...args, '--verbose'] })],
  ['environment', 'stdio', () => ({ env: { TOKEN: '${TOKEN}', NODE_OPTIONS: '--no-warnings' } })],
  ['working folder', 'stdio', () => ({ cwd: '${PLUGIN_DATA}' })],
]) {
  test(`an update that changes the ${what} needs fresh setup, and its review says so`, async (t) => {
    const config = transport === 'http' ? BEARER : { env: { TOKEN: '${TOKEN}' } }
    const plugin = await configured(t, transport, config)
    const { engine, server, pluginId } = plugin
    const files = mcpFiles({ main: { ...server.config, ...config, ...change(server.config) } })
    const source = directorySource(t, files)
    const { changes } = await engine.plugins.reviewUpdate({ pluginId, source, requestId: randomUUID() })
    assert.deepEqual(
      changes.needsSetup.map(({ variables }) => variables),
      [['TOKEN']],
    )
    await plugin.update(files)
    assert.deepEqual([(await plugin.status()).state, await plugin.missing()], ['needs-setup', ['TOKEN']])
    assert.equal(server.peers.length, 1)
  })
}

test('a rollback returns to the values of its own address, and never sends those of the other', async (t) => {
  const plugin = await configured(t, 'http', BEARER)
  const moved = await mockServer(t, 'http')
  await plugin.update(mcpFiles({ main: { ...moved.config, ...BEARER } }))
  await plugin.configure({ TOKEN: 'for-the-new-address' })
  await plugin.echo()
  await succeeded(plugin.engine.plugins.rollback({ pluginId: plugin.pluginId }))
  await plugin.echo()
  const bearers = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))]
  assert.deepEqual([bearers(plugin.server), bearers(moved)], [[`Bearer ${SECRET}`], ['Bearer for-the-new-address']])
})

test('changing the variable that holds the address drops the secrets saved for the old one', async (t) => {
  const [first, second] = [await mockServer(t, 'http'), await mockServer(t, 'http')]
  const plugin = await startPlugin(t, mcpFiles({ main: { url: `\${BASE:-${first.origin}}/mcp`, ...BEARER } }))
  await plugin.configure({ TOKEN: SECRET })
  await plugin.echo()
  await plugin.configure({ BASE: second.origin })
  assert.deepEqual([await plugin.missing(), second.requests], [['TOKEN'], []])
  await plugin.configure({ TOKEN: 'for-the-second' })
  await plugin.echo()
  assert.equal(lastBearer(second), 'Bearer for-the-second')
})

test('values follow the origin of a plugin: a new commit keeps them, a fork or a local copy does not', async (t) => {
  const [server, git] = [await mockServer(t, 'http'), await startGitServer(t)]
  const files = mcpFiles({ main: { ...server.config, ...BEARER } })
  const upstream = git.repository('acme/plugin', files)
  const { engine } = await startEngine(t, { network: git.network })
  const { id: pluginId } = await install(engine, upstream.source)
  const plugin = serverHandle(engine, pluginId)
  await plugin.configure({ TOKEN: SECRET })

  upstream.commit({ ...files, 'new.txt': 'new' })
  await install(engine, upstream.source, { pluginId })
  await plugin.echo()
  for (const source of [git.repository('fork/plugin', files).source, directorySource(t, files)]) {
    await install(engine, source, { pluginId })
    assert.deepEqual([(await plugin.status()).state, await plugin.missing()], ['needs-setup', ['TOKEN']])
    await plugin.configure({ TOKEN: 'for-this-origin' })
  }
})

test('a lost key means setup again, and nothing else', async (t) => {
  const first = await configured(t, 'http', BEARER)
  let plugin = await first.reopen({ secretKey: new Uint8Array(32).fill(9) })
  await plugin.reaches('needs-setup')
  assert.deepEqual(await plugin.missing(), ['TOKEN'])
  await plugin.configure({ TOKEN: 'entered-again' })
  plugin = await plugin.reopen({ secretKey: new Uint8Array(32).fill(9) })
  await plugin.echo()
  assert.equal(lastBearer(first.server), 'Bearer entered-again')
})

test('a value of 8 KB is saved and comes back whole', async (t) => {
  const plugin = await configured(t, 'stdio', { env: { TOKEN: '${TOKEN}' } })
  const TOKEN = 'é🙂\n"'.repeat(1024)
  await plugin.configure({ TOKEN })
  await (await plugin.reopen()).echo()
  assert.equal(plugin.server.peer.env.TOKEN, TOKEN)
})
