import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startBridge } from '../support/bridge.mjs'
import { ALL, directorySource, install, succeeded, writeTree } from '../support/engine.mjs'
import { contents, onPrompt } from '../support/hooks.mjs'
import { NEEDS_LANDLOCK } from '../support/needs.mjs'
import { hooksOf, NONE, sample, startHost, without } from './support.mjs'

const sandbox = { network: false, project: 'none' }
const reading = (version) =>
  sample(hooksOf([onPrompt('cat "$CLAUDE_PROJECT_DIR/notes.txt" 2>/dev/null || echo refused')]), { version })

test('a plugin stays confined through every change that does not lift its sandbox', NEEDS_LANDLOCK, async (t) => {
  const app = await startHost(t)
  writeTree(app.cwd, { 'notes.txt': 'private' })
  const pluginId = await app.add(reading('1.0.0'), { selection: { ...ALL, sandbox } })
  const changes = {
    'a switch': () => app.select(pluginId, without('skill:one')),
    'an undefined sandbox': () => app.select(pluginId, { ...ALL, sandbox: undefined }),
    'everything off and on again': () => app.select(pluginId, NONE).then(() => app.select(pluginId, ALL)),
    'a scope': () => app.scope(pluginId, { only: [app.cwd] }),
    'an update': () => app.add(reading('2.0.0'), { pluginId }),
    'a rollback': () => succeeded(app.engine.plugins.rollback({ pluginId })),
    'a restart': () => app.restart(),
  }
  for (const [name, change] of Object.entries(changes)) {
    await change()
    assert.deepEqual((await app.plugin(pluginId)).userPlugin.selection.sandbox, sandbox, name)
    assert.deepEqual(contents(await app.send()), ['refused'], name)
  }
  await app.select(pluginId, { ...ALL, sandbox: null })
  await app.restart()
  assert.deepEqual(contents(await app.send()), ['private'])
})

test("a page's switch keeps the sandbox, and only lifting it is confirmed", NEEDS_LANDLOCK, async (t) => {
  const { engine, api, user, asked } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, sample()), { selection: { ...ALL, sandbox } })
  const select = (selection) => api.invoke('plugins.setSelection', { pluginId, selection })
  user.answer = false
  await succeeded(select(without('skill:one')))
  assert.deepEqual(asked(), [])
  await select({ ...without('skill:one'), sandbox: null }).catch(() => {})
  assert.deepEqual(asked(), ['set-selection'])
  assert.deepEqual((await engine.plugins.get({ pluginId })).plugin.userPlugin.selection.sandbox, sandbox)
})
