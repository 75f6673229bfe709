import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import {
  ALL,
  directorySource,
  inspect,
  rejection,
  skillFile,
  startEngine,
  succeeded,
  tempDir,
  writeTree,
} from '../support/engine.mjs'
import { WORKING_SHELL } from '../support/needs.mjs'
import { under } from '../support/review.mjs'
import { hooksOf, sample, startHost, without } from './support.mjs'

/** The options of one release of the app. Each has a folder of its own. */
const release = (t, version, files, selection = ALL) => ({
  builtins: [{ path: directorySource(t, sample(files, { version })).path, selection }],
})
const THIRD = { 'skills/three/SKILL.md': skillFile('three') }

async function startShipped(t, options = release(t, '1.0.0')) {
  const app = await startHost(t, options)
  const [{ id }] = (await app.engine.plugins.list()).plugins
  return Object.assign(app, { pluginId: id })
}

test("a builtin follows the app up and down, and keeps the user's switches and scope", async (t) => {
  const app = await startShipped(t)
  const { pluginId, cwd } = app
  assert.deepEqual(await app.skills(), ['one', 'two'])
  await app.select(pluginId, { ...without('skill:one'), hooks: false })
  await app.scope(pluginId, { only: [cwd] })
  await app.restart(release(t, '2.0.0', THIRD))
  assert.equal((await app.plugin(pluginId)).version, '2.0.0')
  assert.deepEqual([await app.skills({ cwd }), await app.skills()], [['three', 'two'], []])
  await app.restart()
  assert.deepEqual([await app.skills({ cwd }), await app.decision({ cwd })], [['two'], 'pass'])
})

test('a disabled builtin stays so through a new version, and through a version without it', async (t) => {
  const app = await startShipped(t)
  await succeeded(app.engine.plugins.disable({ pluginId: app.pluginId }))
  await app.restart({ builtins: [] })
  assert.deepEqual((await app.engine.plugins.list()).plugins, [])
  await app.restart(release(t, '2.0.0'))
  assert.deepEqual([(await app.plugin(app.pluginId)).enabled, await app.skills()], [false, []])
})

test("a change in the app's selection applies beside the user's", async (t) => {
  const app = await startShipped(t, release(t, '1.0.0', THIRD, without('skill:three')))
  await app.select(app.pluginId, without('skill:three', 'skill:one'))
  await app.restart(release(t, '1.0.0', THIRD, without('skill:two')))
  assert.deepEqual(await app.skills(), ['three'])
})

const saying = (...words) =>
  hooksOf(words.map((word) => ({ event: 'UserPromptSubmit', command: `echo ${word}`, shell: WORKING_SHELL })))
const heard = async (app) => (await app.send()).contributions.map(({ content }) => content.trim())

test('a hook that the user switched off stays off when a new version moves it', async (t) => {
  const app = await startShipped(t, release(t, '1.0.0', saying('a', 'b')))
  const [first] = (await app.plugin(app.pluginId)).userPlugin.package.hooks
  await app.select(app.pluginId, without(`hook:${first.id}`))
  await app.restart(release(t, '2.0.0', saying('new', 'b', 'a')))
  assert.deepEqual(await heard(app), ['new', 'b'])
})

test('a hook that the user switched off stays off when it moves to where the app had one off', async (t) => {
  const app = await startShipped(t, release(t, '1.0.0', saying('a', 'b', 'c')))
  const [first, second] = (await app.plugin(app.pluginId)).userPlugin.package.hooks.map(({ id }) => `hook:${id}`)
  await app.restart(release(t, '1.0.0', saying('a', 'b', 'c'), without(first)))
  await app.select(app.pluginId, without(first, second))
  await app.restart(release(t, '2.0.0', saying('b', 'c')))
  assert.deepEqual(await heard(app), ['c'])
})

test('a builtin cannot be removed, replaced or rolled back', async (t) => {
  const app = await startShipped(t)
  await app.restart(release(t, '2.0.0'))
  const { engine, pluginId } = app
  const { operationId } = await inspect(engine, directorySource(t, sample()))
  const replies = [
    await engine.plugins.uninstallUser({ pluginId }),
    await engine.plugins.installUser({ operationId, pluginId, selection: ALL }),
    await engine.plugins.rollback({ pluginId }),
  ]
  const codes = replies.map(({ result }) => result.code)
  assert.deepEqual(codes, ['POLICY_DENIED', 'POLICY_DENIED', 'NOT_FOUND'])
  const { version, userPlugin } = await app.plugin(pluginId)
  assert.deepEqual([version, userPlugin.builtin, userPlugin.previousDigest], ['2.0.0', true, undefined])
  assert.deepEqual((await engine.plugins.checkUpdates({})).updates, [{ pluginId, status: 'current' }])
})

test("the policy's sources do not bind a builtin, but its kinds and digests do", async (t) => {
  const app = await startShipped(t, { ...release(t, '1.0.0'), policy: { allowSources: [], deny: ['hooks'] } })
  assert.deepEqual([await app.skills(), await app.decision({ cwd: app.cwd })], [['one', 'two'], 'pass'])
  await app.restart({ policy: { denyDigests: [(await app.plugin(app.pluginId)).userPlugin.digest] } })
  assert.match((await app.plugin(app.pluginId)).activationError, /policy/)
  assert.deepEqual(await app.skills(), [])
})

test('a path in app.asar is read from app.asar.unpacked, or the error names asarUnpack', async (t) => {
  const resources = writeTree(tempDir(t), { 'app.asar': 'packed', ...under('app.asar.unpacked/plugins/a', sample()) })
  const shipping = (folder) => ({ builtins: [{ path: path.join(resources, folder), selection: ALL }] })
  const app = await startShipped(t, shipping('app.asar/plugins/a'))
  assert.equal(await app.decision({ cwd: app.cwd }), 'deny')
  await app.engine.close()
  const failed = startEngine(t, { dataDir: app.dataDir, ...shipping('app.asar/plugins/b') })
  assert.match((await rejection(failed, 'SOURCE_UNAVAILABLE')).message, /builtins\[0\].*asarUnpack/)
  await app.restart(shipping('app.asar.unpacked/plugins/a'))
  assert.equal((await app.plugin(app.pluginId)).enabled, true)
})
