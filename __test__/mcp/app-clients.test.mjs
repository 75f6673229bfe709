// The OAuth clients that the app gives in `oauth.clients`.
import assert from 'node:assert/strict'
import { generateKeyPairSync, verify } from 'node:crypto'
import net from 'node:net'
import { test } from 'node:test'
import { openEngine } from 'agent-plugin-engine'
import { rejection, succeeded, tempDir } from '../support/engine.mjs'
import { approveSignIn, startAuthority, startGuarded } from '../support/guarded.mjs'
import { beginSignIn } from '../support/hosted.mjs'
import { listenOnLoopback } from '../support/loopback.mjs'
import { assertNoLeak, mcpFiles, startPlugin } from '../support/mcp.mjs'

const SECRET = 'secret-of-the-app'
const ID_TOKEN = 'id-token-of-the-user'
const REGISTERED = { clientId: 'app', clientSecret: SECRET }
const UNATTENDED = { ...REGISTERED, clientCredentials: true }

const clientFor = (server, client) => ({ oauth: { clients: { [server.origin]: client } } })
const withClient = (t, server, client, { config, ...options } = {}) =>
  startPlugin(t, mcpFiles({ main: { ...server.config, ...config } }), { ...clientFor(server, client), ...options })
const pemOf = ({ privateKey }) => privateKey.export({ type: 'pkcs8', format: 'pem' })

test("the app's client, port and scopes are used ahead of the package's, whose metadata address is ignored", async (t) => {
  const [server, other] = [await startGuarded(t), await startAuthority(t)]
  const placeholder = net.createServer()
  const callbackPort = await listenOnLoopback(t, placeholder)
  const oauth = { clientId: 'package', authServerMetadataUrl: other.origin + other.metadataPath }
  const client = { ...REGISTERED, callbackPort, scopes: ['read'] }
  const plugin = await withClient(t, server, client, { config: { oauth, scopes: ['write'] } })
  await new Promise((resolve) => placeholder.close(resolve))
  assert.equal(await beginSignIn(plugin), await beginSignIn(plugin))

  const { client_id, redirect_uri, scope } = await approveSignIn(plugin)
  assert.deepEqual([client_id, redirect_uri, scope], ['app', `http://localhost:${callbackPort}/callback`, 'read'])
  assert.equal(server.authority.forms[0].basic, `app:${SECRET}`)
  assert.deepEqual(other.requests, [])
  await assertNoLeak(plugin, [SECRET, ...server.authority.issued])
})

test('a client is not used for a server at another origin', async (t) => {
  const [server, other] = [await startGuarded(t), await startGuarded(t)]
  const plugin = await withClient(t, server, REGISTERED, clientFor(other, REGISTERED))
  assert.notEqual((await approveSignIn(plugin)).client_id, 'app')
  assert.equal(server.authority.forms[0].basic, undefined)
})

test('a sign-in outlasts a release of the app that brings a new client secret', async (t) => {
  const server = await startGuarded(t)
  const first = await withClient(t, server, REGISTERED)
  await approveSignIn(first)
  await first.engine.close()
  server.authority.refuse = ({ basic }) => basic !== 'app:new-secret' && [401, { error: 'invalid_client' }]
  server.authority.live.clear()
  const plugin = await first.reopen(clientFor(server, { ...REGISTERED, clientSecret: 'new-secret' }))
  await plugin.echo()
})

test('metadata that names another issuer than its address is accepted only if the app names that issuer', async (t) => {
  const server = await startGuarded(t)
  const issuer = `${server.authority.origin}/tenant`
  server.authority.metadata.issuer = issuer
  const strict = await withClient(t, server, {})
  assert.match((await rejection(beginSignIn(strict), 'SIGN_IN_FAILED')).message, /issuer/)
  const plugin = await strict.reopen(clientFor(server, { issuer }))
  await approveSignIn(plugin)
  await plugin.echo()
})

test('an issuer that the app does not name is refused, and is sent nothing', async (t) => {
  const [server, accepted] = [await startGuarded(t), await startAuthority(t)]
  const plugin = await withClient(t, server, { ...REGISTERED, issuer: accepted.origin })
  assert.match((await rejection(beginSignIn(plugin), 'SIGN_IN_FAILED')).message, /accepts only the issuer/)
  assert.ok(server.authority.requests.every(({ method }) => method === 'GET'))
})

test("a document that only claims the app's issuer does not get the secret, where that issuer has its own", async (t) => {
  const [server, accepted] = [await startGuarded(t), await startAuthority(t)]
  server.authority.metadata.issuer = accepted.origin
  const plugin = await withClient(t, server, { ...UNATTENDED, issuer: accepted.origin })
  await plugin.echo().catch(() => {})
  assert.deepEqual(server.authority.forms, [])
})

test('metadataUrl finds an authorization server that discovery would not', async (t) => {
  const server = await startGuarded(t)
  server.authority.metadataPath = '/unusual.json'
  const plugin = await withClient(t, server, { metadataUrl: `${server.authority.origin}/unusual.json` })
  await approveSignIn(plugin)
  await plugin.echo()
})

