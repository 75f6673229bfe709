'use strict'

// Runs a page's call once the user has agreed to exactly what it would do.

/** @import { Confirmation, Engine } from '../../../index' */
/** @import { Confirm } from '../electron' */
/** @import { Call } from './page.cjs' */
/** @typedef {{ confirmation: Confirmation, reply?: undefined } | { reply: Promise<any> }} Attempt */

const { PluginError } = require('../error.cjs')
const { forbidden, untrusted } = require('./page.cjs')

/** Choosing one plugin of a local catalogue takes several reads of one path, and is still one action. */
const READ_CONSENT_MS = 10 * 60_000
const MAX_DIALOGS_WAITING = 8

/** While one of these runs, no other call for its plugin is described or started. */
const CHANGES_WHAT_RUNS = new Set(['plugins.installUser', 'plugins.enable', 'plugins.rollback', 'plugins.configureMcp'])
/** Except these: a change can wait for the keyring, and the user must still be able to stop the plugin. */
const NEVER_HELD_UP = new Set(['plugins.disable', 'plugins.uninstallUser', 'plugins.get'])

/** Runs the tasks of each key one at a time, in order. */
class Queues {
  /** @type {Map<string, Promise<unknown>>} */
  #tails = new Map()

  /**
   * @template T
   * @param {string} key
   * @param {() => Promise<T>} task
   */
  run(key, task) {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(task)
    const leave = () => this.#tails.get(key) === tail && this.#tails.delete(key)
    /** @type {Promise<unknown>} */
    const tail = result.then(leave, leave)
    this.#tails.set(key, tail)
    return result
  }
}

class ConsentGate {
  #plugins = new Queues()
  #dialogs = new Queues()
  #engine
  #confirm

  /**
   * @param {Engine} engine
   * @param {Confirm} confirm
   */
  constructor(engine, confirm) {
    this.#engine = engine
    this.#confirm = confirm
  }

  /** @param {Call} call */
  async run(call) {
    const first = await this.#attempt(call)
    const reply = await (first.reply ? first : await this.#awaitDialog(call)).reply
    if (call.channel === 'plugins.installUser' && reply.result.ok) call.page.readable.clear()
    return reply
  }

  /**
   * Starts the call, unless it needs a confirmation that it does not have. Describing and starting are one step for a
   * plugin, so a page cannot slip an update or a rollback between them.
   * @param {Call} call
   * @returns {Promise<Attempt>}
   */
  #attempt(call) {
    const { channel, request, cancel } = call
    const plugin = typeof request?.pluginId === 'string' && !NEVER_HELD_UP.has(channel) ? request.pluginId : ''
    return this.#plugins.run(plugin, async () => {
      const { confirmation } = await this.#engine.plugins.describe({ channel, request })
      if (confirmation && !isAllowed(call, confirmation)) return { confirmation }
      // A review is of no use once its page has gone, but a change that was asked for still completes.
      const reply = this.#engine.invoke(channel, request, request?.requestId ? { signal: cancel.signal } : {})
      const settled = reply.catch(() => {})
      if (plugin && CHANGES_WHAT_RUNS.has(channel)) await settled
      return { reply }
    })
  }

  /**
   * One dialog at a time, for all windows.
   * @param {Call} call
   */
  async #awaitDialog(call) {
    const { page, cancel } = call
    if (page.dialogsWaiting >= MAX_DIALOGS_WAITING) {
      throw forbidden('busy', 'Too many requests await confirmation. Answer the open dialog first.')
    }
    page.dialogsWaiting++
    const turn = this.#dialogs.run('', async () => {
      page.dialogsWaiting--
      if (cancel.signal.aborted) throw cancelled()
      if (call.declined) throw declined()
      // An earlier dialog may have settled this call too, or changed its facts.
      const current = await this.#attempt(call)
      if (current.reply) return current
      await this.#ask(call, current.confirmation)
      const final = await this.#attempt(call)
      if (final.reply) return final
      throw forbidden('changed', 'The plugin changed while the confirmation was open. Review it and try again.')
    })
    return unlessAborted(turn, cancel.signal)
  }

  /**
   * @param {Call} call
   * @param {Confirmation} confirmation
   */
  async #ask(call, confirmation) {
    const { page } = call
    const { signal } = call.cancel
    if (signal.aborted) throw cancelled()
    const ask = async () => this.#confirm(structuredClone(confirmation), { sender: page.sender, signal })
    // A `confirm` that ignores the signal holds the queue, so that a page cannot stack dialogs by cancelling.
    const answer = await ask().catch((error) => {
      process.emitWarning(`The \`confirm\` function threw: ${error}`, 'PluginConfirmWarning')
    })
    if (signal.aborted) throw cancelled()
    if (answer !== true) {
      for (const other of page.calls) other.declined = true
      throw declined()
    }
    if (!page.trusted) throw untrusted()
    // Enabling twice does nothing more, so a double click shares the answer. A second hook retry would run again.
    for (const covered of confirmation.action === 'enable' ? page.calls : [call]) covered.approved = confirmation
    if (confirmation.action === 'read-path' && confirmation.path) {
      page.readable.set(confirmation.path, Date.now() + READ_CONSENT_MS)
    }
  }
}

/**
 * @param {Call} call
 * @param {Confirmation} confirmation
 */
function isAllowed({ page, approved }, confirmation) {
  const { action, path = '' } = confirmation
  if (action === 'read-path' && Date.now() < (page.readable.get(path) ?? 0)) return true
  return JSON.stringify(confirmation) === JSON.stringify(approved)
}

/**
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(cancelled())
    signal.addEventListener('abort', () => reject(cancelled()), { once: true })
    promise.then(resolve, reject)
  })
}

const cancelled = () => new PluginError('CANCELLED', 'The operation was cancelled.')
const declined = () => forbidden('declined', 'The request was not confirmed.')

module.exports = { ConsentGate }
