import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { startBridge } from '../support/bridge.mjs'
import { ALL, directorySource, install, rejection, succeeded, tempDir, writeTree } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { failureCode, names, reviewUpdate, snapshotOf } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'
import { plugin, skills, startShop } from './support.mjs'

/** One installed plugin. `updateTo(files)` commits and takes a new revision. */
async function startWith(t, files) {
  const app = await startShop(t)
  const repository = app.server.repository('acme/tool', files)
  const first = await install(app.engine, repository.source)
  const updateTo = (next, selection) => {
    repository.commit(next)
    return update(app.engine, first.id, undefined, selection)
  }
  return { app, first, pluginId: first.id, updateTo }
}

const withHooks = (...commands) =>
  plugin('tool', 'one', {
    'hooks/hooks.json': {
      hooks: { SessionStart: [{ hooks: commands.map((command) => ({ type: 'command', command })) }] },
    },
  })
const hooksOff = ({ userPlugin }) =>
  userPlugin.package.hooks
    .filter(({ id }) => userPlugin.selection.off?.includes(`hook:${id}`))
    .map(({ command }) => command)

for (const given of ['no switches', 'the current switches']) {
  test(`an update that gives ${given} keeps the scope, and the same hook off wherever it moves`, async (t) => {
    const { app, first, pluginId, updateTo } = await startWith(t, withHooks('echo a', 'echo b'))
    const off = [`hook:${first.userPlugin.package.hooks[0].id}`, 'skill:greet']
    await succeeded(app.engine.plugins.setSelection({ pluginId, selection: { ...ALL, off } }))
    const { scope } = (await succeeded(app.engine.plugins.setScope({ pluginId, only: [tempDir(t)] }))).userPlugin
    const selection = async () => (given === 'no switches' ? ALL : (await app.status(pluginId)).userPlugin.selection)
    assert.deepEqual(hooksOff(await updateTo(withHooks('echo new', 'echo b', 'echo a'), await selection())), ['echo a'])
    assert.deepEqual(hooksOff(await updateTo(withHooks('echo a2', 'echo new', 'echo b'), await selection())), [
      'echo a2',
    ])
    await app.restart()
    const restored = await succeeded(app.engine.plugins.rollback({ pluginId }))
    assert.deepEqual([hooksOff(restored), restored.userPlugin.scope], [['echo a'], scope])
    assert.deepEqual((await app.engine.skills.list({ cwd: scope.only[0] })).skills, [])
  })
}

test('a package with another name or origin is flagged in the review and in the confirmation', async (t) => {
  const server = await startGitServer(t)
  const { engine, api, user, dialogs } = await startBridge(t, { engineOptions: { network: server.network } })
  const repository = server.repository('acme/tool', plugin('tool'))
  const { id: pluginId } = await install(engine, repository.source)
  repository.commit(plugin('tool', 'two'))
  repository.commit(plugin('renamed'), { branch: 'renamed' })
  user.answer = false
  for (const [source, flag] of [
    [{ kind: 'git', url: repository.url.replace(/\.git$/, '') }, undefined],
    [{ ...repository.source, ref: 'renamed' }, true],
    [server.repository('other/tool', plugin('tool')).source, true],
  ]) {
    const { prepared, changes } = await api.invoke('plugins.reviewUpdate', { pluginId, source, requestId: 'review' })
    await api
      .invoke('plugins.installUser', { pluginId, operationId: prepared.operationId, selection: ALL })
      .catch(() => {})
    const { request } = dialogs.pop()
    assert.deepEqual([changes.otherPlugin, request.action, request.otherPlugin], [flag, 'update', flag])
    assert.equal(request.detail.includes('different plugin'), Boolean(flag))
  }
})

const withSkills = (...list) => ({ '.claude-plugin/plugin.json': { name: 'tool' }, ...skills(...list) })
const skillsOf = async ({ engine }, agentId) => names((await engine.skills.list({ agentId })).skills)
const assign = ({ engine }, pluginId, name, agentIds) => succeeded(engine.skills.assign({ pluginId, name, agentIds }))

test('a new or renamed skill does not reach an agent from which the skills were kept', async (t) => {
  const { app, pluginId, updateTo } = await startWith(t, withSkills('deploy'))
  await updateTo(withSkills('deploy', 'test'))
  assert.deepEqual(await skillsOf(app, 'writer'), ['deploy', 'test'])
  await assign(app, pluginId, 'deploy', ['coder'])
  await updateTo(withSkills('ship', 'test', 'extra'))
  await app.restart()
  assert.deepEqual([await skillsOf(app, 'writer'), await skillsOf(app, 'coder')], [['test'], ['extra', 'ship', 'test']])
  await updateTo(withSkills())
  await updateTo(withSkills('later'))
  assert.deepEqual([await skillsOf(app, 'writer'), await skillsOf(app, 'coder')], [[], ['later']])
})

