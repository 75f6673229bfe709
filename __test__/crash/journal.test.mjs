import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { ALL, directorySource, install, startEngine, tempDir } from '../support/engine.mjs'
import { FAULTS, faultyHosts } from '../support/faults.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { foldersIn } from '../support/review.mjs'
import { PATIENT } from '../support/revisions.mjs'
import { shellPlugin } from '../support/shell-plugin.mjs'

const INPUT = { sessionId: 'session', messageId: 'message', prompt: 'hi' }

for (const [mode, fault] of Object.entries(FAULTS)) {
  test(
    `a hook runs at most once, and is completed or can be retried, after ${fault} at any step`,
    NEEDS_LINUX,
    async (t) => {
      const startHost = faultyHosts(t)
      const log = path.join(tempDir(t), 'processes')
      const original = await startEngine(t)
      await install(original.engine, directorySource(t, shellPlugin('one', { log })), {
        selection: { ...ALL, mcp: false },
      })
      await original.engine.close()

      const outcomes = new Set()
      let host = startHost()
      for (let step = 1; ; step++) {
        const options = { dataDir: tempDir(t), limits: PATIENT }
        fs.cpSync(original.dataDir, options.dataDir, { recursive: true })
        fs.writeFileSync(log, '')
        await host.open(options)
        await host.arm(mode, step, options.dataDir)
        await host.engine.sessions.acceptInput(INPUT).catch(({ code }) => assert.match(code, /^(IO_ERROR|KILLED)$/))
        const call = await host.disarm()
        if (!call) break
        if (mode === 'kill') host = startHost()
        else await host.engine.close()

        const { engine } = await startEngine(t, options)
        const { contributions } = await engine.sessions.acceptInput(INPUT)
        const { runs } = await engine.sessions.listRuns({ sessionId: INPUT.sessionId })
        await engine.close()
        const [{ status, retryable }] = runs
        const found = [
          runs.length,
          status,
          retryable,
          contributions.length,
          foldersIn(options.dataDir, 'prompts').length,
        ]
        const expected = status === 'completed' ? [1, 'completed', false, 1, 0] : [1, 'uncertain', true, 0, 1]
        assert.deepEqual(found, expected, `at step ${step}, ${call}: ${found}`)
        assert.match(fs.readFileSync(log, 'utf8'), status === 'completed' ? /^\d+\n$/ : /^(\d+\n)?$/)
        outcomes.add(status)
      }
      assert.ok(outcomes.has('completed'))
    },
  )
}
