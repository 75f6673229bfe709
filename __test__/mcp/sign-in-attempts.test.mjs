// Sign-ins that overlap, are cancelled or fail, and what is left of the one that worked.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ACCESS_TOKEN_MS } from '../../examples/hosted-service/authority.mjs'
import { rejection, succeeded, until } from '../support/engine.mjs'
import { gate } from '../support/guarded.mjs'
import {
  beginSignIn,
  browse,
  consent,
  grantedServices,
  signedInPlugin,
  signedOutPlugin,
  signIn,
  startHosted,
} from '../support/hosted.mjs'
import { assertNoLeak } from '../support/mcp.mjs'
import { never, sendJson } from '../support/mcp-server.mjs'

const redirectUri = (authorizationUrl) => new URL(authorizationUrl).searchParams.get('redirect_uri')
const closed = (address) => until(() => browse(address).then(() => false, Boolean), `${address} to close`)
const cancel = ({ engine, serverName }) => succeeded(engine.mcp.cancelSignIn({ serverName }))
const signOut = async ({ engine, serverName }) => (await engine.mcp.signOut({ serverName })).result

for (const [finished, which] of ['first', 'second'].entries()) {
  test(`of two sign-ins the ${which} can be finished, which ends the other`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedOutPlugin(t, hosted)
    const addresses = [await beginSignIn(plugin), await beginSignIn(plugin)]
    assert.equal((await browse(await consent(addresses[finished]))).status, 200)
    await closed(redirectUri(addresses[1 - finished]))
    hosted.advance(ACCESS_TOKEN_MS)
    assert.deepEqual(await grantedServices(plugin), ['personal'])
  })
}

test('sign-ins that are asked for together share one address', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const addresses = await Promise.all([1, 2, 3].map(() => beginSignIn(plugin)))
  assert.deepEqual([new Set(addresses).size, hosted.authority.clients.size], [1, 1])
})

test('asking again and again registers only a few clients, and the first address still works', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const first = await beginSignIn(plugin)
  for (let count = 0; count < 8; count++) await beginSignIn(plugin)
  assert.equal(hosted.authority.clients.size, 4)
  await browse(await consent(first))
  assert.deepEqual(await grantedServices(plugin), ['personal'])
})

test('refusing one sign-in leaves the other open', async (t) => {
  const plugin = await signedOutPlugin(t, await startHosted(t))
  const [first, second] = [await beginSignIn(plugin), await beginSignIn(plugin)]
  assert.equal((await browse(await consent(second, { decision: 'deny' }))).status, 400)
  await browse(await consent(first))
  assert.deepEqual(await grantedServices(plugin), ['personal'])
})

test('a sign-in that is finished while a second is being prepared is kept', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const callback = await consent(await beginSignIn(plugin))
  const registration = gate()
  hosted.intercept = ({ url }) => url === '/oauth/register' && registration.opened
  const second = beginSignIn(plugin).catch(() => {})
  await until(() => hosted.requestsTo('/oauth/register').length === 2)
  assert.equal((await browse(callback)).status, 200)
  await plugin.reaches('running')
  registration.open()
  await second
  assert.equal((await plugin.status()).signedIn, true)
  assert.deepEqual(await grantedServices(plugin), ['personal'])
})

test('cancelling closes every address, tells the pages, and allows a new sign-in', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  const callbacks = [await consent(await beginSignIn(plugin)), await consent(await beginSignIn(plugin))]
  const before = plugin.states().length
  await cancel(plugin)
  assert.deepEqual(plugin.states().slice(before), ['needs-auth'])
  for (const callback of callbacks) await assert.rejects(browse(callback))
  assert.deepEqual(hosted.tokenRequests('authorization_code'), [])
  await signIn(plugin)
})

test('cancelling ends a sign-in that waits for a silent service', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  hosted.intercept = ({ url }) => url === '/oauth/register' && never()
  const failure = rejection(beginSignIn(plugin), 'SIGN_IN_FAILED')
  await until(() => hosted.requestsTo('/oauth/register')[0])
  await cancel(plugin)
  assert.match((await failure).message, /cancelled/)
})

