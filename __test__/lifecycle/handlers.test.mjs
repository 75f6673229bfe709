// What holds for every handler: how it is given, and when its question is withdrawn.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { openEngine } from 'agent-plugin-engine'
import { inspect, pluginFiles, rejection, startEngine, succeeded, tempDir, until } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { startGuarded } from '../support/guarded.mjs'
import { mcpFiles, startMock, startPlugin } from '../support/mcp.mjs'
import { testCertificates } from '../support/tls.mjs'

const HOST = fileURLToPath(new URL('../fixtures/lifecycle/unanswered.mjs', import.meta.url))
const network = { extraCaPem: [testCertificates().caPem] }

/** A handler that answers only when the test calls `answer` on one of its `questions`. */
function patient() {
  const questions = []
  const handler = (request, { signal }) =>
    new Promise((answer, refuse) => questions.push({ request, signal, answer, refuse }))
  return { handler, questions, first: () => until(() => questions[0]) }
}

async function withRepository(t, handlers) {
  const git = await startGitServer(t)
  const { source } = git.repository('tools', pluginFiles())
  return { ...(await startEngine(t, { network, handlers })), git, source }
}

test('handlers that cannot be used are named', async (t) => {
  for (const [handlers, field] of [
    [null, /^handlers$/],
    [() => {}, /^handlers$/],
    [{ elicit: 'yes' }, /^handlers\.elicit$/],
    [{ resolveProxy: null }, /^handlers\.resolveProxy$/],
    [{ resolveproxy() {} }, /^handlers\.resolveproxy$/],
  ]) {
    const { details } = await rejection(openEngine({ dataDir: tempDir(t), handlers }), 'INVALID_REQUEST')
    assert.match(details.field, field)
  }
})

test('a handler that is undefined is not there', async (t) => {
  const { engine, source } = await withRepository(t, { resolveProxy: undefined, elicit: undefined })
  await inspect(engine, source)
})

test('the methods of a class are handlers too', async (t) => {
  class Handlers {
    #asked = []
    resolveProxy(url) {
      this.#asked.push(url)
      return 'DIRECT'
    }
    static asked = (handlers) => handlers.#asked
  }
  const handlers = new Handlers()
  const { engine, source, git } = await withRepository(t, handlers)
  await inspect(engine, source)
  assert.equal(Handlers.asked(handlers)[0], `${git.origin}/`)
})

test('a throw, a rejection or an answer that is not JSON refuses that one question', async (t) => {
  let behave
  const { engine, source } = await withRepository(t, { resolveProxy: () => behave() })
  for (behave of [() => assert.fail('private detail'), () => Promise.reject('private detail'), () => 1n]) {
    assert.doesNotMatch((await rejection(inspect(engine, source), 'SOURCE_UNAVAILABLE')).message, /private detail/)
  }
  behave = () => 'DIRECT'
  await inspect(engine, source)
})

test('a handler may call the engine, and the signal of an answered question never aborts', async (t) => {
  const signals = []
  const { engine, source } = await withRepository(t, {
    async resolveProxy(_url, { signal }) {
      signals.push(signal)
      await engine.plugins.list()
      return 'DIRECT'
    },
  })
  await inspect(engine, source)
  await engine.close()
  assert.deepEqual(new Set(signals.map(({ aborted }) => aborted)), new Set([false]))
})

test('cancelling a call withdraws its question, and a late answer does nothing', async (t) => {
  const { handler, first } = patient()
  const { engine, source, git } = await withRepository(t, { resolveProxy: handler })
  const controller = new AbortController()
  const call = engine.plugins.inspectSource({ source, requestId: 'one' }, { signal: controller.signal })
  const { signal, answer } = await first()
  assert.equal(signal.aborted, false)
  controller.abort()
  await rejection(call, 'CANCELLED')
  await until(() => signal.aborted)
  answer('DIRECT')
  await engine.close()
  assert.deepEqual(git.requests, [])
})

test('a restart or a disable withdraws the question that a server waits for', async (t) => {
  const [server, { handler, questions, first }] = [await startGuarded(t), patient()]
  const identityProvider = { tokenEndpoint: server.authority.metadata.token_endpoint, clientId: 'app' }
  const { engine, pluginId, serverName } = await startPlugin(t, mcpFiles({ main: server.config }), {
    oauth: { clients: { [server.origin]: { clientId: 'app', identityProvider } } },
    handlers: { identityToken: handler },
  })
  await first()
  await succeeded(engine.mcp.restart({ serverName }))
  await until(() => questions[0].signal.aborted && questions[1])
  await succeeded(engine.plugins.disable({ pluginId }))
  await until(() => questions[1].signal.aborted)
})

test('closing withdraws every open question, and a late answer or refusal does nothing', async (t) => {
  const { handler, questions } = patient()
  const { engine } = await startMock(t, 'http', { tls: true }, { network, handlers: { resolveProxy: handler } })
  const { source } = (await startGitServer(t)).repository('tools', pluginFiles())
  const call = rejection(inspect(engine, source), 'ENGINE_CLOSED')
  await until(() => questions.length === 2)
  await engine.close()
  assert.deepEqual(
    questions.map(({ signal }) => signal.aborted),
    [true, true],
  )
  await call
  questions[0].answer('DIRECT')
  questions[1].refuse(new Error('too late'))
  await new Promise(setImmediate)
})

for (const ending of ['closed', 'left open']) {
  test(`an open question keeps no process alive when the engine is ${ending}`, async (t) => {
    const { engine, dataDir, server } = await startMock(t, 'http', { tls: true }, { network })
    await engine.close()
    const { stdout } = await promisify(execFile)(process.execPath, [HOST, dataDir, ending], { timeout: 25_000 })
    assert.equal(stdout.trim(), `${server.origin}/`)
  })
}
