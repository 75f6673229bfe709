/** @import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js' */
/** @import { ServerResponse } from 'node:http' */
/** @import { Exchange } from './http.mjs' */

import { randomUUID } from 'node:crypto'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js'
import { parseJson, sendJson } from './http.mjs'

export const MAX_SESSIONS = 50
export const REPLACEABLE_AFTER_MS = 3_600_000
const EXPIRES_AFTER_MS = 30 * 24 * 3_600_000
const LATEST_VERSION = '2025-11-25'
const VERSIONS = ['2025-06-18', LATEST_VERSION]

/** The user's MCP sessions. A session never authenticates a request: the caller has checked the bearer. */
export class Sessions {
  /** @type {Map<string, { clientId: string, transport: StreamableHTTPServerTransport, active: number }>} */
  #open = new Map()
  #now
  #createServer

  /**
   * @param {() => number} now
   * @param {() => McpServer} createServer
   */
  constructor(now, createServer) {
    this.#now = now
    this.#createServer = createServer
  }

  get size() {
    return this.#open.size
  }

  /**
   * @param {Exchange} exchange
   * @param {string} clientId
   */
  async handle(exchange, clientId) {
    const { request, response, body } = exchange
    const message = request.method === 'POST' ? parseJson(body) : undefined
    const id = request.headers['mcp-session-id']
    if (typeof id !== 'string') return this.#start(exchange, clientId, message)

    const session = this.#open.get(id)
    if (session?.clientId !== clientId || this.#now() - session.active >= EXPIRES_AFTER_MS) {
      return sendRpcError(response, 404, -32002, 'Session not found. Initialize a new one.')
    }
    session.active = this.#now()
    await session.transport.handleRequest(request, response, message)
  }

  async endAll() {
    await Promise.all([...this.#open.values()].map(({ transport }) => transport.close()))
  }

  /**
   * @param {Exchange} exchange
   * @param {string} clientId
   * @param {unknown} message
   */
  async #start({ request, response }, clientId, message) {
    if (!isInitializeRequest(message)) return sendRpcError(response, 400, -32000, 'Initialize a session first.')
    if (!this.#makeRoom()) return sendRpcError(response, 429, -32000, 'Too many active MCP sessions')
    // The SDK would also agree to older versions.
    if (!VERSIONS.includes(message.params.protocolVersion)) message.params.protocolVersion = LATEST_VERSION

    const id = randomUUID()
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id })
    transport.onclose = () => this.#open.delete(id)
    // The slot is taken before the first await, so that parallel requests cannot pass the cap.
    this.#open.set(id, { clientId, transport, active: this.#now() })
    await this.#createServer().connect(transport)
    await transport.handleRequest(request, response, message)
    if (transport.sessionId === undefined) await transport.close()
  }

  #makeRoom() {
    if (this.#open.size < MAX_SESSIONS) return true
    const [id, oldest] = [...this.#open].reduce((a, b) => (b[1].active < a[1].active ? b : a))
    if (this.#now() - oldest.active < REPLACEABLE_AFTER_MS) return false
    this.#open.delete(id)
    void oldest.transport.close()
    return true
  }
}

/**
 * @param {ServerResponse} response
 * @param {number} status
 * @param {number} code
 * @param {string} message
 */
function sendRpcError(response, status, code, message) {
  sendJson(response, status, { jsonrpc: '2.0', id: null, error: { code, message } })
}
