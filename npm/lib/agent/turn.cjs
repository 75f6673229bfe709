'use strict'

// One turn: from the user's text to the stop hooks.

/** @import { DecisionReply, GuidanceReply, InvokeRequest } from '../../../index' */
/** @import { Turn, TurnOptions } from '../agent' */
/** @import { Conversation } from './session.cjs' */
/** @import { Tool } from './tools.cjs' */
/** @typedef {Pick<DecisionReply, 'contributions' | 'messages' | 'halt'>} Outcome */

const { randomUUID } = require('node:crypto')
const { addAbortListener, setMaxListeners } = require('node:events')
const { PluginError, invalidRequest } = require('../error.cjs')
const { cancelled, withEither } = require('./abort.cjs')
const { callTool } = require('./call.cjs')
const { label, labelContext, labelHookText, systemText } = require('./labels.cjs')
const { SKILL_TOOL, toolsOf } = require('./tools.cjs')

const DEFAULT_SERVER_WAIT_MS = 10_000
const NO_REASON = "A plugin's hook ended the turn."

/** What the calls of one turn share. */
class TurnState {
  /** @type {string | undefined} */
  halted
  /** Withdraws the questions that are open when a hook ends the turn. */
  halting = new AbortController()
  /** @type {Map<string, Tool>} */
  tools = new Map()
  /** @type {GuidanceReply} */
  guidance = { sections: [], index: '', pluginNames: {} }

  /**
   * @param {Conversation} conversation
   * @param {string} id
   * @param {() => Promise<void>} end
   */
  constructor(conversation, id, end) {
    this.conversation = conversation
    this.id = id
    this.end = end
    const { allowedTools, disallowedTools = [] } = conversation.options
    /** A skill or a command may add to `disallowedTools` for the rest of the turn. */
    this.limits = { allowedTools: allowedTools && [...allowedTools], disallowedTools: [...disallowedTools] }
  }

  /**
   * Gives a skill's or a command's text, and obeys the limits that come with it.
   * @param {Omit<InvokeRequest, 'turnId'>} request
   * @param {AbortSignal} signal
   */
  async invoke(request, signal) {
    const { engine, place, show } = this.conversation
    const reply = await engine.skills.invoke({ ...place, ...request, turnId: this.id }, { signal })
    show(reply.messages)
    this.limits.disallowedTools.push(...(reply.disallowedTools ?? []))
    return reply
  }

  /**
   * The names of those of `tools` that may not be used. It rejects if the session has been cleared or deleted.
   * @param {Tool[]} tools
   * @param {AbortSignal} signal
   */
  async withheld(tools, signal) {
    const { engine, place } = this.conversation
    const names = tools.map(({ name, hookName }) => ({ name, hookName }))
    const request = { sessionId: place.sessionId, turnId: this.id, cwd: place.cwd, tools: names, ...this.limits }
    return (await engine.sessions.filterTools(request, { signal })).withheld
  }

  /**
   * Shows the user what hooks have said, and notes whether one has ended the turn.
   * @param {Outcome} outcome
   */
  hear({ messages, halt }) {
    this.conversation.show(messages)
    if (halt && this.halted === undefined) {
      this.halted = halt.reason ?? NO_REASON
      this.halting.abort()
      this.conversation.show([{ pluginId: halt.pluginId, text: this.halted }])
    }
  }
}

/**
 * Gives the turn's signal and its `end`. An abort of `outer` ends the turn.
 * @param {Conversation} conversation
 * @param {string} turnId
 * @param {AbortSignal | undefined} outer
 */
function lifetime({ engine, place }, turnId, outer) {
  const controller = new AbortController()
  // A model may call many tools at once, and each call listens.
  setMaxListeners(0, controller.signal)
  /** @type {Promise<void> | undefined} */
  let ended
  const release = async () => {
    listener?.[Symbol.dispose]()
    controller.abort(outer?.reason)
    // This fails only if the engine is closed or the ID is invalid, and then there is nothing to end.
    await engine.sessions.endTurn({ sessionId: place.sessionId, turnId }).catch(() => {})
  }
  const end = () => (ended ??= release())
  const listener = outer && addAbortListener(outer, end)
  return { signal: controller.signal, end }
}

/**
 * @param {TurnState} state
 * @param {string} text
 * @param {string} messageId
 * @param {AbortSignal} signal
 */
