import assert from 'node:assert/strict'
import test from 'node:test'
import { validate } from 'agent-plugin-engine/author'
import { cli, contentsOf, faults, folderOf, hookFiles } from '../support/author.mjs'
import { link, pluginFiles, skillFile, tempDir } from '../support/engine.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'

const BROKEN = {
  '.mcp.json': '{\n  "mcpServers": {\n    "plain": {\n      "url": "ftp://notes.invalid"\n    }\n  }\n}\n',
  'hooks/hooks.json': '{\n  "hooks": {\n    oops\n  }\n}\n',
  'skills/mute/SKILL.md': '---\nname: mute\n---\n\nNo description.\n',
}

const usable = (files) => pluginFiles({ 'skills/a/SKILL.md': skillFile('a'), ...files })
const dropsOf = async (t, files) => (await validate({ dir: folderOf(t, files) })).packages[0].droppedBy
const bothHosts = (files) => pluginFiles({ '.claude-plugin/plugin.json': { name: 'sample' }, ...files })

test('every problem comes at once, with its file, line, excerpt and remedy', async (t) => {
  const dir = folderOf(t, pluginFiles(BROKEN))
  const { ok, problems } = await validate({ dir })
  assert.equal(ok, false)
  assert.deepEqual(
    problems.map(({ file, line, excerpt }) => [file, line, excerpt]),
    [
      ['.mcp.json', 4, '"url": "ftp://notes.invalid"'],
      ['hooks/hooks.json', 3, 'oops'],
      ['skills/mute/SKILL.md', 1, '---'],
    ],
  )
  const { stdout } = await cli(t, 1, ['validate', dir])
  for (const { file, line, excerpt, message, remedy } of problems) {
    for (const part of [`${file}:${line}`, excerpt, message, remedy]) assert.ok(part && stdout.includes(part), part)
  }
})

test('a byte-order mark and CRLF change no line or excerpt', async (t) => {
  const windows = Object.entries(BROKEN).map(([name, text]) => [name, `\ufeff${text.replaceAll('\n', '\r\n')}`])
  const places = async (files) =>
    (await validate({ dir: folderOf(t, pluginFiles(files)) })).problems
      .filter(({ severity }) => severity !== 'info')
      .map(({ code, file, line, excerpt }) => [code, file, line, excerpt])
  assert.deepEqual(await places(Object.fromEntries(windows)), await places(BROKEN))
})

test('a broken manifest, links and bad names hide no other problem', NEEDS_LINKS, async (t) => {
  const files = { '.codex-plugin/plugin.json': '{', one: link('.mcp.json'), two: link('skills'), 'aux.txt': '' }
  const { problems } = await validate({ dir: folderOf(t, { ...BROKEN, ...files }) })
  assert.deepEqual(new Set(problems.map(({ file }) => file)), new Set(Object.keys({ ...BROKEN, ...files })))
})

test('every manifest of a package is checked', async (t) => {
  const dir = folderOf(t, usable({ '.cursor-plugin/plugin.json': '{' }))
  assert.deepEqual(faults(await validate({ dir })), ['invalid-manifest .cursor-plugin/plugin.json'])
})

test('a folder without a plugin is a problem', async (t) => {
  assert.match((await cli(t, 1, ['validate', tempDir(t)])).stdout, /package-not-found/)
})

test('--strict fails on a warning, and the folder may be --plugin-root or the current one', async (t) => {
  const dir = folderOf(t, usable(hookFiles('', ['Stop'])))
  const { stdout } = await cli(t, 0, ['validate', dir])
  assert.match(stdout, /0 errors, 1 warning\./)
  assert.equal((await cli(t, 0, ['validate', '--plugin-root', dir])).stdout, stdout)
  await cli(t, 1, ['validate', '--strict'], { cwd: dir })
})

test('validate runs nothing, connects to nothing and writes nothing', async (t) => {
  const [marks, remote] = [tempDir(t), await mockServer(t, 'http')]
  const servers = { local: { command: 'touch', args: [`${marks}/server`] }, remote: remote.config }
  const files = { ...hookFiles('', undefined, { command: `touch ${marks}/hook` }), '.mcp.json': servers }
  const dir = folderOf(t, pluginFiles(files))
  const before = contentsOf(dir)
  await cli(t, 0, ['validate', dir])
  assert.deepEqual([contentsOf(marks), remote.requests, contentsOf(dir)], [{}, [], before])
})

test('a file of credentials is noted and never quoted', async (t) => {
  const { stdout } = await cli(t, 0, ['validate', folderOf(t, usable({ '.env': 'TOKEN=hunter2' })), '--strict'])
  assert.match(stdout, /`\.env` may hold credentials/)
  assert.doesNotMatch(stdout, /hunter2/)
})

