'use strict'

// One turn: from the user's text to the stop hooks.

/** @import { DecisionReply, GuidanceReply } from '../../../index' */
/** @import { Turn, TurnOptions } from '../agent' */
/** @import { Conversation } from './session.cjs' */
/** @import { Tool } from './tools.cjs' */
/** @typedef {Pick<DecisionReply, 'contributions' | 'messages' | 'halt'>} Outcome */

const { randomUUID } = require('node:crypto')
const { addAbortListener, setMaxListeners } = require('node:events')
const { PluginError, invalidRequest } = require('../error.cjs')
const { cancelled } = require('./abort.cjs')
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

  /** @param {Conversation} conversation */
  constructor(conversation) {
    this.conversation = conversation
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
    // This fails only if the engine is closed or the turn never began, and then there is nothing to end.
    await engine.sessions.endTurn({ sessionId: place.sessionId, turnId }).catch(() => {})
  }
  const end = () => (ended ??= release())
  const listener = outer && addAbortListener(outer, end)
  return { signal: controller.signal, end }
}

/**
 * @param {Conversation} conversation
 * @param {string} text
 * @param {AbortSignal} signal
 */
async function expandCommand({ engine, place, show }, text, signal) {
  const [typed, name] = /^\s*\/(\S+)/.exec(text) ?? []
  if (typed === undefined || name === undefined) return text
  try {
    const reply = await engine.skills.invoke(
      { ...place, by: 'user', name, arguments: text.slice(typed.length) },
      { signal },
    )
    show(reply.messages)
    return label(reply.name, 'command', reply.content)
  } catch (error) {
    // The text may start with a path, or with one of the app's own commands.
    if (error instanceof PluginError && error.code === 'NOT_FOUND' && !error.details.pluginId) return text
    if (!(error instanceof PluginError && Array.isArray(error.details.candidates))) throw error
    const choices = error.details.candidates.map((candidate) => `/${candidate}`).join(' or ')
    show([{ pluginId: String(error.details.pluginId), text: `Several plugins have /${name}. Write ${choices}.` }])
    return text
  }
}

/**
 * @param {TurnState} state
 * @param {string} text
 * @param {string} messageId
 * @param {AbortSignal} signal
 * @returns {Promise<{ blocked: string | undefined, prompt: string, system: string }>}
 */
async function prepare(state, text, messageId, signal) {
  const { conversation } = state
  const { engine, place, options } = conversation
  const { model, parentSessionId, serverWaitMs = DEFAULT_SERVER_WAIT_MS } = options
  const input = { ...place, model, parentSessionId, messageId, prompt: text }
  const { contributions, messages = [], blocked } = await engine.sessions.acceptInput(input, { signal })
  conversation.show(messages)
  if (blocked) return { blocked: blocked.reason, prompt: '', system: '' }

  // A message that is sent again must not run its embedded commands again.
  const last = conversation.lastInput
  const isResent = last?.messageId === messageId && last.text === text
  const prompt = isResent ? last.prompt : await expandCommand(conversation, text, signal)
  conversation.lastInput = { messageId, text, prompt }
  const { tools } = await engine.mcp.listTools(
    { waitMs: serverWaitMs, sessionId: place.sessionId, cwd: place.cwd },
    { signal },
  )
  state.tools = toolsOf(conversation, tools)
  state.guidance = await engine.skills.guidance(place, { signal })
  // A plugin may have been disabled since it gave its context.
  const context = [...contributions, ...conversation.undelivered.splice(0)]
  const current = context.filter(({ pluginId }) => Object.hasOwn(state.guidance.pluginNames, pluginId))
  return { blocked: undefined, prompt, system: systemText(state.guidance, current, state.tools.has(SKILL_TOOL)) }
}

/**
 * @param {TurnState} state
 * @param {string | undefined} lastMessage
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
async function beforeStop(state, lastMessage, signal) {
  const { engine, place, undelivered } = state.conversation
  if (state.halted !== undefined) return undefined
  const request = { sessionId: place.sessionId, cwd: place.cwd, lastMessage }
  const reply = await engine.sessions.beforeStop(request, { signal }).catch((error) => {
    // No hook holds a turn that the user has cancelled.
    if (error?.code !== 'CANCELLED') throw error
  })
  if (!reply) return undefined
  state.hear(reply)
  const { resume, contributions } = reply
  if (!resume || signal.aborted) {
    undelivered.push(...contributions)
    return undefined
  }
  const reason = labelHookText(state.guidance, resume.pluginId, resume.reason)
  return [reason, ...labelContext(state.guidance, contributions)].join('\n\n')
}

/**
 * @param {Conversation} conversation
 * @param {string} text
 * @param {TurnOptions} [options]
 * @returns {Promise<Turn>}
 */
async function beginTurn(conversation, text, { messageId = randomUUID(), signal: outer } = {}) {
  if (typeof text !== 'string') throw invalidRequest('text', 'expected a string')
  if (outer?.aborted) throw cancelled()
  const turnId = randomUUID()
  const { signal, end } = lifetime(conversation, turnId, outer)
  const state = new TurnState(conversation)
  try {
    await conversation.engine.sessions.beginTurn({ sessionId: conversation.place.sessionId, turnId }, { signal })
    const prepared = await prepare(state, text, messageId, signal)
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
      callTool: async (call, options) =>
        callTool(state, call, options?.signal ? AbortSignal.any([signal, options.signal]) : signal),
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
