// The shared set-up uses the full preset, so these tests show what an app gets when it names none.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openEngine } from 'agent-plugin-engine'
import { guard } from '../support/acting.mjs'
import { defer, directorySource, inspect, SECRET_KEY, STRICT, startEngine, tempDir } from '../support/engine.mjs'
import { hookFiles, onStart } from '../support/hooks.mjs'
import { runningMock } from '../support/mcp.mjs'

test('an engine that is opened with no preset is strict, and the shared set-up is full', async (t) => {
  const engine = await openEngine({ dataDir: tempDir(t), secretKey: SECRET_KEY })
  defer(t, () => engine.close())
  const source = directorySource(t, hookFiles([onStart('true'), guard('true')]))
  const review = async (reviewer) => (await inspect(reviewer, source)).package
  const outline = ({ hooks }) => Object.fromEntries(hooks.map(({ event, timeout }) => [event, timeout]))

  const found = await review(engine)
  assert.deepEqual(outline(found), { SessionStart: 5 })
  assert.deepEqual(found, await review((await startEngine(t, STRICT)).engine))
  assert.deepEqual(outline(await review((await startEngine(t)).engine)), { SessionStart: 60, PreToolUse: 60 })
})

test('mcpStart and mcpRoots take effect with no preset', async (t) => {
  const plugin = await runningMock(t, 'stdio', {}, { preset: undefined, mcpStart: 'lazy', mcpRoots: true })
  assert.deepEqual(plugin.server.messages('initialize')[0].params.capabilities, { roots: { listChanged: true } })
  await (await plugin.reopen()).reaches('idle')
})
