// A plugin with one of each component, each of which returns the label of its revision.
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { ALL, directorySource, install, pluginFiles, skillFile, startEngine, succeeded } from './engine.mjs'
import { WORKING_SHELL } from './needs.mjs'
import { hooksFile, reviewUpdate } from './review.mjs'

const fixture = (name) => fs.readFileSync(new URL(`../fixtures/lifecycle/${name}`, import.meta.url), 'utf8')

export const PATIENT = { boundaryMs: 60_000 }
export const NEEDS_TOKEN = { env: { TOKEN: '${TOKEN}' } }

/** `server` is merged into the entry of its MCP server, `probe`. */
export const revisionFiles = (label, server = {}) =>
  pluginFiles({
    'label.txt': label,
    'skills/greet/SKILL.md': skillFile('greet', label),
    'commands/go.md': `Go ${label}`,
    'hook.cjs': fixture('hook.cjs'),
    'server.cjs': fixture('server.cjs'),
    'hooks/hooks.json': hooksFile(
      { command: 'node "${PLUGIN_ROOT}/hook.cjs"', shell: WORKING_SHELL, timeout: 30 },
      { event: 'UserPromptSubmit' },
    ),
    '.mcp.json': { probe: { command: 'node', args: ['server.cjs'], ...server } },
  })

/** An engine with revision `one` installed and enabled. */
export async function startInstalled(t, server) {
  const started = await startEngine(t, { limits: PATIENT })
  const source = directorySource(t, revisionFiles('one', server))
  const plugin = await install(started.engine, source)
  return { ...started, source, plugin, pluginId: plugin.id, serverName: `${plugin.id}.probe` }
}

export async function update(engine, pluginId, source, selection = ALL) {
  const { prepared } = await reviewUpdate(engine, pluginId, source)
  return succeeded(engine.plugins.installUser({ operationId: prepared.operationId, selection, pluginId }))
}

export async function contextFor(engine, prompt = 'hi') {
  const { contributions } = await engine.sessions.acceptInput({ sessionId: 's', messageId: randomUUID(), prompt })
  return contributions.map(({ content }) => content)
}

/** `{ pid, cwd, token? }` of the running server. */
export const probe = async (engine, pluginId) =>
  (await engine.mcp.callTool({ serverName: `${pluginId}.probe`, name: 'report' })).result.structuredContent

/** The components that the engine offers now, in the shape that `allOf` returns. */
export async function offered(engine) {
  const { skills } = await engine.skills.list()
  const texts = await Promise.all(skills.map(({ pluginId, name }) => engine.skills.read({ pluginId, name })))
  return {
    skills: texts.map(({ content }) => content.trim().split('\n').at(-1)),
    prompts: (await engine.prompts.list()).prompts.map(({ description }) => description),
    context: await contextFor(engine),
    tools: (await engine.mcp.listTools({ waitMs: 60_000 })).tools.map(({ name }) => name),
  }
}

export const NOTHING = { skills: [], prompts: [], context: [], tools: [] }
export const allOf = (label) => ({ skills: [label], prompts: [`Go ${label}`], context: [label], tools: ['report'] })
