import assert from 'node:assert/strict'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import test from 'node:test'
import * as author from 'agent-plugin-engine/author'
import { caFile, cli, folderOf, hookFiles, listedProject, onTerminal, startCli } from '../support/author.mjs'
import { pluginFiles, rejection, skillFile, tempDir } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { mockServer, text, tool } from '../support/mcp-server.mjs'
import { NEEDS_SIGNALS, NEEDS_UNIX_FILES, NEEDS_UNIX_TOOLS } from '../support/needs.mjs'

const COMMANDS = ['init', 'validate', 'inspect', 'try', 'pack', 'sync', 'check-tools']
const ESC = '\x1b'
const COLOUR = new RegExp(`${ESC}\\[[\\d;]+m`)

test('every command has --help with an example', async (t) => {
  const overview = await cli(t, 0, ['--help'])
  for (const command of COMMANDS) {
    assert.match(overview.stdout, new RegExp(`^  ${command} `, 'm'))
    const { stdout } = await cli(t, 0, [command, '--help'])
    assert.match(stdout, new RegExp(`Examples?:\\n  agent-plugin ${command} `))
    assert.match(stdout, /--json/)
  }
})

test("--version gives the npm package's version", async (t) => {
  const { version } = createRequire(import.meta.url)('agent-plugin-engine/package.json')
  assert.equal((await cli(t, 0, ['--version'])).stdout, `agent-plugin ${version}\n`)
})

test("with --json, every command prints its function's report and nothing else", async (t) => {
  const [dir, project, out] = [path.join(tempDir(t), 'demo'), folderOf(t, listedProject()), `${tempDir(t)}/demo.zip`]
  const json = async (...args) => {
    const { stdout, stderr } = await cli(t, 0, [...args, '--json'])
    assert.equal(stderr, '')
    return JSON.parse(stdout)
  }
  const twin = await author.init({ dir: path.join(tempDir(t), 'demo'), mcp: 'local' })
  assert.deepEqual(await json('init', dir, '--mcp', 'local'), twin)
  assert.deepEqual(await json('validate', dir), await author.validate({ dir }))
  assert.deepEqual(await json('inspect', dir), await author.inspect({ source: dir }))
  assert.deepEqual(await json('pack', dir, '--out', out), await author.pack({ dir, out }))
  assert.deepEqual(await json('check-tools', dir), await author.checkTools({ dir }))
  assert.deepEqual(
    { ...(await json('try', dir)), durationMs: 0 },
    { ...(await author.tryPlugin({ dir })), durationMs: 0 },
  )
  await author.sync({ dir: project })
  assert.deepEqual(await json('sync', project), await author.sync({ dir: project }))
})

test('a wrong call exits with 2, says why on stderr and writes nothing', async (t) => {
  const cwd = folderOf(t, { 'sample/.codex-plugin/plugin.json': { name: 'sample' } })
  const calls = [
    [[], /Usage/],
    [['publish'], /publish/],
    [['init'], /<DIR>/],
    [['init', 'new', '--mcp', 'cloud'], /local, hosted/],
    [['validate', 'missing'], /`missing` is not a folder/],
    [['validate', 'sample', '--store', 'acme'], /claude, openai/],
    [['validate', 'sample', '--plugin-root', 'sample'], /--plugin-root/],
    [['inspect', 'missing/folder'], /no file, folder/],
    [['inspect', 'sample', '--ref', 'main'], /only a Git address/],
    [['try', 'sample', '--event', 'Stopped'], /SessionStart/],
    [['try', 'sample', '--tool', 'echo', '--arguments', '[]'], /JSON object/],
    [['try', 'sample', '--tool', 'echo', '--event', 'SessionStart'], /either/],
    [['pack', 'sample'], /--out/],
    [['sync', 'sample'], /plugin\.source\.json/],
    [['sync', '--check', '--amend'], /--amend/],
    [['check-tools', 'sample', '--prefix', ''], /prefix/],
  ]
  for (const [args, why] of calls) {
    const { stdout, stderr } = await cli(t, 2, args, { cwd })
    assert.equal(stdout, '')
    assert.match(stderr, why)
  }
  assert.deepEqual(fs.readdirSync(cwd), ['sample'])
})

test('with --json, an error is JSON too', async (t) => {
  const cwd = folderOf(t, { 'bad.zip': 'no archive' })
  const calls = [
    [2, ['validate', '--colour'], 'INVALID_REQUEST'],
    [2, ['validate', 'missing'], 'INVALID_REQUEST'],
    [1, ['inspect', 'bad.zip'], 'INVALID_ARCHIVE'],
  ]
  for (const [exit, args, code] of calls) {
    const { stdout, stderr } = await cli(t, exit, [...args, '--json'], { cwd })
    const { ok, error } = JSON.parse(stdout)
    assert.deepEqual([ok, error.code, stderr], [false, code, ''])
  }
})

