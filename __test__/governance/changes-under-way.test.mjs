import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { startBridge } from '../support/bridge.mjs'
import {
  ALL,
  directorySource,
  install,
  pluginFiles,
  rejection,
  skillFile,
  startEngine,
  succeeded,
  tempDir,
  until,
} from '../support/engine.mjs'
import { onPrompt, startApp } from '../support/hooks.mjs'
import { WITH_BASH } from '../support/needs.mjs'
import { declared, echo, inBash, logged, steps, touch, waitFor } from '../support/steps.mjs'

const WAIT = steps(touch('started'), waitFor('go'))
const group = (command, matcher) => ({ matcher, hooks: [declared({ type: 'command', command, timeout: 30 })] })
const withHooks = (t, hooks) => directorySource(t, pluginFiles({ 'hooks/hooks.json': { hooks } }))

/** Makes `change` while a command waits in `cwd`, and then lets that command end. */
async function during(cwd, change) {
  await until(() => fs.existsSync(path.join(cwd, 'started')))
  await change()
  fs.writeFileSync(path.join(cwd, 'go'), '')
}

for (const [name, change] of Object.entries({
  'an exclusion': (engine, pluginId) => engine.sessions.exclude({ sessionId: 's', pluginIds: [pluginId] }),
  'a new scope': (engine, pluginId, cwd) => succeeded(engine.plugins.setScope({ pluginId, except: [cwd] })),
})) {
  test(`no further hook of an input starts after ${name}`, async (t) => {
    const [{ engine }, cwd] = [await startEngine(t), tempDir(t)]
    const { id } = await install(
      engine,
      withHooks(t, { SessionStart: [group(WAIT)], UserPromptSubmit: [group(touch('ran'))] }),
    )
    const input = engine.sessions.acceptInput({ sessionId: 's', messageId: 'm', prompt: 'Hi', cwd })
    await during(cwd, () => change(engine, id, cwd))
    await input
    assert.deepEqual(fs.readdirSync(cwd).sort(), ['go', 'started'])
  })
}

for (const [name, change] of Object.entries({
  'a skill of its plugin': (app, pluginId) =>
    succeeded(app.engine.plugins.setSelection({ pluginId, selection: { ...ALL, off: ['skill:a'] } })),
  'another plugin': (app, _pluginId, otherId) => app.disable(otherId),
})) {
  test(`a prompt hook keeps its context if ${name} is switched off while it runs`, async (t) => {
    const app = await startApp(t)
    const pluginId = await app.add([onPrompt(steps(logged('own'), WAIT))], { 'skills/a/SKILL.md': skillFile('a') })
    const otherId = await app.add([onPrompt(echo('other'))])
    const sent = app.send('m1')
    await during(app.cwd, () => change(app, pluginId, otherId))
    assert.deepEqual([(await sent)[0], (await app.context('m1'))[0]], ['own#1', 'own#1'])
  })
}

test('a skill that is switched off while it is rendered starts no further command', async (t) => {
  const [{ engine }, cwd] = [await startEngine(t, WITH_BASH), tempDir(t)]
  const files = pluginFiles({ 'skills/a/SKILL.md': skillFile('a', `!\`${inBash(WAIT)}\`\n!\`: > ran\``) })
  const { id: pluginId } = await install(engine, directorySource(t, files))
  const refused = rejection(engine.skills.render({ pluginId, name: 'a', cwd }), 'NOT_FOUND')
  await during(cwd, () => succeeded(engine.plugins.setSelection({ pluginId, selection: { ...ALL, off: ['skill:a'] } })))
  await refused
  assert.deepEqual(fs.readdirSync(cwd).sort(), ['go', 'started'])
})

test("a child that began before its parent's exclusion still leaves the plugin out after a restart", async (t) => {
  const { engine, dataDir } = await startEngine(t)
  const { id } = await install(engine, directorySource(t, pluginFiles({ 'skills/a/SKILL.md': skillFile('a') })))
  await engine.sessions.acceptInput({ sessionId: 'child', parentSessionId: 's', messageId: 'm', prompt: 'Hi' })
  await engine.sessions.exclude({ sessionId: 's', pluginIds: [id] })
  await engine.close()
  const { skills } = (await startEngine(t, { dataDir })).engine
  const count = async (sessionId) => (await skills.list({ sessionId })).skills.length
  assert.deepEqual([await count('child'), await count('other')], [0, 1])
})

test('a rollback keeps off a hook that differs from a current one only in its matcher', async (t) => {
  const { engine } = await startEngine(t)
  const guards = (...tools) => withHooks(t, { PreToolUse: tools.map((tool) => group('exit 2', tool)) })
  const { id: pluginId, userPlugin } = await install(engine, guards('Bash', 'Edit'))
  const selection = { ...ALL, off: [`hook:${userPlugin.package.hooks[0].id}`] }
  await succeeded(engine.plugins.setSelection({ pluginId, selection }))
  const updated = (await install(engine, guards('Edit'), { pluginId })).userPlugin
  assert.deepEqual([updated.selection, updated.components.map(({ runs }) => runs)], [selection, [true]])
  assert.deepEqual((await succeeded(engine.plugins.rollback({ pluginId }))).userPlugin.selection, selection)
})

test('the confirmation starts with what would be switched on', async (t) => {
  const { engine, api, dialogs } = await startBridge(t)
  const source = directorySource(t, pluginFiles({ 'skills/a/SKILL.md': skillFile('a') }))
  const { id: pluginId } = await install(engine, source, { selection: { ...ALL, mcp: false, off: ['skill:a'] } })
  await api.invoke('plugins.setSelection', { pluginId, selection: ALL })
  assert.match(dialogs[0].request.detail, /^Switches on: MCP servers\nSwitches on: the skill a\n/)
})
