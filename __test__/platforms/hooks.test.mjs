// Hooks through the platform's plain shell, which is cmd on Windows.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { startActing } from '../support/acting.mjs'
import { succeeded, writeTree } from '../support/engine.mjs'
import { onPrompt } from '../support/hooks.mjs'
import { NEEDS_POWERSHELL, NEEDS_REAL_CMD, NEEDS_WINDOWS } from '../support/needs.mjs'
import {
  DIRECT_HOOK,
  folderNamed,
  HOOK_LINE,
  hookReports,
  SCRIPTS,
  shellHook,
  startProbe,
  UNICODE,
} from './support.mjs'

const needsOf = (text) => (text.includes('%') ? NEEDS_REAL_CMD : {})
const dataOf = ({ dataDir, pluginId }) => path.join(dataDir, 'data', pluginId.slice('user.'.length))

for (const name of [`App Support ${UNICODE}`, "R&D (Co's)", 'a^b', '100% %OS%', 'a!OS!;b,c=d']) {
  test(`a folder named ${name} is one word, quoted or not`, needsOf(name), async (t) => {
    const hooks = [
      shellHook('node ${PLUGIN_ROOT}/hook.cjs ${PLUGIN_DATA}'),
      shellHook('node "${PLUGIN_ROOT}/hook.cjs" "${PLUGIN_DATA}"'),
      onPrompt('node', { args: ['${PLUGIN_ROOT}/hook.cjs', '${PLUGIN_DATA}'] }),
    ]
    const app = await startProbe(t, { hooks }, { dataDir: folderNamed(t, name) })
    const cwd = folderNamed(t, name)
    const reports = await hookReports(app, { cwd })
    assert.deepEqual(
      reports.map((report) => [report.args, report.cwd]),
      hooks.map(() => [[dataOf(app)], cwd]),
    )
  })
}

test('a hook reads and writes UTF-8', async (t) => {
  const app = await startProbe(t, { hooks: [shellHook(`${HOOK_LINE} "${UNICODE}"`)] })
  const [{ prompt, args }] = await hookReports(app, { prompt: UNICODE })
  assert.deepEqual([prompt, args], [UNICODE, [UNICODE]])
})

for (const [how, hook, options] of [
  ['with no shell', DIRECT_HOOK, {}],
  ['through the plain shell', shellHook(HOOK_LINE), {}],
  ['through the default shell', onPrompt(HOOK_LINE), NEEDS_POWERSHELL],
]) {
  test(`exit code 2 blocks a prompt ${how}, with its reason`, options, async (t) => {
    const app = await startProbe(t, { hooks: [hook] })
    const { blocked } = await app.engine.sessions.acceptInput(app.input('m1', { prompt: 'deny' }))
    assert.equal(blocked?.reason, 'Nein, Zoë 日本')
  })
}

/** An app whose one hook is given the setting `value` as its argument. */
async function startWithSetting(t, value, word = '${user_config.text}') {
  const app = await startActing(t)
  const manifest = { userConfig: { text: { type: 'string' } } }
  const pluginId = await app.plug([shellHook(`${HOOK_LINE} ${word}`)], { manifest, files: SCRIPTS })
  await succeeded(app.engine.plugins.configureHooks({ pluginId, values: { text: value } }))
  return app
}

for (const value of ['a  b & echo c> injected | (d)', 'a^b !OS!', '50% %OS%', 'C:\\my notes\\']) {
  test(`the setting ${value} is one word and never shell syntax`, needsOf(value), async (t) => {
    const app = await startWithSetting(t, value, '${user_config.text} "${user_config.text}" last')
    assert.deepEqual((await hookReports(app))[0].args, [value, value, 'last'])
    assert.deepEqual(fs.readdirSync(app.cwd), [])
  })
}

test('in cmd, a backslash after a folder does not escape the closing quote', NEEDS_WINDOWS, async (t) => {
  const app = await startProbe(t, { hooks: [shellHook(`${HOOK_LINE} "\${PLUGIN_DATA}\\" \${PLUGIN_DATA}\\ last`)] })
  assert.deepEqual((await hookReports(app))[0].args, [`${dataOf(app)}\\`, `${dataOf(app)}\\`, 'last'])
})

test('cmd is not given a setting that has a quote', NEEDS_WINDOWS, async (t) => {
  const app = await startWithSetting(t, 'a" & echo b> injected & "')
  assert.deepEqual(await app.send('m1'), [])
  assert.match((await app.runs())[0].message, /cmd cannot be given the setting `text`/)
  assert.deepEqual(fs.readdirSync(app.cwd), [])
})

test('commandWindows runs a batch file of the plugin, which passes on its exit code', NEEDS_WINDOWS, async (t) => {
  const files = { 'run.cmd': '@echo off\r\necho %~1\r\nexit /b %2\r\n' }
  const hooks = [0, 3].map((code) => onPrompt('false', { commandWindows: `%PLUGIN_ROOT%\\run.cmd "a b" ${code}` }))
  const app = await startProbe(t, { hooks, files })
  assert.deepEqual(await app.send('m1'), ['a b'])
  assert.equal((await app.runs())[1].exitCode, 3)
})

test('cmd is told not to look for programs in the project', NEEDS_WINDOWS, async (t) => {
  const app = await startProbe(t, { hooks: [shellHook('echo [%NoDefaultCurrentDirectoryInExePath%] is set')] })
  assert.deepEqual(await app.send('m1'), ['[1] is set'])
})

for (const [how, hook, options] of [
  ['with no shell', DIRECT_HOOK, NEEDS_WINDOWS],
  ['through cmd', shellHook(HOOK_LINE), { skip: NEEDS_WINDOWS.skip || NEEDS_REAL_CMD.skip }],
]) {
  test(`a project's own node.cmd does not run in place of Node ${how}`, options, async (t) => {
    const app = await startProbe(t, { hooks: [hook] })
    writeTree(app.cwd, { 'node.cmd': '@echo []\r\n' })
    assert.equal((await hookReports(app)).length, 1)
  })
}
