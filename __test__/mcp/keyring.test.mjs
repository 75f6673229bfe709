import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, install, rejection, succeeded, tempDir } from '../support/engine.mjs'
import { beginSignIn, grantedServices, hostedFiles, signIn, startHosted } from '../support/hosted.mjs'
import { NEEDS_KEYRING, remoteEngine, startKeyring, userWithoutBus } from '../support/keyring.mjs'
import { assertNoLeak, mcpFiles, serverHandle } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'

const SECRET = 'sk-live-keyring-0123'
const count = (calls, pattern) => calls.filter((call) => pattern.test(call)).length

/** A plugin with a server `open` that needs no secret, and one that does for each of `names`. */
async function setUp(t, env, names = ['main']) {
  const server = await mockServer(t, 'http')
  const dataDir = tempDir(t)
  const locked = names.map((name) => [name, { ...server.config, bearer_token_env_var: 'TOKEN' }])
  const files = mcpFiles({ open: server.config, ...Object.fromEntries(locked) })
  const app = {
    server,
    dataDir,
    events: [],
    engine: await remoteEngine(t, env, dataDir),
    handle: (name) => serverHandle(app.engine, app.pluginId, name),
    save: async () =>
      (await app.engine.plugins.configureMcp({ pluginId: app.pluginId, serverName: 'main', values: { TOKEN: SECRET } }))
        .result,
    async restart(next = env) {
      await app.engine.close()
      app.engine = await remoteEngine(t, next, dataDir)
    },
  }
  app.pluginId = (await install(app.engine, directorySource(t, files))).id
  return app
}

test('with no keyring, saving is SECRET_STORE_UNAVAILABLE and servers without secrets work', NEEDS_LINUX, async (t) => {
  const app = await setUp(t, userWithoutBus(t))
  const { code, error } = await app.save()
  assert.deepEqual([code, /secretKey/.test(error)], ['SECRET_STORE_UNAVAILABLE', true])
  await assertNoLeak(app, [SECRET], error)
  await app.restart()
  await app.handle('open').echo()
  assert.deepEqual(await app.handle('main').missing(), ['TOKEN'])
})

test('with no keyring, a sign-in is refused before the user is sent to a browser', NEEDS_LINUX, async (t) => {
  const engine = await remoteEngine(t, userWithoutBus(t), tempDir(t))
  const { id } = await install(engine, directorySource(t, hostedFiles((await startHosted(t)).url)))
  await rejection(beginSignIn({ engine, ...serverHandle(engine, id) }), 'SECRET_STORE_UNAVAILABLE')
})

test('one key is made at the first save, and read once for five servers', NEEDS_KEYRING, async (t) => {
  const keyring = await startKeyring(t)
  const names = ['a', 'b', 'c', 'd', 'e']
  const app = await setUp(t, keyring.env, names)
  await app.handle('open').echo()
  assert.deepEqual(await keyring.calls(), [])

  await Promise.all(names.map((name) => app.handle(name).configure({ TOKEN: SECRET })))
  const saving = await keyring.calls()
  assert.equal(count(saving, /CreateItem|SetSecret/), 1)
  await app.restart()
  for (const name of names) await app.handle(name).echo()
  assert.equal(app.server.requests.findLast(({ message }) => message).headers.authorization, `Bearer ${SECRET}`)
  assert.equal(count((await keyring.calls()).slice(saving.length), /GetSecret/), 1)
  await assertNoLeak(app, [SECRET])
})

test('each data folder has its own key, and a sign-in is kept under it', NEEDS_KEYRING, async (t) => {
  const [keyring, hosted] = [await startKeyring(t), await startHosted(t)]
  const [first, second] = [await setUp(t, keyring.env), await setUp(t, keyring.env)]
  const { id } = await install(first.engine, directorySource(t, hostedFiles(hosted.url)))
  await signIn({ engine: first.engine, ...serverHandle(first.engine, id) })
  assert.equal((await second.save()).ok, true)
  assert.equal(count(await keyring.calls(), /CreateItem/), 2)
  await first.restart()
  assert.deepEqual(await grantedServices(serverHandle(first.engine, id)), ['personal'])
})

test('a keyring that lost the key means setup again; one that is away loses nothing', NEEDS_KEYRING, async (t) => {
  const app = await setUp(t, (await startKeyring(t)).env)
  await app.save()
  await app.restart(userWithoutBus(t))
  await app.handle('open').echo()
  assert.match((await app.handle('main').reaches('needs-setup')).lastError, /keyring/)
  await app.restart()
  await app.handle('main').echo()

  await app.restart((await startKeyring(t)).env)
  await app.handle('main').reaches('needs-setup')
  assert.deepEqual(await app.handle('main').missing(), ['TOKEN'])
  await app.save()
  await app.handle('main').echo()
})

test("the keyring's refusal lasts until the user retries, and replaces no key", NEEDS_KEYRING, async (t) => {
  const keyring = await startKeyring(t)
  const names = ['main', 'b', 'c']
  const app = await setUp(t, keyring.env, names)
  for (const name of names) await app.handle(name).configure({ TOKEN: SECRET })
  // With no display, the unlock prompt counts as dismissed.
  keyring.lock()
  const before = (await keyring.calls()).length
  const since = async (pattern) => count((await keyring.calls()).slice(before), pattern)
  await app.restart()
  for (const name of names) await app.handle(name).reaches('needs-setup')
  await rejection(app.handle('main').call('echo'), 'SERVER_UNAVAILABLE')
  assert.equal(await since(/^Prompt$/), 1)

  await app.engine.mcp.restart({ serverName: app.handle('main').serverName })
  await app.handle('main').reaches('needs-setup')
  assert.deepEqual([await since(/^Prompt$/), await since(/CreateItem|SetSecret/)], [2, 0])
})

test('a keyring that never answers holds up only the servers that need it', NEEDS_KEYRING, async (t) => {
  const keyring = await startKeyring(t)
  const app = await setUp(t, keyring.env)
  await app.save()
  keyring.daemon.kill('SIGSTOP')
  await app.restart()
  await app.handle('open').echo()
  await succeeded(app.engine.plugins.disable({ pluginId: app.pluginId }))
  await succeeded(app.engine.plugins.enable({ pluginId: app.pluginId }))
  await app.restart()
  assert.equal((await app.handle('main').status()).state, 'starting')
  keyring.daemon.kill('SIGCONT')
  await app.handle('main').echo()
})
