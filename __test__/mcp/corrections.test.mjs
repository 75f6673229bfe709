// What a corrected value keeps and what it takes with it, and what can be read back.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { rejection, succeeded } from '../support/engine.mjs'
import { approveSignIn, startGuarded } from '../support/guarded.mjs'
import { assertNoLeak, mcpFiles, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'

const TOKEN = 'the-saved-token'
const configureRequest = ({ pluginId, serverName }, values) => ({ pluginId, serverName, values })
const describe = (plugin, values) =>
  plugin.engine.plugins.describe({ channel: 'plugins.configureMcp', request: configureRequest(plugin, values) })
const confirmation = async (plugin, values) => (await describe(plugin, values)).confirmation
/** What the app's own call would lose. A page loses more, since it must not learn whether it guessed an address. */
const preview = (plugin, values) => plugin.engine.plugins.previewSetup(configureRequest(plugin, values))
const NO_LOSS = { lostVariables: [], losesSignIn: false }
const variables = async ({ engine, serverName }) => (await engine.mcp.getServer({ serverName })).server.variables
const savedNames = async (plugin) => (await variables(plugin)).filter(({ saved }) => saved).map(({ name }) => name)

/** A local server that gets `TOKEN`, and `VALUE` in its environment under a name, or in a list of arguments. */
async function localServer(t, place, value) {
  const server = await mockServer(t, 'stdio')
  const [args, env] = Array.isArray(place) ? [place, {}] : [[], { [place]: '${VALUE}' }]
  const main = { ...server.config, args: [...server.config.args, ...args], env: { ...env, TOKEN: '${TOKEN}' } }
  const plugin = await startPlugin(t, mcpFiles({ main }))
  await plugin.configure({ VALUE: value, TOKEN })
  return { ...plugin, server }
}

/** A local server whose manifest declares its settings, each of which it gets under the same name. */
async function declaredServer(t, userConfig) {
  const server = await mockServer(t, 'stdio')
  const env = Object.fromEntries(Object.keys(userConfig).map((name) => [name, `\${user_config.${name}}`]))
  const files = {
    '.claude-plugin/plugin.json': { name: 'sample', userConfig },
    '.mcp.json': { main: { ...server.config, env } },
  }
  return { ...(await startPlugin(t, files)), server }
}

for (const [what, place, before, after] of [
  ['a plain argument', ['--project', '${VALUE}'], 'first', 'second'],
  ['a key in an argument', ['--api-key=${VALUE}'], 'first.key.abc', 'second.key.abc'],
  ['the path of an address', 'API_URL', 'https://one.example/v1', 'https://one.example/v2'],
  ['the password in an address', 'DB_URL', 'postgres://app:first@db.example/x', 'postgres://app:second@db.example/x'],
]) {
  test(`correcting ${what} keeps the other secrets`, async (t) => {
    const plugin = await localServer(t, place, before)
    assert.deepEqual(await preview(plugin, { VALUE: after }), NO_LOSS)
    await plugin.configure({ VALUE: after })
    await plugin.echo()
    const { args, env } = plugin.server.peer
    assert.equal(env.TOKEN, TOKEN)
    assert.ok([...args, ...Object.values(env)].some((text) => text.endsWith(after)))
  })
}

for (const [what, place, before, after] of [
  ['a host after an option', ['--host', '${VALUE}'], 'one', 'two'],
  ['a host after -h', ['-h', '${VALUE}'], 'one', 'two'],
  ['an address joined to its option', ['--api=${VALUE}'], 'https://one.example', 'https://two.example'],
  ['a port', 'DB_URL', 'postgres://db.example:5432/x', 'postgres://db.example:5433/x'],
  ['a host in a query', 'DB_URL', 'postgres://db.example/x?host=one', 'postgres://db.example/x?host=two'],
  ['a host in a connection string', ['${VALUE}'], 'host=one.example.com user=app', 'host=two.example.com user=app'],
]) {
  test(`changing ${what} drops the other secrets, and the confirmation says so first`, async (t) => {
    const plugin = await localServer(t, place, before)
    const { loses, detail } = await confirmation(plugin, { VALUE: after })
    assert.deepEqual(loses, [{ serverName: plugin.serverName, variables: ['TOKEN'], signIn: false }])
    assert.match(detail, /also removes the saved TOKEN/)
    assert.deepEqual(await savedNames(plugin), ['TOKEN', 'VALUE'])
    await plugin.configure({ VALUE: after })
    assert.deepEqual(await plugin.missing(), ['TOKEN'])
  })
}

test('a new address keeps the values that are no secret, and a secret that is given with it', async (t) => {
  const plugin = await declaredServer(t, { API_URL: {}, REGION: {}, FIRST: { sensitive: true }, SECOND_TOKEN: {} })
  await plugin.configure({ API_URL: 'https://one.example', REGION: 'eu', FIRST: TOKEN, SECOND_TOKEN: TOKEN })
  const values = { API_URL: 'https://two.example', FIRST: 'given-again' }
  const asked = await confirmation(plugin, values)
  assert.deepEqual(asked.loses[0].variables, ['SECOND_TOKEN'])
  assert.doesNotMatch(JSON.stringify(asked), /given-again|the-saved-token/)
  await plugin.configure(values)
  await plugin.echo()
  const { REGION, FIRST, SECOND_TOKEN } = plugin.server.peer.env
  assert.deepEqual([REGION, FIRST, SECOND_TOKEN], ['eu', 'given-again', ''])
})

test('a secret does not follow an address that is changed while another part of it is cleared', async (t) => {
  const [old, next] = [await mockServer(t, 'http'), await mockServer(t, 'http')]
  const main = { type: 'http', url: '${ORIGIN}/${TEAM}/mcp', headers: { 'X-Api-Key': '${TOKEN}' } }
  const plugin = await startPlugin(t, mcpFiles({ main }))
  await plugin.configure({ ORIGIN: old.origin, TEAM: 'red', TOKEN })
  await plugin.echo()
  await plugin.configure({ TEAM: null })
  await plugin.configure({ ORIGIN: next.origin, TEAM: 'red' })
  await plugin.echo().catch(() => {})
  assert.equal(next.requests.filter(({ headers }) => headers['x-api-key'] === TOKEN).length, 0)
})

test('correcting one part of an address does not send the new secret to the default of another part', async (t) => {
  const env = { DB_HOST: '${DB_HOST:-shared.example}', DB_PORT: '${DB_PORT}', TOKEN: '${TOKEN}' }
  const plugin = await startMock(t, 'stdio', {}, { config: { env } })
  await plugin.configure({ DB_HOST: 'mine.example', DB_PORT: '5423', TOKEN })
  await plugin.configure({ DB_PORT: '5432', TOKEN })
  await plugin.echo()
  assert.equal(plugin.server.peer.env.DB_HOST, 'mine.example')
})

async function signedIn(t) {
  const server = await startGuarded(t)
  const main = { type: 'http', url: '${ADDRESS}', headers: { 'X-Region': '${REGION:-eu}' } }
  const plugin = await startPlugin(t, mcpFiles({ main }))
  await plugin.configure({ ADDRESS: server.config.url })
  await approveSignIn(plugin)
  return { ...plugin, server }
}

test('correcting a header or the query of the address keeps the sign-in', async (t) => {
  const plugin = await signedIn(t)
  const values = { REGION: 'us', ADDRESS: `${plugin.server.config.url}?tools=all` }
  assert.deepEqual(await preview(plugin, values), NO_LOSS)
  await plugin.configure(values)
  await plugin.echo()
  const { url, headers } = plugin.server.requests.findLast(({ message }) => message?.method === 'tools/call')
  assert.deepEqual([url, headers['x-region'], plugin.server.authority.forms.length], ['/mcp?tools=all', 'us', 1])
})

test('a path outside what was granted drops the sign-in alone, and the confirmation says so first', async (t) => {
  const plugin = await signedIn(t)
  await plugin.configure({ REGION: 'us' })
  const values = { ADDRESS: `${plugin.server.origin}/mcp-other` }
  const { loses, detail } = await confirmation(plugin, values)
  assert.deepEqual(loses, [{ serverName: plugin.serverName, variables: ['REGION'], signIn: true }])
  assert.deepEqual(await preview(plugin, values), { lostVariables: [], losesSignIn: true })
  assert.match(detail, /also removes the saved REGION and your sign-in/)
  await plugin.configure(values)
  assert.ok(!(await plugin.reaches('needs-auth')).signedIn)
  assert.deepEqual(await savedNames(plugin), ['ADDRESS', 'REGION'])
  assert.ok(plugin.server.requests.every(({ url, headers }) => url !== '/mcp-other' || !headers.authorization))
})

test('a confirmation does not cover the loss of a secret that was saved after it', async (t) => {
  const plugin = await declaredServer(t, { API_URL: {}, TOKEN: { sensitive: true } })
  await plugin.configure({ API_URL: 'https://one.example' })
  const values = { API_URL: 'https://two.example' }
  const save = (confirmed) => plugin.engine.plugins.configureMcp(configureRequest(plugin, values), { confirmed })
  const { fingerprint } = await describe(plugin, values)
  await plugin.configure({ TOKEN })
  assert.equal((await rejection(save(fingerprint), 'FORBIDDEN')).details.reason, 'changed')
  assert.deepEqual(await savedNames(plugin), ['API_URL', 'TOKEN'])
  await succeeded(save((await describe(plugin, values)).fingerprint))
  assert.deepEqual(await savedNames(plugin), ['API_URL'])
})

test('null brings back the default of an optional value, and the need for a required one', async (t) => {
  const plugin = await declaredServer(t, { REGION: { default: 'eu' }, TOKEN: { required: true } })
  await plugin.configure({ REGION: 'us', TOKEN })
  assert.match((await confirmation(plugin, { REGION: null })).detail, /Removes: REGION/)
  await plugin.configure({ REGION: null })
  await plugin.configure({ REGION: null })
  await plugin.echo()
  assert.deepEqual([plugin.server.peer.env.REGION, await savedNames(plugin)], ['eu', ['TOKEN']])

  await plugin.configure({ TOKEN: null })
  await plugin.reaches('needs-setup')
  assert.equal((await rejection(plugin.configure({ OTHER: null }), 'INVALID_REQUEST')).details.field, 'values.OTHER')
  assert.deepEqual(await (await plugin.reopen()).missing(), ['TOKEN'])
})

test('clearing an address that has a default drops the secrets of the one that was saved', async (t) => {
  const plugin = await declaredServer(t, { API_URL: { default: 'https://one.example' }, TOKEN: { required: true } })
  await plugin.configure({ API_URL: 'https://two.example', TOKEN })
  await plugin.configure({ API_URL: null })
  assert.deepEqual(await plugin.missing(), ['TOKEN'])
})

test('only a value that holds no secret is read back, also after a restart and while disabled', async (t) => {
  const first = await declaredServer(t, {
    API_KEY: {},
    DB_URL: {},
    NOTE: {},
    PHRASE: { sensitive: true },
    REGION: { default: 'eu' },
  })
  await first.configure({ API_KEY: TOKEN, DB_URL: 'postgres://app:hunter2@db.example/x', PHRASE: 'open', REGION: 'us' })
  await succeeded(first.engine.plugins.disable({ pluginId: first.pluginId }))
  const plugin = await first.reopen()
  assert.deepEqual(await variables(plugin), [
    { name: 'API_KEY', saved: true },
    { name: 'DB_URL', saved: true },
    { name: 'NOTE', saved: false },
    { name: 'PHRASE', saved: true },
    { name: 'REGION', saved: true, value: 'us' },
  ])
  await assertNoLeak(plugin, [TOKEN, 'hunter2'])
})
