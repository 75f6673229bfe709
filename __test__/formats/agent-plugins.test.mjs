// The client requirements of https://agent-plugins.org that need no running server.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection, skillFile } from '../support/engine.mjs'
import {
  dialectFiles,
  findingAbout,
  hooksFile,
  names,
  problems,
  reviewOf,
  schemaUrl,
  startReviewer,
} from '../support/review.mjs'

const url = 'https://example.invalid/mcp'
const good = { type: 'stdio', command: 'node' }
const SKILL = { 'skills/good/SKILL.md': skillFile('good') }
const standard = (files, manifest) => dialectFiles('agent-plugins', { ...SKILL, ...files }, manifest)
const mcpFile = (mcpServers, version) => ({ 'mcp.json': { $schema: schemaUrl('mcp', version), mcpServers } })

test('a manifest is judged by JSON types only, apart from its name', async (t) => {
  const { review } = await startReviewer(t)
  const loose = { version: 'not semver', homepage: 'no url', license: 'whatever', author: { email: 'x' }, keywords: [] }
  for (const name of ['a', '0.a-b', 'a.-b', 'a'.repeat(64)]) {
    const found = await review(standard({}, { name, ...loose }))
    assert.deepEqual([found.dialect, found.name, found.findings], ['agent-plugins', name, []])
  }
})

test('any other violation in the manifest rejects the plugin, by field', async (t) => {
  const { review } = await startReviewer(t)
  const faults = {
    name: ['', 'Notes', 'a b', 'a_b', '-a', 'a.', 'a--b', 'a..b', 'é', ' a', 'a'.repeat(65), 1, undefined],
    version: [1, null],
    description: [[]],
    homepage: [{}],
    repository: [{ url }],
    license: [true],
    keywords: ['a', [1]],
    author: ['Acme', { name: 1 }, { name: 'Acme', phone: '1' }],
    $schema: [schemaUrl('plugin', '2.0.0'), schemaUrl('mcp'), `${schemaUrl('plugin')}#`],
  }
  for (const [field, values] of Object.entries(faults)) {
    for (const value of values) {
      const { details } = await rejection(review(standard({}, { [field]: value })), 'INVALID_MANIFEST')
      assert.deepEqual([details.path, details.field], ['plugin.json', field])
    }
  }
})

test('an unknown key, or `extensions` that is no object, is reported and ignored', async (t) => {
  const manifest = { skills: './other', mcpServers: { inline: good }, displayName: 'X', extensions: 'x' }
  const found = await reviewOf(t, standard({ 'other/b/SKILL.md': skillFile('b') }, manifest))
  assert.deepEqual([names(found.skills), found.mcpServers, found.display], [['good'], [], {}])
  assert.deepEqual(
    problems(found)
      .map(({ field }) => field)
      .sort(),
    Object.keys(manifest).sort(),
  )
})

test('unknown extensions are skipped without being validated, and none changes a core field', async (t) => {
  const extensions = { 'org.example': { name: 7, hooks: [[]] }, 'com.openai': { name: 'other', version: '9' } }
  const found = await reviewOf(t, standard({ 'org.example/plugin.json': '{' }, { version: '1', extensions }))
  assert.deepEqual([found.name, found.version, problems(found)], ['sample', '1', []])
})

test('only the immediate children of skills/ with a SKILL.md are skills', async (t) => {
  const others = ['skills/SKILL.md', 'skills/group/deep/SKILL.md', 'skills/lower/skill.md', 'skills/dir/SKILL.md/x']
  const found = await reviewOf(
    t,
    standard(Object.fromEntries(others.map((file) => [file, skillFile(file.split('/').at(-2))]))),
  )
  assert.deepEqual(names(found.skills), ['good'])
  for (const file of others.slice(0, 3)) findingAbout(found, file)
})

test('a skill that breaks the Agent Skills specification is skipped alone', async (t) => {
  const headers = {
    Upper: 'name: Upper\ndescription: x',
    'a--b': 'name: a--b\ndescription: x',
    differs: 'name: other\ndescription: x',
    nameless: 'description: x',
    silent: 'name: silent',
    wordy: `name: wordy\ndescription: ${'x'.repeat(1025)}`,
    loose: 'name: loose\ndescription: Use when: asked',
    needy: `name: needy\ndescription: x\ncompatibility: ${'x'.repeat(501)}`,
    ['n'.repeat(65)]: `name: ${'n'.repeat(65)}\ndescription: x`,
  }
  const files = Object.entries(headers).map(([folder, header]) => [
    `skills/${folder}/SKILL.md`,
    `---\n${header}\n---\nBody`,
  ])
  const found = await reviewOf(t, standard(Object.fromEntries(files)))
  assert.deepEqual(names(found.skills), ['good'])
  for (const [file] of files) assert.equal(findingAbout(found, file).code, 'skill-invalid')
})

test('a location of the wrong kind turns off only its own component type', async (t) => {
  const { review } = await startReviewer(t)
  const noSkills = await review(dialectFiles('agent-plugins', { skills: 'a file', ...mcpFile({ good }) }))
  assert.deepEqual([names(noSkills.mcpServers), problems(noSkills).map(({ file }) => file)], [['good'], ['skills']])
  const noServers = await review(standard({ 'mcp.json/x': '' }))
  assert.deepEqual([names(noServers.skills), problems(noServers).map(({ file }) => file)], [['good'], ['mcp.json']])
})

