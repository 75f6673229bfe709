import assert from 'node:assert/strict'
import { test } from 'node:test'
import { pluginFiles } from '../support/engine.mjs'
import { dialectFiles, findingAbout, names, problems, reviewOf, startReviewer } from '../support/review.mjs'

const url = 'https://example.invalid/mcp'
const good = { command: 'node' }

test('servers may be a direct map, under either wrapper, in a named file or inline', async (t) => {
  const { review } = await startReviewer(t)
  for (const config of [{ good }, { mcpServers: { good } }, { $schema: 'x', mcp_servers: { good } }]) {
    const packages = [
      pluginFiles({ '.mcp.json': config }),
      pluginFiles({ 'conf/servers.json': config }, { mcpServers: './conf/servers.json' }),
      pluginFiles({}, { mcpServers: config }),
    ]
    for (const files of packages) {
      const found = await review(files)
      assert.deepEqual(
        [found.mcpServers, found.findings],
        [[{ name: 'good', type: 'stdio', ...good, requiredVariables: [] }], []],
      )
    }
  }
})

test('a list of entries that name themselves, and a server given both inline and in the file, load once', async (t) => {
  const { review } = await startReviewer(t)
  for (const mcpServers of [[{ name: 'good', ...good }], { good }]) {
    const found = await review(dialectFiles('claude', { '.mcp.json': { good } }, { mcpServers }))
    assert.deepEqual([names(found.mcpServers), found.findings], [['good'], []])
  }
})

test("a package with only the other dialect's file name still gets its servers", async (t) => {
  const { review } = await startReviewer(t)
  for (const [dialect, file] of [
    ['codex', 'mcp.json'],
    ['claude', 'mcp.json'],
    ['cursor', '.mcp.json'],
  ]) {
    assert.deepEqual(names((await review(dialectFiles(dialect, { [file]: { mcpServers: { good } } }))).mcpServers), [
      'good',
    ])
  }
})

const ENTRIES = {
  'a bare url': [{ url }, { type: 'http', url }],
  'the type streamable-http': [
    { type: 'streamable-http', url },
    { type: 'http', url },
  ],
  'the type sse': [
    { type: 'sse', url },
    { type: 'sse', url },
  ],
  'plain HTTP on loopback': [{ url: 'http://[::1]:8080/' }, { url: 'http://[::1]:8080/' }],
  'a relative command and cwd': [
    { command: './bin/s', args: ['./x'], cwd: '.' },
    { command: './bin/s', args: ['./x'], cwd: '.' },
  ],
  'every way to give a header': [
    {
      url,
      headers: { A: '1' },
      http_headers: { B: '2' },
      env_http_headers: { C: 'KEY' },
      bearer_token_env_var: 'TOKEN',
    },
    { headers: { A: '1', B: '2', C: '${KEY}', Authorization: 'Bearer ${TOKEN}' }, requiredVariables: ['TOKEN'] },
  ],
  env_vars: [
    { ...good, env: { A: '${PLUGIN_DATA}' }, env_vars: ['B', { name: 'C' }] },
    { env: { A: '${PLUGIN_DATA}', B: '${B}', C: '${C}' }, requiredVariables: [] },
  ],
  'a variable with a default': [
    { ...good, args: ['${CLAUDE_PLUGIN_ROOT}', '${MODE:-fast}', '${KEY:-}'] },
    { requiredVariables: [] },
  ],
  'a variable in the url': [{ url: 'https://${TENANT}.example.invalid/mcp' }, { requiredVariables: ['TENANT'] }],
  "Claude's OAuth settings": [
    { url, oauth: { clientId: 'c', callbackPort: 3118, scopes: 'a b' } },
    { oauth: { clientId: 'c', callbackPort: 3118, scopes: ['a', 'b'] } },
  ],
  "Codex's OAuth settings": [
    { url, oauth: { client_id: 'c' }, oauth_resource: url, scopes: ['a'] },
    { oauth: { clientId: 'c', resource: url, scopes: ['a'] } },
  ],
  "Cursor's OAuth settings": [{ url, auth: { CLIENT_ID: 'c' } }, { oauth: { clientId: 'c' } }],
  'timeouts and tool filters': [
    { ...good, startup_timeout_ms: 1500, tool_timeout_sec: 90, enabled_tools: ['a'], disabled_tools: ['b'] },
    { startupTimeout: 1.5, toolTimeout: 90, enabledTools: ['a'], disabledTools: ['b'] },
  ],
  'descriptive keys': [
    { url, note: 'x', _meta: { a: 1 }, name: 'Other', description: 'x' },
    { name: 'my server', url },
  ],
}
for (const [what, [entry, expected]] of Object.entries(ENTRIES)) {
  test(`a server with ${what} loads`, async (t) => {
    const found = await reviewOf(t, pluginFiles({ '.mcp.json': { mcpServers: { 'my server': entry } } }))
    assert.deepEqual(problems(found), [])
    assert.deepEqual(found.mcpServers[0], { ...found.mcpServers[0], ...expected })
  })
}