test('client credentials need no browser, and calls share one new token when the old one is refused', async (t) => {
  const server = await startGuarded(t)
  const { authority } = server
  const plugin = await withClient(t, server, { ...UNATTENDED, scopes: ['read', 'write'] })
  await plugin.echo()
  assert.deepEqual(authority.forms, [
    { grant_type: 'client_credentials', scope: 'read write', resource: server.config.url, basic: `app:${SECRET}` },
  ])
  authority.live.clear()
  await Promise.all(['a', 'b', 'c', 'd'].map((text) => plugin.echo(text)))
  assert.equal(authority.forms.length, 2)
  await rejection(beginSignIn(plugin), 'SIGN_IN_FAILED')
  await assertNoLeak(plugin, [SECRET, ...authority.issued])
})

test('the secret goes in the form where the service takes it only there', async (t) => {
  const server = await startGuarded(t)
  server.authority.metadata.token_endpoint_auth_methods_supported = ['client_secret_post']
  await (await withClient(t, server, UNATTENDED)).echo()
  const [{ client_id, client_secret, basic }] = server.authority.forms
  assert.deepEqual([client_id, client_secret, basic], ['app', SECRET, undefined])
})

test('refused client credentials are reported without the secret, and a restart tries again', async (t) => {
  const server = await startGuarded(t)
  server.authority.refuse = ({ basic }) => [401, { error: 'invalid_client', error_description: `Unknown: ${basic}` }]
  const plugin = await withClient(t, server, UNATTENDED)
  assert.match((await plugin.reaches('needs-auth')).lastError, /invalid_client.*oauth\.clients/)
  await assertNoLeak(plugin, [SECRET], await rejection(plugin.echo(), 'AUTH_REQUIRED'))
  server.authority.refuse = undefined
  await succeeded(plugin.engine.mcp.restart({ serverName: plugin.serverName }))
  await plugin.echo()
})

test('an outage of the token endpoint fails a call without asking for a sign-in', async (t) => {
  const server = await startGuarded(t)
  const plugin = await withClient(t, server, UNATTENDED)
  await plugin.echo()
  server.authority.refuse = () => [503, { error_description: `Could not check ${SECRET}` }]
  server.authority.live.clear()
  const error = await rejection(plugin.echo(), 'SERVER_UNAVAILABLE')
  await assertNoLeak(plugin, [SECRET], error.message, error.details)
  server.authority.refuse = undefined
  await plugin.echo()
})

