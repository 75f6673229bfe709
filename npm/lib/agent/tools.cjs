'use strict'

// Gives the app's tools, the servers' tools and the Skill tool one shape.

/** @import { ListedTool, McpContent, McpToolResult } from '../../../index' */
/** @import { HostTool } from '../agent' */
/** @import { Conversation } from './session.cjs' */

const { label, withoutLabels } = require('./labels.cjs')

const SKILL_TOOL = 'Skill'

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {object} inputSchema
 * @property {string} hookName How hooks and agents' definitions spell it.
 * @property {string} reportedName The `toolName` that the engine is given.
 * @property {string} [pluginId]
 * @property {string} [serverPrefix] How an agent's definition names all the tools of this tool's server.
 * @property {string} [shortName] How an agent's definition names a server's tool, without its plugin.
 * @property {(input: Record<string, unknown>, callId: string, signal: AbortSignal) => Promise<unknown>} run
 */

/**
 * @param {string} name
 * @param {HostTool} tool
 * @returns {Tool}
 */
function hostTool(name, tool) {
  const { description, inputSchema, hookName = name } = tool
  /** @type {Tool['run']} */
  const run = async (input, _callId, signal) => tool.execute(input, { signal })
  return { name, description, inputSchema, hookName, reportedName: hookName, run }
}

/**
 * @param {Conversation} conversation
 * @param {ListedTool} tool
 * @returns {Tool}
 */
function serverTool({ engine, place: { sessionId } }, tool) {
  const { alias, hookName, pluginId, serverName, inputSchema, description, title, name } = tool
  /** @type {Tool['run']} */
  const run = async (input, callId, signal) =>
    (await engine.mcp.callTool({ alias, arguments: input, callId, sessionId }, { signal })).result
  const text = withoutLabels(description ?? title ?? name)
  const serverPrefix = `mcp__${serverName.slice(pluginId.length + 1)}`
  const names = { name: alias, hookName, reportedName: alias, serverPrefix, shortName: `${serverPrefix}__${name}` }
  return { ...names, description: text, inputSchema, pluginId, run }
}

/**
 * @param {Conversation} conversation
 * @returns {Tool}
 */
function skillTool({ engine, place, show }) {
  /** @type {Tool['run']} */
  async function run({ skill, args, path }, _callId, signal) {
    if (typeof skill !== 'string') throw new TypeError('Give the name of the skill as `skill`.')
    // The engine checks the types of the other two fields.
    const fields = /** @type {{ arguments?: string, path?: string }} */ ({ arguments: args, path })
    const { name, content, messages } = await engine.skills.invoke(
      { ...place, ...fields, by: 'model', name: skill },
      { signal },
    )
    show(messages)
    return label(name, 'skill', content)
  }
  const properties = {
    skill: { type: 'string', description: 'The name of the skill, as the list of skills gives it.' },
    args: { type: 'string', description: 'Arguments for the skill, if it takes any.' },
    path: { type: 'string', description: "A supporting file to read instead, by its path from the skill's folder." },
  }
  return {
    name: SKILL_TOOL,
    description: "Loads a skill's instructions, or one of the supporting files that they mention.",
    inputSchema: { type: 'object', properties, required: ['skill'], additionalProperties: false },
    hookName: SKILL_TOOL,
    reportedName: SKILL_TOOL,
    run,
  }
}

/**
 * @param {Tool} tool
 * @param {readonly string[]} rules Names of tools. A condition, as in `Bash(git *)`, is not applied.
 */
function isNamedIn({ name, hookName, serverPrefix, shortName }, rules) {
  return rules.some((rule) => {
    const pattern = rule.replace(/\(.*/s, '')
    if (pattern.endsWith('*')) return [name, hookName, shortName].some((own) => own?.startsWith(pattern.slice(0, -1)))
    return [name, hookName, shortName, serverPrefix].includes(pattern)
  })
}

/**
 * @param {Conversation} conversation
 * @param {ListedTool[]} listed
 * @returns {Map<string, Tool>}
 */
function toolsOf(conversation, listed) {
  const { tools = {}, allowedTools = ['*'], disallowedTools = [] } = conversation.options
  const own = Object.entries(tools).map(([name, tool]) => hostTool(name, tool))
  const others = listed.filter(({ alias }) => !Object.hasOwn(tools, alias))
  const all = [...own, ...others.map((tool) => serverTool(conversation, tool)), skillTool(conversation)]
  const offered = all.filter((tool) => isNamedIn(tool, allowedTools) && !isNamedIn(tool, disallowedTools))
  return new Map(offered.map((tool) => [tool.name, tool]))
}

/**
 * @param {string} text
 * @returns {McpContent}
 */
const textPart = (text) => ({ type: 'text', text })

/**
 * @param {unknown} value
 * @returns {value is McpContent[]}
 */
const isContent = (value) => Array.isArray(value) && value.every((part) => typeof part?.type === 'string')

/**
 * A tool or a hook may give a text, a result, a result's content or any other JSON.
 * @param {unknown} output
 * @returns {McpToolResult}
 */
function toResult(output) {
  if (typeof output === 'string') return { content: [textPart(output)] }
  if (isContent(output)) return { content: output }
  const result = /** @type {Partial<McpToolResult> | null | undefined} */ (output)
  if (isContent(result?.content) || result?.structuredContent !== undefined) return { content: [], ...result }
  return { content: [textPart(JSON.stringify(output) ?? '')] }
}

/**
 * @param {McpContent} part
 * @returns {McpContent}
 */
function partWithoutLabels(part) {
  if (part.type === 'text' && typeof part.text === 'string') return { ...part, text: withoutLabels(part.text) }
  if (part.type === 'resource' && typeof part.resource?.text === 'string') {
    return { ...part, resource: { ...part.resource, text: withoutLabels(part.resource.text) } }
  }
  return part
}

/**
 * Hooks' labelled text follows a result, so a server, a file or a web page must not be able to imitate that.
 * @param {McpToolResult} result
 * @returns {McpToolResult}
 */
function resultWithoutLabels(result) {
  const content = result.content.map(partWithoutLabels)
  const json = JSON.stringify(result.structuredContent) ?? ''
  const safeJson = withoutLabels(json)
  return { ...result, content, ...(safeJson !== json && { structuredContent: JSON.parse(safeJson) }) }
}

module.exports = { SKILL_TOOL, resultWithoutLabels, textPart, toResult, toolsOf }
