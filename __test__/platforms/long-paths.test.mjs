// Many Windows calls refuse a path of more than 260 characters.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { directorySource, install, pluginFiles, skillFile, startEngine, succeeded } from '../support/engine.mjs'
import { IS_WINDOWS, NEEDS_LONG_REAL_PATHS, NEEDS_WINDOWS } from '../support/needs.mjs'
import { foldersIn, snapshotOf, startWithGit, under } from '../support/review.mjs'
import { DIRECT_HOOK, folderNamed, HOOK_LINE, hookReports, SCRIPTS, SERVER, shellHook, startProbe } from './support.mjs'

const NEEDS_LONG_CWD = { skip: IS_WINDOWS && 'Windows starts no process in a folder with so long a path' }
const DEEP = Array(6).fill('a folder with a long name'.padEnd(50, '-')).join('/')

test('a package with a long path installs from each source, and is removed again', async (t) => {
  const { engine, dataDir, sources } = await startWithGit(t)
  for (const source of sources(pluginFiles({ [`${DEEP}/note.txt`]: 'deep' }))) {
    const plugin = await install(engine, source)
    assert.equal(fs.readFileSync(path.join(snapshotOf(dataDir, plugin), DEEP, 'note.txt'), 'utf8'), 'deep')
    await succeeded(engine.plugins.uninstallUser({ pluginId: plugin.id }))
    assert.deepEqual(foldersIn(dataDir, 'snapshots'), [])
  }
})

test('a hook runs whose script has a long path', async (t) => {
  const hooks = [shellHook(`node "\${PLUGIN_ROOT}/${DEEP}/hook.cjs"`)]
  const app = await startProbe(t, { hooks, files: under(DEEP, SCRIPTS) })
  assert.ok((await hookReports(app))[0].root.endsWith(path.normalize(DEEP)))
})

test('a data folder with a long path keeps its plugins', NEEDS_LONG_REAL_PATHS, async (t) => {
  const { engine, dataDir } = await startEngine(t, { dataDir: folderNamed(t, DEEP) })
  const { id } = await install(engine, directorySource(t, pluginFiles({ 'skills/a/SKILL.md': skillFile('a') })))
  await engine.close()
  const next = await startEngine(t, { dataDir })
  assert.match((await next.engine.skills.read({ pluginId: id, name: 'a' })).content, /Use a/)
})

test('hooks run from a data folder with a long path', NEEDS_LONG_REAL_PATHS, async (t) => {
  const app = await startProbe(t, { hooks: [DIRECT_HOOK, shellHook(HOOK_LINE)] }, { dataDir: folderNamed(t, DEEP) })
  assert.equal((await hookReports(app)).length, 2)
})

test('a server starts in a data folder with a long path', NEEDS_LONG_CWD, async (t) => {
  const app = await startProbe(t, { server: SERVER }, { dataDir: folderNamed(t, DEEP) })
  const { cwd, root } = await app.tool('report')
  assert.equal(cwd, root)
})

test('a hook starts in a project with a long path', NEEDS_LONG_CWD, async (t) => {
  const app = await startProbe(t, { hooks: [DIRECT_HOOK] })
  const cwd = folderNamed(t, DEEP)
  assert.equal((await hookReports(app, { cwd }))[0].cwd, cwd)
})

test('on Windows, a hook in such a project fails and says why', NEEDS_WINDOWS, async (t) => {
  const app = await startProbe(t, { hooks: [DIRECT_HOOK] })
  await app.send('m1', { cwd: folderNamed(t, DEEP) })
  assert.match((await app.runs())[0].message, /whose path has over 258 characters/)
})
