import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { defer, rejection, until } from '../support/engine.mjs'
import { mcpFiles, startPlugin } from '../support/mcp.mjs'
import { TRANSPORTS } from '../support/mcp-server.mjs'

const STDIO = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js')
const REMOTE = fileURLToPath(new URL('../fixtures/mcp/everything.mjs', import.meta.url))

async function everything(t, type) {
  if (type === 'stdio') return { command: 'node', args: [STDIO, 'stdio'] }
  const [module, path] = type === 'http' ? ['streamableHttp', 'mcp'] : ['sse', 'sse']
  const child = spawn(process.execPath, [REMOTE, module], { stdio: ['ignore', 'pipe', 'ignore'] })
  defer(t, () => child.kill('SIGKILL'))
  const lines = []
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(line))
  return { type, url: `http://127.0.0.1:${await until(() => lines.find(Number))}/${path}` }
}

for (const transport of TRANSPORTS) {
  test(`server-everything works over ${transport}`, async (t) => {
    const plugin = await startPlugin(t, mcpFiles({ main: await everything(t, transport) }))
    const { engine, serverName, call } = plugin
    assert.equal((await plugin.reaches('running')).warnings, undefined)

    await t.test('tools are called by name and by alias', async () => {
      const { alias, inputSchema } = (await plugin.tools()).find(({ name }) => name === 'get-sum')
      assert.deepEqual(inputSchema.required, ['a', 'b'])
      const { result } = await engine.mcp.callTool({ alias, arguments: { a: 2, b: 3 } })
      assert.equal(result.content[0].text, 'The sum of 2 and 3 is 5.')
      assert.deepEqual(await call('echo', { message: '世界 🌍' }), {
        content: [{ type: 'text', text: 'Echo: 世界 🌍' }],
      })
    })

    await t.test('results carry images, links, structure and tool errors', async () => {
      assert.ok((await call('get-tiny-image')).content.some(({ mimeType }) => mimeType === 'image/png'))
      const { content } = await call('get-resource-links', { count: 2 })
      assert.equal(content.filter(({ type }) => type === 'resource_link').length, 2)
      const { structuredContent } = await call('get-structured-content', { location: 'Chicago' })
      assert.equal(typeof structuredContent.temperature, 'number')
      assert.equal((await call('get-sum', { a: 'two' })).isError, true)
    })

    await t.test('a long call reports progress', async () => {
      const name = 'trigger-long-running-operation'
      await engine.mcp.callTool({ serverName, name, arguments: { duration: 0.3, steps: 3 }, callId: 'long' })
      const last = plugin.events.findLast(({ type }) => type === 'mcp.progress')
      assert.deepEqual(last, { type: 'mcp.progress', serverName, name, callId: 'long', progress: 3, total: 3 })
    })

    await t.test('resources and their templates are listed and read', async () => {
      const [{ uri }] = (await engine.mcp.listResources({ serverName })).resources
      assert.equal((await engine.mcp.readResource({ serverName, uri })).contents[0].uri, uri)
      const { resourceTemplates } = await engine.mcp.listResourceTemplates({ serverName })
      const blob = resourceTemplates.find(({ uriTemplate }) => uriTemplate.includes('blob')).uriTemplate
      const { contents } = await engine.mcp.readResource({ serverName, uri: blob.replace('{resourceId}', '7') })
      assert.match(atob(contents[0].blob), /Resource 7/)
    })

    await t.test('prompts are listed and filled in', async () => {
      assert.ok((await engine.mcp.listPrompts({ serverName })).prompts.some(({ name }) => name === 'args-prompt'))
      const { messages } = await engine.mcp.getPrompt({ serverName, name: 'args-prompt', arguments: { city: 'Oslo' } })
      assert.match(messages[0].content.text, /Oslo/)
      const error = await rejection(engine.mcp.getPrompt({ serverName, name: 'absent' }), 'MCP_ERROR')
      assert.equal(error.details.rpcCode, -32602)
    })

    assert.deepEqual(plugin.states(), ['starting', 'running'])
  })
}
