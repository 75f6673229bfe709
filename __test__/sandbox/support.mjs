// A plugin that tries whatever a test asks, from a hook, an embedded command or a server.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { test as plainTest } from 'node:test'
import { fileURLToPath } from 'node:url'
import { command } from '../support/agent.mjs'
import { ALL, defer, directorySource, install, succeeded, tempDir, writeTree } from '../support/engine.mjs'
import { claudeFiles, onPrompt, setEnv, startApp } from '../support/hooks.mjs'
import { serverHandle } from '../support/mcp.mjs'
import { NEEDS_LANDLOCK } from '../support/needs.mjs'

export const test = (name, ...rest) => plainTest(name, NEEDS_LANDLOCK.skip ? NEEDS_LANDLOCK : rest.at(-2), rest.at(-1))

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/sandbox/${name}`, import.meta.url))

export const OFFLINE = { network: false }
export const ONLINE = { network: true }

const SCRIPT = '${CLAUDE_PLUGIN_ROOT}/attempt.py'

export const attemptFiles = (name = 'sample') => ({
  ...claudeFiles([onPrompt(`python3 "${SCRIPT}" hook`)]),
  '.claude-plugin/plugin.json': { name },
  '.mcp.json': { mcpServers: { main: { command: 'python3', args: [SCRIPT] } } },
  'commands/go.md': command(`!\`python3 "${SCRIPT}" command "$ARGUMENTS"\``),
  'attempt.py': fs.readFileSync(fixture('attempt.py')),
})

/** Makes the engine behave as on a kernel with this version of Landlock. 0 stands for none. It needs a dev build. */
export const capLandlock = (t, version) => setEnv(t, { AGENT_PLUGIN_ENGINE_LANDLOCK_VERSION: String(version) })

/** Gives the host a new home folder with these files. */
export function useHome(t, files = {}) {
  const home = writeTree(tempDir(t), files)
  setEnv(t, { HOME: home })
  return home
}

/** An app with that plugin. `hook`, `command` and `server` each take attempts by label, and give their outcomes. */
export async function startAttempts(t, sandbox, options) {
  const app = await startApp(t, options)
  const { id: pluginId } = await install(app.engine, directorySource(t, attemptFiles()), {
    selection: { ...ALL, sandbox },
  })
  const { serverName } = serverHandle(app.engine, pluginId)
  return Object.assign(app, {
    pluginId,
    serverName,
    confine: (next) => succeeded(app.engine.plugins.setSelection({ pluginId, selection: { ...ALL, sandbox: next } })),
    async hook(attempts, cwd = app.cwd) {
      const [context] = await app.send(randomUUID(), { prompt: JSON.stringify(attempts), cwd })
      assert.ok(context, JSON.stringify((await app.runs()).at(-1)))
      return JSON.parse(context)
    },
    async command(attempts, cwd = app.cwd) {
      const request = { pluginId, kind: 'command', name: 'go', arguments: JSON.stringify(attempts), cwd }
      return JSON.parse((await app.engine.prompts.render(request)).content)
    },
    async server(attempts, cwd = app.cwd) {
      const { result } = await app.engine.mcp.callTool({ serverName, name: 'attempt', arguments: attempts, cwd })
      return result.structuredContent
    },
  })
}

/** The same outcome for each label of `attempts`. */
export const all = (attempts, outcome) => Object.fromEntries(Object.keys(attempts).map((label) => [label, outcome]))

/** Landlock and seccomp refuse with different numbers, and which of them does so depends on the kernel. */
export function refusedOrNot(outcomes) {
  const simple = (outcome) => (['EACCES', 'EPERM', 'EXDEV'].includes(outcome) ? 'refused' : outcome)
  return Object.fromEntries(Object.entries(outcomes).map(([label, outcome]) => [label, simple(outcome)]))
}

/** Each attempt must be refused under `sandbox`, and must then succeed once the plugin is no longer confined. */
export async function assertOnlyConfinementStops(app, attempts, how = 'hook') {
  assert.deepEqual(refusedOrNot(await app[how](attempts)), all(attempts, 'refused'))
  await app.confine(null)
  assert.deepEqual(await app[how](attempts), all(attempts, 'ok'))
}

/** A process of the test's own. It listens on the Unix sockets `stream`, `datagrams` and the abstract `folder`. */
export async function startTarget(t) {
  const folder = tempDir(t)
  const child = spawn('python3', [fixture('target.py'), folder], { stdio: ['pipe', 'pipe', 'inherit'] })
  defer(t, () => child.kill('SIGKILL'))
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  await lines.next()
  return {
    pid: child.pid,
    folder,
    stream: path.join(folder, 'stream'),
    datagrams: path.join(folder, 'datagrams'),
    /** Whether it has had SIGUSR2 since it was last asked. */
    async wasSignalled() {
      child.stdin.write('\n')
      return (await lines.next()).value === 'signalled'
    },
  }
}
