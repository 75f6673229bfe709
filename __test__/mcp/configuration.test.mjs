import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, inspect, pluginFiles, rejection, startEngine } from '../support/engine.mjs'
import { mcpFiles, runningMock, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'

const GOOD = { command: 'node' }
const REMOTE = { url: 'https://service.example/mcp' }

async function reviewer(t) {
  const { engine } = await startEngine(t)
  return async (files) => (await inspect(engine, directorySource(t, files))).package
}

test('servers are read from a bare map, either wrapper, and the manifest', async (t) => {
  const review = await reviewer(t)
  const map = { main: GOOD }
  const layouts = [map, { mcp_servers: map }, { mcpServers: map }].map((file) =>
    pluginFiles({ '.mcp.json': file }, { mcpServers: './.mcp.json' }),
  )
  for (const files of [...layouts, pluginFiles({}, { mcpServers: map })]) {
    const { mcpServers } = await review(files)
    assert.deepEqual(mcpServers, [{ name: 'main', type: 'stdio', command: 'node', requiredVariables: [] }])
  }
})

test('review shows the templates and the variables of a server, and reaches nothing', async (t) => {
  const [local, remote] = [await mockServer(t, 'stdio'), await mockServer(t, 'http')]
  const { mcpServers } = await (await reviewer(t))(
    mcpFiles({
      local: { ...local.config, env: { MODE: '${MODE:-fast}' }, env_vars: ['KEY'] },
      remote: { url: remote.config.url, bearer_token_env_var: 'TOKEN', env_http_headers: { 'X-Team': 'TEAM' } },
    }),
  )
  assert.deepEqual(
    mcpServers.map(({ type, env, headers, requiredVariables }) => [type, env ?? headers, requiredVariables]),
    [
      ['stdio', { KEY: '${KEY}', MODE: '${MODE:-fast}' }, []],
      ['http', { Authorization: 'Bearer ${TOKEN}', 'X-Team': '${TEAM}' }, ['TOKEN']],
    ],
  )
  assert.deepEqual([local.peers, remote.requests], [[], []])
})

test('plain HTTP is for localhost, 127.0.0.1 and [::1] alone', async (t) => {
  const allowed = ['http://localhost:1/m', 'http://127.0.0.1:1/m', 'http://[::1]:1/m', REMOTE.url]
  const refused = [
    'http://service.example/m',
    'http://localhost.example/m',
    'http://localhost@service.example/m',
    'ws://localhost/m',
  ]
  const servers = Object.fromEntries([...allowed, ...refused].map((url, index) => [`s${index}`, { url }]))
  const { mcpServers, findings } = await (await reviewer(t))(mcpFiles(servers))
  assert.deepEqual(
    mcpServers.map(({ url }) => url),
    allowed,
  )
  assert.equal(findings.filter((message) => message.includes('HTTPS')).length, refused.length)
})

test('a field that cannot be honoured makes that one server unavailable, with a finding', async (t) => {
  const review = await reviewer(t)
  for (const [field, entry] of [
    ['sandbox', { ...GOOD, sandbox: true }],
    ['allowedTools', { ...GOOD, allowedTools: ['read'] }],
    ['headersHelper', { ...REMOTE, headersHelper: 'print-headers' }],
    ['bearer_token', { ...REMOTE, bearer_token: 'literal' }],
    ['env', { ...REMOTE, env: { A: 'b' } }],
    ['type', { ...REMOTE, type: 'ws' }],
    ['args', { ...GOOD, args: 'one string' }],
    ['headers', { ...REMOTE, headers: { 'X-A': 'line\r\nbreak' } }],
  ]) {
    const { mcpServers, findingDetails } = await review(mcpFiles({ odd: entry, good: GOOD }))
    const names = mcpServers.map(({ name }) => name)
    const finding = findingDetails.find(({ file }) => file === '.mcp.json')
    assert.deepEqual([names, finding?.field], [['good'], `mcpServers.odd.${field}`])
  }
})

test('descriptive fields are ignored, and autoApprove grants nothing', async (t) => {
  const config = { description: 'A server', title: 'Main', $comment: 'x', autoApprove: ['echo'] }
  const plugin = await runningMock(t, 'http', {}, { config })
  const { mcpServers, findings } = (await plugin.plugin()).userPlugin.package
  assert.match(findings.join(), /autoApprove.*grants nothing/)
  assert.doesNotMatch(JSON.stringify([mcpServers, await plugin.tools()]), /approve/i)
})

for (const transport of ['http', 'sse']) {
  test(`every kind of configured header goes with each ${transport} request`, async (t) => {
    const config = {
      headers: { 'X-Plain': 'plain', 'X-Mode': '${MODE:-fast}' },
      http_headers: { 'X-Codex': 'codex' },
      env_http_headers: { 'X-Team': 'TEAM' },
      bearer_token_env_var: 'TOKEN',
    }
    const plugin = await startMock(t, transport, {}, { config })
    await plugin.configure({ TEAM: 'blue', TOKEN: 'sesame' })
    await plugin.echo()
    await plugin.engine.close()
    for (const { headers } of plugin.server.requests) {
      const sent = ['x-plain', 'x-mode', 'x-codex', 'x-team', 'authorization'].map((name) => headers[name])
      assert.deepEqual(sent, ['plain', 'fast', 'codex', 'blue', 'Bearer sesame'])
    }
  })
}

test('a default applies until a value is saved, and a value is never expanded in turn', async (t) => {
  const env = { MODE: '${MODE:-fast}', CACHE: '${CACHE:-${PLUGIN_DATA}/cache}', EMPTY: '${EMPTY:-}' }
  const { server, configure, echo } = await runningMock(t, 'stdio', {}, { config: { env } })
  const seen = () => [server.peer.env.MODE, server.peer.env.CACHE, server.peer.env.EMPTY]
  assert.deepEqual(seen(), ['fast', `${server.peer.env.PLUGIN_DATA}/cache`, ''])
  await configure({ MODE: '${PLUGIN_ROOT} $(id)', CACHE: '${MODE}' })
  await echo()
  assert.deepEqual(seen(), ['${PLUGIN_ROOT} $(id)', '${MODE}', ''])
})

test('userConfig gives a server its required values and its defaults', async (t) => {
  const server = await mockServer(t, 'stdio')
  const userConfig = {
    api_key: { type: 'string', title: 'API key', sensitive: true, required: true },
    retries: { type: 'number', title: 'Retries', default: 3 },
    note: { type: 'string', title: 'Note', required: false },
  }
  const env = { KEY: '${user_config.api_key}', RETRIES: '${user_config.retries}', NOTE: '${user_config.note}' }
  const plugin = await startPlugin(t, {
    '.claude-plugin/plugin.json': { name: 'sample', userConfig },
    '.mcp.json': { main: { ...server.config, env } },
  })
  assert.deepEqual(await plugin.missing(), ['api_key'])
  await plugin.configure({ api_key: 'sesame' })
  await plugin.echo()
  const { KEY, RETRIES, NOTE } = server.peer.env
  assert.deepEqual([KEY, RETRIES, NOTE], ['sesame', '3', ''])
})

test('an address that comes from setup is held to the HTTPS rule too', async (t) => {
  const server = await mockServer(t, 'http')
  const plugin = await startPlugin(t, mcpFiles({ main: { type: 'http', url: '${ADDRESS}' } }))
  // This reaches the same server, but plain HTTP is allowed only for localhost, 127.0.0.1 and [::1].
  const ADDRESS = server.config.url.replace('127.0.0.1', '[::ffff:127.0.0.1]')
  assert.match((await rejection(plugin.configure({ ADDRESS }), 'INVALID_REQUEST')).message, /HTTPS/)
  assert.deepEqual(server.requests, [])
  await plugin.configure({ ADDRESS: server.config.url })
  await plugin.echo()
})
