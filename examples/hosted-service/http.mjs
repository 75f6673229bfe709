/** @import { IncomingMessage, ServerResponse } from 'node:http' */

/**
 * One request, with its body already read.
 * @typedef {{ request: IncomingMessage, response: ServerResponse, url: URL, body: string }} Exchange
 */

const MAX_BODY_BYTES = 1024 * 1024

/** A refusal that is sent as an OAuth error object. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} code
   * @param {string} description
   */
  constructor(status, code, description) {
    super(description)
    this.status = status
    this.code = code
  }
}

/** @param {IncomingMessage} request */
export async function readBody(request) {
  const chunks = []
  let size = 0
  for await (const chunk of request) {
    size += chunk.length
    if (size > MAX_BODY_BYTES) throw new Refusal(413, 'invalid_request', 'The request is larger than 1 MiB.')
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}

/**
 * @param {string} text
 * @returns {unknown}
 */
export function parseJson(text) {
  try {
    return JSON.parse(text)
  } catch {
    throw new Refusal(400, 'invalid_request', 'The request is not JSON.')
  }
}

/**
 * @param {ServerResponse} response
 * @param {number} status
 * @param {unknown} value
 * @param {Record<string, string>} [headers]
 */
export function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers })
  response.end(JSON.stringify(value))
}

/**
 * @param {ServerResponse} response
 * @param {string} html
 */
export function sendPage(response, html) {
  response.writeHead(200, {
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-store',
    'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  })
  response.end(html)
}

/**
 * @param {ServerResponse} response
 * @param {string} location
 */
export function redirect(response, location) {
  response.writeHead(303, { location }).end()
}
