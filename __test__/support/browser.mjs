// A Chromium page in the place of an Electron window: the real preload runs in it, over the IPC stand-in.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { after, test as plainTest } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import { chromium } from 'playwright-core'
import { crossWorlds, WebContents } from './electron-stand-in.mjs'
import { defer } from './engine.mjs'
import { listenOnLoopback } from './loopback.mjs'
import { NEEDS_CHROMIUM } from './needs.mjs'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

const FLAGS = [
  '--disable-gpu',
  // A new tab then reuses the running process, with the scripts that it has compiled.
  '--renderer-process-limit=1',
  '--disable-site-isolation-trials',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]
const AXE = fileURLToPath(import.meta.resolve('axe-core/axe.min.js'))
/** With UI_DELAY_MS, each reply and event reaches the page that much later. That exposes a test that forgets to wait. */
const DELAY_MS = Number(process.env.UI_DELAY_MS ?? 0)
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css' }

export const FULL_BROWSERS = ['chromium', 'chromium-browser', 'google-chrome']

export function findChromium(names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter)
  const onPath = names.flatMap((name) => folders.map((folder) => path.join(folder, name)))
  return process.env.CHROMIUM_PATH ?? onPath.find((file) => fs.existsSync(file))
}

// The headless shell comes first. Like Electron, it has none of Chrome's own interface, and so needs half the CPU.
const executablePath = findChromium(['chromium-headless-shell', ...FULL_BROWSERS])
const MISSING = 'needs Chromium: put it on PATH, or set CHROMIUM_PATH'

/** A test that needs a real browser. Without one it is skipped, except in CI, where it fails. */
export function test(name, body, needs = {}) {
  // This is not done on import, because the benchmark uses this module and runs no tests.
  if (!closesAfterTests) after(closeBrowser)
  closesAfterTests = true
  const isMissing = !executablePath && process.env.CI !== 'true'
  return plainTest(name, { skip: NEEDS_CHROMIUM.skip || needs.skip || (isMissing && MISSING) }, body)
}

let launched
let closesAfterTests = false
export const closeBrowser = async () => (await launched)?.close()

/** The tests of one process share a browser. */
async function newProfile(options) {
  assert.ok(executablePath, MISSING)
  launched ??= chromium.launch({ executablePath, args: FLAGS })
  const context = await (await launched).newContext({
    viewport: { width: 900, height: 700 },
    locale: 'en-US',
    ...options,
  })
  // The timeout is long, because it is there to fail a test that hangs and not to measure speed.
  context.setDefaultTimeout(Number(process.env.UI_TIMEOUT_MS ?? 60_000))
  return context
}

/** A page in a fresh profile. */
export async function newPage(t, options) {
  const context = await newProfile(options)
  defer(t, () => context.close())
  return context.newPage()
}

let sharedProfile

/**
 * A page in a profile that the tests of one process share. Chromium loads its own interface for each new window, which
 * costs more than most tests do, so a blank tab keeps the window open between them.
 */
async function newTab(t) {
  sharedProfile ??= newProfile().then(async (context) => (await context.newPage()).context())
  const page = await (await sharedProfile).newPage()
  defer(t, () => page.close())
  return page
}

const bundles = new Map()

/** Bundles a module as an app's build would, resolving the package's exports to this checkout. */
export function bundle(source, format) {
  const key = `${format} ${source}`
  if (!bundles.has(key)) bundles.set(key, buildBundle(source, format))
  return bundles.get(key)
}

function buildBundle(source, format) {
  const exported = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8')).exports
  const alias = {
    'agent-plugin-engine/preload': exported['./preload'].import,
    'agent-plugin-engine/ui': exported['./ui'].default,
  }
  const options = { absWorkingDir: ROOT, bundle: true, write: false, external: ['electron'], alias, format }
  return buildSync({ ...options, stdin: { contents: source, resolveDir: ROOT } }).outputFiles[0].text
}

/** Builds the renderer's `electron` module. This function runs in the page. */
function electronInPage(crossWorlds) {
  const calls = new Map()
  const listeners = []
  let lastId = 0
  // A message that moved a button between the press and the release would lose the click, so it waits for the release.
  let released
  const onRelease = (resolve) => addEventListener('pointerup', () => setTimeout(resolve), { capture: true, once: true })
  addEventListener('pointerdown', () => (released = new Promise(onRelease)), true)
  window.fromMain = async ({ id, value, error, channel, args }) => {
    await released
    if (channel) for (const [name, listener] of listeners) name === channel && listener({}, ...args)
    else if (error) calls.get(id).reject(new Error(error))
    else calls.get(id).resolve(value)
  }
  return {
    ipcRenderer: {
      invoke: (channel, ...args) =>
        new Promise((resolve, reject) => {
          calls.set(++lastId, { resolve, reject })
          window.toMain(lastId, channel, structuredClone(args))
        }),
      on: (channel, listener) => listeners.push([channel, listener]),
    },
    contextBridge: {
      exposeInMainWorld: (key, api) => Object.assign(window, { [key]: Object.freeze(crossWorlds(api)) }),
    },
    webUtils: {
      getPathForFile(file) {
        const [picked, ...inside] = (file.webkitRelativePath || file.name).split('/')
        const path = window.pathsOnDisk?.[picked]
        return path ? [path, ...inside].join('/') : ''
      },
    },
  }
}

