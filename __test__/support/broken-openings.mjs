// Breaks each file operation of a stored fixture's first opening, in turn.
import assert from 'node:assert/strict'
import { faultyHosts, KILLED } from './faults.mjs'
import { copyOfStore, KEEP_RUNS } from './stored.mjs'

/** Yields what each broken opening has left. The last has no `call`, because it reached its end without a fault. */
export async function* brokenOpenings(t, mode, fixture) {
  const startHost = faultyHosts(t)
  let host = startHost()
  for (let step = 1; ; step++) {
    const dataDir = copyOfStore(t, fixture)
    await host.arm(mode, step, dataDir)
    const failure = await host
      .open({ dataDir, limits: KEEP_RUNS })
      .then(host.engine.close)
      .catch(({ code }) => code)
    const call = await host.disarm()
    const where = `at step ${step}: ${call}`
    if (mode === 'kill') {
      await host.kill()
      host = startHost()
    }
    if (failure) assert.equal(failure, mode === 'kill' ? KILLED : 'IO_ERROR', where)
    yield { dataDir, step, call, where }
    if (!call) return
  }
}
