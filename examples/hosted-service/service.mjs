/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Exchange } from './http.mjs' */

import { Authority, SCOPE } from './authority.mjs'
import { parseJson, Refusal, readBody, redirect, sendJson, sendPage } from './http.mjs'
import { accessPage, chosenAccess, consentPage } from './pages.mjs'
import { Sessions } from './sessions.mjs'
import { createNotesServer } from './tools.mjs'

const RESOURCE_METADATA = '/.well-known/oauth-protected-resource/mcp'
const ACCESS_PAGE = '/settings/consents'

/**
 * The whole service, without a socket.
 * @param {object} options
 * @param {string} options.origin Where clients reach it, such as `http://127.0.0.1:8931`.
 * @param {() => number} [options.now] The clock, in milliseconds.
 * @param {number} [options.refreshGraceMs] How long a rotated refresh token still works.
 */
export function createService({ origin, now = Date.now, refreshGraceMs = 10_000 }) {
  const resource = `${origin}/mcp`
  const notes = new Map([
    ['personal', ['Water the basil.']],
    ['work', ['Send the release notes.']],
  ])
  const authority = new Authority({ origin, resource, now, refreshGraceMs })
  const sessions = new Sessions(now, () => createNotesServer(notes, origin + ACCESS_PAGE))

  /** @param {Exchange} exchange */
  function mcp(exchange) {
    const { request, response } = exchange
    const grant = authority.verify(request.headers.authorization)
    if (!grant) {
      const error = request.headers.authorization ? 'error="invalid_token", ' : ''
      const challenge = `Bearer ${error}scope="${SCOPE}", resource_metadata="${origin}${RESOURCE_METADATA}"`
      return sendJson(response, 401, { error: 'invalid_token' }, { 'www-authenticate': challenge })
    }
    // The SDK hands `request.auth` to tools, so each call is judged by its own bearer.
    Object.assign(request, { auth: { clientId: grant.client.id, extra: { access: grant.access } } })
    return sessions.handle(exchange, grant.client.id)
  }

  /** @type {Record<string, (exchange: Exchange) => void | Promise<void>>} */
  const routes = {
    'POST /mcp': mcp,
    'GET /mcp': mcp,
    'DELETE /mcp': mcp,
    [`GET ${RESOURCE_METADATA}`]: ({ response }) =>
      sendJson(response, 200, { resource, authorization_servers: [origin], scopes_supported: [SCOPE] }),
    'GET /.well-known/oauth-authorization-server': ({ response }) => sendJson(response, 200, metadata(origin)),
    'POST /oauth/register': ({ response, body }) => sendJson(response, 201, authority.register(parseJson(body))),
    'GET /oauth/authorize': ({ response, url }) => {
      const { id, client } = authority.ask(url.searchParams)
      sendPage(response, consentPage(id, client.name, [...notes.keys()]))
    },
    'POST /oauth/consent': ({ response, body }) => {
      const form = new URLSearchParams(body)
      redirect(response, authority.decide(form.get('ask') ?? '', chosenAccess(form, [...notes.keys()])))
    },
    'POST /oauth/token': ({ request, response, body }) =>
      sendJson(response, 200, authority.token(new URLSearchParams(body), request.headers.authorization)),
    'POST /oauth/revoke': ({ request, response, body }) => {
      authority.revoke(new URLSearchParams(body), request.headers.authorization)
      sendJson(response, 200, {})
    },
    [`GET ${ACCESS_PAGE}`]: ({ response }) => sendPage(response, accessPage([...authority.grants.values()])),
    [`POST ${ACCESS_PAGE}`]: ({ response, body }) => {
      authority.grants.delete(new URLSearchParams(body).get('grant') ?? '')
      redirect(response, ACCESS_PAGE)
    },
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {string} [body] The request's body, where the caller has already read it.
   */
  async function handle(request, response, body) {
    try {
      // Any web page can reach a loopback port, directly or by DNS rebinding.
      if ((request.headers.origin ?? origin) !== origin || request.headers.host !== new URL(origin).host) {
        throw new Refusal(403, 'access_denied', `Use ${origin}.`)
      }
      const url = new URL(request.url ?? '/', origin)
      const route = routes[`${request.method} ${url.pathname}`]
      if (!route) throw new Refusal(404, 'not_found', `MCP is at ${resource}.`)
      await route({ request, response, url, body: body ?? (await readBody(request)) })
    } catch (error) {
      if (!(error instanceof Refusal)) console.error(error)
      const refusal = error instanceof Refusal ? error : new Refusal(500, 'server_error', 'The request failed.')
      if (response.headersSent) response.destroy()
      else sendJson(response, refusal.status, { error: refusal.code, error_description: refusal.message })
    }
  }

  return { handle, authority, sessions }
}

/**
 * RFC 8414.
 * @param {string} origin
 */
const metadata = (origin) => ({
  issuer: origin,
  authorization_endpoint: `${origin}/oauth/authorize`,
  token_endpoint: `${origin}/oauth/token`,
  registration_endpoint: `${origin}/oauth/register`,
  revocation_endpoint: `${origin}/oauth/revoke`,
  scopes_supported: [SCOPE],
  response_types_supported: ['code'],
  grant_types_supported: ['authorization_code', 'refresh_token'],
  code_challenge_methods_supported: ['S256'],
  token_endpoint_auth_methods_supported: ['none', 'client_secret_basic', 'client_secret_post'],
  authorization_response_iss_parameter_supported: true,
})