test('a faulty mcp.json turns MCP off, and the skills stay', async (t) => {
  const { review } = await startReviewer(t)
  const valid = mcpFile({ good })['mcp.json']
  const faults = [
    '{',
    [],
    { good },
    { mcpServers: { good } },
    { ...valid, note: 'x' },
    { ...valid, mcpServers: [] },
    mcpFile({ good }, '1.1.0')['mcp.json'],
  ]
  for (const content of faults) {
    const found = await review(standard({ 'mcp.json': content }))
    assert.deepEqual([names(found.skills), found.mcpServers], [['good'], []])
    assert.equal(findingAbout(found, 'mcp.json').severity, 'error')
  }
  assert.deepEqual((await review(standard(mcpFile({})))).findings, [])
  assert.deepEqual((await review(standard({ '.mcp.json': valid }))).mcpServers, [])
})

test('valid server entries load as written, and other placeholders ask for nothing', async (t) => {
  const http = (address) => ({ type: 'streamable-http', url: address })
  const entries = [
    { ...good, command: './bin/my server', args: ['../outside', '${HOME}'], env: { A: '/etc', '${B}': '${TOKEN}' } },
    ...['./', './a/../b', '${PLUGIN_ROOT}', '${PLUGIN_ROOT}/a', '${PLUGIN_DATA}/a'].map((cwd) => ({ ...good, cwd })),
    ...['http://localhost:1/', 'http://127.0.0.1/', 'http://127.0.0.2/', 'http://[::1]/', `${url}/\${X}`].map(http),
    { type: 'sse', url, headers: { Authorization: 'Bearer ${TOKEN}' } },
  ]
  const named = entries.map((entry, n) => [`s${n + 10}`, entry])
  const found = await reviewOf(t, standard(mcpFile(Object.fromEntries(named))))
  assert.deepEqual(found.findings, [])
  assert.deepEqual(
    found.mcpServers,
    named.map(([name, entry]) => ({
      ...entry,
      name,
      type: entry.type.replace('streamable-', ''),
      literal: true,
      requiredVariables: [],
    })),
  )
})

test('an invalid server entry is skipped alone', async (t) => {
  const remote = { type: 'streamable-http', url }
  const entries = [
    { command: 'node' },
    { type: 'http', url },
    { type: 'stdio' },
    { ...good, description: 'x' },
    { ...good, url },
    { ...good, args: [1] },
    { ...good, env: { A: 1 } },
    ...['PLUGIN_ROOT', 'PLUGIN_DATA'].map((name) => ({ ...good, env: { [name]: 'x' } })),
    ...['', 'node x.js', '/usr/bin/node', 'bin/s', '../s', './a/../../s', '${PLUGIN_ROOT}/s'].map((command) => ({
      ...good,
      command,
    })),
    ...['', 'a', '/tmp', './..', '${PLUGIN_DATA}/../x', '${PLUGIN_ROOT}x', '${PLUGIN_ROOT}./', '${HOME}'].map(
      (cwd) => ({ ...good, cwd }),
    ),
    ...[
      '/mcp',
      'http://example.invalid/',
      'http://a.localhost/',
      'https://me@example.invalid/',
      `${url}#x`,
      'ws://localhost/',
    ].map((address) => ({ ...remote, url: address })),
    ...[{ a: '1', A: '2' }, { 'a b': '1' }, { a: '1\n' }].map((headers) => ({ ...remote, headers })),
    null,
  ]
  const named = Object.fromEntries(entries.map((entry, n) => [`bad${n}`, entry]))
  const found = await reviewOf(t, standard(mcpFile({ ...named, good })))
  assert.deepEqual(
    found.mcpServers.map(({ name }) => named[name] ?? name),
    ['good'],
  )
  for (const name of Object.keys(named)) findingAbout(found, 'mcp.json', `\`${name}\``)
})

test('version 1.1.0 is read, with its display data, and its hooks are findings', async (t) => {
  const files = {
    ...mcpFile({ good: { ...good, extensions: {} } }, '1.1.0'),
    'assets/icon.png': 'png',
    'hooks.json': { $schema: schemaUrl('hooks', '1.1.0'), hooks: { SessionStart: [{ command: './start' }] } },
  }
  const found = await reviewOf(t, standard(files, { $schema: schemaUrl('plugin', '1.1.0'), displayName: 'Sample' }))
  assert.deepEqual([names(found.skills), names(found.mcpServers), found.hooks], [['good'], ['good'], []])
  assert.deepEqual(found.display, { name: 'Sample', icon: 'assets/icon.png' })
  findingAbout(found, 'hooks.json', 'SessionStart', './start')
})

test("hooks and connectors in OpenAI's extension are named", async (t) => {
  const files = { 'h.json': hooksFile({ command: 'greet' }), '.app.json': { apps: { drive: { id: 'connector_1' } } } }
  const found = await reviewOf(
    t,
    standard(files, { extensions: { 'com.openai': { hooks: './h.json', apps: './.app.json' } } }),
  )
  assert.deepEqual(found.hooks, [])
  for (const part of ['greet', 'connector_1']) findingAbout(found, part)
})
