// Decides which requests the demo answers. Whoever is let in can install a plugin, and so run any code.

/** @import { IncomingMessage } from 'node:http' */

import { randomBytes, timingSafeEqual } from 'node:crypto'

const COOKIE = 'agent-plugin-demo'

const randomText = (bytes = 32) => randomBytes(bytes).toString('base64url')

/**
 * @param {string} given
 * @param {string} expected
 */
function isSame(given, expected) {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)]
  return a.length === b.length && timingSafeEqual(a, b)
}

export class Access {
  #token = randomText()
  #cookie = `${COOKIE}=${randomText()}`
  #url
  /**
   * A browser sends a cookie to every port of its host. Tying the cookie to a random path keeps it from other local
   * servers, and keeps two demos from replacing each other's.
   */
  basePath = `/${randomText(12)}/`

  /** @param {number} port */
  constructor(port) {
    this.#url = new URL(`http://127.0.0.1:${port}`)
  }

  get address() {
    return `${this.#url.origin}/?token=${this.#token}`
  }

  get setCookieHeader() {
    return `${this.#cookie}; Path=${this.basePath}; HttpOnly; SameSite=Strict`
  }

  /**
   * SameSite is not enough, because a page on another port counts as the same site. Another `Host` means that somebody
   * has pointed a name of their own at this machine.
   * @param {IncomingMessage} request
   */
  isOwnOrigin({ headers }) {
    const { host, origin = this.#url.origin, 'sec-fetch-site': site = 'none' } = headers
    return host === this.#url.host && origin === this.#url.origin && (site === 'none' || site === 'same-origin')
  }

  /** @param {URLSearchParams} query */
  hasToken(query) {
    return isSame(query.get('token') ?? '', this.#token)
  }

  /** @param {IncomingMessage} request */
  hasCookie({ headers: { cookie = '' } }) {
    return cookie.split(';').some((pair) => isSame(pair.trim(), this.#cookie))
  }
}
