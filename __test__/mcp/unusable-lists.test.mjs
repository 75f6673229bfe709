// Lists of tools that are empty, or that hold a tool which cannot be offered.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { tempDir, until } from '../support/engine.mjs'
import { assertNoLeak, runningMock, startMock } from '../support/mcp.mjs'
import { tool } from '../support/mcp-server.mjs'

const SECRET = 'Qv7Lm2Xc9Rt4Hb8Nw3Zk6Jd'
const unusable = (name) => tool(name, { inputSchema: { type: 'string' } })
const listing = (...tools) => ({ methods: { 'tools/list': () => ({ tools }) } })
const offered = async ({ engine }, cwd) =>
  (await engine.mcp.listTools({ waitMs: 60_000, cwd })).tools.map(({ name }) => name)

for (const [kind, tools] of Object.entries({ 'no tools': [], 'only an unusable tool': [unusable('odd')] })) {
  for (const transport of ['stdio', 'http']) {
    test(`a lazy ${transport} server that once listed ${kind} is asked again after a restart`, async (t) => {
      const plugin = await runningMock(t, transport, listing(...tools))
      assert.deepEqual(await offered(plugin), [])
      delete plugin.server.script.methods['tools/list']
      assert.deepEqual(await offered(await plugin.reopen()), ['echo'])
    })
  }
}

test("a project's process that once listed no tools is asked again after a restart", async (t) => {
  const plugin = await startMock(t, 'stdio', listing(), { config: { env: { PROJECT: '${CLAUDE_PROJECT_DIR}' } } })
  const project = tempDir(t)
  assert.deepEqual(await offered(plugin, project), [])
  delete plugin.server.script.methods['tools/list']
  assert.deepEqual(await offered(await plugin.reopen(), project), ['echo'])
})

test('a server whose tools have all gone for a while gets them back, even once it has been quiet', async (t) => {
  const plugin = await startMock(t, 'http', {}, { limits: { mcpQuietMs: 20 } })
  const { server } = plugin
  await plugin.reaches('idle')
  server.script.methods['tools/list'] = () => ({ tools: [] })
  await assert.rejects(plugin.echo())
  // A second server shows by stopping that the quiet time has passed.
  await (await startMock(t, 'http', {}, { limits: { mcpQuietMs: 100 } })).reaches('idle')
  delete server.script.methods['tools/list']
  if (!server.peer.ended)
    await until(() => server.peer.stream).then(() => server.peer.notify('notifications/tools/list_changed'))
  await until(async () => (await offered(plugin)).includes('echo'))
})

const PLACES = {
  'its name': () => unusable(`use-${SECRET}`),
  'a name that is cut in the middle of it': () => unusable(`${'a'.repeat(110)}${SECRET}`),
  'a name that has a control character': () => unusable(`\u0007${SECRET}`),
  'its schema': () => tool('odd', { inputSchema: { type: SECRET } }),
  'the header that it asks for': () =>
    tool('odd', { inputSchema: { type: 'object', properties: { [SECRET]: { 'x-mcp-header': `${SECRET} !` } } } }),
}

for (const [place, make] of Object.entries(PLACES)) {
  test(`the warning about an unusable tool hides a saved secret in ${place}`, async (t) => {
    const script = listing(tool('echo'), unusable('plain'), make())
    const plugin = await startMock(t, 'http', script, { config: { headers: { 'X-Key': '${KEY}' } } })
    await plugin.configure({ KEY: SECRET })
    assert.match((await plugin.reaches('running')).warnings[0], /`plain` is set aside/)
    await assertNoLeak(plugin, [SECRET.slice(0, 12)])
    const reopened = await plugin.reopen()
    await assertNoLeak(reopened, [SECRET.slice(0, 12)])
    await reopened.echo()
    await assertNoLeak(reopened, [SECRET.slice(0, 12)])
  })
}

test('the warning also hides a secret in a tool that is announced later', async (t) => {
  const plugin = await startMock(t, 'stdio', {}, { config: { env: { KEY: '${KEY}' } } })
  await plugin.configure({ KEY: SECRET })
  await plugin.echo()
  Object.assign(plugin.server.script, listing(tool('echo'), unusable(SECRET)))
  plugin.server.peer.notify('notifications/tools/list_changed')
  await until(async () => (await plugin.status()).warnings)
  await assertNoLeak(plugin, [SECRET], await plugin.engine.mcp.getServer({ serverName: plugin.serverName }))
})
