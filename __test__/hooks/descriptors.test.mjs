// Chromium leaves descriptors open across exec, among them its profile's files and its debugging socket.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { command } from '../support/agent.mjs'
import { ALL, directorySource, install, tempDir, writeTree } from '../support/engine.mjs'
import { claudeFiles, contents, onPrompt, startApp } from '../support/hooks.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'

/** Node marks its lowest descriptors to close on exec as it starts, so the host is given higher ones. */
const INHERITED = [40, 200]

/** Tells which of those it has. It is in Python, which leaves what it inherits as it is. */
const REPORT = `import json, os, sys
def is_open(number):
    try: return bool(os.fstat(number))
    except OSError: return False
report = 'open: %s' % [number for number in ${JSON.stringify(INHERITED)} if is_open(number)]
if sys.argv[1] != 'server': sys.exit(print(report))
for line in sys.stdin:
    message = json.loads(line)
    if 'id' not in message: continue
    result = {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}}, 'serverInfo': {'name': 'a', 'version': '1'},
      'tools': [{'name': 'report', 'inputSchema': {'type': 'object'}}], 'content': [{'type': 'text', 'text': report}]}
    print(json.dumps({'jsonrpc': '2.0', 'id': message['id'], 'result': result}), flush=True)
`
const SCRIPT = '${CLAUDE_PLUGIN_ROOT}/report.py'
const FILES = {
  ...claudeFiles([onPrompt(`python3 "${SCRIPT}" line`), onPrompt('python3', { args: [SCRIPT, 'program'] })]),
  'commands/go.md': command(`!\`python3 "${SCRIPT}" command\``),
  '.mcp.json': { mcpServers: { main: { command: 'python3', args: [SCRIPT, 'server'] } } },
  'report.py': REPORT,
}

for (const [kind, sandbox] of Object.entries({ 'an unconfined': undefined, 'a confined': { network: false } })) {
  test(`no process of ${kind} plugin inherits the host's descriptors`, NEEDS_LINUX, async (t) => {
    const app = await startApp(t)
    const { id: pluginId } = await install(app.engine, directorySource(t, FILES), { selection: { ...ALL, sandbox } })
    const file = `${writeTree(tempDir(t), { 'profile.txt': 'private' })}/profile.txt`
    // Only bash can name a descriptor above 9.
    const redirections = INHERITED.map((number) => `${number}<"$0"`).join(' ')
    const host = await app.moveToChild(`set -- bash -c 'exec "$@" ${redirections}' "${file}" "$@"`)
    const call = async (channel, request) => (await host.call(channel, { ...request, cwd: app.cwd })).value
    const reports = [
      ...contents(await call('sessions.acceptInput', app.input('m'))),
      (await call('prompts.render', { pluginId, kind: 'command', name: 'go' })).content.trim(),
      (await call('mcp.callTool', { serverName: `${pluginId}.main`, name: 'report' })).result.content[0].text,
    ]
    assert.deepEqual(reports, Array(4).fill('open: []'))
  })
}
