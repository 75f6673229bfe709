import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { refusal, startBridge } from '../support/bridge.mjs'
import { ALL, directorySource, install, rejection, skillFile, succeeded, until } from '../support/engine.mjs'
import { runningMock } from '../support/mcp.mjs'
import { text } from '../support/mcp-server.mjs'
import { WORKING_SHELL } from '../support/needs.mjs'
import { folders, hooksOf, NONE, sample, startHost, without } from './support.mjs'

test('a switch needs no source, and outlasts a restart', async (t) => {
  const app = await startHost(t)
  const source = directorySource(t, sample())
  const { id } = await install(app.engine, source, { selection: NONE })
  fs.rmSync(source.path, { recursive: true })
  await app.select(id, without('skill:one'))
  await app.restart()
  assert.deepEqual(await app.skills(), ['two'])
  assert.equal(await app.decision({ cwd: app.cwd }), 'deny')
})

test('a switch that names nothing is refused, and changes nothing', async (t) => {
  const app = await startHost(t)
  const pluginId = await app.add()
  for (const name of ['one', 'skill:One', 'skill:go', 'hook:none', 'tool:none/echo', '']) {
    const call = app.engine.plugins.setSelection({ pluginId, selection: without('skill:two', name) })
    const code = await call.then(
      ({ result }) => result.code,
      (error) => error.code,
    )
    assert.equal(code, 'INVALID_REQUEST', name)
  }
  assert.deepEqual(await app.skills(), ['one', 'two'])
})

test('a tool goes off, by name and by alias, without a restart of its server', async (t) => {
  const mock = await runningMock(t, 'stdio', { tools: { erase: () => text('erased') } })
  const { engine, pluginId, server } = mock
  const { alias } = (await mock.tools()).find(({ name }) => name === 'erase')
  await succeeded(engine.plugins.setSelection({ pluginId, selection: without('tool:main/erase') }))
  await rejection(mock.call('erase'), 'NOT_FOUND')
  await rejection(engine.mcp.callTool({ alias }), 'NOT_FOUND')
  await mock.echo()
  assert.deepEqual([server.peers.length, server.calls('erase')], [1, []])

  await succeeded(engine.plugins.setSelection({ pluginId, selection: without('server:main') }))
  await until(() => server.peer.ended)
  await engine.mcp.restart({ serverName: mock.serverName }).catch(() => {})
  assert.deepEqual([server.peers.length, await mock.toolNames()], [1, []])
})

test('a hook that goes off takes its standing context with it', async (t) => {
  const app = await startHost(t)
  const id = await app.add(sample(hooksOf([{ event: 'SessionStart', command: 'echo context', shell: WORKING_SHELL }])))
  assert.equal((await app.send({ messageId: 'm' })).contributions.length, 1)
  await app.select(id, without(`hook:${(await app.plugin(id)).userPlugin.package.hooks[0].id}`))
  assert.deepEqual(await app.engine.sessions.getContext({ sessionId: 's', messageId: 'm' }), { contributions: [] })
  assert.deepEqual((await app.send()).contributions, [])
})

test('a skill that is off cannot be read as a file of the skill around it', async (t) => {
  const app = await startHost(t)
  const files = { 'skills/one/inner/SKILL.md': skillFile('inner'), 'skills/one/inner/notes.txt': 'notes' }
  const pluginId = await app.add(sample(files, { skills: ['./skills', './skills/one/inner'] }))
  await app.select(pluginId, without('skill:inner', 'skill:two', 'command:go'))
  for (const path of ['inner/SKILL.md', './inner//notes.txt', '../two/SKILL.md', '../../commands/go.md']) {
    await assert.rejects(app.engine.skills.read({ pluginId, name: 'one', path }), path)
    await assert.rejects(app.engine.skills.invoke({ by: 'model', name: 'one', path }), path)
  }
})

test('a rollback keeps off what the user has switched off since the update', async (t) => {
  const app = await startHost(t)
  const pluginId = await app.add()
  await app.add(sample({}, { version: '2.0.0' }), { pluginId })
  await app.select(pluginId, without('skill:one'))
  await succeeded(app.engine.plugins.rollback({ pluginId }))
  assert.deepEqual(await app.skills(), ['two'])
})

test('a page needs a confirmation to widen a selection or a scope or to stop a guard, and none otherwise', async (t) => {
  const { engine, api, user, dialogs, asked } = await startBridge(t)
  const { id: pluginId } = await install(engine, directorySource(t, sample()))
  const [work, app, other] = folders(t, 'work', 'work/app', 'other')
  const select = (selection) => ['plugins.setSelection', { selection }, 'set-selection']
  const scope = (fields) => ['plugins.setScope', fields, 'set-scope']
  const saved = async () => (await engine.plugins.get({ pluginId })).plugin.userPlugin
  const steps = [
    ['narrows', select(without('skill:one'))],
    ['widens', select(without('skill:two'))],
    ['stops a guard', select({ ...without('skill:two'), hooks: false })],
    ['widens', select(without('skill:two'))],
    ['widens', select(ALL)],
    ['widens', select({ ...ALL, approveTools: true })],
    ['stops a guard', select(NONE)],
    ['narrows', scope({ only: [work] })],
    ['narrows', scope({ only: [app] })],
    ['widens', scope({ only: [`${app}/..`] })],
    ['widens', scope({ only: [work, other] })],
    ['narrows', scope({ except: [app] })],
    ['widens', scope({ except: [] })],
    ['widens', scope({ only: null })],
  ]
  for (const [effect, [channel, fields, action]] of steps) {
    const change = () => api.invoke(channel, { pluginId, ...fields })
    dialogs.length = 0
    if (effect !== 'narrows') {
      const before = await saved()
      user.answer = false
      await change().catch(() => {})
      assert.deepEqual(await saved(), before)
      user.answer = true
    }
    await succeeded(change())
    assert.deepEqual(asked(), effect !== 'narrows' ? [action, action] : [], JSON.stringify(fields))
  }
  await refusal(api.invoke('sessions.exclude', { sessionId: 's', pluginIds: [] }), 'FORBIDDEN')
})
