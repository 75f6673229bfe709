// The main process's side of the stand-in for Electron's IPC. A page posts each call, and the post is answered at once.
// Replies and events go down one stream for each page, so they keep their order and a long call holds no connection.

/** @import { ServerResponse } from 'node:http' */
/** @typedef {(event: { sender: Tab, senderFrame: { parent: null } }, ...args: any[]) => unknown} Handler */

import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'

/** A browser opens six connections to a host, and each tab keeps one. The rest are needed for calls and files. */
const MAX_TABS = 4

/** One document in a browser tab, with the members of `WebContents` that the bridge and the playground use. */
export class Tab extends EventEmitter {
  #stream
  #isDestroyed = false

  /** @param {ServerResponse} stream */
  constructor(stream) {
    super()
    this.#stream = stream
    stream.once('close', () => {
      this.#isDestroyed = true
      this.emit('destroyed')
    })
  }

  isDestroyed() {
    return this.#isDestroyed
  }

  /**
   * @param {string} channel
   * @param {unknown[]} args
   */
  send(channel, ...args) {
    this.write({ type: 'event', channel, args })
  }

  /** @param {import('../messages.js').ToPage} message */
  write(message) {
    if (!this.#isDestroyed) this.#stream.write(`data: ${JSON.stringify(message)}\n\n`)
  }
}

export class HttpIpc {
  /** @type {Tab | undefined} The tab that made the latest call. */
  lastCaller
  /** @type {Map<string, Handler>} */
  #handlers = new Map()
  /** @type {Map<string, Tab>} */
  #tabs = new Map()

  /**
   * @param {string} channel
   * @param {Handler} handler
   */
  handle(channel, handler) {
    this.#handlers.set(channel, handler)
  }

  /** @param {string} channel */
  removeHandler(channel) {
    this.#handlers.delete(channel)
  }

  /**
   * Begins a page, which ends when its stream closes.
   * @param {ServerResponse} stream
   */
  connect(stream) {
    stream.writeHead(200, { 'content-type': 'text/event-stream' })
    const tab = new Tab(stream)
    if (this.#tabs.size >= MAX_TABS) {
      tab.write({
        type: 'refused',
        reason: `The demo is open in ${MAX_TABS} other tabs. Close one, and reload this page.`,
      })
      stream.end()
      return
    }
    const tabId = randomUUID()
    this.#tabs.set(tabId, tab)
    tab.once('destroyed', () => this.#tabs.delete(tabId))
    tab.write({ type: 'connected', tabId })
  }

  /**
   * Starts a call, and returns false if its page has ended.
   * @param {import('../messages.js').Call} call
   */
  invoke({ tabId, id, channel, args }) {
    const tab = this.#tabs.get(tabId)
    if (!tab) return false
    const run = async () => {
      const handler = this.#handlers.get(channel)
      if (!handler) throw new Error(`No handler registered for '${channel}'`)
      tab.write({ type: 'reply', id, value: await handler({ sender: tab, senderFrame: { parent: null } }, ...args) })
    }
    this.lastCaller = tab
    run().catch((error) => tab.write({ type: 'reply', id, error: error.message }))
    return true
  }
}
