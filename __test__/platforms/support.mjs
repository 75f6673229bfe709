// A plugin whose hook and server are Node scripts, so that it runs on every platform.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { defer, directorySource, install, isAlive, tempDir } from '../support/engine.mjs'
import { hookFiles, onPrompt, startApp } from '../support/hooks.mjs'
import { serverHandle } from '../support/mcp.mjs'

const fixture = (name) => [name, fs.readFileSync(new URL(`../fixtures/platforms/${name}`, import.meta.url))]

export const SCRIPTS = Object.fromEntries(['hook.cjs', 'server.cjs', 'helper.cjs'].map(fixture))
export const SERVER = { command: 'node', args: ['${PLUGIN_ROOT}/server.cjs'] }
export const UNICODE = 'Zoë 日本 🎉'

/** The line runs in cmd on Windows, and in `sh` elsewhere. */
export const shellHook = (line, fields) => onPrompt(line, { shell: 'cmd', ...fields })
export const HOOK_LINE = 'node ${PLUGIN_ROOT}/hook.cjs'
export const DIRECT_HOOK = onPrompt('node', { args: ['${PLUGIN_ROOT}/hook.cjs'] })

export const probeFiles = ({ hooks = [], server, files }) =>
  hookFiles(hooks, { ...SCRIPTS, ...(server && { '.mcp.json': { mcpServers: { main: server } } }), ...files })

/** A new folder whose path ends with `parts`. */
export function folderNamed(t, ...parts) {
  const folder = path.join(tempDir(t), ...parts)
  fs.mkdirSync(folder, { recursive: true })
  return folder
}

/** What each hook reported for one input. All of them must succeed. */
export async function hookReports(app, fields) {
  const context = await app.send('m1', fields)
  assert.deepEqual(
    (await app.runs()).filter(({ status }) => status !== 'completed'),
    [],
  )
  return context.flatMap((text) => JSON.parse(text))
}

/** Checks that the processes run, and sees to it that a failed test does not leave them running. */
export function watched(t, pids) {
  defer(t, () => {
    for (const pid of pids.filter(isAlive)) process.kill(pid, 'SIGKILL')
  })
  assert.deepEqual(pids.filter(isAlive), pids)
  return pids
}

/** An app with one enabled plugin, which is made of `parts` as for `probeFiles`. */
export async function startProbe(t, parts, options) {
  const app = await startApp(t, options)
  const { id: pluginId } = await install(app.engine, directorySource(t, probeFiles(parts)))
  const tool = async (name, input) => (await serverHandle(app.engine, pluginId).call(name, input)).structuredContent
  return Object.assign(app, { pluginId, tool })
}
