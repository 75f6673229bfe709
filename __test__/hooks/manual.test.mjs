import assert from 'node:assert/strict'
import fs from 'node:fs'
import test from 'node:test'
import { startActing } from '../support/acting.mjs'
import { STRICT } from '../support/engine.mjs'
import { startApp } from '../support/hooks.mjs'
import { NEEDS_POWERSHELL } from '../support/needs.mjs'

const manual = fs.readFileSync(new URL('../../docs/writing-hooks.md', import.meta.url), 'utf8')

const listings = manual.matchAll(/^`(hooks\/\S+)`:\n\n```\w+\n(.*?)^```/gms)
const files = Object.fromEntries([...listings].map(([, name, text]) => [name, text]))

test("the manual's example plugin gives its context with the default options", NEEDS_POWERSHELL, async (t) => {
  const app = await startApp(t, { ...STRICT, compatibility: {} })
  await app.add([], files)
  assert.deepEqual(await app.send('m1'), ['Prefer small commits.'])
})

test("the manual's example plugin refuses a forced push", NEEDS_POWERSHELL, async (t) => {
  const app = await startActing(t)
  await app.add([], files)
  const { decision, reason } = await app.before({ command: 'git push --force' })
  assert.deepEqual([decision, reason], ['deny', 'Do not rewrite shared history.'])
  assert.equal((await app.before({ command: 'git push' })).decision, 'pass')
})
