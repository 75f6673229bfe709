import assert from 'node:assert/strict'
import fs from 'node:fs'
import test from 'node:test'
import { startApp } from '../support/hooks.mjs'

const manual = fs.readFileSync(new URL('../../docs/hooks.md', import.meta.url), 'utf8')

test("the manual's example plugin gives its context with the default options", async (t) => {
  const listings = manual.matchAll(/^`(hooks\/\S+)`:\n\n```\w+\n(.*?)^```/gms)
  const app = await startApp(t, { compatibility: {} })
  await app.add([], Object.fromEntries([...listings].map(([, name, text]) => [name, text])))
  assert.deepEqual(await app.send('m1'), ['Prefer small commits.'])
})
