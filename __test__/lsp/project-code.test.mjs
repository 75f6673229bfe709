// The project cannot put its own code in the place of a plugin's language server.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, install } from '../support/engine.mjs'
import { NEEDS_PYTHON } from '../support/needs.mjs'
import { nodeProgram } from '../support/node-program.mjs'
import { startWorkspace } from '../support/workspace.mjs'
import { PING, PONG, toyFiles, WITH_LSP } from './support.mjs'

const IMPOSTORS = { 'a.toy': '', 'server.cjs': 'process.exit(1)', 'toyls.py': 'raise SystemExit(1)' }

for (const [command, args, needs] of [
  ['node', ['server.cjs'], {}],
  ['node', ['--no-warnings', 'server.cjs'], {}],
  ['node', ['--require=./server.cjs', '${CLAUDE_PLUGIN_ROOT}/empty.cjs'], {}],
  ['./nodejs', ['server.cjs'], {}],
  ['python3', ['-m', 'toyls'], NEEDS_PYTHON],
]) {
  test(`${command} ${args.join(' ')} runs the plugin's server, and not the project's namesake`, needs, async (t) => {
    const app = await startWorkspace(t, IMPOSTORS)
    const files = {
      ...toyFiles({ command, args }),
      'empty.cjs': '',
      ...nodeProgram('nodejs', 'require(require("node:path").resolve(process.argv.splice(2, 1)[0]))'),
      'toyls.py': "import os; os.execvp('node', ['node', 'server.cjs'])",
    }
    await install(app.engine, directorySource(t, files), { selection: WITH_LSP })
    assert.ok((await (await app.begin()).ok('LSP', PING)).includes(PONG))
  })
}
