// The page's side of the stand-in for Electron's IPC. The app's preload gets this module when it imports `electron`.

/** @import { ToPage } from '../messages.js' */

const STOPPED = 'The demo has stopped. Run `npm run demo` again, and open the new address that it prints.'

/** @type {Map<number, { resolve: (value: any) => void, reject: (error: Error) => void }>} */
const calls = new Map()
/** @type {{ channel: string, listener: (event: object, ...args: any[]) => void }[]} */
const listeners = []
let lastId = 0
/** @type {string | undefined} */
let disconnectReason

/** @type {(tabId: string) => void} */
let setTabId
/** @type {Promise<string>} Each post waits for the one before it, because Electron delivers calls in order. */
let lastPost = new Promise((resolve) => {
  setTabId = resolve
})

/**
 * @param {string} channel
 * @param {unknown[]} args
 */
function emit(channel, args) {
  for (const entry of listeners) if (entry.channel === channel) entry.listener({}, ...args)
}

/** @param {ToPage} message */
function receive(message) {
  if (message.type === 'connected') setTabId(message.tabId)
  else if (message.type === 'refused') disconnect(message.reason)
  else if (message.type === 'event') emit(message.channel, message.args)
  else settle(message.id, message.value, message.error)
}

/**
 * @param {number} id
 * @param {unknown} value
 * @param {string} [error]
 */
function settle(id, value, error) {
  if (error === undefined) calls.get(id)?.resolve(value)
  else calls.get(id)?.reject(new Error(error))
  calls.delete(id)
}

/**
 * The server has forgotten this page, so the stream must not reconnect by itself.
 * @param {string} reason
 */
function disconnect(reason) {
  stream.close()
  disconnectReason = reason
  for (const id of calls.keys()) settle(id, undefined, reason)
  emit('demo:disconnected', [reason])
}

const stream = new EventSource('ipc')
stream.addEventListener('message', ({ data }) => receive(JSON.parse(data)))
stream.addEventListener('error', () => disconnect(STOPPED))
// A browser may keep a page that the user has left, for its Back button. Such a page must end, and later start anew.
window.addEventListener('pagehide', () => stream.close())
window.addEventListener('pageshow', ({ persisted }) => persisted && window.location.reload())

/** @param {import('../messages.js').Call} call */
async function post(call) {
  const response = await fetch('ipc', { method: 'POST', body: JSON.stringify(call) })
  const text = await response.text()
  if (!response.ok) throw new Error(text)
}

export const ipcRenderer = {
  /**
   * @param {string} channel
   * @param {unknown[]} given
   * @returns {Promise<any>}
   */
  async invoke(channel, ...given) {
    if (disconnectReason) throw new Error(disconnectReason)
    // JSON would turn a last argument of undefined into null.
    const args = structuredClone(given.slice(0, given.findLastIndex((value) => value !== undefined) + 1))
    const id = ++lastId
    lastPost = lastPost.then(async (tabId) => {
      await post({ tabId, id, channel, args }).catch((error) => settle(id, undefined, error.message))
      return tabId
    })
    return new Promise((resolve, reject) => calls.set(id, { resolve, reject }))
  },

  /**
   * @param {string} channel
   * @param {(event: object, ...args: any[]) => void} listener
   */
  on(channel, listener) {
    listeners.push({ channel, listener })
  },
}

export const contextBridge = {
  /**
   * @param {string} key
   * @param {object} api
   */
  exposeInMainWorld: (key, api) => Object.assign(window, { [key]: Object.freeze(api) }),
}

/** A browser does not tell a page where a file is, so the plugin manager asks the user to type the path. */
export const webUtils = undefined
