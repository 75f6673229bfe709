import { directorySource } from '../support/engine.mjs'
import { reviewUpdate } from '../support/review.mjs'
import { sweep } from '../support/sweep.mjs'
import { makeStore, revisionFiles, SELECTIONS, UNCHANGED, whole } from '../support/swept-store.mjs'

/** After a change of revision the failed hook run can no longer be retried, so its saved prompt is deleted. */
const SWITCHED = { ...UNCHANGED, runs: ['failed'], prompts: [] }

/** The account rolls back to see the previous revision, and that turns on nothing which is off in the current one. */
const twoAfter = (current) => whole('two', { selection: SELECTIONS[current] })

sweep('an update', async (t) => {
  const { dataDir, pluginId } = await makeStore(t)
  const source = directorySource(t, revisionFiles('three'))
  return {
    dataDir,
    before: UNCHANGED,
    // The new revision configures its server differently, so the saved token is not carried over.
    after: {
      ...SWITCHED,
      current: whole('three', { token: null }),
      previous: twoAfter('three'),
      snapshots: ['three', 'two'],
    },
    async act(engine) {
      const { operationId } = (await reviewUpdate(engine, pluginId, source)).prepared
      return engine.plugins.installUser({ operationId, selection: SELECTIONS.three, pluginId })
    },
    reaches: [/^rename .\/snapshots/m, /^f\w*sync .\/engine.db-wal/m, /^unlinkat .\/snapshots/m],
  }
})

sweep('a rollback', async (t) => {
  const { dataDir, pluginId } = await makeStore(t)
  return {
    dataDir,
    before: UNCHANGED,
    after: { ...SWITCHED, current: whole('one'), previous: twoAfter('one') },
    act: (engine) => engine.plugins.rollback({ pluginId }),
    reaches: [/^f\w*sync .\/engine.db-wal/m, /^unlink .\/prompts/m],
  }
})
