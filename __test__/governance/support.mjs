// An app that can restart with other options, and a plugin with something of each kind to switch off.
import fs from 'node:fs'
import path from 'node:path'
import { ALL, directorySource, install, skillFile, startEngine, succeeded, tempDir } from '../support/engine.mjs'
import { hookFiles } from '../support/hooks.mjs'
import { WORKING_SHELL } from '../support/needs.mjs'
import { dialectFiles } from '../support/review.mjs'

const PATIENT = { hookTimeoutMs: 120_000, hookMaxTimeoutMs: 120_000, boundaryMs: 120_000 }
const REFUSE = WORKING_SHELL ? 'echo refused>&2& exit 2' : 'echo refused >&2; exit 2'
export const NONE = { skills: false, hooks: false, mcp: false }
export const without = (...off) => ({ ...ALL, off })

export const hooksOf = (hooks) => ({ 'hooks/hooks.json': hookFiles(hooks)['hooks/hooks.json'] })

/** The skills `one` and `two`, the command `go`, a prompt hook, and a guard that denies every tool. */
export const sample = (files, manifest) =>
  dialectFiles(
    'claude',
    {
      'skills/one/SKILL.md': skillFile('one'),
      'skills/two/SKILL.md': skillFile('two'),
      'commands/go.md': skillFile('go'),
      ...hooksOf([
        { event: 'UserPromptSubmit', command: 'echo context', shell: WORKING_SHELL },
        { event: 'PreToolUse', command: REFUSE, shell: WORKING_SHELL },
      ]),
      ...files,
    },
    manifest,
  )

export async function startHost(t, options) {
  const settings = { limits: PATIENT, dataDir: tempDir(t), ...options }
  const cwd = tempDir(t)
  let count = 0
  const app = {
    cwd,
    ...(await startEngine(t, settings)),
    /** `changes` hold for this start only. */
    async restart(changes) {
      await app.engine.close()
      Object.assign(app, await startEngine(t, { ...settings, ...changes }))
    },
    add: async (files = sample(), fields) => (await install(app.engine, directorySource(t, files), fields)).id,
    plugin: async (pluginId) => (await app.engine.plugins.get({ pluginId })).plugin,
    select: (pluginId, selection) => succeeded(app.engine.plugins.setSelection({ pluginId, selection })),
    scope: (pluginId, scope) => succeeded(app.engine.plugins.setScope({ pluginId, ...scope })),
    skills: async (place = {}) => (await app.engine.skills.list(place)).skills.map(({ name }) => name),
    send: (fields) =>
      app.engine.sessions.acceptInput({ sessionId: 's', messageId: `m${++count}`, prompt: 'hi', cwd, ...fields }),
    before: (fields) =>
      app.engine.sessions.beforeTool({ sessionId: 's', callId: `c${++count}`, toolName: 'Bash', input: {}, ...fields }),
    decision: async (fields) => (await app.before(fields)).decision,
  }
  return app
}

export function folders(t, ...names) {
  const root = tempDir(t)
  const all = names.map((name) => path.join(root, name))
  for (const folder of all) fs.mkdirSync(folder, { recursive: true })
  return all
}
