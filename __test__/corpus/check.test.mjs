import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { pluginFiles, skillFile, tempDir, writeTree } from '../support/engine.mjs'
import { under } from '../support/review.mjs'
import { judge } from './judge.mjs'

/** Runs the check on a corpus of one package, which the profiler says has one skill. */
function check(t, files) {
  const profile = { subdirectory: '', dialect: 'codex', skills: 1, contextHooks: 0, otherHooks: 0, mcpServers: [] }
  const corpus = writeTree(tempDir(t), {
    'repos/tools.json': { packages: [profile] },
    'unpack.mjs':
      "import fs from 'fs'\nfs.cpSync(new URL('trees', import.meta.url), process.argv[2], { recursive: true })",
    ...under('trees/tools', files),
  })
  const script = fileURLToPath(new URL('check.mjs', import.meta.url))
  return spawnSync(process.execPath, [script, corpus], { encoding: 'utf8' })
}

const SKILL = { 'skills/a/SKILL.md': skillFile('a') }

test('the corpus check passes when all loads, and fails on a refusal, a low share or a miscount', (t) => {
  const passed = check(t, pluginFiles(SKILL))
  assert.equal(passed.status, 0, passed.stderr)
  assert.match(passed.stdout, /1 of 1 \(100\.0%\)/)
  const cases = [
    [pluginFiles(SKILL, { name: 7 }), /INVALID_MANIFEST/],
    [pluginFiles({ ...SKILL, '.mcp.json': { empty: { url: '' } } }), /fewer than 97%/],
    [pluginFiles(), /sees 0 of 1 skills/],
  ]
  for (const [files, reason] of cases) {
    const { status, stderr } = check(t, files)
    assert.equal(status, 1)
    assert.match(stderr, reason)
  }
})

test('a finding about something else does not excuse a missing component', () => {
  const finding = { file: '.mcp.json', message: 'The MCP server `other` is not loaded.' }
  const found = { mcpServers: [], findingDetails: [finding] }
  assert.deepEqual(judge.mcpServers({ file: '.mcp.json', name: 'lost' }, found), { finding: undefined })
  assert.deepEqual(judge.mcpServers({ file: '.mcp.json', name: 'other' }, found), { finding })
})
