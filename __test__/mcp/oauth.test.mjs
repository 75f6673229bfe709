import assert from 'node:assert/strict'
import net from 'node:net'
import { test } from 'node:test'
import { rejection, succeeded, until } from '../support/engine.mjs'
import {
  beginSignIn,
  browse,
  consent,
  grantedServices,
  hostedFiles,
  signedInPlugin,
  signedOutPlugin,
  signIn,
  startHosted,
} from '../support/hosted.mjs'
import { listenOnLoopback } from '../support/loopback.mjs'
import { assertNoLeak, runningMock, startMock } from '../support/mcp.mjs'
import { sendJson, webServer } from '../support/mcp-server.mjs'

const SERVER_METADATA = '/.well-known/oauth-authorization-server'
const RESOURCE_METADATA = '/.well-known/oauth-protected-resource/mcp'
const redirectUri = (authorizationUrl) => new URL(authorizationUrl).searchParams.get('redirect_uri')
const closed = (address) => until(() => browse(address).then(() => false, Boolean), `${address} to close`)

/** Serves one of the service's documents with `changes`. */
async function amend(hosted, path, changes) {
  const document = { ...JSON.parse((await browse(hosted.origin + path)).body), ...changes }
  hosted.intercept = ({ url }, response) => url === path && sendJson(response, 200, document)
}

test('the thin plugin signs in with dynamic registration, PKCE and a resource indicator', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted, { appName: 'Sample App' })
  await rejection(grantedServices(plugin), 'AUTH_REQUIRED')
  assert.deepEqual([await plugin.tools(), hosted.authority.clients.size], [[], 0])

  const query = await signIn(plugin)
  assert.deepEqual([query.resource, query.scope, query.code_challenge_method], [hosted.url, 'notes', 'S256'])
  assert.match(query.redirect_uri, /^http:\/\/127\.0\.0\.1:\d+\//)
  assert.equal(hosted.authority.clients.get(query.client_id).name, 'Sample App')
  assert.deepEqual(plugin.states(), ['starting', 'needs-auth', 'starting', 'running'])
  assert.equal((await plugin.status()).signedIn, true)
  assert.ok((await plugin.tools()).every(({ title, annotations }) => title && annotations.title === title))
  assert.equal((await plugin.engine.skills.list()).skills[0].qualifiedName, 'notes:notes')
  await closed(query.redirect_uri)

  await plugin.call('notes__add_note', { service: 'personal', text: 'Buy tea.' })
  const { structuredContent } = await plugin.call('notes__list_notes', { service: 'personal' })
  assert.deepEqual(structuredContent.notes, ['Water the basil.', 'Buy tea.'])
  const [{ code, code_verifier }] = hosted.tokenRequests('authorization_code')
  await assertNoLeak(plugin, [...hosted.issued, code, code_verifier])
})

test('service_not_granted reaches the caller with its link, and revoking there leads to a wider grant', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  const { isError, structuredContent } = await plugin.call('notes__connect_service', { service: 'travel' })
  assert.deepEqual([isError, structuredContent.error], [true, 'service_not_granted'])

  const link = structuredContent.manage_access_url
  await browse(link, { grant: /name="grant" value="([^"]+)"/.exec((await browse(link)).body)[1] })
  await rejection(grantedServices(plugin), 'AUTH_REQUIRED')
  await signIn(plugin, { decision: 'all' })
  await plugin.call('notes__connect_service', { service: 'travel' })
  assert.deepEqual(await grantedServices(plugin), ['personal', 'work', 'travel'])
})

test('the callback ignores a wrong state, other paths and an idle connection, and still takes the real answer', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const callback = new URL(await consent(await beginSignIn(plugin)))
  // Browsers open spare connections and send nothing on them. One of those must not block the callback.
  const spare = net.connect(callback.port, '127.0.0.1').on('error', () => {})
  t.after(() => spare.destroy())
  const code = callback.searchParams.get('code')
  for (const path of [`?code=${code}&state=wrong`, `?code=${code}`, '?error=access_denied', '/favicon.ico']) {
    assert.ok((await browse(new URL(path, callback).href)).status >= 400, path)
  }
  assert.deepEqual(hosted.tokenRequests('authorization_code'), [])
  assert.equal((await browse(callback.href)).status, 200)
  await plugin.reaches('running')
})

test('a refusal leaves needs-auth with the reason, shown as text on the callback page', async (t) => {
  const plugin = await signedOutPlugin(t, await startHosted(t))
  const callback = await consent(await beginSignIn(plugin), { decision: 'deny' })
  assert.doesNotMatch((await browse(`${callback}&error_description=%3Cscript%3E`)).body, /<script>/)
  await until(() =>
    plugin.events.find(({ state, lastError }) => state === 'needs-auth' && /access_denied/.test(lastError)),
  )
  await signIn(plugin)
})

