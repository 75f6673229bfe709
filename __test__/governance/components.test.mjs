// `userPlugin.components`, which says what runs and why the rest does not.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { ALL, STRICT, skillFile, succeeded } from '../support/engine.mjs'
import { serverHandle, startMock } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { snapshotOf } from '../support/review.mjs'
import { sample, startHost, without } from './support.mjs'

/** Each component either runs or has a reason. This gives the reasons, by the component's name. */
function reasonsOf({ userPlugin: { components } }) {
  for (const { name, runs, reason } of components) assert.equal(runs, reason === undefined, name)
  return Object.fromEntries(components.filter(({ runs }) => !runs).map(({ name, reason }) => [name, reason]))
}

async function startSample(t) {
  const app = await startHost(t)
  const { config } = await mockServer(t, 'http')
  const files = { 'agents/helper.md': skillFile('helper'), '.mcp.json': { mcpServers: { main: config } } }
  const pluginId = await app.add(sample(files))
  const hooks = (await app.plugin(pluginId)).userPlugin.package.hooks.map(({ id }) => `hook:${id}`)
  const kinds = { skills: ['skill:one', 'skill:two', 'command:go', 'agent:helper'], hooks, mcp: ['server:main'] }
  return Object.assign(app, {
    pluginId,
    kinds,
    all: Object.values(kinds).flat(),
    /** Exactly the components `names` must not run, each for a reason that matches `pattern`. */
    async assertStopped(names, pattern) {
      const reasons = reasonsOf(await app.plugin(pluginId))
      assert.deepEqual(Object.keys(reasons).sort(), names.toSorted())
      for (const reason of Object.values(reasons)) assert.match(reason, pattern)
    },
  })
}

test('every component is listed under the name of its switch, and that switch stops it alone', async (t) => {
  const app = await startSample(t)
  const { components } = (await app.plugin(app.pluginId)).userPlugin
  assert.deepEqual(new Set(components), new Set(app.all.map((name) => ({ name, runs: true }))))
  for (const name of app.all) {
    await app.select(app.pluginId, without(name))
    await app.assertStopped([name], /switched off/)
  }
})

test('a kind that is not allowed, and a plugin that is disabled, are reasons', async (t) => {
  const app = await startSample(t)
  for (const [field, names] of Object.entries(app.kinds)) {
    await app.select(app.pluginId, { ...ALL, [field]: false })
    await app.assertStopped(names, /not allowed/)
  }
  await succeeded(app.engine.plugins.disable({ pluginId: app.pluginId }))
  await app.assertStopped(app.all, /disabled/)
})

test("the host's policy is a reason for as long as it holds", async (t) => {
  const app = await startSample(t)
  for (const [policy, names] of [
    [{ deny: ['hooks'] }, app.kinds.hooks],
    [{ deny: ['remote'] }, app.kinds.mcp],
    [{ denySources: ['local'] }, app.all],
    [{}, []],
  ]) {
    await app.restart({ policy })
    await app.assertStopped(names, /\w+ \w+/)
  }
})

test('a guard that the default preset does not run says so', async (t) => {
  const app = await startSample(t)
  await app.restart(STRICT)
  await app.assertStopped(
    app.kinds.hooks.filter((name) => name.includes('PreToolUse')),
    /\w+ \w+/,
  )
})

test("nothing runs once a plugin's files have changed", async (t) => {
  const app = await startSample(t)
  const file = path.join(snapshotOf(app.dataDir, await app.plugin(app.pluginId)), 'commands/go.md')
  fs.rmSync(file)
  fs.writeFileSync(file, 'Changed.')
  await app.engine.plugins.checkFiles({})
  await app.assertStopped(app.all, /changed/)
})

test('a server does not run while it lacks a value, a sign-in or its program', async (t) => {
  const plugin = await startMock(t, 'http', {}, { config: { headers: { 'X-Key': '${KEY}' } } })
  assert.match(reasonsOf(await plugin.plugin())['server:main'], /values/)
  await plugin.configure({ KEY: 'a-key' })
  await plugin.reaches('running')
  assert.deepEqual(reasonsOf(await plugin.plugin()), {})

  const locked = await startMock(t, 'http', { intercept: (_request, response) => response.writeHead(401).end() })
  await locked.reaches('needs-auth')
  assert.match(reasonsOf(await locked.plugin())['server:main'], /sign in/)

  const app = await startHost(t)
  const pluginId = await app.add(sample({ '.mcp.json': { mcpServers: { main: { command: 'no-such-program' } } } }))
  await serverHandle(app.engine, pluginId).reaches('failed')
  assert.deepEqual(Object.keys(reasonsOf(await app.plugin(pluginId))), ['server:main'])
})

test('a hook does not run while a setting that it needs has no value', async (t) => {
  const app = await startHost(t)
  const hook = { type: 'command', command: 'node', args: ['-p', '1', '${user_config.key}'] }
  const files = { 'hooks/hooks.json': { hooks: { UserPromptSubmit: [{ hooks: [hook] }] } } }
  const pluginId = await app.add(sample(files, { userConfig: { key: { type: 'string', required: true } } }))
  assert.deepEqual((await app.send()).contributions, [])
  const plugin = await app.plugin(pluginId)
  assert.deepEqual(Object.keys(reasonsOf(plugin)), [`hook:${plugin.userPlugin.package.hooks[0].id}`])
  await succeeded(app.engine.plugins.configureHooks({ pluginId, values: { key: 'given' } }))
  assert.deepEqual(reasonsOf(await app.plugin(pluginId)), {})
})
