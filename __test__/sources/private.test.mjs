import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { test } from 'node:test'
import { inspect, install, pluginFiles, rejection, skillFile, startEngine, until } from '../support/engine.mjs'
import { isPackRequest, startGitServer } from '../support/git.mjs'
import { assertNoLeak } from '../support/mcp.mjs'
import { reviewUpdate, under } from '../support/review.mjs'

const LOGIN = { username: 'ada-the-deployer', password: 'plüm:orchard/7Qv+Lm2' }
const ENCODED = Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')
const SECRETS = [LOGIN.username, LOGIN.password, ENCODED]
const files = (body, name = 'sample') => pluginFiles({ 'skills/a/SKILL.md': skillFile('a', body) }, { name })
const signed = (server) => server.requests.filter(({ headers }) => headers.authorization)

function lock(server, { status = 401, when = Boolean } = {}) {
  server.intercept(
    (request) => when(request) && request.headers.authorization !== `Basic ${ENCODED}`,
    (_request, response) => response.writeHead(status, { 'www-authenticate': 'Basic realm="git"' }).end(),
  )
}

/** `host.answer` is what the handler does, and `asked` has the addresses that it was asked about. */
async function start(t, { options, ...serverOptions } = {}) {
  const server = await startGitServer(t, serverOptions)
  const [asked, host] = [[], { answer: () => LOGIN }]
  const gitCredentials = (request, context) => {
    asked.push(request.url)
    return host.answer(request, context)
  }
  const app = await startEngine(t, { network: server.network, handlers: { gitCredentials }, ...options })
  return { ...app, server, asked, host, repository: server.repository('acme/tools', files('One.')) }
}

for (const [name, serverOptions, refusal] of [
  ['a password', {}],
  ['a password, under protocol 0', { protocolV0: true }],
  ['a password, with partial clone', { filter: true }],
  ['a refusal with 403', {}, { status: 403 }],
  ['a password for the pack alone', {}, { when: isPackRequest }],
]) {
  test(`a repository installs from behind ${name}, with one question and nothing kept`, async (t) => {
    const app = await start(t, serverOptions)
    lock(app.server, refusal)
    await install(app.engine, app.repository.source)
    assert.equal((await app.engine.skills.list({})).skills.length, 1)
    assert.deepEqual(app.asked, [app.repository.url])
    assert.equal(app.server.requests[0].headers.authorization, undefined)
    await assertNoLeak(app, SECRETS)

    app.host.answer = () => undefined
    await rejection(inspect(app.engine, app.repository.source), 'AUTH_REQUIRED')
  })
}

test('the host is not asked about a public repository, a missing one or an outage', async (t) => {
  const { engine, server, repository, asked } = await start(t)
  await inspect(engine, repository.source)
  await rejection(inspect(engine, { kind: 'git', url: `${server.origin}/acme/none` }), 'SOURCE_UNAVAILABLE')
  server.respondWith(503)
  await rejection(inspect(engine, repository.source), 'SOURCE_UNAVAILABLE')
  assert.deepEqual([asked, signed(server)], [[], []])
})

test('wrong credentials are tried once, and the error does not quote them', async (t) => {
  const app = await start(t)
  app.server.respondWith(401, {}, `Unknown login ${ENCODED}`)
  const error = await rejection(inspect(app.engine, app.repository.source), 'AUTH_REQUIRED')
  assert.match(error.message, /refused the credentials/)
  assert.deepEqual([app.asked.length, signed(app.server).length], [1, 1])
  await assertNoLeak(app, SECRETS, error.message, error.details)
})

test('a handler that declines, throws or gives nonsense is a refusal', async (t) => {
  const app = await start(t)
  lock(app.server)
  const { password } = LOGIN
  for (const answer of [() => {}, () => null, () => password, () => ({ password }), () => assert.fail(password)]) {
    app.host.answer = answer
    const error = await rejection(inspect(app.engine, app.repository.source), 'AUTH_REQUIRED')
    await assertNoLeak(app, SECRETS, error.message, error.details)
  }
  assert.deepEqual(signed(app.server), [])
})

test('after a redirect, the question names the origin that refused, and only that one gets the answer', async (t) => {
  const { engine, server, repository, asked } = await start(t)
  const front = await startGitServer(t)
  front.redirect('/old', repository.url)
  lock(server)
  await inspect(engine, { kind: 'git', url: `${front.origin}/old` })
  assert.deepEqual([asked, signed(front)], [[repository.url], []])
})

