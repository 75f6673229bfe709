// Breaks step 1 of an operation, then step 2, and so on, until a run meets no fault.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { tempDir } from './engine.mjs'
import { FAULTS, faultyHosts, KILLED } from './faults.mjs'
import { NEEDS_LINUX } from './needs.mjs'
import { account, look, SWEPT } from './swept-store.mjs'

/** The code that a call failed with, whether it rejected or said so in its result. */
const failureOf = (call) =>
  call.then(
    (reply) => reply?.result?.code,
    (error) => error.code ?? Promise.reject(error),
  )

/**
 * Adds a test for each kind of fault. `setUp(t, startHost)` gives:
 *
 * - `dataDir`: a closed store, of which each step gets a copy.
 * - `before` and `after`: the only two results that `account` may return when the store is next opened.
 * - `prepare(engine)`, optional: runs before the faults begin. `act` gets its result.
 * - `act(engine, prepared)`: the operation. Without it, the operation is to open the store and close it.
 * - `reaches`: calls that the sweep must break, which shows that the shim sees them.
 */
export function sweep(operation, setUp) {
  for (const [mode, fault] of Object.entries(FAULTS)) {
    test(`${operation} leaves the old state or the new, whole, after ${fault} at any step`, NEEDS_LINUX, async (t) => {
      const startHost = faultyHosts(t)
      const scenario = await setUp(t, startHost)
      const copies = tempDir(t)
      const broken = []
      let host = startHost()
      for (let step = 1; ; step++) {
        const dataDir = path.join(copies, String(step))
        fs.cpSync(scenario.dataDir, dataDir, { recursive: true })
        const run = { host, dataDir, mode, step }
        // A killed host cannot be used again. Starting the next one now lets it load while this step runs.
        if (mode === 'kill') host = startHost()
        try {
          await breakStep(run, scenario)
          await checkStore(t, run, scenario)
        } catch (error) {
          t.diagnostic(`at step ${step}: ${run.call}, which gave ${run.failure ?? 'success'}`)
          throw error
        }
        fs.rmSync(dataDir, { recursive: true })
        if (!run.call) break
        broken.push(run.call)
      }
      for (const call of scenario.reaches) assert.match(broken.join('\n'), call)
      t.diagnostic(`${broken.length} steps`)
    })
  }
}

/** Sets `run.call`, the call that was broken, and `run.failure`, the code that the operation failed with. */
async function breakStep(run, { before, after, prepare, act }) {
  const { host, dataDir, mode, step } = run
  const open = () => host.open({ ...SWEPT, dataDir })
  let prepared
  if (act) {
    await open()
    await host.engine.mcp.listTools({ waitMs: 60_000 })
    prepared = await prepare?.(host.engine)
  }
  await host.arm(mode, step, dataDir)
  run.failure = await failureOf(act ? act(host.engine, prepared) : open().then(host.engine.close))

  // An engine that survived the fault must be in the old state if it reported a failure, and else in the new one.
  // Hooks are not run while the disk is full, because the engine could not record them.
  const checkLiveEngine = async (runHooks) => {
    const { context, ...rest } = (run.failure ? before : after).current ?? {}
    assert.deepEqual((await look(host.engine, { runHooks })) ?? {}, runHooks && context ? { ...rest, context } : rest)
  }
  if (mode === 'lasting' && act) {
    await checkLiveEngine(false)
    await host.engine.close()
  }
  run.call = await host.disarm()
  if (mode === 'once' && act) {
    await checkLiveEngine(true)
    await host.engine.close()
  }
  if (mode === 'kill') await host.kill()
  if (run.failure) assert.equal(run.failure, run.call && (mode === 'kill' ? KILLED : 'IO_ERROR'))
}

async function checkStore(t, { dataDir, mode, failure }, { before, after }) {
  const found = await account(t, dataDir)
  // A commit whose flush failed may still have reached the disk. Only with `once` does a later write replace it.
  const mayBeEither = failure && mode !== 'once'
  const isOld = mayBeEither ? isDeepStrictEqual(found.current, before.current) : failure
  assert.deepEqual(found, isOld ? before : after)
}
