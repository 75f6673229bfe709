// What the user has switched off, through updates and rollbacks.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ALL, directorySource, inspect, skillFile, succeeded } from '../support/engine.mjs'
import { contents } from '../support/hooks.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { WORKING_SHELL } from '../support/needs.mjs'
import { dialectFiles, reviewUpdate } from '../support/review.mjs'
import { hooksOf, NONE, startHost, without } from './support.mjs'

const saying = (word) => ({ event: 'UserPromptSubmit', command: `echo ${word}`, shell: WORKING_SHELL })
const filesOf = (names, pathOf) => Object.fromEntries(names.map((name) => [pathOf(name), skillFile(name)]))
const promptKind = (kind) => ({
  field: 'skills',
  files: (names) => filesOf(names, (name) => `${kind}s/${name}.md`),
  running: async ({ engine }) => (await engine.prompts.list()).prompts.map(({ name }) => name),
})

/** For each kind: the field of a selection that allows it, a package's files, and the names of those that run. */
const KINDS = {
  skill: {
    field: 'skills',
    files: (names) => filesOf(names, (name) => `skills/${name}/SKILL.md`),
    running: (app) => app.skills(),
  },
  command: promptKind('command'),
  agent: promptKind('agent'),
  hook: {
    field: 'hooks',
    files: (names) => hooksOf(names.map(saying)),
    running: async (app) => contents(await app.send()),
  },
  server: {
    field: 'mcp',
    files: (names, { config }) => ({
      '.mcp.json': { mcpServers: Object.fromEntries(names.map((name) => [name, config])) },
    }),
    async running({ engine }) {
      const { tools } = await engine.mcp.listTools({ waitMs: 60_000 })
      return tools.map(({ serverName }) => serverName.split('.').at(-1))
    },
  },
}

/** An app with one plugin, whose components of one kind have `names`. */
async function startWith(t, kind, names) {
  const app = await startHost(t)
  const server = await mockServer(t, 'http')
  const files = (all) => dialectFiles('claude', KINDS[kind].files(all, server))
  const pluginId = await app.add(files(names))
  async function switchOf(name) {
    if (kind !== 'hook') return `${kind}:${name}`
    const prepared = await inspect(app.engine, directorySource(t, files([name])))
    await app.engine.plugins.discardPrepared({ operationId: prepared.operationId })
    return `hook:${prepared.package.hooks[0].id}`
  }
  const offOnly = async (...all) => without(...(await Promise.all(all.map(switchOf))))
  return Object.assign(app, {
    pluginId,
    switchOf,
    offOnly,
    switchOff: async (...all) => app.select(pluginId, await offOnly(...all)),
    update: (all, selection = ALL) => app.add(files(all), { pluginId, selection }),
    changes: async (all) => (await reviewUpdate(app.engine, pluginId, directorySource(t, files(all)))).changes,
    rollback: () => succeeded(app.engine.plugins.rollback({ pluginId })),
    running: async () => (await KINDS[kind].running(app)).sort(),
  })
}

