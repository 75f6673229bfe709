// The plugins that the manager's tests install.
import path from 'node:path'
import { ROOT } from '../support/browser.mjs'
import { directorySource, install, pluginFiles, skillFile } from '../support/engine.mjs'
import { hooksFile } from '../support/review.mjs'

export const FIELD_NOTES = { kind: 'directory', path: path.join(ROOT, 'examples/plugins/field-notes') }

/** Answers `initialize`, and offers no tools. It ends at once if its token is not the right one. */
const SERVER = `
if (process.env.TRACKER_TOKEN === 'wrong-token') {
  console.error('The tracker refused the token.')
  process.exit(3)
}
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'tracker', version: '1' } },
    'tools/list': { tools: [] },
  }[method]
  const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
})
`

/** Fails on its first run only. */
const HOOK = `
const marker = require('node:path').join(process.env.PLUGIN_DATA, 'ran')
if (!require('node:fs').existsSync(marker)) {
  require('node:fs').writeFileSync(marker, '')
  console.error('The tracker did not answer.')
  process.exit(7)
}
console.log(JSON.stringify({ systemMessage: 'Found 3 open issues' }))
`

export const HOOK_COMMAND = 'node "${PLUGIN_ROOT}/hooks/issues.cjs"'
export const TRACKER_SERVER = {
  command: 'node',
  args: ['${PLUGIN_ROOT}/server.cjs'],
  env: { TRACKER_TOKEN: '${TRACKER_TOKEN}', TRACKER_REGION: '${TRACKER_REGION:-eu}' },
}

/** "Issue Tracker": a skill, a hook, and a server that needs setup. */
export const tracker = (files = {}, manifest = {}) =>
  pluginFiles(
    {
      'skills/triage/SKILL.md': skillFile('triage', 'Read the issue.\nLabel it by severity.'),
      'hooks/hooks.json': hooksFile({ command: HOOK_COMMAND }),
      'hooks/issues.cjs': HOOK,
      '.mcp.json': { mcpServers: { tracker: TRACKER_SERVER } },
      'server.cjs': SERVER,
      ...files,
    },
    {
      name: 'issue-tracker',
      description: 'Brings open issues into a session, and files new ones.',
      author: { name: 'Example Tools' },
      license: 'MIT',
      interface: { displayName: 'Issue Tracker' },
      ...manifest,
    },
  )

export const skillsOnly = (name, description = `About ${name}.`, manifest = {}) =>
  pluginFiles({ [`skills/${name}/SKILL.md`]: skillFile(name) }, { name, description, ...manifest })

/** Installs through the engine, then opens the plugin's details in the page. `source` may be a package's files. */
export async function showInstalled(t, ui, source = tracker(), options = {}) {
  const plugin = await install(ui.engine, source.kind ? source : directorySource(t, source), options)
  await ui.page.locator(`[data-plugin="${plugin.id}"]`).click()
  await ui.heading('Manage').waitFor()
  return plugin
}

export const sendPrompt = (ui, sessionId = 'session') =>
  ui.engine.sessions.acceptInput({ sessionId, messageId: 'message', prompt: 'hello', cwd: null, model: 'test' })
