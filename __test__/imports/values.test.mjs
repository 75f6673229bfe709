import assert from 'node:assert/strict'
import os from 'node:os'
import { test } from 'node:test'
import { ALL, inspect, install, rejection, tempDir } from '../support/engine.mjs'
import { addServer, pasted, pastedServer, startLocal, startReviewer, TOKEN } from '../support/imports.mjs'
import { remoteEngine, userWithoutBus } from '../support/keyring.mjs'
import { assertNoLeak } from '../support/mcp.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'

const pick = (values, names) => Object.fromEntries(Object.keys(names).map((name) => [name, values[name]]))

test('values and arguments reach a local server as they were written', async (t) => {
  const { engine, source, processOf } = await startLocal(t)
  const env = { LINES: 'a\nb', PADDED: ' a ', WIDE: 'é 日 😀', SIGNS: 'pa$$w%rd$1 `a` "b" \\', EMPTY: '', KEY: 'one' }
  const args = ['', 'a b', '$5', '50%', '--key', 'two', '--key=three', 'db://me:p@ss@host/a', '{"token": "a b"}', TOKEN]
  const seen = await processOf(await addServer(engine, source({ ...env, COUNT: 3, ON: true }, ...args, 8080)))
  assert.deepEqual(pick(seen.env, env), env)
  assert.deepEqual([seen.env.COUNT, seen.env.ON, seen.args], ['3', 'true', [...args, '8080']])
})

for (const transport of ['http', 'sse']) {
  test(`an address and its headers reach an ${transport} server as they were written`, async (t) => {
    const { engine } = await startReviewer(t)
    const server = await mockServer(t, transport)
    const target = `/${TOKEN}/mcp?key=a%2Fb+c&view=all`
    const headers = { authorization: 'Basic YTpi', 'x-token': 'other', 'x-team': 'blue' }
    const entry = { type: transport, url: server.origin + target, headers }
    await (await addServer(engine, pastedServer(entry))).echo()
    assert.deepEqual([server.requests[0].url, pick(server.requests[0].headers, headers)], [target, headers])
  })
}

test('a bare address reaches a tool call', async (t) => {
  const { engine } = await startReviewer(t)
  await (await addServer(engine, pasted((await mockServer(t, 'http')).config.url))).echo()
})

test("the home folder is filled in, and the host's other variables are asked for", async (t) => {
  const { engine, source, processOf } = await startLocal(t)
  const handle = await addServer(engine, source({ WHO: '$LANG' }, '~/a', '${userHome}/b', '$HOME/c'))
  assert.deepEqual(await handle.missing(), ['LANG'])
  await handle.configure({ LANG: 'mine' })
  const { args, env } = await processOf(handle)
  assert.deepEqual([args, env.WHO], [['a', 'b', 'c'].map((name) => `${os.homedir()}/${name}`), 'mine'])
})

test('a blank that was left for the reader is asked for, and never saved', async (t) => {
  const { review } = await startReviewer(t)
  const blanks = ['<YOUR_KEY>', 'your-api-key', 'YOUR_API_KEY', 'token goes here', 'sk-...', 'xxxxxxxx', '{{key}}']
  for (const [entry, name] of [
    ...blanks.map((KEY) => [{ command: 'node', env: { KEY } }, 'KEY']),
    [{ command: 'node', args: ['a.js', '/path/to/folder'] }, 'LOCAL_PATH'],
    [{ command: 'node', args: ['a.js', '--team', '<team>'] }, 'TEAM'],
    [{ url: 'https://notes.example/mcp', headers: { Authorization: 'Bearer <token>' } }, 'TOKEN'],
  ]) {
    const { suppliedVariables, package: found } = await review(pastedServer(entry))
    assert.deepEqual([found.mcpServers[0].requiredVariables, suppliedVariables], [[name], undefined], name)
  }
})

test('a blank with spaces on a command line is one blank, or else an error', async (t) => {
  const { review } = await startReviewer(t)
  const outcome = await review(pasted('npx notes --api-key <your key>')).catch((error) => error)
  if (outcome.code) return assert.equal(outcome.code, 'INVALID_MANIFEST')
  assert.deepEqual(outcome.package.mcpServers[0].args, ['notes', '--api-key', '${API_KEY}'])
  assert.equal(outcome.suppliedVariables, undefined)
})

test('only harmless values can be read back', async (t) => {
  const { engine, source, review } = await startLocal(t)
  const text = source({ API_KEY: 'sesame', DB_URL: 'db://me:sesame@host', LOG_LEVEL: 'debug', VERBOSE: 'true' })
  assert.deepEqual((await review(text)).suppliedVariables, { main: ['API_KEY', 'DB_URL', 'LOG_LEVEL', 'VERBOSE'] })
  const { serverName } = await addServer(engine, text)
  assert.deepEqual((await engine.mcp.getServer({ serverName })).server.variables, [
    { name: 'API_KEY', saved: true },
    { name: 'DB_URL', saved: true },
    { name: 'LOG_LEVEL', saved: true, value: 'debug' },
    { name: 'VERBOSE', saved: true, value: 'true' },
  ])
})

test('a value that setup could not hold is refused at review', async (t) => {
  const { review, source } = await startLocal(t)
  const { message } = await rejection(review(source({ KEY: 'a'.repeat(16 * 1024 + 1) })), 'INVALID_MANIFEST')
  assert.match(message, /`KEY` is over 16 KiB/)
})

test(
  'with no keyring, a text that has a secret installs nothing, and one that has none installs',
  NEEDS_LINUX,
  async (t) => {
    const dataDir = tempDir(t)
    const engine = await remoteEngine(t, userWithoutBus(t), dataDir)
    const { operationId } = await inspect(engine, pastedServer({ command: 'node', env: { TOKEN } }))
    // The second try shows that the package is still prepared.
    for (let tries = 0; tries < 2; tries++) {
      const { result } = await engine.plugins.installUser({ operationId, selection: ALL })
      assert.equal(result.code, 'SECRET_STORE_UNAVAILABLE')
      await assertNoLeak({ engine, events: [], dataDir }, [TOKEN], result)
    }
    assert.deepEqual((await engine.plugins.list()).plugins, [])
    await install(engine, pastedServer({ command: 'node', env: { TOKEN: '<token>' } }))
  },
)
