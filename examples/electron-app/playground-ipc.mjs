// What a chat app does around each model call, with the model left out.

/** @import { Engine } from 'agent-plugin-engine' */
/** @import { PluginIpcOptions } from 'agent-plugin-engine/electron' */
/** @import { PlaygroundReply } from './playground.js' */

import { randomUUID } from 'node:crypto'
import os from 'node:os'

/**
 * @param {Engine} engine
 * @param {Pick<PluginIpcOptions, 'ipcMain' | 'isTrustedSender'>} options
 */
export function registerPlayground(engine, { ipcMain, isTrustedSender }) {
  const launch = randomUUID()

  /** @param {import('electron').IpcMainInvokeEvent} event */
  function sessionOf(event) {
    if (!isTrustedSender(event)) throw new Error('This page may not use the playground.')
    return `playground-${launch}-${event.sender.id}`
  }

  ipcMain.handle('playground:send', (event, prompt) => runTurn(engine, sessionOf(event), prompt))
  ipcMain.handle('playground:reset', (event) => engine.sessions.clear({ sessionId: sessionOf(event) }))
}

/**
 * @param {Engine} engine
 * @param {string} sessionId
 * @param {string} prompt
 * @returns {Promise<PlaygroundReply>}
 */
async function runTurn(engine, sessionId, prompt) {
  const turn = { sessionId, turnId: randomUUID() }
  await engine.sessions.beginTurn(turn)
  try {
    const [{ contributions }, { plugins }, { skills }, { tools }] = await Promise.all([
      engine.sessions.acceptInput({
        sessionId,
        messageId: turn.turnId,
        prompt,
        cwd: os.homedir(),
        model: 'playground',
      }),
      engine.plugins.list(),
      engine.skills.list(),
      engine.mcp.listTools({ waitMs: 5000 }),
    ])
    const names = new Map(plugins.map(({ id, name }) => [id, name]))
    return {
      context: contributions.map(({ pluginId, content }) => ({ plugin: names.get(pluginId) ?? pluginId, content })),
      skills: skills.map(({ qualifiedName, description }) => ({ qualifiedName, description })),
      tools: tools.map(({ alias, description }) => ({ alias, description })),
    }
  } finally {
    await engine.sessions.endTurn(turn)
  }
}
