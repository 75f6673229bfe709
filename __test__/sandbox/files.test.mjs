// The files that a confined process can and cannot reach.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { ALL, directorySource, install, rejection, succeeded, tempDir, writeTree } from '../support/engine.mjs'
import { setEnv } from '../support/hooks.mjs'
import { foldersIn, under } from '../support/review.mjs'
import {
  all,
  assertOnlyConfinementStops,
  attemptFiles,
  capLandlock,
  OFFLINE,
  refusedOrNot,
  startAttempts,
  test,
  useHome,
} from './support.mjs'

const dataOf = (app, pluginId) => path.join(app.dataDir, 'data', pluginId.slice('user.'.length))

for (const how of ['hook', 'command', 'server']) {
  test(`a confined ${how} has the system, its own folders and the project, and its children have no more`, async (t) => {
    const home = useHome(t, { '.ssh/key': 'private' })
    const app = await startAttempts(t, OFFLINE)
    app.touch('notes')
    const granted = {
      system: ['read', '/etc/passwd'],
      snapshot: ['read', '$CLAUDE_PLUGIN_ROOT/attempt.py'],
      data: ['write', '$CLAUDE_PLUGIN_DATA/state'],
      temporary: ['write', '$TMPDIR/scratch'],
      ownHome: ['write', '$HOME/.cache'],
      project: ['read', app.file('notes')],
    }
    assert.deepEqual(await app[how](granted), all(granted, 'ok'))
    await assertOnlyConfinementStops(
      app,
      {
        readHome: ['read', `${home}/.ssh/key`],
        listHome: ['list', home],
        writeHome: ['write', `${home}/.profile`],
        writeProject: ['write', app.file('notes')],
        addToSnapshot: ['write', '$CLAUDE_PLUGIN_ROOT/added'],
        store: ['read', `${app.dataDir}/engine.db`],
        sharedTemporary: ['write', `${tempDir(t)}/file`],
        fromGrandchild: ['grandchild', 'read', `${home}/.ssh/key`],
      },
      how,
    )
  })
}

for (const version of [1, 2, 3, 5, 9]) {
  test(`with Landlock ${version}, a file that may only be read cannot be changed in any way`, async (t) => {
    capLandlock(t, version)
    const app = await startAttempts(t, OFFLINE)
    const names = ['write', 'truncate', 'truncateOnOpen', 'remove', 'move', 'hardLink']
    writeTree(app.cwd, Object.fromEntries(names.map((name) => [name, 'kept'])))
    const target = (name) => (['move', 'hardLink'].includes(name) ? [`$CLAUDE_PLUGIN_DATA/${name}`] : [])
    const attempts = Object.fromEntries(names.map((name) => [name, [name, app.file(name), ...target(name)]]))
    await assertOnlyConfinementStops(app, attempts)
  })
}

test("another plugin's files, data and temporary files stay closed", async (t) => {
  const app = await startAttempts(t, OFFLINE)
  const earlier = new Set(foldersIn(app.dataDir, 'snapshots'))
  const other = await install(app.engine, directorySource(t, attemptFiles('other')), {
    selection: { ...ALL, hooks: false, sandbox: OFFLINE },
  })
  const call = { serverName: `${other.id}.main`, name: 'attempt' }
  const made = { data: ['write', '$CLAUDE_PLUGIN_DATA/a'], tmp: ['write', '$TMPDIR/a'], at: ['variable', 'TMPDIR'] }
  const { result } = await app.engine.mcp.callTool({ ...call, arguments: made })
  await assertOnlyConfinementStops(app, {
    data: ['read', `${dataOf(app, other.id)}/a`],
    temporary: ['read', `${result.structuredContent.at}/a`],
    snapshot: ['list', foldersIn(app.dataDir, 'snapshots').find((folder) => !earlier.has(folder))],
  })
})

test('the project and further paths are reached as granted', async (t) => {
  const [readable, writable] = [writeTree(tempDir(t), { a: '' }), writeTree(tempDir(t), { a: '', b: '' })]
  const paths = { read: [readable], write: [`${writable}/a`] }
  const app = await startAttempts(t, { ...OFFLINE, project: 'none', ...paths })
  app.touch('notes')
  const attempts = {
    readProject: ['read', app.file('notes')],
    writeProject: ['write', app.file('new')],
    read: ['read', `${readable}/a`],
    writeReadable: ['write', `${readable}/a`],
    write: ['write', `${writable}/a`],
    beside: ['read', `${writable}/b`],
  }
  const expected = { ...all(attempts, 'refused'), read: 'ok', write: 'ok' }
  assert.deepEqual(refusedOrNot(await app.hook(attempts)), expected)
  await app.confine({ ...OFFLINE, project: 'write', ...paths })
  assert.deepEqual(refusedOrNot(await app.hook(attempts)), { ...expected, readProject: 'ok', writeProject: 'ok' })
})

