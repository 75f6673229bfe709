// The plugins that the manager's tests install.
import path from 'node:path'
import { ROOT } from '../support/browser.mjs'
import { directorySource, install, pluginFiles, skillFile } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { openManager } from '../support/manager.mjs'
import { hooksFile, under } from '../support/review.mjs'

export const FIELD_NOTES = { kind: 'directory', path: path.join(ROOT, 'examples/plugins/field-notes') }

/** It ends at once, with an error in colour, if its token is not the right one. It saves the token that it got. */
const SERVER = `
if (process.env.TRACKER_TOKEN === 'wrong-token') {
  console.error('\\x1b[31mThe tracker refused the token.\\x1b[0m')
  process.exit(3)
}
require('node:fs').writeFileSync(process.env.TRACKER_DATA + '/token', process.env.TRACKER_TOKEN)
console.error('Connected to the tracker.')
const tool = (name, description, annotations) => ({ name, description, annotations, inputSchema: { type: 'object' } })
const tools = [tool('list_issues', 'Lists the open issues.', { readOnlyHint: true }), tool('close_issue', 'Closes an issue.')]
const instructions = 'List the issues before you close one.'
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'tracker', version: '1' }, instructions },
    'tools/list': { tools },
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
  console.error('\\x1b[1mThe tracker did not answer.\\x1b[0m')
  process.exit(7)
}
console.log(JSON.stringify({ systemMessage: 'Found 3 open issues' }))
`

export const HOOK_COMMAND = 'node "${PLUGIN_ROOT}/hooks/issues.cjs"'
export const TRACKER_SERVER = {
  command: 'node',
  args: ['${PLUGIN_ROOT}/server.cjs'],
  env: { TRACKER_TOKEN: '${TRACKER_TOKEN}', TRACKER_REGION: '${TRACKER_REGION:-eu}', TRACKER_DATA: '${PLUGIN_DATA}' },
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

/** The tracker with a remote server too. That waits for its address, so it never connects. */
export const withRemote = (version) =>
  tracker(
    { '.mcp.json': { mcpServers: { tracker: TRACKER_SERVER, remote: { type: 'http', url: '${REMOTE_URL}' } } } },
    { version },
  )

export const skillsOnly = (name, description = `About ${name}.`, manifest = {}) =>
  pluginFiles({ [`skills/${name}/SKILL.md`]: skillFile(name) }, { name, description, ...manifest })

/** The files of a marketplace whose plugins each have one skill. */
export const marketplace = (name, plugins) => ({
  '.claude-plugin/marketplace.json': {
    name,
    plugins: plugins.map((plugin) => ({ name: plugin, description: `Helps with ${plugin}.`, source: `./${plugin}` })),
  },
  ...Object.assign({}, ...plugins.map((plugin) => under(plugin, skillsOnly(plugin)))),
})

export async function withGit(t, options) {
  const server = await startGitServer(t)
  return { server, ui: await openManager(t, { network: server.network, ...options }) }
}

/** Installs through the engine, then opens the plugin's details in the page. `source` may be a package's files. */
export async function showInstalled(t, ui, source = tracker(), options = {}) {
  const plugin = await install(ui.engine, source.kind ? source : directorySource(t, source), options)
  await ui.page.locator(`[data-plugin="${plugin.id}"]`).click()
  await ui.heading('Manage').waitFor()
  return plugin
}

export const sendPrompt = (ui, sessionId = 'session') =>
  ui.engine.sessions.acceptInput({ sessionId, messageId: 'message', prompt: 'hello', cwd: null, model: 'test' })