for (const [kind, { field }] of Object.entries(KINDS)) {
  test(`a rollback does not allow ${kind}s again, and allows none that its revision never had allowed`, async (t) => {
    const app = await startWith(t, kind, ['a'])
    await app.update(['a', 'b'])
    await app.select(app.pluginId, { ...ALL, [field]: false })
    await app.rollback()
    assert.deepEqual(await app.running(), [])
    await app.select(app.pluginId, ALL)
    assert.deepEqual(await app.running(), ['a'])
    await app.rollback()
    await app.restart()
    assert.deepEqual(await app.running(), [])
  })

  test(`a renamed ${kind} that was off stays off until the user switches it on, and the review says so`, async (t) => {
    const app = await startWith(t, kind, ['kept', 'old'])
    await app.switchOff('old')
    assert.deepEqual((await app.changes(['kept', 'renamed'])).startsOff, [await app.switchOf('renamed')])
    await app.update(['kept', 'renamed'])
    await app.restart()
    assert.deepEqual(await app.running(), ['kept'])
    await app.switchOff()
    assert.deepEqual(await app.running(), ['kept', 'renamed'])
  })

  test(`a rollback does not turn on the earlier name of the ${kind} that is off`, async (t) => {
    const app = await startWith(t, kind, ['kept', 'old'])
    await app.update(['kept', 'renamed'])
    await app.switchOff('renamed')
    await app.rollback()
    assert.deepEqual(await app.running(), ['kept'])
  })

  test(`a new ${kind} starts on where none that was off has gone`, async (t) => {
    const app = await startWith(t, kind, ['gone', 'off'])
    await app.switchOff('off')
    assert.equal((await app.changes(['new', 'off'])).startsOff, undefined)
    await app.update(['new', 'off'])
    assert.deepEqual(await app.running(), ['new'])
  })

  test(`the switch of one ${kind} outlasts versions that lack it, and other changes of the selection`, async (t) => {
    const app = await startWith(t, kind, ['kept', 'off'])
    await app.switchOff('off')
    await app.update(['kept'])
    await app.select(app.pluginId, ALL)
    await app.update(['kept', 'other'])
    await app.restart()
    await app.update(['kept', 'off'])
    assert.deepEqual(await app.running(), ['kept'])
  })

  test(`one ${kind} stays off through an update that drops it and names other switches, and a rollback`, async (t) => {
    const app = await startWith(t, kind, ['kept', 'off', 'other'])
    await app.switchOff('off')
    await app.update(['kept', 'other'], await app.offOnly('other'))
    await app.rollback()
    assert.deepEqual(await app.running(), ['kept'])
  })
}

test('an update can switch off a new hook that takes the position of one that is off', async (t) => {
  for (const [off, expected] of [
    [['new', 'old'], []],
    [['new'], ['old']],
  ]) {
    const app = await startWith(t, 'hook', ['old'])
    await app.switchOff('old')
    const source = directorySource(t, dialectFiles('claude', hooksOf(['new', 'old'].map(saying))))
    const { operationId, package: next } = (await reviewUpdate(app.engine, app.pluginId, source)).prepared
    const switches = off.map((word) => `hook:${next.hooks.find(({ command }) => command.endsWith(word)).id}`)
    await succeeded(
      app.engine.plugins.installUser({ operationId, pluginId: app.pluginId, selection: without(...switches) }),
    )
    assert.deepEqual(await app.running(), expected)
  }
})

test("a hook's ID follows what it runs and not its position, and no two hooks share one", async (t) => {
  const app = await startWith(t, 'hook', ['a', 'b'])
  const ids = async () => (await app.plugin(app.pluginId)).userPlugin.package.hooks.map(({ id }) => id)
  const [a, b] = await ids()
  await app.update(['c', 'b', 'a'])
  const [c, ...moved] = await ids()
  assert.deepEqual([moved, new Set([a, b, c]).size], [[b, a], 3])
  await app.update(['a', 'a', 'b'])
  const repeated = await ids()
  assert.equal(new Set(repeated).size, repeated.length)
})

test('an update cannot run a hook that is off by listing it twice', async (t) => {
  const app = await startWith(t, 'hook', ['kept', 'off'])
  await app.switchOff('off')
  await app.update(['off', 'kept', 'off'])
  assert.deepEqual(await app.running(), ['kept'])
})

test('a tool that is off stays off when its server is renamed, and when that is rolled back', async (t) => {
  const app = await startWith(t, 'server', ['old'])
  await app.select(app.pluginId, without('tool:old/echo'))
  await app.update(['renamed'])
  assert.deepEqual(await app.running(), [])
  await app.rollback()
  assert.deepEqual(await app.running(), [])
})

test('a rollback gives back no power that the user has taken away', async (t) => {
  const app = await startWith(t, 'hook', ['a'])
  const powers = { ...ALL, approveTools: true, shareProject: true }
  await app.select(app.pluginId, powers)
  await app.update(['b'], powers)
  await app.select(app.pluginId, NONE)
  const { selection } = (await app.rollback()).userPlugin
  assert.deepEqual(
    Object.keys(powers).filter((name) => selection[name]),
    [],
  )
})