test('credentials follow a redirect within their origin, and not to another', async (t) => {
  const { engine, server, repository } = await start(t)
  const mirror = await startGitServer(t)
  lock(server)
  server.redirect('/renamed', repository.url)
  server.redirect('/moved', mirror.repository('acme/tools', files('Two.')).url)
  for (const name of ['renamed', 'moved']) await inspect(engine, { kind: 'git', url: `${server.origin}/${name}` })
  assert.ok(mirror.requests.length > 0)
  assert.deepEqual(signed(mirror), [])
})

test('a private repository that has moved to another private origin asks about each', async (t) => {
  const { engine, server, repository, asked } = await start(t)
  const former = await startGitServer(t)
  lock(server)
  lock(former)
  former.redirect('/old', repository.url)
  await inspect(engine, { kind: 'git', url: `${former.origin}/old` })
  assert.deepEqual(asked, [`${former.origin}/old`, repository.url])
})

test('the question outlasts the stall limit, and ends on a cancel or a close', async (t) => {
  const { engine, server, repository, host } = await start(t, { options: { limits: { stallMs: 1500 } } })
  lock(server)
  host.answer = () => new Promise((resolve) => setTimeout(resolve, 1800, LOGIN))
  await inspect(engine, repository.source)

  for (const stop of [
    (requestId) => engine.plugins.discardPrepared({ operationId: requestId }),
    () => engine.close(),
  ]) {
    let signal
    host.answer = (_request, context) => new Promise(() => ({ signal } = context))
    const requestId = randomUUID()
    const outcome = engine.plugins.inspectSource({ source: repository.source, requestId }).catch((error) => error)
    await until(() => signal)
    await stop(requestId)
    assert.match((await outcome).code, /CANCELLED|ENGINE_CLOSED/)
    await until(() => signal.aborted)
  }
})

test('a private marketplace is added, installed from, checked and refreshed', async (t) => {
  const app = await start(t)
  const { engine, server, repository, asked, host } = app
  const shop = (body) => ({
    '.claude-plugin/marketplace.json': {
      name: 'shop',
      plugins: ['a', 'b'].map((name) => ({ name, source: `./${name}` })),
    },
    ...under('a', files(body, 'a')),
    ...under('b', files('One.', 'b')),
  })
  repository.commit(shop('One.'))
  lock(server)
  const { marketplace } = await engine.marketplaces.add({ source: repository.source, requestId: randomUUID() })
  const pluginIds = []
  for (const { source } of (await engine.marketplaces.list({})).entries)
    pluginIds.push((await install(engine, source)).id)
  const check = async () => (await engine.plugins.checkUpdates({ pluginIds })).updates

  repository.commit(shop('Two.'))
  asked.length = 0
  assert.deepEqual(
    (await check()).map(({ status }) => status),
    ['available', 'current'],
  )
  assert.deepEqual(asked, [repository.url])
  await engine.marketplaces.refresh({ marketplaceId: marketplace.id })
  await reviewUpdate(engine, pluginIds[0])

  host.answer = () => undefined
  for (const { status, error } of await check()) assert.match(`${status} ${error}`, /^unknown AUTH_REQUIRED/)
  await rejection(engine.marketplaces.refresh({ marketplaceId: marketplace.id }), 'AUTH_REQUIRED')
  const listed = await engine.marketplaces.list({})
  assert.equal(listed.entries.length, 2)
  await assertNoLeak(app, SECRETS, listed)
})

test('the host is told when a page chose the repository', async (t) => {
  const { engine, server, host, repository } = await start(t)
  lock(server)
  const requests = []
  host.answer = (request) => requests.push(request) && LOGIN
  const request = { source: repository.source, requestId: 'r' }
  const fromPage = ['plugins.inspectSource', 'plugins.browseSource', 'marketplaces.add']
  for (const channel of fromPage) await engine.invoke(channel, request, { confirmed: null })
  await install(engine, repository.source)
  const [{ id: marketplaceId }] = (await engine.marketplaces.list()).marketplaces
  await engine.invoke('marketplaces.refresh', { marketplaceId }, { confirmed: null })
  await engine.invoke('plugins.checkUpdates', {}, { confirmed: null })
  const [byHost, byPage] = [{ url: repository.url }, { url: repository.url, fromPage: true }]
  assert.deepEqual(requests, [byPage, byPage, byPage, byHost, byPage, byPage])
})
