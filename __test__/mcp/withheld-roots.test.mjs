// The servers that are not told the project.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { startAskingServer } from '../support/asking-server.mjs'
import { ALL, rejection, STRICT, succeeded, tempDir, until } from '../support/engine.mjs'
import { mcpFiles, runningMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, text } from '../support/mcp-server.mjs'
import { askClient, jsonOf } from '../support/questions.mjs'

const share = ({ engine, pluginId }, shareProject) =>
  succeeded(engine.plugins.setSelection({ pluginId, selection: { ...ALL, shareProject } }))
const uriOf = (folder) => pathToFileURL(folder).href

/** A server that is offered no roots may also answer the question with an error. */
async function rootsIn({ engine, serverName }, cwd) {
  const { roots = [] } = jsonOf((await engine.mcp.callTool({ serverName, name: 'roots', cwd })).result)
  return roots.map(({ uri }) => uri)
}

async function askingServer(t, transport) {
  const server = await mockServer(t, transport)
  server.script.tools.roots = async (_args, call) => text(JSON.stringify(await askClient(server, call, 'roots/list')))
  return server
}

const localFiles = ({ config }, args) =>
  mcpFiles({ main: { ...config, args: [...config.args, ...args] } }, { 'docs/a.txt': 'a' })

for (const transport of ['http', 'sse']) {
  test(`an ${transport} server learns the project's path only while the user allows that`, async (t) => {
    const server = await askingServer(t, transport)
    let plugin = await startPlugin(t, mcpFiles({ main: server.config }))
    const [hidden, shared] = [tempDir(t), tempDir(t)]
    assert.deepEqual(await rootsIn(plugin, hidden), [])
    assert.equal(server.messages('initialize')[0].params.capabilities.roots, undefined)
    await share(plugin, true)
    plugin = await plugin.reopen()
    assert.deepEqual(await rootsIn(plugin, shared), [uriOf(shared)])
    await share(plugin, false)
    assert.deepEqual(await rootsIn(plugin, hidden), [])
    assert.deepEqual(await rootsIn(await plugin.reopen(STRICT), hidden), [])
    assert.ok(!JSON.stringify(server.requests).includes(path.basename(hidden)))
  })
}

test('a remote server of 2026-07-28 learns the path only if the user allows that', async (t) => {
  const plugin = await startAskingServer(t, 'http')
  const project = tempDir(t)
  await share(plugin, false)
  // This server refuses to ask a client that offers no roots.
  assert.match((await rejection(rootsIn(plugin, project), 'MCP_ERROR')).message, /capabilit/)
  await share(plugin, true)
  assert.deepEqual(await rootsIn(plugin, project), [uriOf(project)])
})

const FOLDER_ARGUMENTS = {
  'a folder': (folder) => [folder],
  'a folder after an option': (folder) => ['--allow', folder],
  'a folder joined to an option': (folder) => [`--allow=${folder}`],
  'a list of folders': (folder) => [`${folder},${folder}`],
  'a folder that is missing': (folder) => [path.join(folder, 'unmounted')],
  'a folder in the home folder': () => ['~/Documents'],
  'a relative folder': () => ['./docs'],
  "the plugin's data folder": () => ['${PLUGIN_DATA}'],
}

for (const [kind, argumentsFor] of Object.entries(FOLDER_ARGUMENTS)) {
  test(`a local server whose arguments name ${kind} is given no root`, async (t) => {
    const plugin = await startPlugin(t, localFiles(await askingServer(t, 'stdio'), argumentsFor(tempDir(t))))
    assert.deepEqual(await rootsIn(plugin, tempDir(t)), [])
  })
}

test('a folder that the user gives in setup withholds the root, also after a restart and from a shared project', async (t) => {
  const server = await askingServer(t, 'stdio')
  const plugin = await startPlugin(t, localFiles(server, ['${LIMIT:-none}']))
  const project = tempDir(t)
  assert.deepEqual(await rootsIn(plugin, project), [uriOf(project)])
  await plugin.configure({ LIMIT: tempDir(t) })
  assert.deepEqual(await rootsIn(plugin, project), [])
  await share(plugin, true)
  assert.deepEqual(await rootsIn(await plugin.reopen(), project), [])
  assert.equal(server.messages('initialize').at(-1).params.capabilities.roots, undefined)
})

test('a local server whose arguments are only words and files is given the project', async (t) => {
  const args = ['--verbose', 'stdio', 'https://example.com/a', '${PLUGIN_ROOT}/docs/a.txt']
  const plugin = await startPlugin(t, localFiles(await askingServer(t, 'stdio'), args))
  const project = tempDir(t)
  assert.deepEqual(await rootsIn(plugin, project), [uriOf(project)])
})

test("a remote server that first asks on one call's stream, while two projects have calls, is given no root", async (t) => {
  const plugin = await runningMock(t, 'http', { tools: { roots() {} } })
  const { server } = plugin
  await share(plugin, true)
  // It asks once for each session, and serves every call with that answer.
  server.script.tools.roots = async (_args, call) => {
    await until(() => server.calls('roots').length >= 2)
    call.peer.roots ??= askClient(server, call, 'roots/list')
    return text(JSON.stringify(await call.peer.roots))
  }
  const projects = [tempDir(t), tempDir(t)]
  assert.deepEqual(await Promise.all(projects.map((cwd) => rootsIn(plugin, cwd))), [[], []])
})
