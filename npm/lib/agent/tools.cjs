'use strict'

// Gives the app's tools, the servers' tools and the Skill tool one shape.

/** @import { ListedTool, McpContent, McpToolResult } from '../../../index' */
/** @import { HostTool } from '../agent' */
/** @import { TurnState } from './turn.cjs' */

const { label, withoutLabels } = require('./labels.cjs')

const SKILL_TOOL = 'Skill'

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {object} inputSchema
 * @property {string} [hookName] The name by which hooks know one of the app's tools. The engine knows the others.
 * @property {string} [pluginId]
 * @property {(input: Record<string, unknown>, call: ToolRun) => Promise<unknown>} run
 */

/**
 * @typedef {object} ToolRun
 * @property {string} callId
 * @property {AbortSignal} signal
 * @property {(text: string) => void} addNote Gives the model a text after the result.
 */

/**
 * @param {string} name
 * @param {HostTool} tool
 * @returns {Tool}
 */
function hostTool(name, tool) {
  const { description, inputSchema, hookName } = tool
  /** @type {Tool['run']} */
  const run = async (input, { signal }) => tool.execute(input, { signal })
  return { name, description, inputSchema, hookName, run }
}

/**
 * @param {TurnState} turn
 * @param {ListedTool} tool
 * @returns {Tool}
 */
function serverTool(turn, { alias, pluginId, inputSchema, description, title, name }) {
  const { engine, place } = turn.conversation
  /** @type {Tool['run']} */
  async function run(input, { callId, signal, addNote }) {
    const request = { alias, arguments: input, callId, sessionId: place.sessionId, turnId: turn.id, cwd: place.cwd }
    const { result, notice } = await engine.mcp.callTool(request, { signal })
    if (notice) addNote(notice)
    return result
  }
  return { name: alias, description: withoutLabels(description ?? title ?? name), inputSchema, pluginId, run }
}

/**
 * @param {TurnState} turn
 * @returns {Tool}
 */
function skillTool(turn) {
  /** @type {Tool['run']} */
  async function run({ skill, args, path }, { signal }) {
    if (typeof skill !== 'string') throw new TypeError('Give the name of the skill as `skill`.')
    // The engine checks the types of the other two fields.
    const fields = /** @type {{ arguments?: string, path?: string }} */ ({ arguments: args, path })
    const { name, content } = await turn.invoke({ ...fields, by: 'model', name: skill }, signal)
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

    run,
  }
}

/**
 * The tools that the model is offered.
 * @param {TurnState} turn
 * @param {ListedTool[]} listed
 * @param {AbortSignal} signal
 * @returns {Promise<Map<string, Tool>>}
 */
async function toolsOf(turn, listed, signal) {
  const { tools = {} } = turn.conversation.options
  const own = Object.entries(tools).map(([name, tool]) => hostTool(name, tool))
  const others = listed.filter(({ alias }) => !Object.hasOwn(tools, alias))
  const all = [...own, ...others.map((tool) => serverTool(turn, tool)), skillTool(turn)]

  const offered = new Map(all.map((tool) => [tool.name, tool]))
  for (const name of await turn.withheld(all, signal)) offered.delete(name)
  return offered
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
  if (isContent(result?.content)) return { ...result, content: result.content }
  // Some servers send `null` for the content of a result that is only structured.
  if (result?.structuredContent !== undefined && result.content == null) return { ...result, content: [] }
  return { content: [textPart(JSON.stringify(output) ?? '')], ...(result?.isError === true && { isError: true }) }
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
