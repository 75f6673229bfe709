'use strict'

// One tool call: guards, approval, the tool, and the hooks after it.

/** @import { DecisionReply, McpToolResult, ToolCallRequest } from '../../../index' */
/** @import { ToolCall } from '../agent' */
/** @import { Tool, ToolRun } from './tools.cjs' */
/** @import { Outcome, TurnState } from './turn.cjs' */

const { PluginError } = require('../error.cjs')
const { cancelled, unlessAborted } = require('./abort.cjs')
const { labelContext, labelHookText, withoutLabels } = require('./labels.cjs')
const { SKILL_TOOL, resultWithoutLabels, textPart, toResult } = require('./tools.cjs')

/**
 * @param {string} text
 * @returns {McpToolResult}
 */
const failure = (text) => ({ content: [textPart(text)], isError: true })

/** @param {unknown} error */
const messageOf = (error) => withoutLabels(error instanceof Error ? error.message : String(error))

class Call {
  /** @type {string[]} */
  context = []
  #turn
  #tool
  #signal

  /**
   * @param {TurnState} turn
   * @param {Tool} tool
   * @param {AbortSignal} signal
   */
  constructor(turn, tool, signal) {
    this.#turn = turn
    this.#tool = tool
    this.#signal = signal
  }

  /**
   * @param {ToolCallRequest} asked
   * @returns {Promise<McpToolResult>}
   */
  async run(asked) {
    const verdict = await this.#guard(asked)
    const { decision, input, reason, pluginId } = verdict
    if (decision === 'deny' && !pluginId) return failure(`This call is not allowed. ${withoutLabels(reason ?? '')}`)
    if (decision === 'deny') {
      const why = pluginId && reason ? `\n${labelHookText(this.#turn.guidance, pluginId, reason)}` : ''
      return failure(`A plugin's hook refused this call.${why}`)
    }
    const needsApproval = this.#needsApproval(verdict)
    const isApproved = !needsApproval || (await this.#approve(verdict))
    // The user may have taken long to answer, and the session may be gone or the whole tool withheld by now.
    if (needsApproval && isApproved && (await this.#turn.withheld([this.#tool], this.#signal)).length > 0) {
      return failure('This call is not allowed. The tool has been withheld.')
    }
    // Another call's hook may have ended the turn meanwhile.
    if (this.#turn.halted !== undefined) return halted()
    if (!isApproved) return failure('The user refused this call.')
    return this.#execute({ ...asked, input })
  }

  /**
   * @param {ToolCallRequest} request
   * @returns {Promise<DecisionReply>}
   */
  async #guard(request) {
    const { sessions } = this.#turn.conversation.engine
    const options = { signal: this.#signal }
    const limited = { ...request, ...this.#turn.limits, offeredAs: this.#tool.name }
    const first = this.#hear(await sessions.beforeTool(limited, options))
    if (!this.#needsApproval(first)) return first
    const second = this.#hear(await sessions.beforePermission({ ...limited, input: first.input }, options))
    return second.decision === 'pass' ? { ...first, input: second.input } : second
  }

  /** @param {DecisionReply} verdict */
  #needsApproval({ decision }) {
    return decision === 'ask' || (decision === 'pass' && this.#tool.name !== SKILL_TOOL)
  }

  /** @param {DecisionReply} verdict */
  async #approve({ input, reason, pluginId = this.#tool.pluginId }) {
    const signal = AbortSignal.any([this.#signal, this.#turn.halting.signal])
    const request = { name: this.#tool.name, input, ...(reason && { reason }), ...(pluginId && { pluginId }) }
    try {
      return (await unlessAborted(signal, () => this.#turn.conversation.options.approve(request, { signal }))) === true
    } catch (error) {
      if (this.#turn.halted === undefined) throw error
      return false
    }
  }

  /**
   * @param {ToolCallRequest & { input: Record<string, unknown> }} request
   * @returns {Promise<McpToolResult>}
   */
  async #execute(request) {
    const signal = this.#signal
    /** @type {ToolRun} */
    const run = { callId: request.callId, signal, addNote: (text) => this.context.push(text) }
    const running = unlessAborted(signal, () => this.#tool.run(request.input, run))
    const output = await running.catch((error) => failure(messageOf(error)))
    try {
      return await this.#check(request, output)
    } catch (error) {
      if (isCancellation(error, signal)) throw error
      // A hook might have removed a secret from the result, so it is not given unchecked.
      return failure(`The tool ran, but its result could not be checked: ${messageOf(error)}`)
    }
  }

  /**
   * What the model may be given of a tool's output.
   * @param {ToolCallRequest} request
   * @param {unknown} output
   * @returns {Promise<McpToolResult>}
   */
  async #check(request, output) {
    const { sessions } = this.#turn.conversation.engine
    const options = { signal: this.#signal }
    const result = toResult(output)
    if (result.isError) {
      const error = result.content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n')
      this.#hear(await sessions.afterTool({ ...request, error }, options))
      // Hooks are given only the text of a failure, and a secret may be in any other part of it too.
      return resultWithoutLabels(toResult((await sessions.mask({ value: result }, options)).value))
    }
    const after = this.#hear(await sessions.afterTool({ ...request, output }, options))
    if (after.output !== undefined) return resultWithoutLabels(toResult(after.output))
    return this.#tool.name === SKILL_TOOL ? result : resultWithoutLabels(result)
  }

  /**
   * @template {Outcome} Reply
   * @param {Reply} reply
   */
  #hear(reply) {
    this.#turn.hear(reply)
    this.context.push(...labelContext(this.#turn.guidance, reply.contributions))
    return reply
  }
}

const halted = () => failure("A plugin's hook has ended this turn. Call no more tools.")

/**
 * @param {unknown} error
 * @param {AbortSignal} signal
 */
const isCancellation = (error, signal) =>
  signal.aborted || (error instanceof PluginError && (error.code === 'CANCELLED' || error.code === 'ENGINE_CLOSED'))

/**
 * @param {TurnState} turn
 * @param {ToolCall} asked
 * @param {AbortSignal} signal
 * @returns {Promise<McpToolResult>}
 */
async function callTool(turn, { id, name, input }, signal) {
  if (signal.aborted) throw cancelled()
  if (turn.halted !== undefined) return halted()
  const tool = turn.tools.get(name)
  if (!tool) return failure(`There is no tool named ${JSON.stringify(name)}.`)
  const { sessionId, cwd } = turn.conversation.place
  const call = new Call(turn, tool, signal)
  // The engine refuses an input that is not an object.
  const request = {
    sessionId,
    cwd,
    callId: id,
    turnId: turn.id,
    toolName: tool.hookName ?? name,
    input: /** @type {object} */ (input ?? {}),
  }
  const result = await call.run(request).catch(async (error) => {
    if (!isCancellation(error, signal)) return failure(`The call was not made: ${messageOf(error)}`)
    // Unless the app has aborted the call, the session has been cleared or deleted, or the engine closed.
    if (!signal.aborted) await turn.end()
    throw cancelled()
  })
  return { ...result, content: [...result.content, ...call.context.map(textPart)] }
}

module.exports = { callTool }
