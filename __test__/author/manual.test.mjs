import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import path from 'node:path'
import test from 'node:test'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { readText } from '../support/author.mjs'
import { install, startEngine, tempDir } from '../support/engine.mjs'
import { NEEDS_SH } from '../support/needs.mjs'

const checkout = fileURLToPath(new URL('../..', import.meta.url))

test("the manual's commands work as printed, and end in ZIPs that install", NEEDS_SH, async (t) => {
  const blocks = [...readText(checkout, 'docs/authoring.md').matchAll(/^```sh\n(.*?)^```/gms)]
  const [setup, ...steps] = blocks.map(([, commands]) => commands)
  const work = tempDir(t)
  const script = [setup, 'cd "$0"', ...steps].join('\n')
  const run = promisify(execFile)('sh', ['-ec', script, work], { cwd: checkout })
  await run.catch(({ stdout, stderr }) => assert.fail(stdout + stderr))

  const { engine } = await startEngine(t)
  const zips = { 'reviewer-0.1.0.zip': 'reviewer 0.1.0', 'notes-1.0.0.zip': 'notes 1.0.0' }
  for (const [zip, expected] of Object.entries(zips)) {
    const { name, version } = await install(engine, { kind: 'zip', path: path.join(work, zip) }, { enable: false })
    assert.equal(`${name} ${version}`, expected)
  }
})
