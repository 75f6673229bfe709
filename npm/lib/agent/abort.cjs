'use strict'

const { addAbortListener } = require('node:events')
const { PluginError } = require('../error.cjs')

const cancelled = () => new PluginError('CANCELLED', 'The turn or the tool call was cancelled.')

/**
 * The app's own code may ignore `signal`, and must not be able to hold the turn.
 * @template T
 * @param {AbortSignal} signal
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
async function unlessAborted(signal, work) {
  if (signal.aborted) throw cancelled()
  /** @type {Disposable | undefined} */
  let listener
  /** @type {Promise<never>} */
  const aborted = new Promise((_resolve, reject) => {
    listener = addAbortListener(signal, () => reject(cancelled()))
  })
  try {
    return await Promise.race([aborted, (async () => work())()])
  } finally {
    listener?.[Symbol.dispose]()
  }
}

/**
 * Runs `work` with a signal that aborts when either of the two does.
 * @template T
 * @param {AbortSignal} first
 * @param {AbortSignal | undefined} second
 * @param {(signal: AbortSignal) => Promise<T>} work
 */
async function withEither(first, second, work) {
  if (!second) return work(first)
  // `AbortSignal.any` holds its sources weakly, and a timeout's signal with no listener may be collected before it fires.
  const hold = addAbortListener(second, () => {})
  try {
    return await work(AbortSignal.any([first, second]))
  } finally {
    hold[Symbol.dispose]()
  }
}

module.exports = { cancelled, unlessAborted, withEither }
