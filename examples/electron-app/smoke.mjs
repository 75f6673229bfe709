// Drives the packaged app in real Electron: `npm run package`, then `npm run smoke`.

/** @import {} from './playground.js' */

import assert from 'node:assert/strict'
import { once } from 'node:events'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { _electron } from 'playwright-core'

const here = path.dirname(fileURLToPath(import.meta.url))

function packagedExecutable() {
  const output = path.join(here, 'dist/app')
  const executable = /^[^/]+\/(plugin-playground(\.exe)?|[^/]+\.app\/Contents\/MacOS\/[^/]+)$/
  const file = fs
    .readdirSync(output, { recursive: true, encoding: 'utf8' })
    .find((name) => executable.test(name.replaceAll(path.sep, '/')))
  assert.ok(file, `${output} holds no packaged app`)
  return path.join(output, file)
}

test('the packaged app installs a plugin, runs it and quits', { timeout: 180_000 }, async (t) => {
  const userData = fs.mkdtempSync(path.join(os.tmpdir(), 'playground-'))
  const app = await _electron.launch({ executablePath: packagedExecutable(), args: [`--user-data-dir=${userData}`] })
  const child = app.process()
  const exited = once(child, 'exit')
  t.after(async () => {
    child.kill()
    await exited
    fs.rmSync(userData, { recursive: true, force: true, maxRetries: 10 })
  })

  // Nothing can click a native dialog, so the main process agrees in the user's place.
  const questions = await app.evaluateHandle(({ dialog }) => {
    /** @type {string[]} */
    const asked = []
    dialog.showMessageBox = async (/** @type {any[]} */ ...args) => {
      asked.push(args.at(-1).buttons[1])
      return { response: 1, checkboxChecked: false }
    }
    return asked
  })
  const page = await app.firstWindow()
  await page.waitForFunction(() => document.querySelector('agent-plugins')?.shadowRoot?.childElementCount)
  assert.deepEqual(await page.evaluate(() => [typeof require, typeof process]), ['undefined', 'undefined'])

  const { icon, failure, changes } = await page.evaluate(
    async (folder) => {
      const api = window.agentPlugins
      /** @type {string[]} */
      const changes = []
      api.onEvent((event) => event.type === 'plugin.changed' && changes.push(event.change))
      const source = /** @type {const} */ ({ kind: 'directory', path: folder })
      const { prepared } = await api.invoke('plugins.inspectSource', { source, requestId: crypto.randomUUID() })
      const selection = { skills: true, hooks: true, mcp: true }
      const { result } = await api.invoke('plugins.installUser', { operationId: prepared.operationId, selection })
      const pluginId = result.status?.id ?? ''
      await api.invoke('plugins.enable', { pluginId })
      const { dataUrl } = await api.invoke('plugins.readIcon', { pluginId })
      const failure = await api.invoke('plugins.inspectSource', { source, requestId: '' }).catch((error) => error)
      return { icon: dataUrl, failure, changes }
    },
    path.join(here, '../plugins/field-notes'),
  )
  assert.deepEqual(
    (await questions.jsonValue()).filter((button) => button !== 'Next'),
    ['Read', 'Enable'],
  )
  assert.deepEqual(changes, ['installed', 'enabled'])
  assert.match(icon ?? '', /^data:image\/svg\+xml/)
  assert.deepEqual([failure.code, failure.details], ['INVALID_REQUEST', { field: 'requestId' }])

  const message = page.getByLabel('Message', { exact: true })
  await message.fill('call add_note {"text": "The smoke test ran."}')
  await message.press('Enter')
  await page.getByText('The call succeeded.').waitFor()
  const transcript = await page.getByRole('log').innerText()
  assert.match(transcript, /notebook holds 0 notes/)
  assert.match(transcript, /Saved as note 1/)
  assert.equal((await questions.jsonValue()).at(-1), 'Run tool')

  await app.close()
  assert.deepEqual(await exited, [0, null])
})
