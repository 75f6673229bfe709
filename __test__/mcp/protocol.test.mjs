import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler } from '@modelcontextprotocol/server'
import { modernServer } from '../fixtures/mcp/modern.mjs'
import { defer, until } from '../support/engine.mjs'
import { mcpFiles, runningMock, startMock, startPlugin } from '../support/mcp.mjs'
import { never, rpcError, sendJson, TRANSPORTS, text, tool, webServer } from '../support/mcp-server.mjs'

for (const transport of TRANSPORTS) {
  for (const version of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    test(`a ${transport} server of ${version} is initialized once, and then works`, async (t) => {
      const { server, echo } = await runningMock(t, transport, { version }, { appName: 'Sample App' })
      await echo()
      const [{ params }, ...again] = server.messages('initialize')
      assert.deepEqual([params.protocolVersion, params.clientInfo.name, again], ['2025-11-25', 'Sample App', []])
      const methods = server.received.map(({ method }) => method).filter((method) => method !== 'server/discover')
      assert.deepEqual(methods.slice(0, 3), ['initialize', 'notifications/initialized', 'tools/list'])
      if (transport === 'http') {
        const { headers } = server.requests.find(({ message }) => message?.method === 'tools/call')
        assert.equal(headers['mcp-protocol-version'], version)
      }
    })
  }

  test(`a ${transport} server gets an answer to ping, and an error for what the client does not offer`, async (t) => {
    const ask = (_args, { send }) => {
      send({ jsonrpc: '2.0', id: 'a', method: 'ping' })
      send({ jsonrpc: '2.0', id: 'b', method: 'sampling/createMessage', params: { messages: [], maxTokens: 1 } })
      return until(() => answer('a') && answer('b')).then(() => text('done'))
    }
    const { server, call } = await runningMock(t, transport, { tools: { ask } })
    const answer = (id) => server.received.find((message) => message.id === id)
    await call('ask')
    assert.deepEqual([answer('a').result, answer('b').error.code], [{}, -32601])
  })
}

test('a server that answers with an unknown version fails, and the error names the version', async (t) => {
  const plugin = await startMock(t, 'http', { version: '2019-01-01' })
  assert.match((await plugin.reaches('failed')).lastError, /2019-01-01/)
})

test('unknown or null capabilities do not fail the handshake', async (t) => {
  const capabilities = { tools: {}, prompts: null, vendor: true }
  await (await startMock(t, 'http', { capabilities })).echo()
})

test('a server without tools is running, and its prompts work', async (t) => {
  const methods = {
    'tools/list': () => Promise.reject(rpcError(-32601, 'Method not found')),
    'prompts/list': () => ({ prompts: [{ name: 'only' }] }),
  }
  const { engine, serverName, tools } = await runningMock(t, 'stdio', { capabilities: { prompts: {} }, methods })
  assert.deepEqual(await tools(), [])
  assert.deepEqual(await engine.mcp.listPrompts({ serverName }), { prompts: [{ name: 'only' }] })
})

for (const transport of ['stdio', 'http']) {
  test(`an old ${transport} server is never sent server/discover, which breaks some`, async (t) => {
    const { server, echo } = await runningMock(t, transport, { methods: { 'server/discover': never } })
    await echo()
    assert.deepEqual(server.messages('server/discover'), [])
  })
}

test('an old HTTP server without sessions is sent only methods that it knows', async (t) => {
  const results = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
    'tools/list': { tools: [tool('echo')] },
    'tools/call': text('hello'),
  }
  let isBroken = false
  const web = await webServer(t, ({ message }, response) => {
    if (message?.id === undefined) return response.writeHead(message ? 202 : 405).end()
    isBroken ||= !(message.method in results)
    sendJson(response, isBroken ? 500 : 200, { jsonrpc: '2.0', id: message.id, result: results[message.method] })
  })
  await (await startPlugin(t, mcpFiles({ main: { url: `${web.origin}/mcp` } }))).echo()
  assert.equal(isBroken, false)
})

async function exerciseModern(plugin, addTool) {
  const { engine, serverName } = plugin
  await plugin.reaches('running')
  await plugin.echo('plain')
  await plugin.echo(' 世界\n')
  await plugin.call('report')
  assert.equal(plugin.events.find(({ type }) => type === 'mcp.progress').progress, 1)
  assert.equal((await engine.mcp.readResource({ serverName, uri: 'memo://readme' })).contents[0].text, 'Read me')
  assert.equal((await engine.mcp.getPrompt({ serverName, name: 'greet' })).messages[0].content.text, 'Hi')
  await addTool()
  await until(async () => (await plugin.toolNames()).includes('grown'))
  assert.deepEqual(plugin.states(), ['starting', 'running'])
}

test('a stdio server that speaks only 2026-07-28 works, with progress and list changes', async (t) => {
  const args = [fileURLToPath(new URL('../fixtures/mcp/modern.mjs', import.meta.url))]
  const plugin = await startPlugin(t, mcpFiles({ main: { command: 'node', args } }))
  await exerciseModern(plugin, () => plugin.call('grow'))
})

for (const legacy of ['reject', 'stateless']) {
  test(`an HTTP server of 2026-07-28 is spoken to in that version (older ones: ${legacy})`, async (t) => {
    const extraTools = []
    const handler = createMcpHandler(() => modernServer(extraTools), { legacy })
    defer(t, () => handler.close())
    const serve = toNodeHandler(handler)
    const web = await webServer(t, ({ message }, response, raw) => serve(raw, response, message))
    const plugin = await startPlugin(t, mcpFiles({ main: { url: `${web.origin}/mcp` } }))
    await exerciseModern(plugin, () => extraTools.push('grown') && handler.notify.toolsChanged())
    const versions = (requests) => [...new Set(requests.map(({ headers }) => headers['mcp-protocol-version']))]
    assert.deepEqual(versions(web.requests.filter(({ message }) => message?.method === 'tools/call')), ['2026-07-28'])

    const earlier = web.requests.length
    await (await plugin.reopen()).echo()
    assert.deepEqual(versions(web.requests.slice(earlier)), ['2026-07-28'])
  })
}
