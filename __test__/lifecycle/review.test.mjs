import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  directorySource,
  executable,
  install,
  pluginFiles,
  rejection,
  skillFile,
  startEngine,
  succeeded,
} from '../support/engine.mjs'
import { NEEDS_MODES } from '../support/needs.mjs'
import { dialectFiles, hooksFile, reviewUpdate, startWithGit, under } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'

/** The changes from a package of `before` to one of `after`. The plugin stays disabled. */
async function changesBetween(t, before, after, setUp) {
  const { engine } = await startEngine(t)
  const { id } = await install(engine, directorySource(t, before), { enable: false })
  await setUp?.(engine, id)
  return { id, ...(await reviewUpdate(engine, id, directorySource(t, after))).changes }
}

const brief = (components) => components.map(({ name, change, fields }) => [name, change, ...fields].join(' ')).sort()

test('bytes decide whether there is an update, not the version', async (t) => {
  const { engine, server } = await startWithGit(t)
  const files = (address) => pluginFiles({ 'api.txt': `first\n${address}\nlast\n` })
  const repository = server.repository('acme/tools', files('old'))
  const { id, userPlugin } = await install(engine, repository.source)
  repository.commit(files('old'))
  assert.equal((await reviewUpdate(engine, id)).changes.unchanged, true)

  const commit = repository.commit(files('new'))
  const { prepared, changes } = await reviewUpdate(engine, id)
  assert.deepEqual([changes.unchanged, changes.version, prepared.source.commit], [false, undefined, commit])
  assert.deepEqual(
    changes.files.map(({ path, change }) => [path, change]),
    [['api.txt', 'modified']],
  )
  assert.match(changes.files[0].diff, /^ first\n-old\n\+new\n last$/m)
  assert.deepEqual((await engine.plugins.get({ pluginId: id })).plugin.userPlugin, userPlugin)
})

test('a review follows the saved ref, folder and dialect, and stays at a commit that the caller gave', async (t) => {
  const { engine, server } = await startWithGit(t)
  const files = (version) => ({
    ...under('p', dialectFiles('claude', pluginFiles(), { version })),
    ...under('q', pluginFiles()),
  })
  const repository = server.repository('acme/tools', files('main'))
  const commit = repository.commit(files('1'), { branch: 'stable' })
  const source = { ...repository.source, ref: 'stable', subdirectory: 'p', dialect: 'claude' }
  const { id } = await install(engine, { ...source, commit })
  const { id: followingId } = await install(engine, source)
  const next = repository.commit(files('2'), { branch: 'stable' })
  assert.deepEqual((await reviewUpdate(engine, id)).prepared.source, { ...source, commit })
  const { prepared, changes } = await reviewUpdate(engine, followingId)
  assert.deepEqual(
    [prepared.source, changes.version],
    [
      { ...source, commit: next },
      { from: '1', to: '2' },
    ],
  )
})

test('files are listed as added, removed or modified, with a diff where they are text', NEEDS_MODES, async (t) => {
  const before = { same: 'x', gone: 'old\n', tool: 'x', image: Buffer.from([0, 1]) }
  const after = { same: 'x', fresh: 'new\n', tool: executable('x'), image: Buffer.from([0, 2]) }
  const { files } = await changesBetween(t, pluginFiles(before), pluginFiles(after))
  assert.deepEqual(
    files.map(({ path, change }) => `${path} ${change}`),
    ['fresh added', 'gone removed', 'image modified', 'tool modified'],
  )
  const [fresh, gone, image, tool] = files
  assert.match(fresh.diff, /^\+new$/m)
  assert.match(gone.diff, /^-old$/m)
  assert.deepEqual([image.diff, image.diffOmitted, tool.executable], [undefined, 'binary', true])
})

test('diffs are bounded, for one file and for all, while every file is still listed', async (t) => {
  const lines = (count, tag) => Array.from({ length: count }, (_, n) => `${tag} ${n} ${'x'.repeat(200)}\n`).join('')
  const files = (tag) =>
    pluginFiles({
      a: lines(20_000, tag),
      ...Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`f${n}`, lines(100, tag)])),
    })
  const changes = await changesBetween(t, files('old'), files('new'))
  assert.equal(changes.files.length, 101)
  assert.ok(changes.files.every(({ diff, diffOmitted }) => diff || diffOmitted))
  assert.deepEqual([changes.files[0].diffOmitted, changes.files.at(-1).diffOmitted], ['too-large', 'too-large'])
  assert.ok(JSON.stringify(changes).length < 2_500_000)
})

