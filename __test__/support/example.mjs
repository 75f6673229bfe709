// The example app's page in a browser, on a real engine behind the real bridge.
import fs from 'node:fs'
import path from 'node:path'
import { registerPlayground } from '../../examples/electron-app/playground-ipc.mjs'
import { bundle, openBrowserWindow, ROOT } from './browser.mjs'
import { asUser, startHost } from './manager.mjs'

/** The example app's own page, preload and playground. */
export async function openExample(t, pageOptions) {
  const host = await startHost(t)
  registerPlayground(host.engine, { ipcMain: host.ipcMain, isTrustedSender: () => true })
  const read = (name) => fs.readFileSync(path.join(ROOT, 'examples/electron-app/renderer', name))
  const files = {
    'index.html': read('index.html'),
    'style.css': read('style.css'),
    'dist/main.js': bundle("import './examples/electron-app/renderer/main.mjs'", 'esm'),
  }
  const preload = "import './examples/electron-app/preload.mjs'"
  const options = { files, preload, viewport: { width: 1280, height: 840 }, ...pageOptions }
  return asUser(host, await openBrowserWindow(t, host.ipcMain, options))
}
