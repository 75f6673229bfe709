// The example service's own rules, checked without the engine.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { test as plainTest } from 'node:test'
import { fileURLToPath } from 'node:url'
import { ACCESS_TOKEN_MS } from '../../examples/hosted-service/authority.mjs'
import { MAX_SESSIONS, REPLACEABLE_AFTER_MS } from '../../examples/hosted-service/sessions.mjs'
import { defer } from '../support/engine.mjs'
import { browse, consent, hostedFiles, startHosted } from '../support/hosted.mjs'
import { NEEDS_FETCH } from '../support/needs.mjs'

const test = (name, body) => plainTest(name, NEEDS_FETCH, body)

const REDIRECT = 'http://127.0.0.1:1/callback'
const VERIFIER = 'v'.repeat(43)

async function register(hosted, metadata) {
  const body = JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: 'none', ...metadata })
  return (await fetch(`${hosted.origin}/oauth/register`, { method: 'POST', body })).json()
}

const authorizationUrl = (hosted, client_id, changes) =>
  `${hosted.origin}/oauth/authorize?${new URLSearchParams({
    client_id,
    redirect_uri: REDIRECT,
    response_type: 'code',
    code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
    code_challenge_method: 'S256',
    resource: hosted.url,
    ...changes,
  })}`

/** An app that has been through the consent page. `redeem` exchanges its code. */
async function consentedApp(hosted, choice) {
  const { client_id } = await register(hosted)
  const code = new URL(await consent(authorizationUrl(hosted, client_id), choice)).searchParams.get('code')
  const app = {
    client_id,
    async token(form) {
      const { status, body } = await browse(`${hosted.origin}/oauth/token`, {
        client_id,
        resource: hosted.url,
        ...form,
      })
      if (status === 200) app.tokens = JSON.parse(body)
      return [status, JSON.parse(body).error]
    },
    redeem: (code_verifier = VERIFIER) =>
      app.token({ grant_type: 'authorization_code', code, code_verifier, redirect_uri: REDIRECT }),
    refresh: (refresh_token = app.tokens.refresh_token) => app.token({ grant_type: 'refresh_token', refresh_token }),
    async rpc(session, method, params) {
      const response = await fetch(hosted.url, {
        method: 'POST',
        headers: {
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
          authorization: `Bearer ${app.tokens.access_token}`,
          ...(session && { 'mcp-session-id': session }),
        },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
      })
      const message = JSON.parse(/\{.*\}/.exec(await response.text())[0])
      return { ...message, status: response.status, session: response.headers.get('mcp-session-id') }
    },
    initialize: (protocolVersion = '2025-11-25') =>
      app.rpc(null, 'initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } }),
    async call(name, args = {}) {
      const { session } = await app.initialize()
      return (await app.rpc(session, 'tools/call', { name, arguments: args })).result.structuredContent
    },
  }
  return app
}

async function signedInApp(hosted, choice) {
  const app = await consentedApp(hosted, choice)
  assert.deepEqual(await app.redeem(), [200, undefined])
  return app
}

test('the example service runs from the command line and asks for a bearer', async (t) => {
  const main = fileURLToPath(new URL('../../examples/hosted-service/main.mjs', import.meta.url))
  const child = spawn(process.execPath, [main], { env: { ...process.env, PORT: '0' } })
  defer(t, () => child.kill())
  const [url] = /http:\S+/.exec((await once(child.stdout, 'data'))[0])
  const response = await fetch(url, { method: 'POST' })
  assert.equal(response.status, 401)
  assert.match(response.headers.get('www-authenticate'), /resource_metadata=/)
  assert.equal((await fetch(url, { method: 'POST', headers: { origin: 'https://page.example' } })).status, 403)
})

test('the consent page starts every service at Off, and shows the name of an app as text', async (t) => {
  const hosted = await startHosted(t)
  const { client_id } = await register(hosted, { client_name: '<b>App</b>' })
  const { body } = await browse(authorizationUrl(hosted, client_id))
  assert.equal(body.match(/value="off" checked> Off/g).length, 2)
  assert.equal(body.match(/value="allow"> Allow/g).length, 2)
  assert.ok(body.includes('App') && !body.includes('<b>'))
})

test('the example service refuses an unsafe or unregistered redirect, a plain challenge and another resource', async (t) => {
  const hosted = await startHosted(t)
  assert.equal((await register(hosted, { redirect_uris: ['http://app.example/'] })).error, 'invalid_redirect_uri')
  const { client_id } = await register(hosted)
  const faults = [
    { redirect_uri: `${REDIRECT}/other` },
    { code_challenge_method: 'plain' },
    { resource: hosted.origin },
  ]
  for (const fault of faults) assert.equal((await browse(authorizationUrl(hosted, client_id, fault))).status, 400)
})

test('a code works once, and only with its verifier', async (t) => {
  const hosted = await startHosted(t)
  assert.deepEqual(await (await consentedApp(hosted)).redeem('w'.repeat(43)), [400, 'invalid_grant'])
  assert.deepEqual(await (await signedInApp(hosted)).redeem(), [400, 'invalid_grant'])
})

test('a restricted or empty grant survives refresh, and only "all" covers later services', async (t) => {
  const hosted = await startHosted(t)
  const none = await signedInApp(hosted, { allow: [] })
  const listed = await signedInApp(hosted, { allow: ['personal', 'work'] })
  const all = await signedInApp(hosted, { decision: 'all' })
  for (const app of [none, listed, all]) await app.refresh()

  assert.equal((await listed.call('notes__connect_service', { service: 'later' })).error, 'service_not_granted')
  assert.deepEqual(await all.call('notes__connect_service', { service: 'later' }), { connected: 'later' })
  assert.deepEqual(await none.call('notes__list_services'), { services: [] })
  assert.deepEqual(await listed.call('notes__list_services'), { services: ['personal', 'work'] })
  assert.deepEqual(await all.call('notes__list_services'), { services: ['personal', 'work', 'later'] })
})

test('every dead refresh token is invalid_grant, and a deactivated client is invalid_client', async (t) => {
  const hosted = await startHosted(t, { refreshGraceMs: 60_000 })
  const app = await signedInApp(hosted)
  const first = app.tokens.refresh_token
  await app.refresh()
  assert.notEqual(app.tokens.refresh_token, first)
  assert.deepEqual(await app.refresh(first), [200, undefined])
  hosted.advance(60_000)
  for (const token of ['', 'unknown', first, app.tokens.refresh_token]) {
    assert.deepEqual(await app.refresh(token), [400, 'invalid_grant'])
  }
  const idle = await signedInApp(hosted)
  hosted.advance(31 * 24 * 3_600_000)
  assert.deepEqual(await idle.refresh(), [400, 'invalid_grant'])
  hosted.authority.clients.delete(app.client_id)
  assert.deepEqual(await app.refresh(), [401, 'invalid_client'])
})

test('a session needs a live bearer, and an unknown or foreign one is 404 with -32002', async (t) => {
  const hosted = await startHosted(t)
  const [app, other] = [await signedInApp(hosted), await signedInApp(hosted)]
  const { session } = await app.initialize()
  for (const reply of [await app.rpc('unknown', 'ping'), await other.rpc(session, 'ping')]) {
    assert.deepEqual([reply.status, reply.error.code], [404, -32002])
  }
  hosted.advance(ACCESS_TOKEN_MS)
  assert.equal((await app.rpc(session, 'ping')).status, 401)
  await app.refresh()
  assert.equal((await app.rpc(session, 'ping')).status, 200)
})

test('of 50 sessions, only one that has been idle for an hour is replaced', async (t) => {
  const hosted = await startHosted(t)
  const app = await signedInApp(hosted)
  const replies = await Promise.all(Array.from({ length: MAX_SESSIONS + 1 }, () => app.initialize()))
  const [idle, ...busy] = replies.map(({ session }) => session).filter(Boolean)
  assert.equal(busy.length, 49)
  assert.equal(replies.find(({ error }) => error).error.message, 'Too many active MCP sessions')

  hosted.advance(REPLACEABLE_AFTER_MS)
  await app.refresh()
  for (const session of busy) await app.rpc(session, 'ping')
  assert.equal((await app.initialize()).status, 200)
  assert.equal((await app.initialize()).status, 429)
  assert.equal((await app.rpc(idle, 'ping')).status, 404)
})

test('the example service echoes a supported version, and answers any other with its latest', async (t) => {
  const app = await signedInApp(await startHosted(t))
  const replies = await Promise.all(['2025-06-18', '2025-11-25', '2024-11-05', '2099-01-01'].map(app.initialize))
  const versions = replies.map(({ result }) => result.protocolVersion)
  assert.deepEqual(versions, ['2025-06-18', '2025-11-25', '2025-11-25', '2025-11-25'])
})

test('the skill names exactly the tools of the service, and each has a title and annotations', async (t) => {
  const app = await signedInApp(await startHosted(t))
  const { tools } = (await app.rpc((await app.initialize()).session, 'tools/list')).result
  const named = hostedFiles('')['skills/notes/SKILL.md'].match(/notes__\w+/g)
  assert.deepEqual(new Set(named), new Set(tools.map(({ name }) => name)))
  for (const { title, annotations } of tools) {
    assert.ok(title && annotations.title === title)
    for (const hint of ['readOnlyHint', 'destructiveHint', 'openWorldHint']) {
      assert.equal(typeof annotations[hint], 'boolean')
    }
  }
})
