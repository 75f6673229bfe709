import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection } from '../support/engine.mjs'
import { pasted, pastedServer, startReviewer } from '../support/imports.mjs'

const ENTRY = '{ "command": "npx", "args": ["-y", "notes"] }'
const WHOLE = `{\n  "mcpServers": {\n    "notes": ${ENTRY}\n  }\n}`
const TOML = '[mcp_servers.notes]\ncommand = "npx"\nargs = ["-y", "notes"]\n'
const NOTES = { name: 'notes', command: 'npx', args: ['-y', 'notes'] }
const FENCE = '```'

test('every way of writing one server gives the same package', async (t) => {
  const { review, servers } = await startReviewer(t)
  const wrappers = ['mcpServers', 'mcp_servers', 'servers', 'context_servers', 'mcp']
  const { digest } = await review(pasted(WHOLE))
  for (const text of [
    ...wrappers.map((wrapper) => `{ "${wrapper}": { "notes": ${ENTRY} } }`),
    `{ "editor.tabSize": 2, "mcp": { "servers": { "notes": ${ENTRY} } } }`,
    `{ "notes": ${ENTRY} }`,
    ENTRY,
    `"notes": ${ENTRY},`,
    `"mcpServers": { "notes": ${ENTRY} }`,
    '[{ "name": "notes", "command": "npx", "args": ["-y", "notes"] }]',
    `// settings\n{ /* mine */ "mcpServers": { "notes": ${ENTRY}, // the only one\n }, }`,
    "{ mcpServers: { notes: { command: 'npx', args: ['-y', 'notes'] } } }",
    `\ufeff${WHOLE.replaceAll('\n', '\r\n')}`,
    WHOLE.replaceAll('  ', '\u00a0\u00a0'),
    `${FENCE}json\n${WHOLE}\n${FENCE}`,
    `Put this in your settings:\n\n~~~\n${WHOLE}\n~~~\n\nThen restart.`,
    `${WHOLE}\n${FENCE}`,
    `${FENCE}json\n${WHOLE}`,
    '{ "notes": { "command": "npx -y notes" } }',
    '{ "notes": { "type": "local", "command": ["npx", "-y", "notes"] } }',
    '{ "notes": { "command": { "path": "npx", "args": ["-y", "notes"] } } }',
    TOML,
    `${FENCE}toml\n# mine\n${TOML}${FENCE}`,
    `intro = """\n${FENCE}\nnot a server\n${FENCE}\n"""\n${TOML}`,
    '`npx -y notes`',
  ]) {
    assert.deepEqual(await servers(pasted(text)), [NOTES], text)
    assert.equal((await review(pasted(text))).digest, digest, text)
  }
})

test('a damaged text is an error with its line', async (t) => {
  const { review } = await startReviewer(t)
  for (const [text, line, reason] of [
    ['{\n  "notes": {\n    "command": "npx",\n    "args": [', 4, /JSON/],
    ['{\n  "notes": {\n    "command": "np', 3, /JSON/],
    ['{\n  "notes": {\n    "command": "npx"\n    "args": []\n  }\n}', 3, /comma/],
    ['{\r\n  "notes": {\r\n    "command": “npx”\r\n  }\r\n}', 3, /curly quotes/],
    ['"notes": {\n  "command" "npx"\n}', 2, /JSON/],
    [`Use this:\n\n${FENCE}json\n{\n  "notes": ?\n}\n${FENCE}`, 5, /JSON/],
    [`${FENCE}\n${ENTRY}\n${FENCE}\nor\n${FENCE}\n${ENTRY}\n${FENCE}`, 5, /second code block/],
    [`${WHOLE}\n${WHOLE}`, 6, /JSON/],
    ['[mcp_servers.notes]\nargs = []\ncommand = npx\n', 3, /TOML/],
    [`${TOML}${TOML}`, 4, /duplicate/],
    ['# start it\nnpx -y "notes', 2, /quote/],
    ['\nThanks for reading', 2, /expected JSON, TOML/],
  ]) {
    const { message, details } = await rejection(review(pasted(text)), 'INVALID_MANIFEST')
    assert.equal(details.line, line, text)
    assert.match(message, reason)
  }
})

