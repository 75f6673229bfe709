// Answers the demo's HTTP requests.

/** @import { IncomingMessage, RequestListener, ServerResponse } from 'node:http' */
/** @import { Access } from './access.mjs' */
/** @import { HttpIpc } from './ipc.mjs' */
/** @typedef {{ access: Access, files: Map<string, string>, ipc: HttpIpc }} Site */

import path from 'node:path'
import { json } from 'node:stream/consumers'

const MAX_CALL_BYTES = 16 * 1024 * 1024

/** @type {Record<string, string>} */
const CONTENT_TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css' }

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
}

const HOW_TO_ENTER =
  'Paste the whole address that `npm run demo` printed into the address bar. It changes with each run.'

/**
 * @param {ServerResponse} response
 * @param {number} status
 */
function reply(response, status, body = '', type = 'text/plain') {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body)
}

/**
 * @param {HttpIpc} ipc
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function receiveCall(ipc, request, response) {
  const length = Number(request.headers['content-length'] ?? Number.POSITIVE_INFINITY)
  if (length > MAX_CALL_BYTES)
    return reply(response, 413, `A call must state its length, of up to ${MAX_CALL_BYTES} bytes.`)
  const call = /** @type {import('../messages.js').Call | undefined} */ (await json(request).catch(() => undefined))
  if (!Array.isArray(call?.args)) return reply(response, 400, 'The body is not a call.')
  if (!ipc.invoke(call)) return reply(response, 410, 'This page has ended. Reload it.')
  reply(response, 202)
}

/**
 * @param {Site} site
 * @returns {RequestListener}
 */
export function createRequestListener({ access, files, ipc }) {
  return (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value)
    if (!access.isOwnOrigin(request)) return reply(response, 403, `This request came from elsewhere. ${HOW_TO_ENTER}`)

    const [pathname = '', query] = (request.url ?? '').split('?')
    if (access.hasToken(new URLSearchParams(query))) {
      // The redirect takes the token out of the address bar.
      response.writeHead(303, { 'set-cookie': access.setCookieHeader, location: access.basePath }).end()
      return
    }
    if (!access.hasCookie(request)) return reply(response, 403, `This request has no valid token. ${HOW_TO_ENTER}`)
    if (!pathname.startsWith(access.basePath)) return reply(response, 404, 'Not found.')

    const name = pathname.slice(access.basePath.length) || 'index.html'
    if (request.method === 'POST' && name === 'ipc') return receiveCall(ipc, request, response)
    if (request.method === 'GET' && name === 'ipc') return ipc.connect(response)
    if (request.method === 'GET' && files.has(name)) {
      return reply(response, 200, files.get(name), CONTENT_TYPES[path.extname(name)])
    }
    reply(response, 404, 'Not found.')
  }
}