test('a server that cannot be honoured is named with its field, and its sibling loads', async (t) => {
  const { review } = await startReviewer(t)
  const faults = [
    ['url', { type: 'http', url: '' }],
    ['url', { url: 'http://example.invalid/mcp' }],
    ['url', { url: 'http://localhost.example.invalid/mcp' }],
    ['url', { url: 'https://me:hunter2@example.invalid/' }],
    ['type', { type: 'ws', url }],
    ['command', {}],
    ['command', { url, command: 'node' }],
    ['args', { ...good, args: 'x' }],
    ['headers', { url, headers: { A: 'x\r\nB: y' } }],
    ['bearer_token', { url, bearer_token: 'hunter2' }],
    ['allowedTools', { ...good, allowedTools: ['a'] }],
    ['setupCommand', { ...good, setupCommand: 'make' }],
    ['sandbox', { ...good, sandbox: { network: false } }],
    ['bad', { ...good, enabled: false }],
    ['bad', 'node'],
  ]
  for (const [field, bad] of faults) {
    const found = await review(pluginFiles({ '.mcp.json': { mcpServers: { bad, good } } }))
    assert.deepEqual(names(found.mcpServers), ['good'], field)
    assert.ok(findingAbout(found, '.mcp.json', '`bad`').field.endsWith(field), field)
    assert.doesNotMatch(JSON.stringify(found), /hunter2/)
  }
})

test('autoApprove grants nothing, and the review says so', async (t) => {
  const found = await reviewOf(t, pluginFiles({ '.mcp.json': { good: { ...good, autoApprove: ['all'] } } }))
  assert.deepEqual(found.mcpServers, [{ name: 'good', type: 'stdio', ...good, requiredVariables: [] }])
  findingAbout(found, 'autoApprove')
})

test("Claude's userConfig and Cursor's variables describe what a server needs", async (t) => {
  const { review } = await startReviewer(t)
  const properties = {
    KEY: { type: 'string', title: 'API key', sensitive: true, required: true },
    REGION: { type: 'string', default: 'eu' },
  }
  const servers = (prefix) => ({
    api: { type: 'http', url: `${url}/\${${prefix}REGION}`, headers: { Key: `\${${prefix}KEY}` } },
  })
  const packages = [
    dialectFiles('claude', { '.mcp.json': servers('user_config.') }, { userConfig: properties }),
    dialectFiles(
      'cursor',
      { 'mcp.json': servers('') },
      { variables: { type: 'object', properties, required: ['KEY'] } },
    ),
  ]
  for (const files of packages) {
    const [{ variables, requiredVariables }] = (await review(files)).mcpServers
    assert.deepEqual(requiredVariables, ['KEY'])
    assert.deepEqual(variables, [
      { name: 'KEY', title: 'API key', required: true, sensitive: true },
      { name: 'REGION', default: 'eu', required: false, sensitive: false },
    ])
  }
})

test('servers under the wrong manifest key are named', async (t) => {
  findingAbout(await reviewOf(t, pluginFiles({}, { mcp_servers: { good } })), 'mcp_servers')
})
