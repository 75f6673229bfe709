// A secret or a sign-in that was given for one address never reaches another.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { succeeded, until } from '../support/engine.mjs'
import { beginSignIn, browse, consent, hostedFiles, signedInPlugin, startHosted } from '../support/hosted.mjs'
import { startMock, startPlugin } from '../support/mcp.mjs'
import { never } from '../support/mcp-server.mjs'

async function configuredServer(t, values) {
  const env = Object.fromEntries(Object.keys(values).map((name) => [name, `\${${name}}`]))
  const plugin = await startMock(t, 'stdio', {}, { config: { env } })
  await plugin.configure(values)
  await plugin.reaches('running')
  return plugin
}

const ADDRESSES = {
  API_URL: ['https://one.example', 'https://two.example'],
  DB_URL: ['db://one.example/a', 'db://one.example/a?host=two.example'],
  PGHOST: ['one', 'two'],
  KEYCLOAK: ['one.example.com', 'two.example.com'],
  CLUSTER: ['a.example:9092,b.example:9092', 'c.example:9092,b.example:9092'],
  BACKEND: ['one.example:8080', 'two.example:8080'],
}
for (const [name, [before, after]] of Object.entries(ADDRESSES)) {
  test(`changing ${name} in a local server's environment drops its other secrets`, async (t) => {
    const plugin = await configuredServer(t, { [name]: before, TOKEN: 'first-token' })
    await plugin.configure({ [name]: after })
    assert.deepEqual([(await plugin.status()).state, await plugin.missing()], ['needs-setup', ['TOKEN']])
    await plugin.configure({ TOKEN: 'second-token' })
    await plugin.reaches('running')
    const sent = new Set(plugin.server.peers.map(({ env }) => `${env[name]} ${env.TOKEN}`))
    assert.deepEqual([...sent], [`${before} first-token`, `${after} second-token`])
  })
}

test('changing a value that is no address keeps the others', async (t) => {
  const before = { MODEL: 'gpt-4.1', TEMPERATURE: '0.2', LOG_FILE: 'a.log', TRANSPORT: 'one', A_PAT: 'pat.a.b' }
  const after = { MODEL: 'gpt-5.1', TEMPERATURE: '0.7', LOG_FILE: 'b.log', TRANSPORT: 'two', A_PAT: 'pat.c.d' }
  const plugin = await configuredServer(t, { API_URL: 'https://one.example', TOKEN: 'kept', ...before })
  await plugin.configure(after)
  await plugin.echo()
  const { API_URL, TOKEN, MODEL } = plugin.server.peer.env
  assert.deepEqual([API_URL, TOKEN, MODEL], ['https://one.example', 'kept', 'gpt-5.1'])
})

for (const [name, before, after] of [
  ['WHO', 'jon@example.com', 'john@example.com'],
  ['OUTPUT', 'a.txt', 'notes.v2.txt'],
  ['START', '09:00', '10:30'],
  ['BUNDLE_ID', 'com.acme.one', 'com.acme.two'],
  ['DB_URL', 'db://one.example/a?sslmode=disable', 'db://one.example/a?sslmode=require'],
]) {
  test(`changing ${before} to ${after} keeps the other secrets`, async (t) => {
    const plugin = await configuredServer(t, { [name]: before, TOKEN: 'kept' })
    await plugin.configure({ [name]: after })
    assert.deepEqual(await plugin.missing(), [])
  })
}

for (const order of [
  ['configure', 'signIn'],
  ['signIn', 'configure'],
]) {
  test(`a token never reaches a new address when ${order.join(' and ')} are called together`, async (t) => {
    const [old, next] = [await startHosted(t), await startHosted(t)]
    const plugin = await startPlugin(t, hostedFiles('${ADDRESS}'))
    await plugin.configure({ ADDRESS: old.url })
    await plugin.reaches('needs-auth')
    const start = { configure: () => plugin.configure({ ADDRESS: next.url }), signIn: () => beginSignIn(plugin) }
    const calls = Object.fromEntries(order.map((name) => [name, start[name]().catch(() => undefined)]))
    assert.ok(await calls.configure)
    const authorizationUrl = await calls.signIn
    // The callback's listener is closed if the sign-in was ended by the change.
    if (authorizationUrl) await browse(await consent(authorizationUrl)).catch(() => {})
    await succeeded(plugin.engine.mcp.restart({ serverName: plugin.serverName }))
    await plugin.reaches(order[0] === 'configure' ? 'running' : 'needs-auth')
    const tokens = next.requests.map(({ headers }) => headers.authorization?.replace('Bearer ', ''))
    assert.deepEqual(
      tokens.filter((token) => old.issued.includes(token)),
      [],
    )
  })
}

test('a disable does not wait for a sign-out whose revocation hangs', async (t) => {
  const hosted = await startHosted(t)
  const plugin = await signedInPlugin(t, hosted)
  const { engine, pluginId, serverName } = plugin
  hosted.intercept = ({ url }) => url === '/oauth/revoke' && never()
  const signingOut = engine.mcp.signOut({ serverName })
  const revocation = await until(() => hosted.requestsTo('/oauth/revoke')[0])
  assert.equal((await succeeded(engine.plugins.disable({ pluginId }))).enabled, false)
  assert.equal(revocation.closed, undefined)
  await succeeded(signingOut)
  assert.deepEqual(await plugin.status(), { serverId: serverName, enabled: false, running: false, state: 'stopped' })
})
