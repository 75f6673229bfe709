// A saved key: where it is hidden, and what the user is told when it is refused.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection, until } from '../support/engine.mjs'
import { approveSignIn, startGuarded } from '../support/guarded.mjs'
import { assertNoLeak, mcpFiles, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, rpcError } from '../support/mcp-server.mjs'

const KEY = 'k3y0fTheUser9a8b7c6d5e'

for (const [value, password] of [
  ['postgres://app:hunter2@db.example/x', 'hunter2'],
  ['postgres://app:p%40ss%2Fword@db.example/x', 'p@ss/word'],
  ['redis://:hunter2@db.example:6379', 'hunter2'],
  ['postgres://app:hunt#er2@db.example/x', 'hunt#er2'],
  ['Server=db;User Id=app;Password=hunter2;', 'hunter2'],
  ['https://db.example/x?region=eu&apiKey=hunter2', 'hunter2'],
]) {
  test(`the password in ${value} is masked when a server prints it alone`, async (t) => {
    const tell = (_args, { peer }) => {
      peer.write('stderr', `Tried ${password} in vain\n`)
      throw rpcError(-32000, `Wrong password ${password}`)
    }
    const plugin = await startMock(t, 'stdio', { tools: { tell } }, { config: { env: { DB: '${DB}' } } })
    await plugin.configure({ DB: value })
    const error = await rejection(plugin.call('tell'), 'MCP_ERROR')
    assert.match(error.message, /Wrong password \[hidden\]/)
    const firstLine = async () => (await plugin.engine.mcp.getServer({ serverName: plugin.serverName })).server.log[0]
    assert.equal(await until(firstLine), 'Tried [hidden] in vain')
    await assertNoLeak(plugin, [password], error)
  })
}

for (const [where, template, path, value, resourcePath] of [
  ['a part of the path', '/s/${API_KEY}/mcp', `/s/${KEY}/mcp`, KEY, '/s'],
  ['the query', '/mcp?key=${API_KEY}', '/mcp', KEY, '/mcp'],
]) {
  test(`a key in ${where} stays out of the sign-in address and the token request`, async (t) => {
    const server = await startGuarded(t, { resourcePath: path })
    const plugin = await startPlugin(t, mcpFiles({ main: { type: 'http', url: server.origin + template } }))
    await plugin.configure({ API_KEY: value })
    assert.equal((await approveSignIn(plugin)).resource, server.origin + resourcePath)
    await plugin.echo()
    await assertNoLeak(plugin, [KEY], server.authority.requests)
  })
}

for (const [what, name, template, value] of [
  ["a workspace's name", 'WORKSPACE', '/w/${WORKSPACE}/mcp', 'acme-engineering'],
  ["a tenant's ID", 'TENANT_ID', '/w/${TENANT_ID}/mcp', '3f2b8c1e-5d4a-4b7e-9c6f-0a1b2c3d4e5f'],
]) {
  test(`${what} is no key, so the sign-in names the resource that the server says it is`, async (t) => {
    const server = await startGuarded(t, { resourcePath: `/w/${value}/mcp` })
    const plugin = await startPlugin(t, mcpFiles({ main: { type: 'http', url: server.origin + template } }))
    await plugin.configure({ [name]: value })
    assert.equal((await approveSignIn(plugin)).resource, `${server.origin}/w/${value}/mcp`)
  })
}

test("a tenant's ID inside a saved address stays in the resource", async (t) => {
  const resourcePath = '/tenants/3f2b8c1e-5d4a-4b7e-9c6f-0a1b2c3d4e5f/mcp'
  const server = await startGuarded(t, { resourcePath })
  const plugin = await startPlugin(t, mcpFiles({ main: { type: 'http', url: '${ADDRESS}' } }))
  await plugin.configure({ ADDRESS: server.origin + resourcePath })
  assert.equal((await approveSignIn(plugin)).resource, server.origin + resourcePath)
})

/** A server that answers `status` to every request that lacks `accepted.key`. */
async function keyedServer(t, transport, status, config) {
  const accepted = { key: KEY }
  const intercept = ({ url, headers }, response) =>
    !url.startsWith('/message') &&
    !JSON.stringify([url, headers]).includes(accepted.key) &&
    response.writeHead(status).end()
  const server = await mockServer(t, transport, { intercept })
  const main = { ...server.config, headers: config.headers, url: server.config.url + (config.query ?? '') }
  return { ...(await startPlugin(t, mcpFiles({ main }))), accepted }
}

for (const [where, transport, status, config] of [
  ['a bearer', 'http', 401, { headers: { Authorization: 'Bearer ${VALUE}' } }],
  ['a header', 'http', 403, { headers: { 'X-Api-Key': '${VALUE}' } }],
  ['a header', 'sse', 401, { headers: { 'X-Api-Key': '${VALUE}' } }],
  ['the query', 'http', 401, { query: '?api_key=${VALUE}' }],
]) {
  test(`a key in ${where} that gets ${status} over ${transport} is reported as refused until it is corrected`, async (t) => {
    const plugin = await keyedServer(t, transport, status, config)
    await plugin.configure({ VALUE: 'a-mistyped-key' })
    const { keyRefused, lastError } = await plugin.reaches('needs-auth')
    assert.equal(keyRefused, true)
    assert.match(lastError, /refused the saved key/)
    const error = await rejection(plugin.echo(), 'AUTH_REQUIRED')
    assert.match(error.message, /refused the saved key/)
    assert.doesNotMatch(error.message, /sign.?in/i)
    await assertNoLeak(plugin, ['a-mistyped-key'], error)

    await plugin.configure({ VALUE: KEY })
    assert.equal((await plugin.reaches('running')).keyRefused, undefined)
  })
}

test('a key that is withdrawn while the server runs is reported as refused', async (t) => {
  const plugin = await keyedServer(t, 'http', 401, { headers: { 'X-Api-Key': '${VALUE}' } })
  await plugin.configure({ VALUE: KEY })
  await plugin.echo()
  plugin.accepted.key = 'another-key'
  assert.match((await rejection(plugin.echo(), 'AUTH_REQUIRED')).message, /refused the saved key/)
  assert.equal((await plugin.reaches('needs-auth')).keyRefused, true)
})

test('a header that the package fixes is no saved key, whatever its name', async (t) => {
  const server = await startGuarded(t)
  const plugin = await startPlugin(t, mcpFiles({ main: { ...server.config, headers: { 'X-Project-Key': 'ENG' } } }))
  const { keyRefused, lastError } = await plugin.reaches('needs-auth')
  assert.deepEqual([keyRefused, lastError], [undefined, 'The server needs you to sign in.'])
})

test('a server whose optional key is not set is asked to sign in, and can sign in past a refused one', async (t) => {
  const server = await startGuarded(t)
  const headers = { Authorization: 'Bearer ${TOKEN:-}', 'X-Region': 'eu' }
  const plugin = await startPlugin(t, mcpFiles({ main: { ...server.config, headers } }))
  const { keyRefused, lastError } = await plugin.reaches('needs-auth')
  assert.deepEqual([keyRefused, lastError], [undefined, 'The server needs you to sign in.'])
  await plugin.configure({ TOKEN: 'a-mistyped-key' })
  assert.equal((await plugin.reaches('needs-auth')).keyRefused, true)
  await approveSignIn(plugin)
  await plugin.echo()
})
