import assert from 'node:assert/strict'
import { test } from 'node:test'
import { faultyHosts } from '../support/faults.mjs'
import { signedInPlugin, startHosted } from '../support/hosted.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { sweep } from '../support/sweep.mjs'
import { makeStore, setToken, UNCHANGED, whole } from '../support/swept-store.mjs'

const PAST_EXPIRY_MS = 2 * 3_600_000

sweep('replacing a secret', async (t) => {
  const { dataDir, pluginId } = await makeStore(t)
  return {
    dataDir,
    before: UNCHANGED,
    after: { ...UNCHANGED, current: whole('two', { token: 'rotated' }) },
    act: (engine) => setToken(engine, pluginId, 'rotated'),
    reaches: [/^pwrite\w* .\/engine.db-wal/m, /^f\w*sync .\/engine.db-wal/m],
  }
})

/** Lets the access token expire, and breaks each step of saving the new one. `recover` runs before each restart. */
async function sweepRefresh(t, mode, hosted, recover) {
  const startHost = faultyHosts(t)
  const { engine, dataDir, serverName } = await signedInPlugin(t, hosted)
  await engine.close()
  let host = startHost()
  const call = () => host.engine.mcp.callTool({ serverName, name: 'notes__list_services' })
  for (let step = 1; ; step++) {
    await host.open({ dataDir })
    assert.equal((await call()).result.structuredContent.services.length, 1)
    hosted.advance(PAST_EXPIRY_MS)
    await host.arm(mode, step, dataDir)
    const failure = await call().catch((error) => error)
    if (!(await host.disarm())) return assert.ok(step > 2 && failure.result)
    assert.equal(failure.code, mode === 'kill' ? 'KILLED' : 'IO_ERROR', failure.message)
    await recover?.(call)
    if (mode === 'kill') host = startHost()
    else await host.engine.close()
  }
}

test('a single-use refresh token that could not be saved is saved by the next call', NEEDS_LINUX, async (t) => {
  await sweepRefresh(t, 'lasting', await startHosted(t), (call) => call())
})

test('a single-use refresh token that could not be saved is saved on closing', NEEDS_LINUX, async (t) => {
  await sweepRefresh(t, 'lasting', await startHosted(t))
})

test(
  'a kill while tokens are saved keeps the sign-in, if the server takes the last one again',
  NEEDS_LINUX,
  async (t) => {
    await sweepRefresh(t, 'kill', await startHosted(t, { refreshGraceMs: 60_000 }))
  },
)
