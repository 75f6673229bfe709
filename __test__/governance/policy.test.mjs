import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, inspect, install, rejection, startEngine } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { mockServer } from '../support/mcp-server.mjs'
import { under } from '../support/review.mjs'
import { zipSource } from '../support/zip.mjs'
import { sample, startHost } from './support.mjs'

async function startWithGit(t) {
  const git = await startGitServer(t)
  return Object.assign(await startHost(t, { network: git.network }), { git })
}

test('a policy that cannot be read is refused', async (t) => {
  const policies = [
    { denySources: ['https://127.0.0.1/*'] },
    { allowSources: [''] },
    { denyDigests: ['abc'] },
    { deny: ['skills'] },
    { denySource: ['local'] },
  ]
  for (const policy of policies) await rejection(startEngine(t, { policy }), 'INVALID_REQUEST')
})

test('sources match by whole path parts, a denial wins, and a refused one is never contacted', async (t) => {
  const app = await startWithGit(t)
  const { origin, requests } = app.git
  await app.restart({ policy: { allowSources: [`${origin}/acme`], denySources: [`${origin}/acme/old`] } })
  const paths = ['acme-labs/tools', 'acme/old', 'acme/OLD.git', 'acme/%6fld', 'acme/../other/tools']
  const sources = [
    ...paths.map((path) => ({ kind: 'git', url: `${origin}/${path}` })),
    { kind: 'archive', url: `${origin}/other/tools.zip` },
    { kind: 'config', text: 'node server.js' },
    directorySource(t, sample()),
    zipSource(t, sample()),
  ]
  for (const source of sources) {
    await rejection(inspect(app.engine, source), 'POLICY_DENIED')
    if (source.kind !== 'config') {
      await rejection(app.engine.marketplaces.add({ source, requestId: 'r' }), 'POLICY_DENIED')
    }
  }
  assert.deepEqual(requests, [])
  await install(app.engine, app.git.repository('acme/older', sample()).source)
})

test('a redirect to a refused address is not followed', async (t) => {
  const app = await startWithGit(t)
  const { origin, requests } = app.git
  app.git.redirect('/acme/moved.git', app.git.repository('other/tools', sample()).url)
  app.git.redirect('/acme/files', `${origin}/other`)
  await app.restart({ policy: { allowSources: [`${origin}/acme`] } })
  await rejection(inspect(app.engine, { kind: 'git', url: `${origin}/acme/moved.git` }), 'POLICY_DENIED')
  await rejection(inspect(app.engine, { kind: 'archive', url: `${origin}/acme/files/a.zip` }), 'POLICY_DENIED')
  assert.ok(requests.every(({ url }) => url.startsWith('/acme/')))
})

test('a plugin that came through a redirect is stopped when its real source is denied', async (t) => {
  const app = await startWithGit(t)
  app.git.redirect('/acme/moved.git', app.git.repository('other/tools', sample()).url)
  await install(app.engine, { kind: 'git', url: `${app.git.origin}/acme/moved.git` })
  await app.restart({ policy: { denySources: [`${app.git.origin}/other`] } })
  assert.deepEqual(await app.skills(), [])
})

test("a saved catalogue's entries are judged by their own sources", async (t) => {
  const app = await startWithGit(t)
  const { url } = app.git.repository('other/tools', sample())
  const plugins = [
    { name: 'inside', source: './inside' },
    { name: 'outside', source: { source: 'url', url } },
  ]
  const files = { '.claude-plugin/marketplace.json': { name: 'shop', plugins }, ...under('inside', sample()) }
  await app.engine.marketplaces.add({ source: app.git.repository('acme/shop', files).source, requestId: 'r' })
  const before = (await app.engine.marketplaces.list({})).entries
  await app.restart({ policy: { allowSources: [`${app.git.origin}/acme`] } })
  const [inside, outside] = (await app.engine.marketplaces.list({})).entries
  assert.match(outside.unavailable, /policy/)
  await rejection(inspect(app.engine, before[1].source), 'POLICY_DENIED')
  await install(app.engine, inside.source)

  await app.restart({ policy: { allowSources: [] } })
  const { marketplaces, entries } = await app.engine.marketplaces.list({})
  assert.match(marketplaces[0].error, /policy/)
  assert.deepEqual(entries, [])
  await rejection(app.engine.marketplaces.refresh({ marketplaceId: marketplaces[0].id }), 'POLICY_DENIED')
})

test('an installed plugin that is stopped says why, decides nothing, and returns when the policy goes', async (t) => {
  const app = await startWithGit(t)
  const { id: pluginId, userPlugin } = await install(app.engine, app.git.repository('acme/a', sample()).source)
  for (const policy of [{ denySources: [app.git.origin] }, { denyDigests: [userPlugin.digest.toUpperCase()] }]) {
    await app.restart({ policy, onGuardFailure: 'deny' })
    assert.match((await app.plugin(pluginId)).activationError, /policy/)
    assert.equal((await app.engine.plugins.enable({ pluginId })).result.code, 'POLICY_DENIED')
    await rejection(app.engine.skills.read({ pluginId, name: 'one' }), 'POLICY_DENIED')
    assert.deepEqual([(await app.send()).blocked, await app.decision()], [undefined, 'pass'])
  }
  await app.restart({ policy: { allowSources: ['local'] } })
  app.git.reset()
  assert.match((await app.engine.plugins.checkUpdates({})).updates[0].error, /policy/)
  await rejection(app.engine.plugins.reviewUpdate({ pluginId, requestId: 'r' }), 'POLICY_DENIED')
  assert.deepEqual(app.git.requests, [])
  await app.restart()
  assert.equal(await app.decision({ cwd: app.cwd }), 'deny')
})

test('an update leads away from a denied version, and no rollback leads back', async (t) => {
  const app = await startHost(t)
  const pluginId = await app.add()
  await app.restart({ policy: { denyDigests: [(await app.plugin(pluginId)).userPlugin.digest] } })
  await assert.rejects(app.add(), /policy/)
  await app.add(sample({}, { version: '2.0.0' }), { pluginId })
  assert.equal((await app.plugin(pluginId)).userPlugin.previousDigest, undefined)
  assert.equal((await app.engine.plugins.rollback({ pluginId })).result.code, 'POLICY_DENIED')
  assert.deepEqual(await app.skills(), ['one', 'two'])
})

test('a denied kind never starts and says why, while the rest of the plugin works', async (t) => {
  const [local, remote] = [await mockServer(t, 'stdio'), await mockServer(t, 'sse')]
  const policy = { deny: ['hooks', 'stdio', 'remote'] }
  const app = await startHost(t, { policy, mcpStart: 'eager', onGuardFailure: 'deny' })
  const id = await app.add(sample({ '.mcp.json': { mcpServers: { local: local.config, remote: remote.config } } }))
  const { mcpServers, userPlugin } = await app.plugin(id)
  assert.equal(userPlugin.withheldByPolicy.length, 3)
  for (const { serverId: serverName, lastError } of mcpServers) {
    assert.match(lastError, /policy/)
    await app.engine.mcp.restart({ serverName }).catch(() => {})
    await rejection(app.engine.mcp.callTool({ serverName, name: 'echo' }), 'POLICY_DENIED')
  }
  await assert.rejects(app.engine.mcp.signIn({ serverName: `${id}.remote` }))
  assert.deepEqual([local.peers, remote.requests], [[], []])
  assert.deepEqual([await app.skills(), await app.decision({ cwd: app.cwd })], [['one', 'two'], 'pass'])
})
