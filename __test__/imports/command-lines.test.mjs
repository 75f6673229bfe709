import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection } from '../support/engine.mjs'
import { pasted, startReviewer } from '../support/imports.mjs'

const URL = 'https://notes.example/mcp'
const NOTES = { name: 'notes', command: 'npx', args: ['-y', 'notes'] }
const WITH_ENV = { ...NOTES, env: { A: '${A}', B: '${B}' } }
const REMOTE = { name: 'notes', url: URL }
const WITH_HEADER = { ...REMOTE, headers: { Authorization: 'Bearer ${TOKEN}' } }

async function expectServers(t, cases) {
  const { servers } = await startReviewer(t)
  for (const [text, ...expected] of cases) assert.deepEqual(await servers(pasted(text)), expected, text)
}

async function expectRefusals(t, cases) {
  const { review } = await startReviewer(t)
  for (const [text, reason] of cases) {
    assert.match((await rejection(review(pasted(text)), 'INVALID_MANIFEST')).message, reason, text)
  }
}

test('an address, or a command line in the style of any shell', (t) =>
  expectServers(t, [
    [` ${URL}\n`, REMOTE],
    [`<${URL}>`, REMOTE],
    [`${URL}?view=all&page=2`, { ...REMOTE, url: `${URL}?view=all&page=2` }],
    ['$ npx -y notes', NOTES],
    ["# it's quick\nnpx -y notes # that's all", NOTES],
    ['npx \\\n  -y \\\n  notes', NOTES],
    ['npx `\r\n  -y notes', NOTES],
    ['npx ^\r\n  -y notes', NOTES],
    ['A=one B="two words" npx -y notes', WITH_ENV],
    ['env A=one B=two npx -y notes', WITH_ENV],
    [`npx notes "a b" 'c "d"' e\\ f "it's" ''`, { ...NOTES, args: ['notes', 'a b', 'c "d"', 'e f', "it's", ''] }],
    ['node "C:\\My Tools\\notes.js"', { name: 'notes', command: 'node', args: ['C:\\My Tools\\notes.js'] }],
    ['notes --stdio', { name: 'notes', command: 'notes', args: ['--stdio'] }],
  ]))

test("other apps' commands for adding a server", (t) =>
  expectServers(t, [
    ['claude mcp add notes -- npx -y notes', NOTES],
    ['claude mcp add --scope user notes npx -y notes', NOTES],
    ['claude mcp add notes -s project -e A=one B=two -- npx -y notes', WITH_ENV],
    ['claude mcp add --env A=one --env=B=two notes -- npx -y notes', WITH_ENV],
    ['claude mcp add notes -- npx notes -- -s user', { ...NOTES, args: ['notes', '--', '-s', 'user'] }],
    [`claude mcp add --transport http notes ${URL}`, REMOTE],
    [`claude mcp add -t http notes ${URL} \\\n  --header "Authorization: Bearer abc"`, WITH_HEADER],
    [`claude mcp add-json notes '{\n  "command": "npx",\n  "args": ["-y", "notes"]\n}' -s user`, NOTES],
    ['codex mcp add notes --env A=one --env B=two -- npx -y notes', WITH_ENV],
    [`codex mcp add notes --url ${URL} --bearer-token-env-var TOKEN`, WITH_HEADER],
    ['gemini mcp add -e A=one -e B=two --trust notes npx -y notes', WITH_ENV],
    [`code --add-mcp '${JSON.stringify(NOTES)}'`, NOTES],
    [`claude mcp add notes -- npx -y notes\nclaude mcp add web ${URL}`, NOTES, { ...REMOTE, name: 'web' }],
  ]))

test('the transport and the OAuth client of `claude mcp add` are kept', async (t) => {
  const { review } = await startReviewer(t)
  const text = `claude mcp add notes ${URL} -t sse --client-id desk --client-secret --callback-port 8123`
  const [{ type, oauth }] = (await review(pasted(text))).package.mcpServers
  assert.deepEqual([type, oauth], ['sse', { clientId: 'desk', callbackPort: 8123 }])
})

test('a line that needs a shell, installs something or is incomplete is refused with the reason', (t) =>
  expectRefusals(t, [
    ['npm run build && node notes.js', /several commands/],
    ['node notes.js | tee log', /several commands/],
    ['node notes.js > log', /redirection/],
    ['npm install -g notes-mcp', /installs something/],
    ['claude mcp add notes', /needs a name, and then/],
    ['claude mcp add --colour red notes npx notes', /unknown option/],
    ['claude mcp add notes -e A -- npx notes', /NAME=value/],
    ["claude mcp add-json notes '{'", /JSON is not valid/],
    ['http://notes.example/mcp', /HTTPS/],
  ]))

test('shell syntax is refused even with no space around it, and never passed on as arguments', (t) =>
  expectRefusals(
    t,
    ['npx notes; echo done', 'npx notes|tee', 'npx notes 2>errors.log', 'npx notes --dir $(cat folder.txt)'].map(
      (text) => [text, /On line 1/],
    ),
  ))

test('a line that only prepares for a server is not taken for one', (t) =>
  expectRefusals(
    t,
    ['uv pip install notes-mcp', 'cd notes-mcp\nnode index.js'].map((text) => [text, /On line 1/]),
  ))

test('what is quoted stays as it is written', (t) =>
  expectServers(t, [
    ["npx notes --separator '|'", { ...NOTES, args: ['notes', '--separator', '|'] }],
    ["npx notes 'one\n  two'", { ...NOTES, args: ['notes', 'one\n  two'] }],
  ]))

test("Claude Code's own options may follow the command when there is no `--`", (t) =>
  expectServers(t, [
    ['claude mcp add notes npx notes --scope user', { ...NOTES, args: ['notes'] }],
    ['claude mcp add notes npx notes -e A=one', { ...NOTES, args: ['notes'], env: { A: '${A}' } }],
  ]))

test('a server is named after what it runs, and not after the value of an option', async (t) => {
  const { servers } = await startReviewer(t)
  for (const text of [
    'docker run --rm --init --publish 8080:8080 shelf/notes',
    'docker run -i --platform linux/amd64 --pull always -p 80:80 notes:2',
    'sh -c "A=one exec node notes.js"',
  ]) {
    assert.equal((await servers(pasted(text)))[0].name, 'notes', text)
  }
})

test('exported variables belong to the command that follows', (t) =>
  expectServers(t, [['export A=one\nexport B=two\nnpx -y notes', WITH_ENV]]))

test("servers are found inside an editor's own setting", (t) =>
  expectServers(t, [
    ['"editor.mcpServers": { "notes": { "command": "npx", "args": ["-y", "notes"] } }', NOTES],
    [`"editor.advanced": { "mcpServers": [${JSON.stringify(NOTES)}] }`, NOTES],
  ]))
