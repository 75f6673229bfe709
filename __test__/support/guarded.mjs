// A scripted MCP server behind a scripted authorization server, for the grants that the example service lacks.

import { randomUUID } from 'node:crypto'
import { beginSignIn, browse } from './hosted.mjs'
import { mockServer, sendJson, webServer } from './mcp-server.mjs'

/**
 * An authorization server that grants whatever it is asked. `live` holds the access tokens that work, and `forms`
 * each token request, with the `basic` credentials of its header. A test may change `metadata`, and set
 * `refuse(form)` to return `[status, body]`.
 */
export async function startAuthority(t) {
  const web = await webServer(t, async ({ url, headers, body }, response) => {
    const { pathname, searchParams } = new URL(url, web.origin)
    if (pathname === authority.metadataPath) return sendJson(response, 200, authority.metadata)
    if (pathname === '/register') return sendJson(response, 201, { ...JSON.parse(body), client_id: randomUUID() })
    if (pathname === '/authorize') {
      const answer = new URLSearchParams({ code: randomUUID(), state: searchParams.get('state') })
      return response.writeHead(302, { location: `${searchParams.get('redirect_uri')}?${answer}` }).end()
    }
    if (pathname !== '/token') return response.writeHead(404).end()
    const form = Object.fromEntries(new URLSearchParams(body))
    if (headers.authorization) form.basic = atob(headers.authorization.replace('Basic ', ''))
    authority.forms.push(form)
    const refusal = await authority.refuse?.(form)
    if (refusal) return sendJson(response, ...refusal)
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID() }
    authority.issued.push(...Object.values(tokens))
    authority.live.add(tokens.access_token)
    return sendJson(response, 200, { ...tokens, token_type: 'Bearer' })
  })
  const authority = {
    ...web,
    forms: [],
    issued: [],
    live: new Set(),
    metadataPath: '/.well-known/oauth-authorization-server',
    metadata: {
      issuer: web.origin,
      authorization_endpoint: `${web.origin}/authorize`,
      token_endpoint: `${web.origin}/token`,
      registration_endpoint: `${web.origin}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    },
  }
  return authority
}

/** A server that wants a live token of its `authority`, at any path. It says that it is the resource `resourcePath`. */
export async function startGuarded(t, { resourcePath = '/mcp' } = {}) {
  const authority = await startAuthority(t)
  const server = await mockServer(t, 'http', {
    intercept({ url, headers }, response) {
      if (url.startsWith('/.well-known/oauth-protected-resource')) {
        const resource = server.origin + resourcePath
        return sendJson(response, 200, { resource, authorization_servers: [server.authority.origin] })
      }
      if (url.startsWith('/.well-known/')) return response.writeHead(404).end()
      if (authority.live.has(headers.authorization?.replace('Bearer ', ''))) return false
      const challenge = `Bearer resource_metadata="${server.origin}/.well-known/oauth-protected-resource"`
      return response.writeHead(401, { 'www-authenticate': challenge }).end()
    },
  })
  return Object.assign(server, { authority })
}

/** A whole sign-in at such an authority. Returns the query of its authorization request. */
export async function approveSignIn(plugin) {
  const authorizationUrl = await beginSignIn(plugin)
  await browse((await browse(authorizationUrl)).location)
  await plugin.reaches('running')
  return Object.fromEntries(new URL(authorizationUrl).searchParams)
}

/** A promise that the test resolves with `open`. */
export function gate() {
  let open
  const opened = new Promise((resolve) => (open = resolve))
  return { opened, open }
}
