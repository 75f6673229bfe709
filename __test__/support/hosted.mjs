import assert from 'node:assert/strict'
import fs from 'node:fs'
import { createService } from '../../examples/hosted-service/service.mjs'
import { defer } from './engine.mjs'
import { startPlugin } from './mcp.mjs'
import { webServer } from './mcp-server.mjs'
import { testCertificates } from './tls.mjs'

const PLUGIN = new URL('../../examples/hosted-service/plugin/codex/', import.meta.url)
const readPlugin = (name) => fs.readFileSync(new URL(name, PLUGIN), 'utf8')

/**
 * The example service, with a clock that `advance` moves and single-use refresh tokens. Set `intercept` to
 * `(request, response) => true` to answer in its place. `issued` lists every token and secret that it gave out.
 */
export async function startHosted(t, { tls = false, refreshGraceMs = 0 } = {}) {
  let skew = 0
  const answer = async (request, response, raw) =>
    (await hosted.intercept?.(request, response)) || service.handle(raw, response, request.body)
  const web = await webServer(t, answer, { tls })
  const service = createService({ origin: web.origin, now: () => Date.now() + skew, refreshGraceMs })
  defer(t, () => service.sessions.endAll())

  const token = service.authority.token.bind(service.authority)
  service.authority.token = (...request) => {
    const tokens = token(...request)
    hosted.issued.push(tokens.access_token, tokens.refresh_token)
    return { ...tokens, ...hosted.tokenFields }
  }
  const hosted = {
    ...web,
    ...service,
    url: `${web.origin}/mcp`,
    issued: [],
    /** Overrides fields of each token response. */
    tokenFields: {},
    advance: (ms) => (skew += ms),
    requestsTo: (path) => web.requests.filter(({ url }) => url.split('?')[0] === path),
    messages: (method) => web.requests.filter(({ message }) => message?.method === method),
    /** The forms that were sent to the token endpoint for one type of grant. */
    tokenRequests: (type) =>
      hosted
        .requestsTo('/oauth/token')
        .map(({ body }) => Object.fromEntries(new URLSearchParams(body)))
        .filter((form) => form.grant_type === type),
  }
  return hosted
}

/** The example's plugin, pointed at `url`, with `config` added to its server. */
export function hostedFiles(url, config) {
  const { notes } = JSON.parse(readPlugin('.mcp.json')).mcpServers
  const copied = ['.codex-plugin/plugin.json', 'skills/notes/SKILL.md'].map((name) => [name, readPlugin(name)])
  return { ...Object.fromEntries(copied), '.mcp.json': { mcpServers: { main: { ...notes, url, ...config } } } }
}

/** One request as a browser would make it, trusting the test CA and following no redirect. */
export async function browse(address, form) {
  const { request } = await import(address.startsWith('https:') ? 'node:https' : 'node:http')
  const ca = address.startsWith('https:') ? testCertificates().caPem : undefined
  const response = await new Promise((resolve, reject) => {
    request(address, { ca, agent: false, method: form ? 'POST' : 'GET' }, resolve)
      .on('error', reject)
      .end(form && String(new URLSearchParams(form)))
  })
  const body = Buffer.concat(await response.toArray()).toString()
  return { status: response.statusCode, location: response.headers.location, body }
}

/** Submits the consent page, and returns the callback address that the browser is sent to. */
export async function consent(authorizationUrl, { decision = 'selected', allow = ['personal'] } = {}) {
  const page = await browse(authorizationUrl)
  assert.equal(page.status, 200, page.body)
  const [, ask] = /name="ask" value="([^"]+)"/.exec(page.body)
  const choices = Object.fromEntries(allow.map((name) => [`service:${name}`, 'allow']))
  return (await browse(new URL('/oauth/consent', authorizationUrl).href, { ask, decision, ...choices })).location
}

export const beginSignIn = async ({ engine, serverName }) => (await engine.mcp.signIn({ serverName })).authorizationUrl

/** A whole sign-in. Returns the query of its authorization request. */
export async function signIn(plugin, choice) {
  const authorizationUrl = await beginSignIn(plugin)
  await browse(await consent(authorizationUrl, choice))
  await plugin.reaches('running')
  return Object.fromEntries(new URL(authorizationUrl).searchParams)
}

export async function signedOutPlugin(t, hosted, { config, ...options } = {}) {
  const plugin = await startPlugin(t, hostedFiles(hosted.url, config), options)
  await plugin.reaches('needs-auth')
  return plugin
}

export async function signedInPlugin(t, hosted, options) {
  const plugin = await signedOutPlugin(t, hosted, options)
  await signIn(plugin)
  return plugin
}

export const grantedServices = async (plugin, options) =>
  (await plugin.call('notes__list_services', {}, options)).structuredContent.services