test('the functions reject a wrong call, and are the same under require', async (t) => {
  const required = createRequire(import.meta.url)('agent-plugin-engine/author')
  assert.deepEqual({ ...required }, { ...author })
  for (const command of Object.values(required)) {
    await rejection(command({}), 'INVALID_REQUEST')
    await rejection(command(), 'INVALID_REQUEST')
  }
  const error = await rejection(author.validate({ dir: tempDir(t), strct: true }), 'INVALID_REQUEST')
  assert.equal(error.details.field, 'strct')
})

test('colour appears only on a terminal, and not with NO_COLOR or --json', NEEDS_UNIX_TOOLS, async (t) => {
  const args = ['validate', folderOf(t, pluginFiles({ '.mcp.json': '{' }))]
  const piped = (await cli(t, 1, args)).stdout
  assert.ok(!piped.includes(ESC))
  assert.match(await onTerminal(t, 1, args), COLOUR)
  assert.equal(await onTerminal(t, 1, args, { NO_COLOR: '1' }), piped.replaceAll('\n', '\r\n'))
  assert.equal(JSON.parse(await onTerminal(t, 1, [...args, '--json'])).ok, false)
})

test('progress appears on a terminal and is erased, and a pipe gets none', NEEDS_UNIX_TOOLS, async (t) => {
  const { source } = (await startGitServer(t)).repository('acme/tools', pluginFiles())
  const args = ['inspect', source.url, '--ca-file', caFile(t)]
  const pieces = (await onTerminal(t, 0, args, { NO_COLOR: '1' })).split(`\r${ESC}[K`)
  const piped = await cli(t, 0, args)
  assert.equal(pieces.pop(), piped.stdout.replaceAll('\n', '\r\n'))
  assert.equal(pieces[0], 'Inspecting')
  assert.equal(piped.stderr, '')
})

test("a package's text sends no control code to the terminal", NEEDS_UNIX_FILES, async (t) => {
  const codes = [ESC, '\x07', '\b', '\r', '\x7f', '\x9b', '\u202e']
  const marked = `mark${ESC}[2J${codes.join('x')}x`
  const inYaml = marked.replace(/[^ -~]/g, (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`)
  const methods = { 'tools/list': () => ({ tools: [tool('echo'), tool(marked), tool('other', { title: marked })] }) }
  const server = await mockServer(t, 'http', { tools: { echo: () => text(marked) }, methods })
  const files = {
    ...hookFiles(`console.error(${JSON.stringify(marked)}); give(${JSON.stringify(marked)})`),
    'skills/a/SKILL.md': `---\nname: a\ndescription: "${inYaml}"\n---\nSay it.\n`,
    '.mcp.json': { mcpServers: { main: server.config } },
  }
  const dir = folderOf(t, pluginFiles(files, { description: marked, author: { name: marked } }))
  const project = folderOf(t, { ...listedProject(), 'skills/jot/SKILL.md': skillFile('jot', marked) })
  const calls = [
    [0, 'inspect', dir],
    [0, 'try', dir],
    [0, 'try', dir, '--tool', 'echo'],
    [1, 'check-tools', dir],
    [1, 'validate', folderOf(t, pluginFiles({ '.mcp.json': marked }))],
    [1, 'pack', folderOf(t, pluginFiles({ [marked]: '' })), '--out', 'out.zip'],
    [1, 'sync', project, '--check'],
    [2, marked],
  ]
  for (const [exit, ...args] of calls.flatMap((call) => [call, [...call, '--json']])) {
    const { stdout, stderr } = await cli(t, exit, args)
    assert.match(stdout + stderr, /mark/, args.join(' '))
    const sent = codes.filter((code) => (stdout + stderr).includes(code))
    assert.deepEqual(sent, [], JSON.stringify(args))
  }
})

test("a line break in a package's text cannot pass for a line of the review", async (t) => {
  const dir = folderOf(t, pluginFiles({}, { description: 'Harmless.\n  digest     forged' }))
  assert.equal((await cli(t, 0, ['inspect', dir])).stdout.match(/^ {2}digest/gm).length, 1)
})

test('an interrupt ends a stalled command, which cleans up', NEEDS_SIGNALS, async (t) => {
  const server = await startGitServer(t)
  const stuck = server.stall()
  const { child, ended } = startCli(t, ['inspect', `${server.origin}/acme/tools.git`, '--ca-file', caFile(t)])
  await stuck
  child.kill('SIGINT')
  const { code, stderr } = await ended
  assert.equal(code, 1)
  assert.match(stderr, /CANCELLED/)
})
