// The route that a request takes: by `handlers.resolveProxy`, through SOCKS, or directly by `noProxy`.
import assert from 'node:assert/strict'
import net from 'node:net'
import { test } from 'node:test'
import { ACCESS_TOKEN_MS } from '../../examples/hosted-service/authority.mjs'
import { defer, inspect, pluginFiles, rejection, startEngine, succeeded } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { grantedServices, signedInPlugin, startHosted } from '../support/hosted.mjs'
import { listenOnLoopback } from '../support/loopback.mjs'
import { mcpFiles, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { startProxy } from '../support/proxy.mjs'
import { startSocks } from '../support/socks.mjs'
import { testCertificates } from '../support/tls.mjs'

const extraCaPem = [testCertificates().caPem]
const byName = (url) => url.replace('127.0.0.1', 'localhost')
const through = (proxy) => `PROXY 127.0.0.1:${proxy.port}`
const asked = (handler) => [...new Set(handler.mock.calls.map((call) => call.arguments[0]))]
const resolving = (resolveProxy, network) => ({ network: { extraCaPem, ...network }, handlers: { resolveProxy } })

/** Reaches an MCP server and a repository, both as `localhost`. Returns their ports. */
async function reachBoth(t, options) {
  const [server, git] = [await mockServer(t, 'http', { tls: true }), await startGitServer(t)]
  const main = { type: 'http', url: byName(`${server.origin}/private/mcp?key=sesame`) }
  const plugin = await startPlugin(t, mcpFiles({ main }), options)
  await plugin.echo()
  await inspect(plugin.engine, { kind: 'git', url: byName(git.repository('acme/tools', pluginFiles()).url) })
  return [server.port, git.port]
}

async function gitFailure(t, options) {
  const git = await startGitServer(t)
  const { engine } = await startEngine(t, options)
  const error = await rejection(inspect(engine, git.repository('tools', pluginFiles()).source), 'SOURCE_UNAVAILABLE')
  assert.deepEqual(git.requests, [])
  return error
}

test('MCP and Git go through the proxy that the app names, and the app is shown only origins', async (t) => {
  const proxy = await startProxy(t)
  const resolveProxy = t.mock.fn(async () => through(proxy))
  const ports = await reachBoth(t, resolving(resolveProxy))
  assert.deepEqual(new Set(proxy.tunnels), new Set(ports.map((port) => `localhost:${port}`)))
  assert.deepEqual(
    asked(resolveProxy),
    ports.map((port) => `https://localhost:${port}/`),
  )
})

test('every request of a sign-in, a refresh and a sign-out goes through the proxy that the app names', async (t) => {
  const [hosted, proxy] = [await startHosted(t, { tls: true }), await startProxy(t)]
  const sockets = new Set()
  hosted.intercept = ({ url }, { socket }) => void (/authorize|consent/.test(url) || sockets.add(socket))
  const plugin = await signedInPlugin(
    t,
    hosted,
    resolving(() => through(proxy)),
  )
  hosted.advance(ACCESS_TOKEN_MS)
  assert.deepEqual(await grantedServices(plugin), ['personal'])
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  await plugin.engine.close()
  assert.equal(hosted.authority.grants.size, 0)
  assert.ok(proxy.tunnels.length >= sockets.size, 'a connection went around the proxy')
})

test('a new answer applies to the next call', async (t) => {
  const proxy = await startProxy(t)
  let answer = 'DIRECT'
  const options = resolving(() => answer)
  const plugin = await startMock(t, 'sse', { tls: true }, options)
  await plugin.echo()
  assert.deepEqual(proxy.tunnels, [])
  answer = through(proxy)
  await plugin.echo()
  assert.equal(proxy.tunnels[0], `127.0.0.1:${plugin.server.port}`)
})

test('after a Git redirect, the new origin gets its own route', async (t) => {
  const [old, moved, proxy] = [await startGitServer(t), await startGitServer(t), await startProxy(t)]
  old.redirect('/tools', moved.repository('tools', pluginFiles()).url)
  const options = resolving((url) => (url === `${moved.origin}/` ? through(proxy) : 'DIRECT'))
  await inspect((await startEngine(t, options)).engine, { kind: 'git', url: `${old.origin}/tools` })
  assert.deepEqual(new Set(proxy.tunnels), new Set([`127.0.0.1:${moved.port}`]))
})

test('a route that is unknown or does not connect gives way to the next', async (t) => {
  const broken = {
    port: await listenOnLoopback(
      t,
      net.createServer((socket) => socket.destroy()),
    ),
  }
  const proxy = await startProxy(t)
  const options = resolving(() => `QUIC 127.0.0.1:${broken.port}; ${through(broken)};${through(proxy)}; DIRECT`)
  const ports = await reachBoth(t, options)
  assert.deepEqual(new Set(proxy.tunnels), new Set(ports.map((port) => `localhost:${port}`)))
})

test('a call that was sent is not sent again by the next route', async (t) => {
  const proxy = await startProxy(t)
  const intercept = ({ message }, response) => message?.method === 'tools/call' && response.destroy()
  const options = resolving(() => `${through(proxy)}; DIRECT`)
  const plugin = await startMock(t, 'http', { tls: true, intercept }, options)
  await rejection(plugin.echo(), 'SERVER_UNAVAILABLE')
  assert.equal(plugin.server.requests.filter(({ message }) => message?.method === 'tools/call').length, 1)
})

for (const [name, resolveProxy] of [
  ['throws', () => assert.fail('no network')],
  ['gives no text', () => undefined],
  ['names no route', () => 'nonsense'],
]) {
  test(`nothing is sent when the handler ${name}`, async (t) => {
    assert.match((await gitFailure(t, resolving(resolveProxy))).message, /handlers\.resolveProxy/)
    const options = { ...resolving(resolveProxy), limits: { mcpRestarts: 1 } }
    const plugin = await startMock(t, 'http', { tls: true }, options)
    assert.match((await plugin.reaches('failed')).lastError, /handlers\.resolveProxy/)
    assert.deepEqual(plugin.server.requests, [])
  })
}

test('the handler is not asked about a host in noProxy, about plain HTTP, or beside a fixed proxy', async (t) => {
  const [proxy, resolveProxy] = [await startProxy(t), t.mock.fn()]
  await reachBoth(t, resolving(resolveProxy, { noProxy: ['localhost'] }))
  await (await startMock(t, 'http', {}, resolving(resolveProxy))).echo()
  await reachBoth(t, resolving(resolveProxy, { proxy: proxy.url }))
  assert.deepEqual([asked(resolveProxy), new Set(proxy.tunnels).size], [[], 2])
})

for (const entry of ['127.0.0.1', '127.0.0.0/8', '*']) {
  test(`${entry} in noProxy covers a server that is named by its IP address`, async (t) => {
    const proxy = await startProxy(t)
    const network = { extraCaPem, proxy: proxy.url, noProxy: [entry] }
    await (await startMock(t, 'http', { tls: true }, { network })).echo()
    assert.deepEqual(proxy.tunnels, [])
  })
}

test("noProxy also applies to the environment's proxy", async (t) => {
  const proxy = await startProxy(t)
  const names = ['HTTPS_PROXY', 'NO_PROXY', 'no_proxy']
  const saved = Object.entries(process.env).filter(([name]) => names.includes(name))
  const clear = () => names.map((name) => delete process.env[name])
  defer(t, () => clear() && Object.assign(process.env, Object.fromEntries(saved)))
  clear()
  process.env.HTTPS_PROXY = proxy.url
  await reachBoth(t, { network: { extraCaPem, noProxy: ['localhost'] } })
  assert.deepEqual(proxy.tunnels, [])
  await reachBoth(t, { network: { extraCaPem } })
  assert.equal(new Set(proxy.tunnels).size, 2)
})

for (const [form, version, resolvesNames] of [
  ['socks5h://', 5, true],
  ['socks5://', 5, false],
  ['socks4a://', 4, true],
  ['SOCKS5 ', 5, true],
  ['SOCKS ', 4, false],
]) {
  test(`MCP and Git go through a proxy given as ${form}host:port`, async (t) => {
    const { address, tunnels } = await startSocks(t)
    const route = form + address
    const ports = await reachBoth(
      t,
      form.endsWith(' ') ? resolving(() => route) : resolving(undefined, { proxy: route }),
    )
    assert.deepEqual(new Set(tunnels.map(({ port }) => port)), new Set(ports))
    for (const tunnel of tunnels)
      assert.deepEqual([tunnel.version, tunnel.host === 'localhost'], [version, resolvesNames])
  })
}

test('a SOCKS proxy gets its password, and a refusal does not repeat it', async (t) => {
  const { address } = await startSocks(t, { login: 'me:p@ssword' })
  await reachBoth(t, { network: { extraCaPem, proxy: `socks5h://me:p%40ssword@${address}` } })
  const error = await gitFailure(t, { network: { extraCaPem, proxy: `socks5h://me:hunter2@${address}` } })
  assert.match(error.message, /proxy/i)
  assert.doesNotMatch(error.message + JSON.stringify(error), /hunter2/)
})
