import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startAskingServer } from '../support/asking-server.mjs'
import { runningMock } from '../support/mcp.mjs'
import { TRANSPORTS, text, tool } from '../support/mcp-server.mjs'
import { jsonOf } from '../support/questions.mjs'

const SENT = { 'example.com/sent': { nested: [1, null] }, traceparent: '00-1-2-01' }
const LISTED = { 'example.com/listed': 1 }
const RETURNED = { 'example.com/returned': 2 }

for (const transport of TRANSPORTS) {
  test(`_meta goes to a ${transport} server and comes back, and cannot replace the progress token`, async (t) => {
    const echo = (_args, { progress }) => {
      progress({ progress: 1 })
      return { ...text('done'), _meta: RETURNED }
    }
    const methods = { 'tools/list': () => ({ tools: [tool('echo', { _meta: LISTED })] }) }
    const { engine, events, server, serverName, tools } = await runningMock(t, transport, { tools: { echo }, methods })
    const request = { serverName, name: 'echo', callId: 'first', _meta: { ...SENT, progressToken: 'mine' } }
    const { result } = await engine.mcp.callTool(request)
    const { progressToken, ...received } = server.calls('echo')[0].params._meta
    assert.deepEqual([received, result._meta, (await tools())[0]._meta], [SENT, RETURNED, LISTED])
    assert.notEqual(progressToken, 'mine')
    assert.equal(events.find(({ type }) => type === 'mcp.progress').callId, 'first')
  })
}

for (const transport of ['stdio', 'http']) {
  test(`_meta goes both ways with a lazy ${transport} server of 2026-07-28, whose own keys are kept`, async (t) => {
    const first = await startAskingServer(t, transport, { mcpStart: 'lazy' })
    await first.reaches('running')
    const { engine, serverName, tools } = await first.reopen()
    assert.deepEqual((await tools()).find(({ name }) => name === 'meta')._meta, LISTED)
    const _meta = { ...SENT, 'io.modelcontextprotocol/protocolVersion': '1999-01-01' }
    const { result } = await engine.mcp.callTool({ serverName, name: 'meta', _meta })
    for (const [key, value] of Object.entries(SENT)) assert.deepEqual(jsonOf(result)[key], value)
    assert.equal(result._meta['example.com/returned'], 2)
  })
}
