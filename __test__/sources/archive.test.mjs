import assert from 'node:assert/strict'
import { createHash, randomBytes, randomUUID } from 'node:crypto'
import { test } from 'node:test'
import { inspect, install, pluginFiles, rejection, skillFile } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { bundleManifest } from '../support/imports.mjs'
import { browse, filesUnder, foldersIn, reviewUpdate, startWithGit, under } from '../support/review.mjs'
import { zipBytes } from '../support/zip.mjs'

const SIGNATURE = 'Qv7Lm2Xc9Rt4Hb8Nw3Zk6Jd'
const sha256Of = (bytes) => createHash('sha256').update(bytes).digest('hex')
const release = (version, name = 'sample') => pluginFiles({ 'skills/a/SKILL.md': skillFile('a') }, { name, version })
const ZIP = zipBytes(release('1.0.0'), { folder: 'sample-1.0.0' })

/** Serves `body`, or what that function gives, at `path`. Returns its source. */
function serve(server, path, body, status = 200, headers = {}) {
  server.intercept(
    ({ url }) => url.split('?')[0] === path.split('?')[0],
    (_request, response) => response.writeHead(status, headers).end(typeof body === 'function' ? body() : body),
  )
  return { kind: 'archive', url: server.origin + path }
}

test('a download installs, and the review gives its checksum', async (t) => {
  const { engine, server } = await startWithGit(t)
  const [source, sha256] = [serve(server, '/sample.zip', ZIP), sha256Of(ZIP)]
  for (const given of [undefined, sha256, sha256.toUpperCase(), ` sha256:${sha256}\n`]) {
    assert.deepEqual((await inspect(engine, { ...source, sha256: given })).source, { ...source, sha256 })
  }
  await install(engine, { ...source, url: `<${source.url}#top>.` })
  assert.equal((await engine.skills.list({})).skills.length, 1)
})

test('a wrong checksum is found before the archive is read, and leaves nothing', async (t) => {
  const { engine, server, dataDir } = await startWithGit(t)
  const source = { ...serve(server, '/sample.zip', 'not a ZIP'), sha256: sha256Of(ZIP) }
  const { details } = await rejection(inspect(engine, source), 'INVALID_ARCHIVE')
  assert.deepEqual([details.expected, details.actual], [source.sha256, sha256Of('not a ZIP')])
  assert.deepEqual(foldersIn(dataDir, 'staging').flatMap(filesUnder), [])
})

test('a malformed request connects to nothing', async (t) => {
  const { engine, server } = await startWithGit(t)
  const { url } = serve(server, '/sample.zip', ZIP)
  for (const fields of [
    { sha256: 'abc' },
    { url: url.replace('https', 'http') },
    { url: url.replace('//', `//ada:${SIGNATURE}@`) },
    { kind: 'git', sha256: sha256Of(ZIP) },
  ]) {
    const error = await rejection(inspect(engine, { kind: 'archive', url, ...fields }), 'INVALID_REQUEST')
    assert.ok(!error.message.includes(SIGNATURE))
  }
  assert.deepEqual(server.requests, [])
})

test('a redirect is followed, and the address that was given is the one kept', async (t) => {
  const { engine, server } = await startWithGit(t)
  const { url: location } = serve(await startGitServer(t), `/blob?sig=${SIGNATURE}`, ZIP)
  const source = serve(server, '/sample.zip', '', 302, { location })
  assert.equal((await inspect(engine, source)).source.url, source.url)
})

test('no failure quotes a signed query, or asks for Git credentials', async (t) => {
  const gitCredentials = t.mock.fn()
  const { engine, server, events } = await startWithGit(t, {
    handlers: { gitCredentials },
    limits: { archiveBytes: 10_000 },
    policy: { denySources: ['https://127.0.0.1:1'] },
  })
  const signed = (name, ...answer) => serve(server, `/${name}.zip?sig=${SIGNATURE}`, ...answer)
  const redirect = (name, to) => signed(name, '', 302, { location: `${to}?sig=${SIGNATURE}` })
  server.intercept(
    ({ url }) => url.startsWith('/dropped'),
    (_request, response) => response.destroy(),
  )
  for (const [source, code] of [
    [signed('expired', '', 403), 'AUTH_REQUIRED'],
    [signed('locked', '', 401), 'AUTH_REQUIRED'],
    [signed('gone', '', 404), 'SOURCE_UNAVAILABLE'],
    [signed('dropped'), 'SOURCE_UNAVAILABLE'],
    [signed('page', '<html>Sign in</html>'), 'INVALID_ARCHIVE'],
    [signed('empty', zipBytes({ 'a.txt': 'a' })), 'PACKAGE_NOT_FOUND'],
    [signed('large', randomBytes(20_000)), 'LIMIT_EXCEEDED'],
    [{ ...signed('changed', ZIP), sha256: sha256Of('') }, 'INVALID_ARCHIVE'],
    [redirect('loop', '/loop.zip'), 'SOURCE_UNAVAILABLE'],
    [redirect('plain', `http://127.0.0.1:${server.port}/a.zip`), 'SOURCE_UNAVAILABLE'],
    [redirect('denied', 'https://127.0.0.1:1/a.zip'), 'POLICY_DENIED'],
  ]) {
    const { message, details } = await rejection(inspect(engine, source), code)
    assert.doesNotMatch(JSON.stringify([message, details, events]), new RegExp(SIGNATURE))
  }
  assert.equal(gitCredentials.mock.callCount(), 0)
})

