import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { inspectFrom, refusal, startBridge } from '../support/bridge.mjs'
import { rejection, tempDir, writeTree } from '../support/engine.mjs'
import { addServer, configFile, startLocal, startReviewer, TOKEN } from '../support/imports.mjs'
import { remoteEngine, userWithoutBus } from '../support/keyring.mjs'
import { assertNoLeak } from '../support/mcp.mjs'
import { RELAY } from '../support/mcp-server.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'

const URL = 'https://notes.example/mcp'

/** For each app: its file, the contents, and the fields that each server must have. */
const FILES = {
  'Claude Code': [
    '.claude.json',
    {
      numStartups: 3,
      mcpServers: { everywhere: { type: 'http', url: URL } },
      projects: { '/one': { mcpServers: { local: { command: 'node' } } }, '/two': { mcpServers: {} } },
    },
    { everywhere: { type: 'http', url: URL }, local: { command: 'node' } },
  ],
  Cursor: [
    '.cursor/mcp.json',
    { mcpServers: { a: { command: 'node', args: ['${userHome}', '${workspaceFolder}'], env: { K: '${env:MINE}' } } } },
    { a: { requiredVariables: ['MINE'] } },
  ],
  'VS Code': [
    '.vscode/mcp.json',
    `{ // secrets are asked for
      "inputs": [{ "type": "promptString", "id": "notes.key", "description": "Your key", "password": true }],
      "servers": { "a": { "type": "http", "url": "${URL}", "headers": { "X-Key": "\${input:notes.key}" } }, },
    }`,
    { a: { variables: [{ name: 'notes_key', required: true, sensitive: true, description: 'Your key' }] } },
  ],
  Codex: [
    '.codex/config.toml',
    `model = "small"
     mcp_oauth_callback_port = 8123
     [mcp_servers.a]
     command = "node"
     startup_timeout_sec = 20
     enabled_tools = ["read"]
     [mcp_servers.b]
     url = "${URL}"
     bearer_token_env_var = "KEY"`,
    {
      a: { startupTimeout: 20, enabledTools: ['read'] },
      b: { headers: { Authorization: 'Bearer ${KEY}' }, oauth: { callbackPort: 8123 } },
    },
  ],
  'Gemini CLI': [
    '.gemini/settings.json',
    {
      mcpServers: {
        a: { url: `${URL}/old`, httpUrl: URL, timeout: 45_000, excludeTools: ['drop'] },
        b: { command: 'node', env: { A: '$ONE', B: '%TWO%' } },
      },
    },
    { a: { url: URL, toolTimeout: 45, disabledTools: ['drop'] }, b: { env: { A: '${ONE}', B: '${TWO}' } } },
  ],
  Zed: [
    'zed/settings.json',
    { context_servers: { a: { source: 'custom', command: 'node', timeout: 45 }, extension: { settings: {} } } },
    { a: { command: 'node', toolTimeout: 45 } },
  ],
  Windsurf: [
    'windsurf/mcp_config.json',
    { mcpServers: { a: { serverUrl: URL, headers: { 'X-Key': '${file:/keys/notes}' } } } },
    { a: { url: URL, requiredVariables: ['notes'] } },
  ],
}

for (const [app, [file, content, expected]] of Object.entries(FILES)) {
  test(`the file of ${app} is read`, async (t) => {
    const { review } = await startReviewer(t)
    const { mcpServers } = (await review(configFile(t, file, content))).package
    const pick = (server) => Object.fromEntries(Object.keys(expected[server.name]).map((key) => [key, server[key]]))
    assert.deepEqual(Object.fromEntries(mcpServers.map((server) => [server.name, pick(server)])), expected)
  })
}

