// Every later version must open these stores and find them whole. If this fails, add a migration; do not remake a store.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { test } from 'node:test'
import { ACCESS_TOKEN, KEY, SERVICE_PORT } from '../fixtures/store-v1/facts.mjs'
import { defer, startEngine, succeeded, writeTree } from '../support/engine.mjs'
import { NEEDS_POWERSHELL, NEEDS_PYTHON, NEEDS_UNIX_FILES } from '../support/needs.mjs'
import { PATIENT, probe } from '../support/revisions.mjs'
import { copyOfStore, databaseRows, KEEP_RUNS } from '../support/stored.mjs'

async function openCopy(t, schema, local) {
  const dataDir = copyOfStore(t, `store-v${schema}`)
  const { engine } = await startEngine(t, { dataDir, secretKey: KEY, limits: { ...PATIENT, ...KEEP_RUNS } })
  await engine.mcp.listTools({ waitMs: 60_000 })
  return { engine, data: path.join(dataDir, 'data', local.id.replace('user.', '')) }
}

/** `value` without the fields that later versions have added to `known`. */
function limitedTo(known, value) {
  if (Array.isArray(value)) return value.map((item, index) => limitedTo(known?.[index], item))
  if (!known || !value || typeof value !== 'object') return value
  return Object.fromEntries(Object.keys(known).map((key) => [key, limitedTo(known[key], value[key])]))
}

for (const schema of [1, 2, 3]) {
  const REPORTED = JSON.parse(
    fs.readFileSync(new URL(`../fixtures/store-v${schema}/reported.txt`, import.meta.url), 'utf8'),
  )
  const [local, hosted] = REPORTED
  // The first release chose cmd for this hook on Windows.
  const NEEDS_ITS_SHELL = schema === 1 ? {} : NEEDS_POWERSHELL

  test(`a store of schema ${schema} lists what it listed when it was written`, async (t) => {
    const { engine, data } = await openCopy(t, schema, local)
    assert.deepEqual(limitedTo(REPORTED, (await engine.plugins.list()).plugins), REPORTED)
    assert.equal(fs.readFileSync(path.join(data, 'notes.txt'), 'utf8'), 'kept')
    const skillsOf = async (agentId) => (await engine.skills.list({ agentId })).skills.map(({ name }) => name)
    assert.deepEqual([await skillsOf('writer'), await skillsOf('other')], [['greet'], []])
  })

  test(
    `both revisions in a store of schema ${schema} run, each with its own selection and secret`,
    NEEDS_ITS_SHELL,
    async (t) => {
      const { engine } = await openCopy(t, schema, local)
      const pluginId = local.id
      for (const [version, context] of Object.entries({ two: ['saw hi'], one: [] })) {
        assert.match((await engine.skills.read({ pluginId, name: 'greet' })).content, new RegExp(`\n${version}\n$`))
        assert.equal((await probe(engine, pluginId)).token, `token-${version}`)
        const { contributions } = await engine.sessions.acceptInput({
          sessionId: 'new',
          messageId: version,
          prompt: 'hi',
        })
        assert.deepEqual(
          contributions.map(({ content }) => content),
          context,
        )
        await succeeded(engine.plugins.rollback({ pluginId }))
      }
    },
  )

  test(
    `the journal of a store of schema ${schema} gives its context, repeats no hook, and can retry the failed one`,
    NEEDS_ITS_SHELL,
    async (t) => {
      const { engine, data } = await openCopy(t, schema, local)
      const [failed, completed] = local.userPlugin.diagnostics
      const again = await engine.sessions.acceptInput({ sessionId: 'session', messageId: 'hello', prompt: 'hello' })
      const { id: pluginId, userPlugin } = local
      assert.deepEqual(again.contributions, [
        { pluginId, digest: userPlugin.digest, invocationId: completed.invocationId, content: 'saw hello' },
      ])
      writeTree(data, { mended: '' })
      await engine.plugins.retryHook({ pluginId, invocationId: failed.invocationId })
      const { contributions } = await engine.sessions.getContext({ sessionId: 'session', messageId: 'fail' })
      assert.equal(contributions[0].content, 'saw fail')
    },
  )

  test(`the sign-in in a store of schema ${schema} is still used`, async (t) => {
    const service = http.createServer()
    await once(service.listen(SERVICE_PORT, '127.0.0.1'), 'listening')
    defer(t, () => service.close().closeAllConnections())
    const { engine } = await openCopy(t, schema, local)
    const requested = once(service, 'request')
    await succeeded(engine.plugins.enable({ pluginId: hosted.id }))
    const [request] = await requested
    assert.equal(request.headers.authorization, `Bearer ${ACCESS_TOKEN}`)
  })
}

test('a pasted server in a store of schema 3 has its values, and its tools without a start', async (t) => {
  // The list was saved by an engine that offered no roots, and it holds only for such an engine.
  const { engine } = await startEngine(t, { dataDir: copyOfStore(t, 'store-v3'), secretKey: KEY, mcpRoots: false })
  const { id: pluginId } = (await engine.plugins.list()).plugins.at(-1)
  await succeeded(engine.plugins.enable({ pluginId }))
  const { server } = await engine.mcp.getServer({ serverName: `${pluginId}.pasted` })
  assert.deepEqual([server.state, server.tools.map(({ name }) => name)], ['idle', ['echo', 'remembered']])
  assert.deepEqual(server.variables, [
    { name: 'X_KEY', saved: true },
    { name: 'X_REGION', saved: true, value: 'north' },
  ])
})

test('a migration leaves a backup, until the user deletes something that it holds', NEEDS_PYTHON, async (t) => {
  const dataDir = copyOfStore(t, 'store-v1')
  const before = databaseRows(path.join(copyOfStore(t, 'store-v1'), 'engine.db'))
  const { engine } = await startEngine(t, { dataDir, secretKey: KEY, limits: KEEP_RUNS })
  const backup = path.join(dataDir, 'engine.db.backup')
  assert.deepEqual(databaseRows(backup), before)
  await engine.sessions.delete({ sessionId: 'session' })
  assert.equal(fs.existsSync(backup), false)
})

test(
  'a store of schema 3 has its marketplace, and its switch, scope and exclusion still hold',
  NEEDS_UNIX_FILES,
  async (t) => {
    const { engine } = await startEngine(t, { dataDir: copyOfStore(t, 'store-v3'), secretKey: KEY })
    const { id } = (await engine.plugins.list()).plugins.find(({ name }) => name === 'listed')
    const { entries } = await engine.marketplaces.list({ query: 'listed' })
    assert.deepEqual([entries.length, entries[0].installedAs], [1, id])
    const skills = async (place) =>
      (await engine.skills.list(place)).skills.filter(({ pluginId }) => pluginId === id).map(({ name }) => name)
    assert.deepEqual(await skills({ cwd: '/projects/a' }), ['on'])
    for (const place of [{}, { cwd: '/projects/private' }, { cwd: '/projects/a', sessionId: 'without' }]) {
      assert.deepEqual(await skills(place), [])
    }
  },
)
