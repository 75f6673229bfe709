import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { confirm, createConfirm } from 'agent-plugin-engine/electron'
import { fullPlugin, startBridge } from '../support/bridge.mjs'
import { directorySource, install, succeeded } from '../support/engine.mjs'

const REQUEST = { action: 'enable', message: 'Enable sample?', detail: 'Runs: echo one' }
const YES = { response: 1, checkboxChecked: false }
const NO = { response: 0, checkboxChecked: false }

/** Electron's `dialog` and `BrowserWindow`, with a user who gives `answers` and then agrees. */
function scriptedDialog(...answers) {
  const boxes = []
  const showMessageBox = async (...args) => {
    boxes.push({ parent: args.at(-2), ...args.at(-1) })
    return answers.shift() ?? YES
  }
  return { boxes, dialog: { showMessageBox }, BrowserWindow: { fromWebContents: (sender) => ({ of: sender }) } }
}

const contextOf = (sender = {}) => ({ sender, signal: new AbortController().signal })

test("the ready confirm shows the engine's facts over the window that asks, with Cancel as the default", async (t) => {
  const require = createRequire(import.meta.url)
  const electron = scriptedDialog()
  require.cache[require.resolve('electron')] = { loaded: true, exports: electron }
  const { engine, api, page } = await startBridge(t, { confirm })
  const { id: pluginId } = await install(engine, directorySource(t, fullPlugin()), { enable: false })

  assert.equal((await succeeded(api.invoke('plugins.enable', { pluginId }))).enabled, true)
  const [{ parent, message, detail, buttons, defaultId, cancelId, signal }, ...others] = electron.boxes
  assert.deepEqual([buttons, defaultId, cancelId, others], [['Cancel', 'Enable'], 0, 0, []])
  assert.equal(parent.of, page.webContents)
  assert.match(message, /sample/)
  assert.match(detail, /echo one && exit 1/)
  assert.ok(signal instanceof AbortSignal)
})

test('Cancel is a no, labels can be replaced, and no window is needed', async () => {
  const { boxes, dialog } = scriptedDialog(NO)
  assert.equal(await createConfirm({ dialog, labels: { enable: 'Activer' } })(REQUEST), false)
  assert.deepEqual([boxes[0].parent, boxes[0].buttons], [undefined, ['Cancel', 'Activer']])
})

test('a long list is shown whole, in parts, and only the last part can agree', async () => {
  const lines = [...Array.from({ length: 60 }, (_, index) => `Runs: hook ${index}`), `Runs: ${'x😀'.repeat(2000)} end`]
  const request = { ...REQUEST, detail: lines.join('\n') }
  const electron = scriptedDialog()
  assert.equal(await createConfirm(electron)(request), true)
  const { boxes } = electron
  assert.equal(boxes.flatMap(({ detail }) => detail.split('\n')).join(''), lines.join(''))
  assert.ok(boxes.every(({ detail }) => detail.isWellFormed() && detail.split('\n').length <= 24))
  assert.ok(boxes.every(({ detail }) => [...detail].length <= 1440))
  assert.deepEqual(
    boxes.map(({ buttons }) => buttons[1]),
    [...Array(boxes.length - 1).fill('Next'), 'Enable'],
  )
  assert.equal(await createConfirm(scriptedDialog(YES, NO))(request), false)
})

test('a request without detail still shows a dialog', async () => {
  assert.equal(await createConfirm(scriptedDialog(NO))({ ...REQUEST, detail: '' }), false)
})

test('after a no, the user can silence that window for five minutes', async (t) => {
  const electron = scriptedDialog(NO, { ...NO, checkboxChecked: true })
  const ask = createConfirm(electron)
  const nagging = contextOf()
  for (let attempt = 0; attempt < 10; attempt++) assert.equal(await ask(REQUEST, nagging), false)
  assert.deepEqual(
    electron.boxes.map(({ checkboxLabel }) => Boolean(checkboxLabel)),
    [false, true],
  )
  assert.equal(await ask(REQUEST, contextOf()), true)

  const later = Date.now() + 5 * 60_000
  t.mock.method(Date, 'now', () => later)
  assert.equal(await ask(REQUEST, nagging), true)
})
