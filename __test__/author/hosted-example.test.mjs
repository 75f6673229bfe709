import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import test from 'node:test'
import { checkTools, sync, tryPlugin } from 'agent-plugin-engine/author'
import { cli, DIALECTS, EXAMPLE, readJson, readText, startCli } from '../support/author.mjs'
import { install, startEngine, tempDir, until, writeTree } from '../support/engine.mjs'
import { browse, consent, signedInPlugin, startHosted } from '../support/hosted.mjs'

const TOOLS = ['notes__add_note', 'notes__connect_service', 'notes__list_notes', 'notes__list_services']
const checkArgs = ({ url }) => ['check-tools', path.join(EXAMPLE, 'codex'), '--prefix', 'notes__', '--url', url]
const signingIn = { onNotice: async ({ type, url }) => type === 'sign-in' && browse(await consent(url)) }

/** A copy of the example, generated again for the address of a running service. */
async function exampleFor(t, { url }) {
  const dir = tempDir(t)
  fs.cpSync(EXAMPLE, dir, { recursive: true })
  writeTree(dir, { 'plugin.source.json': { ...readJson(dir, 'plugin.source.json'), mcp: { url } } })
  assert.equal((await sync({ dir, amend: true })).ok, true)
  return dir
}

test("the example's packages are in step with their source, and valid", async (t) => {
  await cli(t, 0, ['sync', EXAMPLE, '--check'])
  await cli(t, 0, ['validate', EXAMPLE, '--strict'])
})

test('each generated package installs in the engine with the same skill and server', async (t) => {
  const hosted = await startHosted(t)
  const dir = await exampleFor(t, hosted)
  for (const dialect of DIALECTS) {
    const { engine } = await startEngine(t)
    const { id: pluginId, userPlugin } = await install(engine, { kind: 'directory', path: path.join(dir, dialect) })
    const { skills, mcpServers, findingDetails } = userPlugin.package
    assert.deepEqual([userPlugin.package.dialect, findingDetails], [dialect, []])
    assert.deepEqual(
      [skills.map(({ name }) => name), mcpServers.map(({ name, type, url }) => [name, type, url])],
      [['notes'], [['notes', 'http', hosted.url]]],
    )
    const { content } = await engine.skills.read({ pluginId, name: 'notes' })
    const withoutWording = (text) => text.replace(/need a sign-in, .*/, '')
    assert.equal(withoutWording(content), withoutWording(readText(dir, 'codex/skills/notes/SKILL.md')))
    assert.ok(content.includes(hosted.url) && !content.includes('{{'))
    await until(async () => (await engine.plugins.get({ pluginId })).plugin.mcpServers[0].state === 'needs-auth')
  }
})

test("each generated marketplace leads the engine to its store's package", async (t) => {
  const markets = { '.agents': 'agent-plugins', '.claude-plugin': 'claude', '.cursor-plugin': 'cursor' }
  const { engine } = await startEngine(t)
  for (const [market, dialect] of Object.entries(markets)) {
    const dir = tempDir(t)
    for (const name of [market, ...DIALECTS])
      fs.cpSync(path.join(EXAMPLE, name), path.join(dir, name), { recursive: true })
    const { entries } = await engine.plugins.browseSource({
      source: { kind: 'directory', path: dir },
      requestId: market,
    })
    assert.deepEqual([entries[0].name, entries[0].source.subdirectory], ['notes', dialect])
  }
})

test('check-tools passes against the running service after --sign-in, and asks for it otherwise', async (t) => {
  const hosted = await startHosted(t)
  assert.match((await cli(t, 1, checkArgs(hosted))).stderr, /--sign-in/)
  const { printed, ended } = startCli(t, [...checkArgs(hosted), '--sign-in', '--json'])
  const [, url] = await until(() => /^Sign in at (\S+)\n/.exec(printed.stderr))
  await browse(await consent(url))
  const { code, stdout, stderr } = await ended
  const { tools, problems } = JSON.parse(stdout)
  assert.deepEqual([code, tools.notes.sort(), problems], [0, TOOLS, []])
  assert.ok(hosted.issued.length > 0 && hosted.issued.every((token) => !(stdout + stderr).includes(token)))
})

test('check-tools passes with --bearer-env, fails with a dead token, and prints neither', async (t) => {
  const hosted = await startHosted(t)
  await signedInPlugin(t, hosted)
  for (const [code, TOKEN] of [hosted.issued[0], 'a-dead-token'].entries()) {
    const { stdout, stderr } = await cli(t, code, [...checkArgs(hosted), '--bearer-env', 'TOKEN'], { env: { TOKEN } })
    assert.match(stdout + stderr, code === 0 ? /notes: 4 tools/ : /401/)
    assert.ok(!(stdout + stderr).includes(TOKEN))
  }
})

test('the functions sign in through onNotice, to catch a renamed tool and to call one', async (t) => {
  const dir = path.join(await exampleFor(t, await startHosted(t)), 'claude')
  const connect = { signIn: true }
  const { result } = await tryPlugin({ dir, tool: 'notes__list_services', connect }, signingIn)
  assert.deepEqual(result.structuredContent, { services: ['personal'] })

  const skill = 'skills/notes/SKILL.md'
  writeTree(dir, { [skill]: readText(dir, skill).replace('notes__add_note', 'notes__create_note') })
  const { ok, problems } = await checkTools({ dir, prefixes: ['notes__'], connect }, signingIn)
  assert.deepEqual([ok, problems.map(({ code }) => code)], [false, ['tool-unknown']])
})