for (const [name, change] of [
  ['another issuer', (query) => query.set('iss', 'https://other.example')],
  ['no issuer, where one was promised', (query) => query.delete('iss')],
]) {
  test(`a code that comes with ${name} is not redeemed`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedOutPlugin(t, hosted)
    const callback = new URL(await consent(await beginSignIn(plugin)))
    change(callback.searchParams)
    await browse(callback.href)
    await until(async () => /iss/.test((await plugin.status()).lastError))
    assert.deepEqual(hosted.tokenRequests('authorization_code'), [])
  })
}

test('a sign-in that the user abandons ends at limits.signInMs', async (t) => {
  const plugin = await signedOutPlugin(t, await startHosted(t), { limits: { signInMs: 200 } })
  const before = (await plugin.status()).lastError
  await closed(redirectUri(await beginSignIn(plugin)))
  await until(async () => (await plugin.reaches('needs-auth')).lastError !== before)
})

for (const [name, end] of Object.entries({
  cancelling: ({ engine, serverName }) => succeeded(engine.mcp.cancelSignIn({ serverName })),
  'signing out': ({ engine, serverName }) => succeeded(engine.mcp.signOut({ serverName })),
  disabling: ({ engine, pluginId }) => succeeded(engine.plugins.disable({ pluginId })),
  'an update to another address': ({ update }, hosted) => update(hostedFiles(`${hosted.origin}/moved`)),
  'closing the engine': ({ engine }) => engine.close(),
})) {
  test(`${name} ends a sign-in that is under way`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedOutPlugin(t, hosted)
    const callback = await consent(await beginSignIn(plugin))
    await end(plugin, hosted)
    const { status } = await browse(callback).catch(() => ({}))
    assert.notEqual(status, 200)
    assert.deepEqual(hosted.tokenRequests('authorization_code'), [])
  })
}

test('signing out ends the session, revokes the grant and forgets the tokens', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  assert.equal((await plugin.reaches('needs-auth')).signedIn, undefined)
  await until(() => hosted.sessions.size === 0 && hosted.authority.grants.size === 0)

  const from = hosted.requests.length
  await (await plugin.reopen()).reaches('needs-auth')
  assert.ok(hosted.requests.slice(from).every(({ headers }) => !headers.authorization))
})

test('signing out works while the service is down', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  hosted.intercept = (_request, response) => response.destroy()
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  hosted.intercept = undefined
  await (await plugin.reopen()).reaches('needs-auth')
})

test('a second sign-in works with a service that matches the redirect address exactly, port included', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  const { client_id, redirect_uri } = await signIn(plugin)
  assert.ok(hosted.authority.clients.get(client_id).redirectUris.includes(redirect_uri))
})

test('a pre-registered client uses its ID, its secret from setup, its port and its scopes', async (t) => {
  const hosted = await startHosted(t)
  const placeholder = net.createServer()
  const port = await listenOnLoopback(t, placeholder)
  const { client_id, client_secret } = hosted.authority.register({
    redirect_uris: ['http://127.0.0.1/callback', 'http://localhost/callback'],
  })
  const config = { oauth: { clientId: client_id, clientSecret: '${SECRET}', callbackPort: port }, scopes: ['a', 'b'] }
  const plugin = await startMock(t, 'http', {}, { config: { url: hosted.url, ...config } })
  await plugin.configure({ SECRET: client_secret })
  await plugin.reaches('needs-auth')

  assert.match((await rejection(beginSignIn(plugin), 'SIGN_IN_FAILED')).message, new RegExp(port))
  await new Promise((resolve) => placeholder.close(resolve))
  await beginSignIn(plugin)
  const query = await signIn(plugin)
  assert.deepEqual([query.client_id, new URL(query.redirect_uri).port], [client_id, String(port)])
  assert.match(query.scope, /^a b\b/)
  assert.deepEqual(hosted.requestsTo('/oauth/register'), [])
  await assertNoLeak(plugin, [client_secret])
})

test('oauth_resource replaces the resource indicator', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted, { config: { oauth_resource: `${hosted.origin}/api` } })
  assert.equal(new URL(await beginSignIn(plugin)).searchParams.get('resource'), `${hosted.origin}/api`)
})

test('a server with no metadata of its own signs in through oauth.authServerMetadataUrl, over legacy SSE', async (t) => {
  const hosted = await startHosted(t)
  const intercept = ({ url, headers }, response) =>
    !hosted.authority.verify(headers.authorization) && response.writeHead(url === '/sse' ? 401 : 404).end()
  const config = { oauth: { authServerMetadataUrl: hosted.origin + SERVER_METADATA }, oauth_resource: hosted.url }
  const plugin = await startMock(t, 'sse', { intercept }, { config })
  await plugin.reaches('needs-auth')
  await signIn(plugin)
  await plugin.echo()
})

