import assert from 'node:assert/strict'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import vm from 'node:vm'
import { fullPlugin, startBridge } from '../support/bridge.mjs'
import { openWindow } from '../support/electron-stand-in.mjs'
import { directorySource, succeeded, writeTree } from '../support/engine.mjs'

const SOURCE = fs.readFileSync(createRequire(import.meta.url).resolve('agent-plugin-engine/sandboxed-preload'), 'utf8')

/** Runs the file as the sandbox does: as a function, with a `require` that has only Electron, and no Node. */
const sandboxed = (argv) => (electron) => {
  const require = (name) => (name === 'electron' ? electron : assert.fail(`module not found: ${name}`))
  vm.compileFunction(SOURCE, ['require', 'process'], { parsingContext: vm.createContext() })(require, { argv })
}

test('the self-contained preload needs nothing but Electron', async (t) => {
  const { ipcMain } = await startBridge(t)
  const { window } = openWindow(ipcMain, sandboxed([]))
  assert.deepEqual(await window.agentPlugins.invoke('plugins.list', {}), { plugins: [] })
  assert.doesNotMatch(SOURCE, /dlopen|engine\.node/)
})

test("with the key 'deepchat', an author installs and updates a folder from the console", async (t) => {
  const { ipcMain, asked } = await startBridge(t)
  const { deepchat } = openWindow(ipcMain, sandboxed(['--agent-plugins-key=deepchat'])).window
  const { path } = directorySource(t, fullPlugin('one'))
  const selection = { skills: true, hooks: false, mcp: false }

  async function installFolder(target) {
    const request = { source: { kind: 'directory', path }, requestId: crypto.randomUUID() }
    const { operationId, digest } = (await deepchat.invoke('plugins.inspectSource', request)).prepared
    const status = await succeeded(deepchat.invoke('plugins.installUser', { operationId, selection, ...target }))
    assert.deepEqual([status.userPlugin.digest, status.userPlugin.selection], [digest, selection])
    return status
  }

  const first = await installFolder()
  assert.equal(first.enabled, false)
  await succeeded(deepchat.invoke('plugins.enable', { pluginId: first.id }))
  writeTree(path, fullPlugin('two'))
  const second = await installFolder({ pluginId: first.id })
  assert.deepEqual(
    [second.id, second.enabled, second.userPlugin.previousDigest],
    [first.id, true, first.userPlugin.digest],
  )
  assert.deepEqual(asked(), ['read-path', 'enable', 'read-path', 'update'])
})