test('a text that is cut off anywhere is never taken for fewer servers', async (t) => {
  const { review } = await startReviewer(t)
  const text = `{"mcpServers":{"a":${ENTRY},"b":{"url":"https://notes.example/mcp"}}}`
  for (let length = 1; length < text.length; length++) {
    await rejection(review(pasted(text.slice(0, length))), 'INVALID_MANIFEST')
  }
})

test('a sound text with no server, a text that is too long, and a faulty request each have their code', async (t) => {
  const { review } = await startReviewer(t, { limits: { configBytes: 200 } })
  for (const [source, code] of [
    [pasted({ mcpServers: {} }), 'PACKAGE_NOT_FOUND'],
    [pasted({ theme: { name: 'dark' } }), 'PACKAGE_NOT_FOUND'],
    [pasted('model = "small"'), 'PACKAGE_NOT_FOUND'],
    [pasted(WHOLE, { server: 'other' }), 'PACKAGE_NOT_FOUND'],
    [pasted(WHOLE.padEnd(201)), 'LIMIT_EXCEEDED'],
    [pasted(' '), 'INVALID_REQUEST'],
    [pasted(WHOLE, { path: process.cwd() }), 'INVALID_REQUEST'],
    [pasted(WHOLE, { name: 'two\nlines' }), 'INVALID_REQUEST'],
  ]) {
    await rejection(review(source), code)
  }
})

test('entries are judged one by one, and each that is left out has a finding', async (t) => {
  const { review } = await startReviewer(t)
  const { mcpServers, findings } = (
    await review(
      pasted(`{ "mcpServers": {
        "my notes": { "command": "node", "args": ["first.js"] },
        "my notes": { "command": "node", "args": ["second.js"] },
        "broken": { "args": [] },
        "off": { "command": "node", "disabled": true },
        "helper": { "url": "https://notes.example/mcp", "headersHelper": "print-headers" },
        "last": { "command": "node", "args": ["last.js"] }
      } }`),
    )
  ).package
  assert.deepEqual(
    mcpServers.map(({ name, args }) => `${name}: ${args}`),
    ['my notes: first.js', 'last: last.js'],
  )
  const refused = findings.map((message) => message.match(/`(.*?)` is not loaded/)?.[1])
  assert.deepEqual(refused.sort(), ['broken', 'helper', 'my notes', 'off'])
  const { message } = await rejection(review(pastedServer({ args: [] })), 'INVALID_MANIFEST')
  assert.match(message, /`command` is missing/)
})

test('`server` picks one, even if it is switched off, and browsing lists them without the text', async (t) => {
  const { engine, servers } = await startReviewer(t)
  const source = pasted({ a: { command: 'node' }, b: { command: 'deno', disabled: true } })
  const { entries } = await engine.plugins.browseSource({ source, requestId: 'browse' })
  assert.deepEqual(
    entries,
    ['a', 'b'].map((name) => ({ name, source: { kind: 'config', server: name } })),
  )
  assert.deepEqual(await servers({ ...source, ...entries[1].source }), [{ name: 'b', command: 'deno' }])
})

test('a package is named after its servers, and a server after its host or what it runs', async (t) => {
  const { review } = await startReviewer(t)
  const several = (names) => pasted(Object.fromEntries(names.map((name) => [name, { command: 'node' }])))
  for (const [source, name, server = name] of [
    [pasted('https://mcp.shelf.example/v1/mcp'), 'shelf'],
    [pasted('http://127.0.0.1:1/mcp'), 'localhost'],
    [pasted('npx -y @shelf/notes@2.0.1'), 'notes'],
    [pasted('node /opt/notes/dist/index.js'), 'notes'],
    [pasted('docker run -i --rm -e MODE shelf/notes:2'), 'notes'],
    [pasted('npx -y notes', { name: 'Work notes' }), 'Work notes'],
    [pastedServer({ command: 'node' }, { name: 'Work notes' }), 'Work notes', 'main'],
    [several(['a', 'b']), 'a, b', 'a'],
    [several(['a', 'b', 'c', 'd']), 'a, b and 2 more', 'a'],
  ]) {
    const found = (await review(source)).package
    assert.deepEqual([found.name, found.mcpServers[0].name], [name, server])
  }
})

test('a TOML entry with no table gets no finding about keys that it does not have', async (t) => {
  const { review } = await startReviewer(t)
  const { mcpServers, findings } = (await review(pasted('command = "node"\nargs = ["notes.js"]'))).package
  assert.deepEqual([mcpServers[0].args, findings], [['notes.js'], []])
})
