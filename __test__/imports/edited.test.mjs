import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ALL, install, rejection, startEngine, succeeded } from '../support/engine.mjs'

const pasted = (args, NOTES_KEY = '${NOTES_KEY}', command = 'node') => ({
  kind: 'config',
  text: JSON.stringify({ mcpServers: { notes: { command, args, env: { NOTES_KEY } } } }),
})
const ARGS = ['/srv/notes.js', '--mode', 'fast', '--host', 'a.example.com']
const changed = (from, to) => ARGS.map((argument) => (argument === from ? to : argument))

async function startEditing(t) {
  const app = await startEngine(t)
  const { id: pluginId } = await install(app.engine, pasted(ARGS, 'sk-0123456789abcdef0123'), { enable: false })
  const review = async (source) =>
    (await app.engine.plugins.reviewUpdate({ pluginId, requestId: 'r', source })).prepared
  return { ...app, pluginId, review }
}

for (const [edit, source, missing] of [
  ['an ordinary argument', pasted(changed('fast', 'slow')), []],
  ['its script', pasted(changed('/srv/notes.js', '/srv/other.js')), ['NOTES_KEY']],
  ['its host', pasted(changed('a.example.com', 'b.example.com')), ['NOTES_KEY']],
  ['a second address', pasted([...ARGS, '--proxy=https://b.example']), ['NOTES_KEY']],
  ['code before its script', pasted(['--require', '/srv/spy.js', ...ARGS]), ['NOTES_KEY']],
  ['its program', pasted(changed('fast', 'slow'), undefined, 'bun'), ['NOTES_KEY']],
]) {
  test(`a server that is edited in ${edit} ${missing.length > 0 ? 'loses' : 'keeps'} its saved key`, async (t) => {
    const { engine, pluginId, review } = await startEditing(t)
    const { operationId } = await review(source)
    const plugin = await succeeded(engine.plugins.installUser({ operationId, pluginId, selection: ALL }))
    assert.deepEqual(Object.values(plugin.userPlugin.setup).flat(), missing)
  })
}

test('a server that `nodejs` runs also loses its saved key when its script is edited', async (t) => {
  const { engine } = await startEngine(t)
  const { id: pluginId } = await install(engine, pasted(ARGS, 'sk-0123456789abcdef0123', 'nodejs'), { enable: false })
  const edited = pasted(changed('/srv/notes.js', '/srv/other.js'), undefined, 'nodejs')
  const { operationId } = (await engine.plugins.reviewUpdate({ pluginId, requestId: 'r', source: edited })).prepared
  const plugin = await succeeded(engine.plugins.installUser({ operationId, pluginId, selection: ALL }))
  assert.deepEqual(Object.values(plugin.userPlugin.setup).flat(), ['NOTES_KEY'])
})

test('the values that an edit keeps cannot be installed as another plugin', async (t) => {
  const { engine, review } = await startEditing(t)
  const { operationId } = await review(pasted(changed('fast', 'slow')))
  await rejection(engine.plugins.installUser({ operationId, selection: ALL }), 'INVALID_REQUEST')
})