/**
 * Serves `files` on loopback and opens `index.html`, after `preload` (a module's source). The test fails if the page
 * throws, logs an error (as a CSP violation does), or asks for anything else. `senderUrl` is the address that the main
 * process sees, for an app whose own scheme Chromium does not have.
 */
export async function openBrowserWindow(t, ipcMain, { files, preload, senderUrl, ...options }) {
  const server = http.createServer(({ url }, response) => {
    const name = url.slice(1)
    response.writeHead(name in files ? 200 : 204, { 'content-type': `${TYPES[path.extname(name)]}; charset=utf-8` })
    response.end(files[name])
  })
  const origin = `http://127.0.0.1:${await listenOnLoopback(t, server)}`
  const faults = []
  // Each test has its own origin, and so its own storage. Only `options` need a profile of their own.
  const page = await (Object.keys(options).length > 0 ? newPage(t, options) : newTab(t))
  page.on('pageerror', (error) => faults.push(error.stack))
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()))
  page.on('request', (request) => request.url().slice(origin.length + 1) in files || faults.push(request.url()))
  t.after(() => {
    // Print them too: if the test has already failed, the assertion below is not reported, yet they may be the cause.
    for (const fault of faults) t.diagnostic(fault)
    assert.deepEqual(faults, [])
  })

  // Replies and events share one queue, as they share one pipe in Electron.
  let queue = Promise.resolve()
  const toPage = (message) => {
    const due = DELAY_MS && sleep(DELAY_MS)
    queue = queue
      .then(() => due)
      .then(() => page.evaluate((sent) => window.fromMain(sent), message))
      .catch(() => {})
  }
  const url = `${origin}/index.html`
  const deliver = (channel, ...args) => toPage({ channel, args })
  const webContents = new WebContents(ipcMain, { url: senderUrl ?? url, deliver })
  defer(t, () => webContents.destroy())
  await page.exposeFunction('toMain', (id, channel, args) => {
    webContents.invokeFromPage(channel, args).then(
      (value) => toPage({ id, value }),
      (error) => toPage({ id, error: error.message }),
    )
  })
  const script = bundle(preload, 'iife')
  await page.addInitScript(`{
    const electron = (${electronInPage})(${crossWorlds})
    const require = () => electron;
    ${script}
  }`)
  await page.goto(url)
  return page
}

/** Clicks `opener`, and answers the system's picker with `file`, which may be a folder. */
export async function pickFile(page, opener, file, { onDisk = true } = {}) {
  const paths = onDisk ? { [path.basename(file)]: file } : {}
  await page.evaluate((pathsOnDisk) => void Object.assign(window, { pathsOnDisk }), paths)
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), opener.click()])
  await chooser.setFiles(file)
}

/** Drags files or folders from the desktop over the page. Returns a function that drops them. */
export async function dragFiles(page, ...files) {
  const paths = Object.fromEntries(files.map((file) => [path.basename(file), file]))
  await page.evaluate((pathsOnDisk) => void Object.assign(window, { pathsOnDisk }), paths)
  const browser = await page.context().newCDPSession(page)
  const send = (type) =>
    browser.send('Input.dispatchDragEvent', { type, x: 300, y: 300, data: { items: [], files, dragOperationsMask: 1 } })
  await send('dragEnter')
  await send('dragOver')
  return () => send('drop')
}

const COLOUR_RULES = ['color-contrast', 'link-in-text-block']

/** This function runs in the page. */
async function runAxe(runOnly) {
  const options = { runOnly, preload: false, resultTypes: ['violations'], selectors: false }
  const { violations, passes } = await window.axe.run(options)
  return {
    found: violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => `${node.html} ${node.failureSummary}`)}`),
    passed: passes.map(({ id }) => id),
  }
}

/**
 * Runs axe in both themes, and checks that nothing sticks out of a narrow window. With UI_SCREENSHOTS set to a folder,
 * it also saves screenshots there.
 */
export async function audit(page, name) {
  const save = (variant) =>
    process.env.UI_SCREENSHOTS &&
    page.screenshot({
      path: path.join(process.env.UI_SCREENSHOTS, `${name}-${variant}.png`),
      fullPage: true,
      caret: 'initial',
    })
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(fs.readFileSync(AXE, 'utf8'))
  // The two themes have the same elements, so the rules that ignore colour are run on only one of them.
  for (const [colorScheme, runOnly] of [['dark', COLOUR_RULES], ['light']]) {
    await page.emulateMedia({ colorScheme })
    await save(colorScheme)
    const { found, passed } = await page.evaluate(runAxe, runOnly)
    assert.deepEqual(found, [], `${name}, ${colorScheme}`)
    assert.ok(passed.includes('color-contrast'), 'axe measured no contrast')
  }

  const size = page.viewportSize()
  await page.setViewportSize({ width: 320, height: size.height })
  await save('narrow')
  const outside = await page.evaluate(() =>
    [
      ...document.querySelectorAll('body *'),
      ...[...document.querySelectorAll('agent-plugins, agent-plugin-question, agent-tool-result')].flatMap(
        ({ shadowRoot }) => [...shadowRoot.querySelectorAll('*')],
      ),
    ]
      .filter((element) => element.getBoundingClientRect().right > window.innerWidth + 1)
      .map((element) => element.outerHTML.slice(0, 200)),
  )
  assert.deepEqual(outside, [], `${name}, 320 pixels wide`)
  await page.setViewportSize(size)
}