test('skills and prompts that are new, gone or changed in any of their files are listed', async (t) => {
  const skills = (...list) => Object.fromEntries(list.map((name) => [`skills/${name}/SKILL.md`, skillFile(name)]))
  const before = { ...skills('edit', 'edit-not', 'gone'), 'skills/edit/run.sh': 'a', 'commands/go.md': 'Go\n1' }
  const after = { ...skills('edit', 'edit-not', 'fresh'), 'skills/edit/run.sh': 'b', 'commands/go.md': 'Go\n2' }
  const changes = await changesBetween(t, pluginFiles(before), pluginFiles(after))
  assert.deepEqual(brief(changes.skills), ['edit modified files', 'fresh added', 'gone removed'])
  assert.deepEqual(
    changes.prompts.map(({ change, fields }) => [change, fields]),
    [['modified', ['files']]],
  )
})

test('a changed hook shows its command before and after', async (t) => {
  const withHook = (handler) => pluginFiles({ 'hooks/hooks.json': hooksFile(handler) })
  const { hooks } = await changesBetween(
    t,
    withHook({ command: 'node a.js' }),
    withHook({ command: 'node b.js', timeout: 9 }),
  )
  assert.deepEqual(hooks, [
    {
      name: 'SessionStart:f43c4853ea49',
      change: 'modified',
      fields: ['command', 'timeout'],
      before: 'node a.js',
      after: 'node b.js',
    },
  ])
})

test('a hook put before another is shown as the only new one', async (t) => {
  const withHooks = (...commands) => pluginFiles({}, { hooks: commands.map((command) => hooksFile({ command })) })
  const { hooks } = await changesBetween(t, withHooks('old'), withHooks('new', 'old'))
  assert.deepEqual(
    hooks.map(({ change, after }) => [change, after]),
    [['added', 'new']],
  )
})

test('changed destinations, new variables and the setup that is lost are listed', async (t) => {
  const remote = (host) => ({ url: `https://${host}.invalid/mcp`, bearer_token_env_var: 'TOKEN' })
  const before = { moved: remote('a'), kept: remote('k'), gone: { command: 'x' } }
  const after = { moved: remote('b'), kept: remote('k'), fresh: { command: 'y', env: { KEY: '${KEY}' } } }
  const changes = await changesBetween(
    t,
    pluginFiles({ '.mcp.json': before }),
    pluginFiles({ '.mcp.json': after }),
    async (engine, pluginId) => {
      for (const serverName of ['moved', 'kept'])
        await succeeded(engine.plugins.configureMcp({ pluginId, serverName, values: { TOKEN: 'hunter2' } }))
    },
  )
  assert.deepEqual(brief(changes.mcpServers), ['fresh added', 'gone removed', 'moved modified url'])
  const moved = changes.mcpServers.find(({ name }) => name === 'moved')
  assert.deepEqual([moved.before, moved.after], [before.moved.url, after.moved.url])
  assert.deepEqual(changes.newVariables, [{ serverName: `${changes.id}.fresh`, variables: ['KEY'] }])
  assert.deepEqual(changes.needsSetup, [{ serverName: `${changes.id}.moved`, variables: ['TOKEN'], signIn: false }])
  assert.doesNotMatch(JSON.stringify(changes), /hunter2/)
})

test('a changed name is shown', async (t) => {
  assert.deepEqual((await changesBetween(t, pluginFiles(), pluginFiles({}, { name: 'other' }))).name, {
    from: 'sample',
    to: 'other',
  })
})

test('a repository that has moved is a changed origin, and saved values do not follow it', async (t) => {
  const { engine, server } = await startWithGit(t)
  const files = pluginFiles({ '.mcp.json': { api: { command: 'x', env: { TOKEN: '${TOKEN}' } } } })
  const { id: pluginId } = await install(engine, server.repository('acme/tools', files).source, { enable: false })
  await succeeded(engine.plugins.configureMcp({ pluginId, serverName: 'api', values: { TOKEN: 'x' } }))
  const respelt = await reviewUpdate(engine, pluginId, { kind: 'git', url: `${server.origin}/acme/tools/` })
  assert.equal(respelt.changes.unchanged, true)

  server.redirect('/acme/tools.git', server.repository('other/tools', files).url)
  const { changes } = await reviewUpdate(engine, pluginId)
  assert.deepEqual([changes.unchanged, changes.files, changes.needsSetup.length], [false, [], 1])
  assert.deepEqual(changes.origin, { from: `${server.origin}/acme/tools`, to: `${server.origin}/other/tools` })
  assert.deepEqual((await update(engine, pluginId)).userPlugin.setup, { [`${pluginId}.api`]: ['TOKEN'] })
})

test('a review of an unknown plugin is refused', async (t) => {
  const { engine } = await startEngine(t)
  await rejection(reviewUpdate(engine, 'user.unknown', directorySource(t, pluginFiles())), 'NOT_FOUND')
})