test('a silent download times out, and can be cancelled', async (t) => {
  const { engine, server } = await startWithGit(t, { limits: { stallMs: 1500 } })
  const [source, requestId] = [{ kind: 'archive', url: `${server.origin}/a.zip` }, randomUUID()]
  const stuck = server.stall()
  const cancelled = rejection(engine.plugins.inspectSource({ source, requestId }), 'CANCELLED')
  await stuck
  await engine.plugins.discardPrepared({ operationId: requestId })
  await cancelled
  await rejection(inspect(engine, source), 'TIMEOUT')
})

test('a bundle downloads, whatever its address ends with', async (t) => {
  const { engine, server } = await startWithGit(t)
  const manifest = bundleManifest({
    type: 'node',
    entry_point: 'a.js',
    mcp_config: { command: 'node', args: ['a.js'] },
  })
  for (const path of ['/notes.mcpb', `/notes.mcpb?sig=${SIGNATURE}`, '/download']) {
    const found = (await inspect(engine, serve(server, path, zipBytes({ 'manifest.json': manifest, 'a.js': '' }))))
      .package
    assert.deepEqual([found.dialect, found.name, found.mcpServers.length], ['mcpb', 'notes', 1])
  }
})

test('the plugins of one download can be browsed and installed', async (t) => {
  const { engine, server } = await startWithGit(t)
  const both = zipBytes(
    { ...under('a', release('1.0.0', 'a')), ...under('b', release('1.0.0', 'b')) },
    { folder: 'v1' },
  )
  const source = serve(server, '/both.zip', both)
  await rejection(inspect(engine, source), 'MULTIPLE_PACKAGES')
  assert.equal((await inspect(engine, { ...source, subdirectory: 'b' })).package.name, 'b')
  for (const entry of await browse(engine, source)) {
    assert.equal((await inspect(engine, entry.source)).package.name, entry.name)
  }
})

test('an update without a checksum takes what the address now gives', async (t) => {
  const { engine, server } = await startWithGit(t)
  let version = '1.0.0'
  const source = serve(server, '/latest.zip', () => zipBytes(release(version), { folder: `sample-${version}` }))
  const { id } = await install(engine, source)
  version = '2.0.0'
  assert.equal((await reviewUpdate(engine, id)).prepared.package.version, '2.0.0')
})

test('an update keeps to the checksum that the user gave', async (t) => {
  const { engine, server } = await startWithGit(t)
  let bytes = ZIP
  const { id } = await install(engine, { ...serve(server, '/sample.zip', () => bytes), sha256: sha256Of(ZIP) })
  bytes = zipBytes(release('2.0.0'))
  assert.equal((await engine.plugins.checkUpdates({})).updates[0].status, 'pinned')
  await rejection(reviewUpdate(engine, id), 'INVALID_ARCHIVE')
})

test('a catalogue’s download is installed and updated at the checksum that it lists', async (t) => {
  const { engine, server } = await startWithGit(t)
  const listing = (version) => {
    const bytes = zipBytes(release(version))
    const source = { source: 'archive', url: serve(server, `/${version}.zip`, bytes).url, sha256: sha256Of(bytes) }
    const plugins = [
      { name: 'sample', source },
      { name: 'replaced', source: { ...source, sha256: sha256Of('') } },
      { name: 'plain', source: { ...source, url: source.url.replace('https', 'http') } },
    ]
    return { '.claude-plugin/marketplace.json': { name: 'shop', plugins } }
  }
  const shop = server.repository('acme/shop', listing('1.0.0'))
  const { marketplace } = await engine.marketplaces.add({ source: shop.source, requestId: randomUUID() })
  const entry = async (wanted) => (await engine.marketplaces.list({})).entries.find(({ name }) => name === wanted)
  assert.match((await entry('plain')).unavailable, /HTTPS/)
  await rejection(inspect(engine, (await entry('replaced')).source), 'INVALID_ARCHIVE')
  const { id } = await install(engine, (await entry('sample')).source)
  assert.equal((await entry('sample')).installedAs, id)

  shop.commit(listing('2.0.0'))
  await engine.marketplaces.refresh({ marketplaceId: marketplace.id })
  assert.equal((await engine.plugins.checkUpdates({})).updates[0].status, 'available')
  assert.equal((await reviewUpdate(engine, id)).prepared.package.version, '2.0.0')
})