test('a file is never written, and neither its tokens nor its other settings are kept', async (t) => {
  const app = await startLocal(t)
  const source = configFile(t, 'settings.json', {
    history: 'a private remark',
    mcpServers: { a: app.entry({ TOKEN }) },
  })
  const look = () => [fs.readFileSync(source.path, 'utf8'), fs.statSync(source.path).mtimeMs]
  const before = look()
  const handle = await addServer(app.engine, source)
  assert.equal((await app.processOf(handle)).env.TOKEN, TOKEN)
  assert.deepEqual((await handle.plugin()).userPlugin.source, source)
  await assertNoLeak(app, [TOKEN, 'a private remark'])
  await app.engine.plugins.uninstallUser({ pluginId: handle.pluginId })
  assert.deepEqual(look(), before)
})

test('a file that is cut off, too large or missing is an error that names it', async (t) => {
  const { review } = await startReviewer(t, { limits: { importBytes: 100 } })
  for (const [source, code, line] of [
    [configFile(t, 'mcp.json', '{\n  "mcpServers": {\n    "a": {'), 'INVALID_MANIFEST', 3],
    [configFile(t, 'mcp.json', '{}'.padEnd(101)), 'LIMIT_EXCEEDED'],
    [{ kind: 'config', path: path.join(tempDir(t), 'mcp.json') }, 'SOURCE_UNAVAILABLE'],
  ]) {
    const { details } = await rejection(review(source), code)
    assert.deepEqual([details.path, details.line], [source.path, line])
  }
})

test("a server starts in the project whose file names its script, and otherwise in its plugin's data", async (t) => {
  const { engine, server, processOf, source } = await startLocal(t)
  const content = { mcpServers: { a: { command: 'node', args: ['tools/relay.cjs', server.port] } } }
  for (const file of ['.mcp.json', '.vscode/mcp.json']) {
    const own = configFile(t, file, content, { 'tools/relay.cjs': fs.readFileSync(RELAY) })
    const { cwd } = await processOf(await addServer(engine, own))
    assert.equal(path.join(cwd, file), own.path)
  }
  const { cwd, env } = await processOf(await addServer(engine, source()))
  assert.equal(cwd, env.PLUGIN_DATA)
})

test("Claude Code's server for one project starts in that project, not beside the file", async (t) => {
  const { review } = await startReviewer(t)
  const project = writeTree(tempDir(t), { 'notes.js': '' })
  const mcpServers = { notes: { command: 'node', args: ['notes.js', '.'] } }
  const source = configFile(t, '.claude.json', { projects: { [project]: { mcpServers } } })
  assert.equal((await review(source)).package.mcpServers[0].cwd, project)
})

test('findConfigs lists the files that exist, whatever they hold', NEEDS_LINUX, async (t) => {
  const env = userWithoutBus(t)
  const engine = await remoteEngine(t, env, tempDir(t))
  fs.mkdirSync(path.join(env.HOME, '.cursor/mcp.json'), { recursive: true })
  assert.deepEqual(await engine.plugins.findConfigs({}), { configs: [] })
  fs.rmdirSync(path.join(env.HOME, '.cursor/mcp.json'))

  const files = Object.entries({
    'Claude Desktop': '.config/Claude/claude_desktop_config.json',
    'Claude Code': '.claude.json',
    Cursor: '.cursor/mcp.json',
    'VS Code': '.config/Code/User/mcp.json',
    Codex: '.codex/config.toml',
    'Gemini CLI': '.gemini/settings.json',
    Zed: '.config/zed/settings.json',
    Windsurf: '.codeium/windsurf/mcp_config.json',
  })
  writeTree(env.HOME, Object.fromEntries(files.map(([, file]) => [file, '{ damaged'])))
  const configs = files.map(([app, file]) => ({ app, path: path.join(env.HOME, file) }))
  assert.deepEqual(await engine.plugins.findConfigs({}), { configs })
})

test('a page reads a file only if the user agrees, and a pasted text with no question', async (t) => {
  const { api, user, dialogs } = await startBridge(t)
  const source = configFile(t, 'mcp.json', { a: { command: 'node' } })
  user.answer = false
  await inspectFrom(api, { kind: 'config', text: URL })
  assert.deepEqual(dialogs, [])
  await refusal(inspectFrom(api, source), 'FORBIDDEN')
  assert.deepEqual(
    dialogs.map(({ request }) => request.path),
    [source.path],
  )
})
