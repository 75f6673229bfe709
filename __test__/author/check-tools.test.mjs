import assert from 'node:assert/strict'
import test from 'node:test'
import { checkTools } from 'agent-plugin-engine/author'
import { cli, folderOf } from '../support/author.mjs'
import { pluginFiles, rejection, skillFile } from '../support/engine.mjs'
import { mcpFiles } from '../support/mcp.mjs'
import { mockServer, tool } from '../support/mcp-server.mjs'

const HINTS = { readOnlyHint: true, destructiveHint: false, openWorldHint: false }
const listed = (name, fields) => tool(name, { title: 'A tool', annotations: HINTS, ...fields })

async function packageWith(t, tools, files) {
  const server = await mockServer(t, 'http', { methods: { 'tools/list': () => ({ tools }) } })
  return folderOf(t, mcpFiles({ main: server.config }, files))
}

test('a skill that names a tool which the server lacks fails, on that line', async (t) => {
  const dir = await packageWith(t, [listed('notes__add')], {
    'skills/a/SKILL.md': skillFile('a', 'Use `notes__add`, notes__add. or any `notes__*`.\r\nThen `notes__drop`.'),
    'skills/a/more.md': 'Not my_notes__x or notes__<name>, but **todo_list**.',
  })
  const { problems } = await checkTools({ dir, prefixes: ['notes__', 'todo_'] })
  assert.deepEqual(
    problems.map(({ code, file, line, message }) => [code, file, line, message.split('`')[1]]),
    [
      ['tool-unknown', 'skills/a/SKILL.md', 7, 'notes__drop'],
      ['tool-unknown', 'skills/a/more.md', 1, 'todo_list'],
    ],
  )
  await cli(t, 1, ['check-tools', dir, '--prefix', 'notes__'])
  assert.match((await cli(t, 0, ['check-tools', dir])).stdout, /skills were not checked/)
})

test('a tool without a title, or without one of the three hints, fails', async (t) => {
  const lacking = Object.keys(HINTS).map((hint) => listed(hint, { annotations: { ...HINTS, [hint]: undefined } }))
  const titledInside = listed('inside', { title: undefined, annotations: { ...HINTS, title: 'Inside' } })
  const dir = await packageWith(t, [listed('whole'), titledInside, listed('title', { title: ' ' }), ...lacking])
  const { ok, problems } = await checkTools({ dir, prefixes: ['notes__'] })
  assert.equal(ok, false)
  assert.deepEqual(
    problems.map(({ message }) => message).sort(),
    ['title', ...Object.keys(HINTS)].sort().map((name) => `The tool \`${name}\` of \`main\` has no \`${name}\`.`),
  )
})

test('a server that does not start, or no server at all, is a failure with its reason', async (t) => {
  const dir = folderOf(
    t,
    mcpFiles({ main: { command: 'node', args: ['-e', 'console.error("No disk."); process.exit(1)'] } }),
  )
  assert.match((await cli(t, 1, ['check-tools', dir])).stderr, /`main` did not start.*No disk\./s)
  await rejection(checkTools({ dir: folderOf(t, pluginFiles()) }), 'NOT_FOUND')
})

test('a bearer goes to one chosen server only', async (t) => {
  const [first, second] = [await mockServer(t, 'http'), await mockServer(t, 'http')]
  const dir = folderOf(t, mcpFiles({ first: first.config, second: second.config }))
  const run = (code, ...args) => cli(t, code, ['check-tools', dir, ...args], { env: { TOKEN: 'hunter2' } })
  await run(2, '--bearer-env', 'TOKEN')
  await run(2, '--bearer-env', 'UNSET_TOKEN', '--server', 'second')
  await run(1, '--bearer-env', 'TOKEN', '--server', 'second')
  assert.deepEqual(first.requests, [])
  assert.equal(second.requests[0].headers.authorization, 'Bearer hunter2')
})