test('cancelling does not wait for a silent token endpoint to fail the sign-in', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedOutPlugin(t, hosted)
  hosted.intercept = ({ url }) => url === '/oauth/token' && never()
  const visit = browse(await consent(await beginSignIn(plugin))).catch(() => {})
  await until(() => hosted.requestsTo('/oauth/token')[0])
  await cancel(plugin)
  await visit
  assert.equal((await plugin.status()).lastError, 'The server needs you to sign in.')
})

test('cancelling ends a sign-in that was asked for just before', async (t) => {
  const plugin = await signedOutPlugin(t, await startHosted(t))
  for (let round = 0; round < 20; round++) {
    const [address] = await Promise.all([beginSignIn(plugin).catch(() => {}), cancel(plugin)])
    if (address) await assert.rejects(browse(redirectUri(address)))
  }
})

test('cancelling keeps an earlier sign-in, and is harmless when none is under way', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  await cancel(plugin)
  await beginSignIn(plugin)
  await cancel(plugin)
  hosted.advance(ACCESS_TOKEN_MS)
  assert.deepEqual(await grantedServices(plugin), ['personal'])
  assert.equal(hosted.messages('initialize').filter(({ status }) => status === 200).length, 1)
  const { result } = await plugin.engine.mcp.cancelSignIn({ serverName: `${plugin.pluginId}.other` })
  assert.equal(result.code, 'NOT_FOUND')
})

for (const error of ['invalid_scope', 'invalid_client', 'access_denied']) {
  test(`a working sign-in outlasts a later attempt that ends in ${error}`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedInPlugin(t, hosted)
    const callback = await consent(await beginSignIn(plugin), { decision: 'deny' })
    assert.equal((await browse(callback.replace('access_denied', error))).status, 400)
    await until(() => plugin.events.some(({ lastError }) => lastError?.includes(error)))
    hosted.advance(ACCESS_TOKEN_MS)
    assert.deepEqual(await grantedServices(plugin), ['personal'])
    assert.deepEqual(await grantedServices(await plugin.reopen()), ['personal'])
  })
}

for (const [status, body] of [
  [400, { error: 'invalid_request' }],
  [400, {}],
  [401, { message: 'Unknown token' }],
]) {
  test(`${status} ${JSON.stringify(body)} to a refresh asks for a new sign-in`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedInPlugin(t, hosted)
    hosted.intercept = ({ url }, response) => url === '/oauth/token' && sendJson(response, status, body)
    hosted.advance(ACCESS_TOKEN_MS)
    await rejection(grantedServices(plugin), 'AUTH_REQUIRED')
    const { signedIn, keyRefused } = await plugin.reaches('needs-auth')
    assert.ok(!signedIn && !keyRefused)
    hosted.intercept = undefined
    await signIn(plugin)
  })
}

for (const [name, fail, cause] of [
  ['an error', (response) => response.writeHead(503).end(), /503/],
  ['a closed connection', (response) => response.destroy(), /connection/],
]) {
  test(`a revocation that meets ${name} signs out with a warning`, async (t) => {
    const hosted = await startHosted(t)
    const plugin = await signedInPlugin(t, hosted)
    hosted.intercept = ({ url }, response) => url === '/oauth/revoke' && fail(response)
    const result = await signOut(plugin)
    assert.equal(result.ok, true)
    assert.match(result.warning, /could not be revoked/)
    assert.match(result.warning, cause)
    assert.ok(!(await plugin.reaches('needs-auth')).signedIn)
    await assertNoLeak(plugin, hosted.issued, result)
  })
}

test('a revocation that works gives no warning, nor does signing out again', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  for (const { ok, warning } of [await signOut(plugin), await signOut(plugin)]) {
    assert.deepEqual([ok, warning], [true, undefined])
  }
  assert.equal(hosted.authority.grants.size, 0)
})