test('a skill that gets an earlier name back does not reach an agent from which it was kept since', async (t) => {
  const { app, pluginId, updateTo } = await startWith(t, withSkills('deploy'))
  await assign(app, pluginId, 'deploy', ['coder', 'writer'])
  await updateTo(withSkills('ship'))
  await assign(app, pluginId, 'ship', ['coder'])
  await updateTo(withSkills('deploy'))
  assert.deepEqual(await skillsOf(app, 'writer'), [])
})

const DAMAGE = {
  changed: (folder) => writeTree(folder, { 'label.txt': 'bad' }),
  'short of a file': (folder) => fs.rmSync(`${folder}/label.txt`),
  removed: (folder) => fs.rmSync(folder, { recursive: true }),
}

for (const [how, damage] of Object.entries(DAMAGE)) {
  test(`no rollback is offered to a revision whose folder is ${how}`, async (t) => {
    const { app, first, pluginId, updateTo } = await startWith(t, plugin('tool'))
    assert.equal((await updateTo(plugin('tool', 'two'))).userPlugin.previousDigest, first.userPlugin.digest)
    damage(snapshotOf(app.dataDir, first))
    const offered = async () => (await app.status(pluginId)).userPlugin.previousDigest
    const before = await offered()
    await app.restart()
    assert.deepEqual([before, await offered()], [undefined, undefined])
    assert.equal(await failureCode(app.engine.plugins.rollback({ pluginId })), 'SNAPSHOT_CHANGED')
  })

  test(`a plugin whose folder is ${how} says so after a restart, until an update repairs it`, async (t) => {
    const { app, first, pluginId } = await startWith(t, plugin('tool'))
    await succeeded(app.engine.plugins.disable({ pluginId }))
    damage(snapshotOf(app.dataDir, first))
    assert.equal(await failureCode(app.engine.plugins.enable({ pluginId })), 'SNAPSHOT_CHANGED')
    await app.restart()
    assert.match((await app.status(pluginId)).activationError, /^SNAPSHOT_CHANGED/)
    const { activationError, userPlugin } = await update(app.engine, pluginId)
    assert.deepEqual([activationError, userPlugin.previousDigest], [undefined, undefined])
    await app.restart()
    assert.deepEqual([(await app.status(pluginId)).activationError, await app.label(pluginId)], [undefined, 'one'])
  })
}

const READS = {
  'skills.read': (engine, pluginId) => engine.skills.read({ pluginId, name: 'greet' }),
  'plugins.readFile': (engine, pluginId) => engine.plugins.readFile({ pluginId, path: 'skills/greet/SKILL.md' }),
}

for (const [call, read] of Object.entries(READS)) {
  test(`damage that ${call} finds in an enabled plugin is still reported after a restart`, async (t) => {
    const { app, first, pluginId } = await startWith(t, plugin('tool'))
    writeTree(snapshotOf(app.dataDir, first), { 'skills/greet/SKILL.md': 'changed' })
    await rejection(read(app.engine, pluginId), 'SNAPSHOT_CHANGED')
    await app.restart()
    assert.match((await app.status(pluginId)).activationError ?? 'no error', /^SNAPSHOT_CHANGED/)
  })
}

test('the files of an installed plugin and of its update can be read, and nothing else', async (t) => {
  const extra = { 'image.bin': Buffer.from([0, 0xff, 0, 0x80, 0]), 'large.txt': 'x'.repeat(3 << 20), 'empty.txt': '' }
  const { app, first, pluginId } = await startWith(t, plugin('tool', 'one', extra))
  const read = (request) => app.engine.plugins.readFile(request)
  const { operationId } = (await reviewUpdate(app.engine, pluginId, directorySource(t, plugin('tool', 'twó')))).prepared
  assert.deepEqual(await read({ operationId, path: './label.txt' }), { content: 'twó' })
  assert.deepEqual(await read({ pluginId, path: 'empty.txt' }), { content: '' })
  const { files } = await read({ operationId })
  assert.deepEqual([files.length, files[1]], [3, { path: 'label.txt', size: 4, executable: false }])

  const refused = {
    '../label.txt': 'UNSAFE_PATH',
    '/label.txt': 'UNSAFE_PATH',
    skills: 'NOT_FOUND',
    'missing.txt': 'NOT_FOUND',
    'image.bin': 'INVALID_REQUEST',
    'large.txt': 'LIMIT_EXCEEDED',
  }
  for (const [path, code] of Object.entries(refused)) await rejection(read({ pluginId, path }), code)
  for (const request of [{}, { pluginId, operationId }]) await rejection(read(request), 'INVALID_REQUEST')
  writeTree(snapshotOf(app.dataDir, first), { 'label.txt': 'bad' })
  await rejection(read({ pluginId, path: 'label.txt' }), 'SNAPSHOT_CHANGED')
})
