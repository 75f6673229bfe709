// The tests of one process share a browser with an ordinary profile, as an Electron window has. Playwright's usual contexts
// are private windows, which never preconnect and give frames no storage, so a control would prove nothing in one.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { after } from 'node:test'
import { chromium } from 'playwright-core'
import { FULL_BROWSERS, findChromium } from '../../support/browser.mjs'
import { defer, writeTree } from '../../support/engine.mjs'

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']

let folder
let profile

async function launch() {
  const executablePath = findChromium(FULL_BROWSERS)
  const options = { executablePath, args: FLAGS, viewport: { width: 900, height: 700 }, locale: 'en-US' }
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'ape-'))
  // Some builds of Chromium deny storage to frames from other sites by default, which Electron does not.
  writeTree(folder, { 'First Run': '', 'Default/Preferences': { profile: { cookie_controls_mode: 0 } } })
  const context = await chromium.launchPersistentContext(folder, options)
  context.setDefaultTimeout(Number(process.env.UI_TIMEOUT_MS ?? 60_000))
  return context
}

after(async () => {
  await (await profile)?.close()
  if (folder) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
})

export async function newTab(t) {
  profile ??= launch()
  const page = await (await profile).newPage()
  defer(t, () => page.close())
  return page
}