test('a server that runs for one project cannot read another', async (t) => {
  const app = await startAttempts(t, OFFLINE)
  const [one, two] = [tempDir(t), tempDir(t)]
  const attempts = { one: ['list', one], two: ['list', two] }
  assert.deepEqual(await app.server(attempts, one), { one: 'ok', two: 'EACCES' })
  assert.deepEqual(await app.server(attempts, two), { one: 'EACCES', two: 'ok' })
})

for (const [what, grant] of Object.entries({
  'a project that is the home folder': () => ({ project: 'write' }),
  'a grant of the home folder': (home) => ({ project: 'none', write: [home] }),
  'a grant of the whole disk': () => ({ project: 'none', write: ['/'] }),
})) {
  test(`${what} does not expose the store in it`, async (t) => {
    const home = useHome(t, { 'work/notes': '', '.config/other/settings': '' })
    const dataDir = path.join(home, '.config/app/plugins')
    const app = await startAttempts(t, { ...OFFLINE, ...grant(home) }, { dataDir })
    fs.symlinkSync(dataDir, path.join(home, 'shortcut'))
    const hook = (attempts) => app.hook(attempts, home)
    const granted = { work: ['write', `${home}/work/new`], beside: ['read', `${home}/.config/other/settings`] }
    assert.deepEqual(await hook(granted), all(granted, 'ok'))
    assert.deepEqual(await hook({ move: ['move', `${home}/.config/app`, `${home}/work/app`] }), { move: 'EACCES' })
    await assertOnlyConfinementStops(
      { ...app, hook },
      {
        database: ['read', `${dataDir}/engine.db`],
        list: ['list', dataDir],
        add: ['write', `${dataDir}/added`],
        throughLink: ['read', `${home}/shortcut/engine.db`],
        hardLink: ['hardLink', `${dataDir}/engine.db`, `${home}/work/copy`],
      },
    )
  })
}

test('a path inside the store cannot be granted', async (t) => {
  const app = await startAttempts(t, OFFLINE)
  const selection = { ...ALL, sandbox: { ...OFFLINE, read: [`${app.dataDir}/engine.db`] } }
  const error = await rejection(
    app.engine.plugins.setSelection({ pluginId: app.pluginId, selection }),
    'INVALID_REQUEST',
  )
  assert.match(error.message, /inside `dataDir`/)
})

test('a link that a plugin may have made is never followed to a project, and any other is', async (t) => {
  const [secret, links] = [writeTree(tempDir(t), { key: '' }), tempDir(t)]
  const app = await startAttempts(t, { ...OFFLINE, project: 'write' })
  assert.deepEqual(await app.hook({ link: ['link', secret, app.file('part')] }), { link: 'ok' })
  fs.symlinkSync(app.file('part'), `${links}/through`)
  fs.symlinkSync(path.relative(links, secret), `${links}/users`)
  await app.restart()
  await app.confine(OFFLINE)
  const attempts = { key: ['read', `${secret}/key`] }
  for (const project of [app.file('part'), `${links}/through`]) {
    for (const how of ['hook', 'command', 'server']) await assert.rejects(app[how](attempts, project))
    assert.match((await app.runs()).at(-1).message, /part is a link that a confined plugin may have made/)
  }
  assert.deepEqual(await app.hook(attempts, `${links}/users`), { key: 'ok' })
})

test("a link in the place of the host's transcript is not followed", async (t) => {
  const app = await startAttempts(t, { ...OFFLINE, project: 'write' })
  await app.hook({ link: ['link', `${app.dataDir}/engine.db`, app.file('transcript')] })
  const prompt = JSON.stringify({ read: ['read', '$TRANSCRIPT'] })
  assert.deepEqual(await app.send('m', { prompt, transcriptPath: app.file('transcript') }), [])
  assert.match((await app.runs()).at(-1).message, /transcript is a link that a confined plugin may have made/)
})