async function expandCommand(state, text, messageId, signal) {
  const [typed, name] = /^\s*\/(\S+)/.exec(text) ?? []
  if (typed === undefined || name === undefined) return text
  try {
    const reply = await state.invoke({ by: 'user', name, arguments: text.slice(typed.length), messageId }, signal)
    return label(reply.name, 'command', reply.content)
  } catch (error) {
    // The text may start with a path, or with one of the app's own commands.
    if (error instanceof PluginError && error.code === 'NOT_FOUND' && !error.details.pluginId) return text
    if (!(error instanceof PluginError && Array.isArray(error.details.candidates))) throw error
    const choices = error.details.candidates.map((candidate) => `/${candidate}`).join(' or ')
    state.conversation.show([
      { pluginId: String(error.details.pluginId), text: `Several plugins have /${name}. Write ${choices}.` },
    ])
    return text
  }
}

/**
 * @param {TurnState} state
 * @param {string} text
 * @param {{ messageId: string, isResume: boolean | undefined }} message
 * @param {AbortSignal} signal
 * @returns {Promise<{ blocked: string | undefined, prompt: string, system: string }>}
 */
async function prepare(state, text, { messageId, isResume }, signal) {
  const { conversation } = state
  const { engine, place, options } = conversation
  const { model, parentSessionId, serverWaitMs = DEFAULT_SERVER_WAIT_MS } = options
  // A model writes a child's prompt, and must not get the powers that a user's words have.
  /** @type {'model' | 'user'} */
  const by = parentSessionId ? 'model' : 'user'
  const input = { ...place, turnId: state.id, model, parentSessionId, messageId, prompt: text, by, isResume }
  const { contributions, messages = [], blocked } = await engine.sessions.acceptInput(input, { signal })
  conversation.show(messages)
  if (blocked) return { blocked: blocked.reason, prompt: '', system: '' }

  const prompt = by === 'user' ? await expandCommand(state, text, messageId, signal) : text
  const { tools } = await engine.mcp.listTools(
    { waitMs: serverWaitMs, sessionId: place.sessionId, cwd: place.cwd },
    { signal },
  )
  state.tools = await toolsOf(state, tools, signal)
  state.guidance = await engine.skills.guidance(place, { signal })
  // A plugin may have been disabled since it gave its context.
  const current = contributions.filter(({ pluginId }) => Object.hasOwn(state.guidance.pluginNames, pluginId))
  return { blocked: undefined, prompt, system: systemText(state.guidance, current, state.tools.has(SKILL_TOOL)) }
}

/**
 * @param {TurnState} state
 * @param {string | undefined} lastMessage
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
async function beforeStop(state, lastMessage, signal) {
  const { engine, place } = state.conversation
  if (state.halted !== undefined) return undefined
  const request = { sessionId: place.sessionId, turnId: state.id, cwd: place.cwd, lastMessage }
  const reply = await engine.sessions.beforeStop(request, { signal }).catch((error) => {
    // No hook holds a turn that the user has cancelled.
    if (error?.code !== 'CANCELLED') throw error
  })
  if (!reply) return undefined
  state.hear(reply)
  const { resume, contributions } = reply
  if (!resume || signal.aborted) return undefined
  const reason = labelHookText(state.guidance, resume.pluginId, resume.reason)
  return [reason, ...labelContext(state.guidance, contributions)].join('\n\n')
}

/**
 * @param {Conversation} conversation
 * @param {string} text
 * @param {TurnOptions} [options]
 * @returns {Promise<Turn>}
 */
async function beginTurn(conversation, text, { messageId = randomUUID(), isResume, signal: outer } = {}) {
  if (typeof text !== 'string') throw invalidRequest('text', 'expected a string')
  if (outer?.aborted) throw cancelled()
  const turnId = randomUUID()
  const { signal, end } = lifetime(conversation, turnId, outer)
  const state = new TurnState(conversation, turnId, end)
  try {
    await conversation.engine.sessions.beginTurn({ sessionId: conversation.place.sessionId, turnId }, { signal })
    const prepared = await prepare(state, text, { messageId, isResume }, signal)
    if (prepared.blocked !== undefined) await end()
    return {
      ...prepared,
      tools: [...state.tools.values()].map(({ name, description, inputSchema }) => ({
        name,
        description,
        inputSchema,
      })),
      get halted() {
        return state.halted
      },
      signal,
      callTool: async (call, options) => withEither(signal, options?.signal, (either) => callTool(state, call, either)),
      beforeStop: (lastMessage) => beforeStop(state, lastMessage, signal),
      end,
      [Symbol.asyncDispose]: end,
    }
  } catch (error) {
    await end()
    throw error
  }
}

module.exports = { TurnState, beginTurn }