test("a marketplace's entries and each of its packages are checked", async (t) => {
  const plugins = [
    { name: 'good', source: './good' },
    { name: 'bad', source: './bad' },
    { name: 'good', source: './good' },
    { name: 'gone', source: './gone' },
    { name: 'outside', source: '../outside' },
    { name: 'far', source: { source: 'url', url: 'https://127.0.0.1:1/far.git' } },
  ]
  const dir = folderOf(t, {
    '.claude-plugin/marketplace.json': { name: 'shop', owner: { name: 'Shop' }, plugins },
    'good/.claude-plugin/plugin.json': { name: 'good', version: '1.0.0' },
    'bad/.claude-plugin/plugin.json': { name: 'bad', version: '1.0.0' },
    'good/skills/a/SKILL.md': skillFile('a'),
    'bad/skills/a/SKILL.md': skillFile('a'),
    'bad/.mcp.json': '{',
  })
  const { packages, problems } = await validate({ dir })
  assert.deepEqual(
    packages.map(({ path }) => path),
    ['./good', './bad'],
  )
  assert.deepEqual(
    problems.map(({ code, excerpt }) => `${code} ${excerpt}`),
    [
      'entry-duplicate "source": "./good"',
      'entry-invalid "source": "./gone"',
      'entry-invalid "source": "../outside"',
      'entry-remote "source": {',
      'invalid-file {',
    ],
  )
})

test('validate says which hosts would not read a package', async (t) => {
  const standard = (version) => ({
    'plugin.json': { $schema: `https://agent-plugins.org/schemas/${version}/plugin.schema.json`, name: 'sample' },
    'mcp.json': {
      $schema: `https://agent-plugins.org/schemas/${version}/mcp.schema.json`,
      mcpServers: { main: { type: 'stdio', command: 'node' } },
    },
    'skills/a/SKILL.md': skillFile('a'),
  })
  assert.deepEqual(await dropsOf(t, standard('1.0.0')), {
    'Agent Plugins clients': [],
    'Claude Code': ['the MCP server `main`'],
    Codex: [],
    Cursor: [],
    'agent-plugin-engine': [],
  })
  assert.match((await dropsOf(t, standard('1.1.0'))).Codex[0], /whole package/)
  const { stdout } = await cli(t, 0, ['validate', folderOf(t, pluginFiles())])
  assert.match(stdout, /Cursor would drop the whole package/)
})

test('validate says which parts Codex and Claude Code would drop', async (t) => {
  const server = (main) => ({ '.mcp.json': { mcpServers: { main } } })
  const url = 'https://notes.invalid/mcp'
  const command = 'node "${CLAUDE_PLUGIN_ROOT}/hook.cjs"'
  const cases = [
    ['Codex', /`headers`/, server({ type: 'http', url, headers: { a: 'b' } })],
    ['Codex', /SSE/, server({ type: 'sse', url })],
    ['Codex', /expansions/, server({ command: 'node', args: ['${CLAUDE_PLUGIN_ROOT}/a.js'] })],
    ['Codex', /byte-order mark/, { 'skills/a/SKILL.md': `\ufeff${skillFile('a')}` }],
    ['Codex', /`args`/, hookFiles('', undefined, { command: 'node', args: ['hook.cjs'] })],
    ['Codex', /agents\/a\.md/, { 'agents/a.md': skillFile('a') }],
    ['Claude Code', /`cwd`/, server({ command: 'node', cwd: '.' })],
    ['Claude Code', /`type`/, server({ url })],
    ['Claude Code', /`enabled_tools`/, server({ command: 'node', enabled_tools: ['a'] })],
    ['Claude Code', /the skill `a`/, { 'skills/group/a/SKILL.md': skillFile('a') }],
    ['Claude Code', /CLAUDE_PLUGIN_ROOT/, hookFiles('')],
    ['Claude Code', /commandWindows/, hookFiles('', undefined, { command, commandWindows: 'node hook.cjs' })],
  ]
  for (const [host, what, files] of cases) {
    const drops = await dropsOf(t, bothHosts(files))
    assert.match(drops[host].join('\n'), what)
    assert.deepEqual(
      drops[host === 'Codex' ? 'Claude Code' : 'Codex'].filter((drop) => what.test(drop)),
      [],
    )
  }
})

test('validate says which hooks each host would drop', async (t) => {
  const voided = await dropsOf(t, bothHosts(hookFiles('', undefined, { type: 'http', url: 'https://notes.invalid' })))
  assert.match(voided.Codex.join('\n'), /hooks\.json/)
  const drops = await dropsOf(t, bothHosts(hookFiles('', ['Notification', 'PreToolUse'], { command: 'true' })))
  assert.match(drops.Codex.join('\n'), /Notification/)
  assert.doesNotMatch(drops.Codex.join('\n'), /PreToolUse/)
  assert.match(drops['agent-plugin-engine'].join('\n'), /PreToolUse/)
  assert.deepEqual(drops['Claude Code'], [])
})