test('insufficient_scope leads to needs-auth, and the next sign-in adds the scope to those it had', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  hosted.intercept = ({ message, headers }, response) =>
    message?.params?.name === 'notes__add_note' &&
    !hosted.authority.verify(headers.authorization).scope.includes('notes:write') &&
    response.writeHead(403, { 'www-authenticate': 'Bearer error="insufficient_scope", scope="notes:write"' }).end()
  const add = () => plugin.call('notes__add_note', { service: 'personal', text: 'Once' })

  await rejection(add(), 'AUTH_REQUIRED')
  await plugin.reaches('needs-auth')
  assert.deepEqual((await signIn(plugin)).scope.split(' ').sort(), ['notes', 'notes:write'])
  assert.deepEqual((await add()).structuredContent, { count: 2 })
  assert.deepEqual([hosted.tokenRequests('refresh_token'), hosted.sessions.size], [[], 1])
})

for (const [name, path, changes] of [
  ['a script as its sign-in page', SERVER_METADATA, () => ({ authorization_endpoint: 'javascript:void(0)' })],
  ['plain HTTP for tokens', SERVER_METADATA, ({ port }) => ({ token_endpoint: `http://[::ffff:127.0.0.1]:${port}/t` })],
  ['another issuer', SERVER_METADATA, () => ({ issuer: 'https://other.example' })],
  ['PKCE without S256', SERVER_METADATA, () => ({ code_challenge_methods_supported: ['plain'] })],
  ['no way to register', SERVER_METADATA, () => ({ registration_endpoint: undefined })],
  ['another resource', RESOURCE_METADATA, () => ({ resource: 'https://other.example/mcp' })],
]) {
  test(`metadata with ${name} is SIGN_IN_FAILED`, async (t) => {
    const hosted = await startHosted(t)
    await amend(hosted, path, changes(hosted))
    await rejection(beginSignIn(await signedOutPlugin(t, hosted)), 'SIGN_IN_FAILED')
  })
}

test('a code is not sent on to another origin by a redirect, nor a configured header to the OAuth server', async (t) => {
  const hosted = await startHosted(t)
  const other = await webServer(t, (_request, response) => response.writeHead(500).end())
  const tokens = await webServer(t, (_request, response) => response.writeHead(307, { location: other.origin }).end())
  await amend(hosted, SERVER_METADATA, { token_endpoint: tokens.origin })
  const plugin = await signedOutPlugin(t, hosted, { config: { headers: { 'X-Key': 'k' } } })
  await browse(await consent(await beginSignIn(plugin)))
  await until(async () => /redirect|307/.test((await plugin.status()).lastError))
  assert.deepEqual([tokens.requests.map(({ headers }) => headers['x-key']), other.requests], [[undefined], []])
})

test('a sign-in that waits for a silent service can be cancelled', async (t) => {
  const hosted = await startHosted(t)
  const { engine, serverName } = await signedOutPlugin(t, hosted)
  const controller = new AbortController()
  hosted.intercept = () => controller.abort() ?? true
  await rejection(engine.mcp.signIn({ serverName }, { signal: controller.signal }), 'CANCELLED')
})

test('a sign-in that waits for a silent service gives way to signing out', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const held = []
  hosted.intercept = (request) => request.url.includes('well-known') && held.push(request)
  const stuck = rejection(beginSignIn(plugin), 'SIGN_IN_FAILED')
  await until(() => held[0])
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  assert.doesNotMatch((await stuck).message, /timed out/)
  assert.equal(held.length, 1)
})

test('a registered client authenticates in the way that its registration names', async (t) => {
  const hosted = await startHosted(t)
  const register = hosted.authority.register.bind(hosted.authority)
  hosted.authority.register = (metadata) => register({ ...metadata, token_endpoint_auth_method: 'client_secret_post' })
  await signedInPlugin(t, hosted)
  assert.ok(hosted.tokenRequests('authorization_code')[0].client_secret)
})

test('an update keeps a sign-in for the same address, and sends no token to a new one', async (t) => {
  const [hosted, moved] = [await startHosted(t), await startHosted(t)]
  const plugin = await signedInPlugin(t, hosted)
  await plugin.update({ ...hostedFiles(hosted.url), 'new.txt': '' })
  assert.deepEqual(await grantedServices(plugin), ['personal'])
  await plugin.update(hostedFiles(moved.url))
  await plugin.reaches('needs-auth')
  assert.ok(moved.requests.every(({ headers }) => !headers.authorization))
  await succeeded(plugin.engine.plugins.rollback({ pluginId: plugin.pluginId }))
  assert.deepEqual(await grantedServices(plugin), ['personal'])
})

test('a stdio server and a disabled plugin cannot sign in', async (t) => {
  await rejection(beginSignIn(await runningMock(t, 'stdio')), 'INVALID_REQUEST')
  const plugin = await signedOutPlugin(t, await startHosted(t))
  await succeeded(plugin.engine.plugins.disable({ pluginId: plugin.pluginId }))
  await rejection(beginSignIn(plugin), 'SERVER_UNAVAILABLE')
})
