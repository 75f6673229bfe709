// No reply to a page depends on whether it has guessed a saved secret.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspectFrom, startBridge } from '../support/bridge.mjs'
import { ALL, directorySource, install, pluginFiles, succeeded } from '../support/engine.mjs'

const [RIGHT, WRONG] = ['right-0123456789abcdef', 'wrong-0123456789abcdef']

/** Leaves out the IDs that each call makes anew. */
const comparable = (value) => JSON.stringify(value).replace(/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, 'ID')

/** `probe(guess)` starts from a store of its own, and gives all that the page sees. */
async function assertAlike(probe) {
  const [right, wrong] = [await probe(RIGHT), await probe(WRONG)].map((seen) => JSON.parse(comparable(seen)))
  assert.deepEqual(right, wrong)
  assert.ok(!JSON.stringify(right).includes(RIGHT))
}

test('a preview or a change of setup answers a right and a wrong guess at a secret address alike', async (t) => {
  const server = {
    type: 'http',
    url: 'https://${SECRET_HOST}.invalid/mcp',
    headers: { Authorization: 'Bearer ${TOKEN}' },
  }
  const source = directorySource(t, pluginFiles({ '.mcp.json': { mcpServers: { main: server } } }))
  await assertAlike(async (guess) => {
    const { engine, api, dialogs } = await startBridge(t)
    const { id: pluginId } = await install(engine, source, { enable: false })
    const setup = (values) => ({ pluginId, serverName: 'main', values })
    await succeeded(engine.plugins.configureMcp(setup({ SECRET_HOST: RIGHT, TOKEN: 'token-0123456789' })))
    const preview = await api.invoke('plugins.previewSetup', setup({ SECRET_HOST: guess }))
    assert.deepEqual(preview.lostVariables, ['TOKEN'])
    const saved = await api.invoke('plugins.configureMcp', setup({ SECRET_HOST: guess }))
    return [preview, saved, dialogs.map(({ request }) => request.detail)]
  })
})

const pasted = (key) => ({
  kind: 'config',
  text: JSON.stringify({ mcpServers: { notes: { command: 'node', args: ['notes.js'], env: { API_KEY: key } } } }),
})

const REPASTES = {
  'as a new plugin': async (api, source) => {
    const { prepared } = await inspectFrom(api, source)
    const { result } = await api.invoke('plugins.installUser', { operationId: prepared.operationId, selection: ALL })
    return [prepared, result, (await api.invoke('plugins.list')).plugins.length]
  },
  'as an update': async (api, source, pluginId) => {
    const review = await api.invoke('plugins.reviewUpdate', { pluginId, source, requestId: 'review' })
    const { operationId } = review.prepared
    return [review, await api.invoke('plugins.installUser', { operationId, selection: ALL, pluginId })]
  },
}

for (const [how, repaste] of Object.entries(REPASTES)) {
  test(`pasting a server again ${how} answers a right and a wrong key alike`, async (t) => {
    await assertAlike(async (guess) => {
      const { engine, api, asked } = await startBridge(t)
      const { id: pluginId } = await install(engine, pasted(RIGHT), { enable: false })
      return [await repaste(api, pasted(guess), pluginId), asked()]
    })
  })
}
