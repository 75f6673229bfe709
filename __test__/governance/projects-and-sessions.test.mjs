import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { createSession } from 'agent-plugin-engine/agent'
import { rejection } from '../support/engine.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'
import { folders, sample, startHost } from './support.mjs'

const BOTH = ['one', 'two']

async function startScoped(t) {
  const app = await startHost(t)
  const pluginId = await app.add()
  async function appliesIn(cwd) {
    const isListed = (await app.skills({ cwd })).length > 0
    assert.equal(await app.decision({ cwd }), isListed ? 'deny' : 'pass', `skills and hooks agree in ${cwd}`)
    return isListed
  }
  const where = (...all) => Promise.all(all.map(appliesIn))
  return Object.assign(app, { pluginId, where })
}

test(
  'a project counts through a subfolder, a link and a worktree, but not through a like name',
  NEEDS_LINKS,
  async (t) => {
    const app = await startScoped(t)
    const [project, inner, other] = folders(t, 'app', 'app/src', 'app-2')
    const [link, worktree, exit] = [`${project}-link`, `${project}-tree`, path.join(project, 'exit')]
    fs.symlinkSync(project, link)
    fs.symlinkSync(other, exit)
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' }
    const git = (...args) => execFileSync('git', args, { cwd: project, env, stdio: 'pipe' })
    git('init')
    git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '--allow-empty', '-m', 'first')
    git('worktree', 'add', worktree)
    fs.mkdirSync(path.join(worktree, 'src'))
    const inside = [project, `${project}/`, inner, link, `${other}/../app`, worktree, path.join(worktree, 'src')]
    const outside = [other, exit, path.dirname(project)]
    const expected = (isOnly) => [...inside.map(() => isOnly), ...outside.map(() => !isOnly)]

    await app.scope(app.pluginId, { only: [link] })
    await app.restart()
    assert.deepEqual(await app.where(...inside, ...outside), expected(true))
    assert.deepEqual(await app.skills(), [])
    await app.scope(app.pluginId, { only: null, except: [project] })
    assert.deepEqual(await app.where(...inside, ...outside), expected(false))
    await app.scope(app.pluginId, { only: [project], except: [inner] })
    assert.deepEqual(await app.where(project, inner, worktree, path.join(worktree, 'src')), [true, false, true, false])
  },
)

test('a deleted project blocks no start, update, change or removal', async (t) => {
  const app = await startScoped(t)
  const { pluginId } = app
  const [gone, kept, added] = folders(t, 'gone', 'kept', 'added')
  await app.scope(pluginId, { only: [gone, kept] })
  fs.rmdirSync(gone)
  await app.restart()
  await app.add(sample({}, { version: '2.0.0' }), { pluginId })
  assert.deepEqual(await app.where(kept, added), [true, false])
  await app.scope(pluginId, { only: [gone, added] })
  fs.mkdirSync(gone)
  assert.deepEqual(await app.where(gone, kept, added), [true, false, true])
  assert.equal((await app.engine.plugins.uninstallUser({ pluginId })).result.ok, true)
})

test('a scope takes only absolute folders', async (t) => {
  const { engine, pluginId } = await startScoped(t)
  for (const scope of [{ only: ['app'] }, { only: [''] }, { except: ['~/app'] }]) {
    await rejection(engine.plugins.setScope({ pluginId, ...scope }), 'INVALID_REQUEST')
  }
})

for (const [name, interrupt] of Object.entries({
  'a restart': (app) => app.restart(),
  'a clear': (app) => app.engine.sessions.clear({ sessionId: 's' }),
})) {
  test(`after ${name}, a session that names no folder is still in its project`, async (t) => {
    const app = await startScoped(t)
    await app.scope(app.pluginId, { only: [app.cwd] })
    await app.send()
    assert.equal(await app.decision(), 'deny')
    await interrupt(app)
    assert.deepEqual([await app.skills({ sessionId: 's' }), await app.decision()], [BOTH, 'deny'])
  })
}

test('an exclusion outlasts a clear and a restart, and ends with an empty list or a delete', async (t) => {
  const app = await startScoped(t)
  const pluginIds = [app.pluginId]
  for (const sessionId of ['s', 'deleted']) await app.engine.sessions.exclude({ sessionId, pluginIds })
  await app.engine.sessions.clear({ sessionId: 's' })
  await app.engine.sessions.delete({ sessionId: 'deleted' })
  await app.restart()
  assert.deepEqual([await app.skills({ sessionId: 's' }), (await app.send()).contributions], [[], []])
  for (const sessionId of ['deleted', 'other']) assert.deepEqual(await app.skills({ sessionId }), BOTH)
  await app.engine.sessions.exclude({ sessionId: 's', pluginIds: [] })
  assert.equal(await app.decision(), 'deny')
})

async function startFamily(t) {
  const app = await startScoped(t)
  await app.engine.sessions.exclude({ sessionId: 's', pluginIds: [app.pluginId] })
  await app.send({ sessionId: 'child', parentSessionId: 's' })
  await app.send({ sessionId: 'grandchild', parentSessionId: 'child' })
  return app
}

test('what a session leaves out, its children and theirs leave out', async (t) => {
  const app = await startFamily(t)
  for (const sessionId of ['child', 'grandchild']) {
    assert.deepEqual([await app.skills({ sessionId }), await app.decision({ sessionId })], [[], 'pass'])
  }
})

test("a child's menu leaves it out before the child's first turn", async (t) => {
  const { engine } = await startFamily(t)
  const commands = (parentSessionId) =>
    createSession(engine, { sessionId: 'new', parentSessionId, approve: () => true }).commands()
  assert.notDeepEqual(await commands(undefined), [])
  assert.deepEqual(await commands('s'), [])
})

test('a grandchild that resumes after a restart still leaves it out', async (t) => {
  const app = await startFamily(t)
  await app.restart()
  await app.send({ sessionId: 'grandchild', parentSessionId: 'child' })
  assert.equal(await app.decision({ sessionId: 'grandchild' }), 'pass')
})
