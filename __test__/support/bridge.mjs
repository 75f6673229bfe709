import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { registerPluginIpc } from 'agent-plugin-engine/electron'
import { exposePluginApi } from 'agent-plugin-engine/preload'
import { APP_URL, IpcMain, openWindow } from './electron-stand-in.mjs'
import { defer, pluginFiles, skillFile, startEngine, until } from './engine.mjs'
import { WORKING_SHELL } from './needs.mjs'

/**
 * An engine behind the bridge, and one trusted window. `dialogs` collects `{ request, context, answer(yes) }` for each
 * confirmation. `user.answer` answers them at once; while it is undefined they stay open.
 */
export async function startBridge(t, { engineOptions, ...options } = {}) {
  const { engine } = await startEngine(t, engineOptions)
  const ipcMain = new IpcMain()
  const user = { answer: true }
  const dialogs = []
  const dispose = registerPluginIpc(engine, {
    ipcMain,
    isTrustedSender: (event) => event.senderFrame.url === APP_URL,
    confirm: (request, context) =>
      new Promise((answer) => {
        dialogs.push({ request, context, answer })
        context.signal.addEventListener('abort', () => answer(false))
        if (user.answer !== undefined) answer(user.answer)
      }),
    ...options,
  })
  defer(t, dispose)
  const open = (url) => openWindow(ipcMain, exposePluginApi, url)
  const page = open()
  return {
    engine,
    ipcMain,
    dispose,
    user,
    dialogs,
    open,
    page,
    api: page.window.agentPlugins,
    asked: () => dialogs.map(({ request }) => request.action),
    dialog: (index) => until(() => dialogs[index], `dialog ${index}`),
  }
}

export const inspectFrom = (api, source, requestId = randomUUID()) =>
  api.invoke('plugins.inspectSource', { source, requestId })

/** The plain object that a page's `call` must reject with. */
export async function refusal(call, code, reason) {
  const error = await call.then(
    () => assert.fail(`expected ${code}`),
    (thrown) => thrown,
  )
  assert.equal(Object.getPrototypeOf(error), Object.prototype, String(error))
  assert.deepEqual(Object.keys(error), ['code', 'message', 'details'])
  assert.equal(error.code, code, error.message)
  if (reason) assert.equal(error.details.reason, reason, error.message)
  return error
}

/** A skill, a prompt hook that fails, so that it can be retried, and a server that waits for `TOKEN`. */
export const fullPlugin = (marker = 'one') =>
  pluginFiles(
    {
      'skills/review/SKILL.md': skillFile('review'),
      'hooks/hooks.json': {
        hooks: {
          UserPromptSubmit: [
            { hooks: [{ type: 'command', command: `echo ${marker} && exit 1`, shell: WORKING_SHELL }] },
          ],
        },
      },
      '.mcp.json': { helper: { command: 'node', args: ['-e', 'process.stdin.resume()'], env: { TOKEN: '${TOKEN}' } } },
    },
    { skills: './skills', hooks: './hooks/hooks.json', mcpServers: './.mcp.json' },
  )