for (const [algorithm, hash, ...keyType] of [
  ['ES256', 'sha256', 'ec', { namedCurve: 'P-256' }],
  ['RS256', 'sha256', 'rsa', { modulusLength: 2048 }],
  ['EdDSA', null, 'ed25519'],
]) {
  test(`a private key for ${algorithm} proves the client with a fresh assertion each time`, async (t) => {
    const [server, pair] = [await startGuarded(t), generateKeyPairSync(...keyType)]
    const plugin = await withClient(t, server, { ...UNATTENDED, privateKey: { pem: pemOf(pair), algorithm } })
    await plugin.echo()
    server.authority.live.clear()
    await plugin.echo()
    const ids = server.authority.forms.map(({ client_assertion, client_assertion_type, basic, client_secret }) => {
      assert.equal(client_assertion_type, 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer')
      assert.deepEqual([basic, client_secret], [undefined, undefined])
      const [header, claims, signature] = client_assertion.split('.').map((part) => Buffer.from(part, 'base64url'))
      const signed = Buffer.from(client_assertion.slice(0, client_assertion.lastIndexOf('.')))
      assert.ok(verify(hash, signed, { key: pair.publicKey, dsaEncoding: 'ieee-p1363' }, signature))
      const { iss, sub, aud, iat, exp, jti } = JSON.parse(claims)
      assert.deepEqual(
        [JSON.parse(header).alg, iss, sub, aud, exp - iat],
        [algorithm, 'app', 'app', server.authority.origin, 300],
      )
      return jti
    })
    assert.equal(new Set(ids).size, 2)
  })
}

async function withProvider(t, identityToken, { server, config } = {}) {
  server ??= await startGuarded(t)
  const provider = await startAuthority(t)
  const tokenEndpoint = provider.metadata.token_endpoint
  const identityProvider = { tokenEndpoint, clientId: 'at-provider', clientSecret: 'secret-at-provider' }
  const options = { config, handlers: { identityToken } }
  return { ...(await withClient(t, server, { ...REGISTERED, identityProvider }, options)), server, provider }
}

test("the user's ID token is traded at the identity provider, and goes nowhere else", async (t) => {
  const identityToken = t.mock.fn(async () => ID_TOKEN)
  const plugin = await withProvider(t, identityToken)
  const { server, provider, serverName } = plugin
  await plugin.echo()
  assert.deepEqual(
    identityToken.mock.calls.map((call) => call.arguments[0]),
    [{ serverName, tokenEndpoint: provider.metadata.token_endpoint }],
  )
  assert.deepEqual(provider.forms, [
    {
      grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
      requested_token_type: 'urn:ietf:params:oauth:token-type:id-jag',
      subject_token_type: 'urn:ietf:params:oauth:token-type:id_token',
      subject_token: ID_TOKEN,
      audience: server.authority.origin,
      resource: server.config.url,
      basic: 'at-provider:secret-at-provider',
    },
  ])
  assert.deepEqual(server.authority.forms, [
    {
      grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
      assertion: provider.issued[0],
      resource: server.config.url,
      basic: `app:${SECRET}`,
    },
  ])
  await assertNoLeak(plugin, [ID_TOKEN, 'secret-at-provider'], server.requests, server.authority.requests)
})

for (const [name, identityToken] of [
  ['throws', () => Promise.reject(new Error('Nobody is logged in'))],
  ['gives no text', () => ({ token: ID_TOKEN })],
]) {
  test(`a handler for the ID token that ${name} leaves needs-auth, and is named`, async (t) => {
    const plugin = await withProvider(t, identityToken)
    assert.match((await plugin.reaches('needs-auth')).lastError, /handlers\.identityToken/)
    assert.deepEqual([plugin.provider.forms, plugin.server.authority.forms], [[], []])
  })
}

test("signing out forgets the token that was got for the app's user", async (t) => {
  let user = 'token-of-first-user'
  const plugin = await withProvider(t, () => user)
  await plugin.echo()
  user = 'token-of-second-user'
  await succeeded(plugin.engine.mcp.signOut({ serverName: plugin.serverName }))
  await plugin.echo()
  assert.equal(plugin.provider.forms.at(-1).subject_token, user)
})

test("a key in the server's path is not sent to the identity provider", async (t) => {
  const key = 'k3y0fTheUser9a8b7c6d5e'
  const server = await startGuarded(t, { resourcePath: `/s/${key}/mcp` })
  const plugin = await withProvider(t, () => ID_TOKEN, { server, config: { url: `${server.origin}/s/\${KEY}/mcp` } })
  await plugin.configure({ KEY: key })
  await plugin.echo()
  await assertNoLeak(plugin, [key], plugin.provider.forms)
})

const ORIGIN = 'https://mcp.example'
const identityProvider = { tokenEndpoint: 'https://id.example/token', clientId: 'at-provider' }
const ecKey = (namedCurve) => pemOf(generateKeyPairSync('ec', { namedCurve }))
const signing = (pem, algorithm) => ({ clientId: 'app', clientCredentials: true, privateKey: { pem, algorithm } })

for (const [what, client, field] of [
  ['an unknown field', { secret: SECRET }, 'secret'],
  ['a secret without an ID', { clientSecret: SECRET }, 'clientId'],
  ['an empty ID', { clientId: '' }, 'clientId'],
  ['a port out of range', { callbackPort: 70_000 }, 'callbackPort'],
  ['an issuer without HTTPS', { issuer: 'http://id.example' }, 'issuer'],
  ['a password in an address', { metadataUrl: `https://app:${SECRET}@id.example/x` }, 'metadataUrl'],
  ['client credentials without a proof', { clientId: 'app', clientCredentials: true }, 'clientCredentials'],
  ['two ways to get a token', { ...UNATTENDED, identityProvider }, 'identityProvider'],
  ['a provider without its handler', { ...REGISTERED, identityProvider }, 'identityProvider'],
  [
    'a provider without HTTPS',
    { ...REGISTERED, identityProvider: { ...identityProvider, tokenEndpoint: 'http://id.example' } },
    'identityProvider.tokenEndpoint',
  ],
  ['a key that nothing uses', { ...signing(ecKey('P-256'), 'ES256'), clientCredentials: false }, 'privateKey'],
  ['a key that is not PEM', signing(SECRET, 'ES256'), 'privateKey'],
  ['a key of another kind', signing(ecKey('P-256'), 'RS256'), 'privateKey'],
  ['a key on another curve', signing(ecKey('P-384'), 'ES256'), 'privateKey'],
  ['a symmetric algorithm', signing(SECRET, 'HS256'), 'privateKey'],
]) {
  test(`a client with ${what} is refused when the engine opens`, async (t) => {
    const opening = openEngine({ dataDir: tempDir(t), oauth: { clients: { [ORIGIN]: client } } })
    const error = await rejection(
      opening.then((engine) => engine.close()),
      'INVALID_REQUEST',
    )
    assert.equal(error.details.field, `oauth.clients.${ORIGIN}.${field}`)
    assert.doesNotMatch(error.message, /secret-of-the-app|BEGIN/)
  })
}

test('a client is named by an origin and nothing else', async (t) => {
  for (const key of ['mcp.example', `${ORIGIN}/mcp`, `${ORIGIN}?a=1`, 'http://mcp.example']) {
    const opening = openEngine({ dataDir: tempDir(t), oauth: { clients: { [key]: REGISTERED } } })
    assert.equal((await rejection(opening, 'INVALID_REQUEST')).details.field, 'oauth.clients', key)
  }
})
