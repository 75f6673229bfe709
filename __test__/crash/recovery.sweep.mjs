import assert from 'node:assert/strict'
import path from 'node:path'
import { directorySource, inspect, install, pluginFiles, until, writeTree } from '../support/engine.mjs'
import { KILLED } from '../support/faults.mjs'
import { foldersIn } from '../support/review.mjs'
import { sweep } from '../support/sweep.mjs'
import { makeStore, SWEPT, submit, UNCHANGED } from '../support/swept-store.mjs'

/** A store whose host died with a hook running, a package awaiting review, and an uninstall just committed. */
async function crashedStore(t, host) {
  const { dataDir } = await makeStore(t)
  const { engine } = host
  await host.open({ ...SWEPT, dataDir })
  const source = directorySource(t, pluginFiles())
  const { id: pluginId } = await install(engine, source)
  writeTree(path.join(dataDir, 'data', pluginId.replace('user.', '')), { 'left.txt': 'to be removed' })
  await inspect(engine, source)
  const hook = assert.rejects(submit(engine, 'history', 'hang'), { code: KILLED })
  await until(async () => (await engine.sessions.listRuns({ sessionId: 'history' })).runs[0].status === 'started')
  await host.arm('kill', 1, path.join(dataDir, 'snapshots'))
  await assert.rejects(engine.plugins.uninstallUser({ pluginId }), { code: KILLED })
  await hook
  const left = ['snapshots', 'data', 'staging'].map((area) => foldersIn(dataDir, area).length)
  assert.deepEqual(left, [3, 2, 1])
  return dataDir
}

sweep('recovery from a crash', async (t, startHost) => {
  const recovered = { ...UNCHANGED, runs: ['uncertain, retryable', ...UNCHANGED.runs], prompts: ['fail', 'hang'] }
  return {
    dataDir: await crashedStore(t, startHost()),
    before: recovered,
    after: recovered,
    reaches: [/^unlinkat .\/snapshots/m, /^unlinkat .\/staging/m, /^unlinkat .\/data/m, /^pwrite\w* .\/engine.db$/m],
  }
})
