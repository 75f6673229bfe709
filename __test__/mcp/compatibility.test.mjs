// Servers that bend the protocol, or that speak an older one than their entry says.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection } from '../support/engine.mjs'
import { runningMock, startMock } from '../support/mcp.mjs'
import { never, openStream, TRANSPORTS, tool } from '../support/mcp-server.mjs'

const UNTYPED = { config: { type: undefined }, limits: { mcpRestarts: 1 } }
const isPostToStream = ({ method, url }) => method === 'POST' && url === '/sse'
const refusePosts = (status) => (request, response) => isPostToStream(request) && response.writeHead(status).end()

const BROKEN = [
  ['NaN', (id) => `{"jsonrpc":"2.0","id":${id},"result":{"structuredContent":{"mean":NaN}}}`, /NaN or Infinity/],
  ['-Infinity', (id) => `{"jsonrpc":"2.0","result":{"least":-Infinity},"id":${id}}`, /NaN or Infinity/],
  ['no end', (id) => `{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"cu`, /cut off/],
]

for (const transport of TRANSPORTS) {
  test(`a ${transport} answer that is not JSON ends its call and names the fault, and the server stays up`, async (t) => {
    const { server, call, echo, states } = await runningMock(t, transport, { tools: { broken: never } })
    for (const [name, line, fault] of BROKEN) {
      server.script.tools.broken = (_args, { id, peer, response }) => {
        if (transport === 'stdio') peer.write('stdout', `${line(id)}\n`)
        else if (transport === 'sse') openStream(peer.stream).write(`event: message\ndata: ${line(id)}\n\n`)
        else response.writeHead(200, { 'content-type': 'application/json' }).end(line(id))
        return never()
      }
      assert.match((await rejection(call('broken'), 'MCP_ERROR')).message, fault, name)
      await echo()
    }
    assert.deepEqual(states(), ['starting', 'running'])
  })
}

test("a broken line that answers no call does not end one, even if it has the call's ID", async (t) => {
  const { server, echo } = await runningMock(t, 'stdio')
  const answer = server.script.tools.echo
  server.script.tools.echo = (args, { id, peer }) => {
    peer.write('stdout', `{"id":9999,"result":NaN}\n{"id":${id},"method":"ping","params":NaN}\nGot {"id":${id}}\n`)
    return answer(args)
  }
  await echo()
})

for (const status of [400, 404, 405]) {
  test(`an address with no type is tried as SSE after a ${status}, and that is remembered`, async (t) => {
    const plugin = await startMock(t, 'sse', { intercept: refusePosts(status) }, UNTYPED)
    await plugin.echo()
    const earlier = plugin.server.requests.length
    await (await plugin.reopen()).echo()
    assert.deepEqual(plugin.server.requests.slice(earlier).filter(isPostToStream), [])
  })
}

for (const [name, intercept, config, state] of [
  ['after a 401', refusePosts(401), {}, 'needs-auth'],
  ['after a 500', refusePosts(500), {}, 'failed'],
  ['after a network fault', (request, response) => isPostToStream(request) && response.destroy(), {}, 'failed'],
  ['if the entry says http', refusePosts(405), { type: 'http' }, 'failed'],
]) {
  test(`SSE is not tried ${name}`, async (t) => {
    const options = { ...UNTYPED, config: { ...UNTYPED.config, ...config } }
    const { server, reaches } = await startMock(t, 'sse', { intercept }, options)
    await reaches(state)
    assert.deepEqual(server.peers, [])
  })
}

test('if SSE fails too, the error is that of the first attempt', async (t) => {
  const intercept = ({ method }, response) => response.writeHead(method === 'POST' ? 405 : 410).end()
  const { lastError } = await (await startMock(t, 'sse', { intercept }, UNTYPED)).reaches('failed')
  assert.match(lastError, /405/)
  assert.doesNotMatch(lastError, /410/)
})

test('a server that has moved from SSE to Streamable HTTP at the same address still works', async (t) => {
  const plugin = await startMock(t, 'sse', { intercept: refusePosts(405) }, UNTYPED)
  await plugin.echo()
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'a', version: '2' } },
    'tools/list': { tools: [tool('moved')] },
  }
  plugin.server.script.intercept = ({ message }, response) => {
    if (message?.id === undefined) return response.writeHead(message ? 202 : 405).end()
    const body = JSON.stringify({ jsonrpc: '2.0', id: message.id, result: results[message.method] })
    return response.writeHead(200, { 'content-type': 'application/json' }).end(body)
  }
  const { engine } = await plugin.reopen({ mcpStart: 'eager' })
  assert.equal((await engine.mcp.listTools({ waitMs: 60_000 })).tools[0]?.name, 'moved')
})

test('a schema with no type is an object, and only one of another type is set aside', async (t) => {
  const kept = {
    empty: {},
    properties: { properties: { a: { type: 'string' } } },
    dialect: { $schema: 'http://json-schema.org/draft-07/schema#' },
    absent: undefined,
  }
  const listed = Object.entries({ ...kept, string: { type: 'string' } })
  const methods = { 'tools/list': () => ({ tools: listed.map(([name, inputSchema]) => ({ name, inputSchema })) }) }
  const { tools, status } = await runningMock(t, 'http', { methods })
  assert.deepEqual(
    (await tools()).map(({ name, inputSchema }) => [name, inputSchema]),
    Object.entries(kept).map(([name, schema]) => [name, { ...schema, type: 'object' }]),
  )
  assert.match((await status()).warnings.join(), /^The tool `string` is set aside/)
})
