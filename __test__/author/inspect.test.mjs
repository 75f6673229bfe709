import assert from 'node:assert/strict'
import path from 'node:path'
import test from 'node:test'
import { inspect } from 'agent-plugin-engine/author'
import { caFile, cli, contentsOf, folderOf, hookFiles } from '../support/author.mjs'
import {
  link,
  pluginFiles,
  rejection,
  inspect as review,
  STRICT,
  skillFile,
  startEngine,
  tempDir,
} from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'
import { zipSource } from '../support/zip.mjs'

const FILES = pluginFiles({
  ...hookFiles('', ['SessionStart', 'Stop']),
  'skills/a/SKILL.md': skillFile('a'),
  '.mcp.json': { mcpServers: { main: { url: 'https://notes.invalid/mcp', bearer_token_env_var: 'NOTES_TOKEN' } } },
})

test("a folder, a ZIP and a Git address each give the engine's own review", async (t) => {
  const [dir, git] = [folderOf(t, FILES), await startGitServer(t)]
  // The author's commands use the default preset unless they are given another.
  const expected = await review((await startEngine(t, STRICT)).engine, { kind: 'directory', path: dir })
  for (const source of [dir, zipSource(t, FILES).path, git.repository('acme/tools', FILES).source.url]) {
    const found = await inspect({ source, caFile: caFile(t) })
    assert.deepEqual([found.digest, found.package], [expected.digest, expected.package])
  }
})

test('the review shows what would run, where it would connect and what is not loaded, and runs nothing', async (t) => {
  const marks = tempDir(t)
  const command = `touch ${marks}/ran`
  const dir = folderOf(t, { ...FILES, ...hookFiles('', ['SessionStart', 'Stop'], { command }) })
  const { stdout } = await cli(t, 0, ['inspect', dir])
  for (const fact of [
    'sample 1.0.0',
    'The a skill.',
    command,
    'https://notes.invalid/mcp',
    'NOTES_TOKEN',
    'Stop hooks',
  ]) {
    assert.ok(stdout.includes(fact), fact)
  }
  assert.deepEqual(contentsOf(marks), {})
})

test('options choose the ref, the folder and the manifest, and allow links', NEEDS_LINKS, async (t) => {
  const files = {
    'one/.codex-plugin/plugin.json': { name: 'one' },
    'two/.codex-plugin/plugin.json': { name: 'two' },
    'two/.claude-plugin/plugin.json': { name: 'two-for-claude' },
  }
  const { url } = (await startGitServer(t)).repository('acme/tools', files).source
  const args = ['inspect', url, '--ca-file', caFile(t), '--subdirectory', 'two', '--dialect', 'claude']
  assert.match((await cli(t, 0, [...args, '--ref', 'main'])).stdout, /^two-for-claude.*commit +[\da-f]{40}/s)
  assert.match((await cli(t, 1, [...args, '--ref', 'absent'])).stderr, /absent/)

  const source = folderOf(t, pluginFiles({ 'a.txt': '', 'b.txt': link('a.txt') }))
  await rejection(inspect({ source }), 'LINK_REJECTED')
  assert.equal((await inspect({ source, copyLinks: true })).ok, true)
  await rejection(inspect({ source, caFile: path.join(source, 'absent.pem') }), 'INVALID_REQUEST')
})

test('the function reports progress, and a signal cancels it', async (t) => {
  const [git, controller] = [await startGitServer(t), new AbortController()]
  git.stall()
  const onNotice = ({ text }) => text === 'Connecting' && controller.abort()
  const request = { source: `${git.origin}/acme/tools.git`, caFile: caFile(t) }
  await rejection(inspect(request, { onNotice, signal: controller.signal }), 'CANCELLED')
})
