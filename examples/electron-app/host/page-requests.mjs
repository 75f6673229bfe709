// Electron lets a page ask the main process and await the answer. This does the same in the other direction.

/** @import { WebContents } from 'electron' */

export class PageRequests {
  #channel
  #lastId = 0
  /** @type {Map<number, { sender: WebContents, finish: (answer?: unknown) => void }>} */
  #open = new Map()

  /** @param {string} channel A page gets `{ id, request }` on it, and then only `{ id }` when the request has ended. */
  constructor(channel) {
    this.#channel = channel
  }

  /**
   * @param {WebContents} sender
   * @param {unknown} request
   * @param {AbortSignal} [signal]
   * @returns {Promise<unknown>} The answer, or undefined if the signal aborts or the page ends first.
   */
  ask(sender, request, signal) {
    if (signal?.aborted || sender.isDestroyed()) return Promise.resolve(undefined)
    const id = ++this.#lastId
    return new Promise((resolve) => {
      const withdraw = () => finish()
      const unwatch = onPageEnd(sender, withdraw)
      /** @param {unknown} [answer] */
      const finish = (answer) => {
        this.#open.delete(id)
        signal?.removeEventListener('abort', withdraw)
        unwatch()
        if (!sender.isDestroyed()) sender.send(this.#channel, { id })
        resolve(answer)
      }
      signal?.addEventListener('abort', withdraw)
      this.#open.set(id, { sender, finish })
      sender.send(this.#channel, { id, request })
    })
  }

  /**
   * Only the page that was asked can answer.
   * @param {WebContents} sender
   * @param {number} id
   * @param {unknown} answer
   */
  receiveAnswer(sender, id, answer) {
    const open = this.#open.get(id)
    if (open?.sender === sender) open.finish(answer)
  }
}

/**
 * Calls `listener` once, when the page navigates, crashes or closes.
 * @param {NodeJS.EventEmitter} sender
 * @param {() => void} listener
 * @returns {() => void} Stops watching.
 */
export function onPageEnd(sender, listener) {
  const names = ['did-navigate', 'render-process-gone', 'destroyed']
  function unwatch() {
    for (const name of names) sender.off(name, onEnd)
  }
  function onEnd() {
    unwatch()
    listener()
  }
  for (const name of names) sender.on(name, onEnd)
  return unwatch
}
