// Breaks each file operation of the first opening of a store whose switches and signed queries must be converted.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { SIGNATURES } from '../fixtures/store-v3-full/facts.mjs'
import { brokenOpenings } from '../support/broken-openings.mjs'
import { startEngine, succeeded } from '../support/engine.mjs'
import { FAULTS } from '../support/faults.mjs'
import { filesWith } from '../support/hooks.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { copyOfStore, KEEP_RUNS } from '../support/stored.mjs'

/** What the engine reports, and the files that hold a signed query. The key is that of the faulty host. */
async function convertedContents(t, dataDir) {
  const { engine } = await startEngine(t, { dataDir, limits: KEEP_RUNS })
  const withQueries = Object.values(SIGNATURES).flatMap((signature) => filesWith(dataDir, signature))
  const { plugins } = await engine.plugins.list()
  const replies = [plugins.map(({ userPlugin }) => userPlugin), await engine.marketplaces.list()]
  for (const { id } of plugins.filter(({ name }) => ['switched', 'signed'].includes(name))) {
    replies.push((await succeeded(engine.plugins.rollback({ pluginId: id }))).userPlugin)
  }
  await engine.close()
  return { withQueries, replies: JSON.parse(JSON.stringify(replies).replaceAll(/\?sealed=[^"]+/g, '?sealed')) }
}

for (const [mode, fault] of Object.entries(FAULTS)) {
  test(
    `the next start finishes converting switches and queries, after ${fault} at any step`,
    NEEDS_LINUX,
    async (t) => {
      const whole = await convertedContents(t, copyOfStore(t, 'store-v3-full'))
      assert.deepEqual(whole.withQueries, [])
      for await (const { dataDir, step, call, where } of brokenOpenings(t, mode, 'store-v3-full')) {
        const found = await convertedContents(t, dataDir)
        assert.deepEqual(found.withQueries, [], `${found.withQueries} ${where}`)
        assert.deepEqual(found.replies, whole.replies, where)
        if (!call) return t.diagnostic(`${step - 1} steps`)
      }
    },
  )
}
