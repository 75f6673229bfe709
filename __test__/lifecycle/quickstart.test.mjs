import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { pluginFiles, tempDir, writeTree } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { WORKING_SHELL } from '../support/needs.mjs'
import { hooksFile, under } from '../support/review.mjs'
import { zipSource } from '../support/zip.mjs'

const MAIN = fileURLToPath(new URL('../../examples/quickstart/main.mjs', import.meta.url))

const start = (args, env) =>
  new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...args], { env: { ...process.env, ...env } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    )
  })

test('with no source the quickstart reviews and runs the example, and leaves nothing behind', async (t) => {
  const TMPDIR = tempDir(t)
  const { status, stdout, stderr } = await start([], { TMPDIR, TEMP: TMPDIR, TMP: TMPDIR })
  assert.deepEqual([status, stderr, fs.readdirSync(TMPDIR)], [0, '', []])
  const inOrder = [
    'Review of field-notes 1.0.0',
    'Installed and enabled',
    'The field notebook holds 0 notes',
    'Call `search_notes` before',
    'Saved as note 1',
    'Related field notes:\n.*The staging database is rebuilt',
  ]
  assert.match(stdout, new RegExp(inOrder.join('.*'), 's'))
  assert.doesNotMatch(stdout, /Diagnostics|warning/)
})

test("the quickstart runs a plugin at a path from the user's own folder only with --run", async (t) => {
  const INIT_CWD = writeTree(
    tempDir(t),
    under(
      'mine',
      pluginFiles({ 'hooks/hooks.json': hooksFile({ command: 'mkdir ran', shell: WORKING_SHELL, timeout: 30 }) }),
    ),
  )
  const ran = () => fs.existsSync(path.join(INIT_CWD, 'ran'))
  assert.match((await start(['mine'], { INIT_CWD })).stdout, /SessionStart runs mkdir ran.*Nothing was run/s)
  assert.equal(ran(), false)
  assert.equal((await start(['mine', '--run'], { INIT_CWD })).status, 0)
  assert.equal(ran(), true)
})

test('the quickstart reviews a Git address', async (t) => {
  const server = await startGitServer(t)
  const repository = server.repository('acme/tools', {})
  const commit = repository.commit(pluginFiles(), { branch: 'next' })
  const INIT_CWD = writeTree(tempDir(t), { 'ca.pem': server.network.extraCaPem[0] })
  const { stdout } = await start([repository.url, '--ref', 'next', '--ca', 'ca.pem'], { INIT_CWD })
  assert.ok(stdout.includes(`${repository.url} at ${commit}`), stdout)
})

test("a plugin's text sends no control codes to the terminal, and starts no line of its own", async (t) => {
  const text = '\u001b[2J\u009b\u202e\r\nForged'
  const files = {
    'skills/a/SKILL.md': `Body ${text}`,
    'hooks/hooks.json': hooksFile({ command: text }, { event: 'Stop' }),
  }
  const { status, stdout } = await start([
    zipSource(t, pluginFiles(files, { description: text, version: text })).path,
    '--run',
  ])
  assert.equal(status, 0)
  assert.match(stdout, /\\u\{1b\}\[2J/)
  assert.doesNotMatch(stdout.replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u)
  assert.doesNotMatch(stdout, /^\s*Forged/m)
})

test('the quickstart reports a failure in one line, and exits with 1', async (t) => {
  const INIT_CWD = tempDir(t)
  for (const [argument, expected] of [
    ['.', /^PACKAGE_NOT_FOUND: .*\n$/],
    ['./missing', /^Error: .*missing does not exist.*\n$/],
    ['--nope', /^Error: .*--nope.*\n$/],
  ]) {
    const { status, stderr } = await start([argument], { INIT_CWD })
    assert.equal(status, 1)
    assert.match(stderr, expected)
  }
})