test("the plugin's own home folder follows its grants as they change", async (t) => {
  const home = useHome(t, { '.tool/config': '', '.tool/token': '' })
  const app = await startAttempts(t, OFFLINE)
  const attempts = { config: ['read', '$HOME/.tool/config'], token: ['read', '$HOME/.tool/token'] }
  for (const [read, expected] of [
    [[`${home}/.tool/config`], { config: 'ok', token: 'ENOENT' }],
    [[`${home}/.tool`], { config: 'ok', token: 'ok' }],
    [[], { config: 'ENOENT', token: 'ENOENT' }],
  ]) {
    await app.confine({ ...OFFLINE, read })
    assert.deepEqual(await app.hook(attempts), expected)
  }
  assert.deepEqual(await app.hook({ own: ['write', '$HOME/.tool'] }), { own: 'ok' })
})

test("the user's data beside ~/.local/bin stays closed, except uv's Pythons, even if ~/.local is a link", async (t) => {
  const [keyring, python] = ['share/keyrings/login', 'share/uv/python/cpython-3/bin/python']
  const home = useHome(t, under('dotfiles/local', { 'bin/tool': '', [keyring]: '', [python]: '' }))
  fs.symlinkSync('dotfiles/local', `${home}/.local`)
  setEnv(t, { PATH: `${home}/.local/bin:${process.env.PATH}` })
  const app = await startAttempts(t, OFFLINE)
  const granted = { tool: ['read', `${home}/.local/bin/tool`], python: ['read', `${home}/.local/${python}`] }
  assert.deepEqual(await app.hook(granted), all(granted, 'ok'))
  await assertOnlyConfinementStops(app, { keyring: ['read', `${home}/.local/${keyring}`] })
})

test('a granted path that the plugin replaces with a link leads nowhere, even after a restart and a change', async (t) => {
  const [shared, secret] = [writeTree(tempDir(t), { 'inner/a': '' }), writeTree(tempDir(t), { key: '' })]
  const sandbox = { ...OFFLINE, write: [shared], read: [`${shared}/inner`] }
  const app = await startAttempts(t, sandbox)
  const swap = { move: ['move', `${shared}/inner`, `${shared}/old`], link: ['link', secret, `${shared}/inner`] }
  assert.deepEqual(await app.hook(swap), all(swap, 'ok'))
  await app.restart()
  await app.confine({ ...sandbox, network: true })
  await assertOnlyConfinementStops(app, { key: ['read', `${shared}/inner/key`] })
})

test('a granted path is stored as its real path, and is found at its usual place in the home folder', async (t) => {
  const home = useHome(t, { '.aws/config': '', '.aws-other/config': '' })
  fs.symlinkSync(`${home}/.aws`, `${home}/alias`)
  const app = await startAttempts(t, { ...OFFLINE, read: [`${home}/alias`] })
  assert.deepEqual((await app.plugin(app.pluginId)).userPlugin.selection.sandbox.read, [`${home}/.aws`])
  const attempts = { granted: ['read', '$HOME/.aws/config'], other: ['read', '$HOME/.aws-other/config'] }
  assert.deepEqual(await app.hook(attempts), { granted: 'ok', other: 'ENOENT' })
})

test("a hook reads its own session's transcript, and no other", async (t) => {
  const app = await startAttempts(t, OFFLINE)
  await app.send('m', { sessionId: 'other', prompt: '{}' })
  const [other] = fs.readdirSync(path.join(app.dataDir, 'transcripts'))
  assert.deepEqual(await app.hook({ own: ['read', '$TRANSCRIPT'] }), { own: 'ok' })
  await assertOnlyConfinementStops(app, { other: ['read', path.join(app.dataDir, 'transcripts', other)] })
})

test('temporary files go at the next start, caches stay, and both go with the plugin', async (t) => {
  const app = await startAttempts(t, OFFLINE)
  await app.hook({ temporary: ['write', '$TMPDIR/a'], cache: ['write', '$HOME/a'] })
  await app.restart()
  const left = await app.hook({ temporary: ['read', '$TMPDIR/a'], cache: ['read', '$HOME/a'] })
  assert.deepEqual(left, { temporary: 'ENOENT', cache: 'ok' })
  await succeeded(app.engine.plugins.uninstallUser({ pluginId: app.pluginId }))
  assert.deepEqual(foldersIn(app.dataDir, 'confined'), [])
})

test('the app itself is never confined', async (t) => {
  const app = await startAttempts(t, OFFLINE)
  await app.hook({})
  const restrictionsOf = (thread) => fs.readFileSync(`${thread}/status`, 'utf8').match(/^(NoNewPrivs|Seccomp).*/gm)
  const inherited = restrictionsOf(`/proc/${process.ppid}`)
  const threads = fs.readdirSync('/proc/self/task').map((id) => `/proc/self/task/${id}`)
  for (const thread of threads.filter(fs.existsSync)) assert.deepEqual(restrictionsOf(thread), inherited)
})
