import assert from 'node:assert/strict'
import { test } from 'node:test'
import { succeeded, until } from '../support/engine.mjs'
import { runningMock, startMock } from '../support/mcp.mjs'
import { never, TRANSPORTS, text } from '../support/mcp-server.mjs'

const SECRET = 'key-that-stays-secret'
const logOf = async ({ engine, serverName }) => (await engine.mcp.getServer({ serverName })).server.log

/** Writes `pieces` and then a last line to stderr, and gives the log before that line. */
async function logAfter(plugin, ...pieces) {
  for (const piece of [...pieces, 'The end.\n']) plugin.server.peer.write('stderr', piece)
  const log = await until(() => logOf(plugin).then((lines) => lines.at(-1) === 'The end.' && lines))
  return log.slice(0, -1)
}

for (const transport of TRANSPORTS) {
  test(`a ${transport} server's log messages are kept, with their level and logger`, async (t) => {
    const talk = (_args, { notify }) => {
      notify('notifications/message', { level: 'info', data: 'Ready.' })
      notify('notifications/message', { level: 'error', logger: 'db', data: { rows: 0 } })
      return text('done')
    }
    const plugin = await runningMock(t, transport, { tools: { talk } })
    assert.deepEqual(await logOf(plugin), [])
    await plugin.call('talk')
    assert.deepEqual(await logOf(plugin), ['[info] Ready.', '[error db] {"rows":0}'])
  })
}

test('stderr is kept as whole lines, without terminal codes or blank lines', async (t) => {
  const plugin = await runningMock(t, 'stdio')
  const world = Buffer.from('世界\n')
  const pieces = ['\x1b[31mred\x1b[0m\r\n\n', '\x1b]0;title\x07one ', 'line\n', world.subarray(0, 2), world.subarray(2)]
  assert.deepEqual(await logAfter(plugin, ...pieces), ['red', 'one line', '世界'])
})

test('a terminal code that is never closed does not hide the lines after it', async (t) => {
  const plugin = await runningMock(t, 'stdio')
  plugin.server.peer.write('stderr', 'First\x1b]0;cut off\nSecond\n')
  plugin.server.peer.command('exit', 1)
  await until(() => plugin.server.peers.length === 2)
  assert.deepEqual(await logOf(plugin), ['First', 'Second'])
})

test('a secret is hidden, even if it is split, coloured, encoded or no longer the saved one', async (t) => {
  const plugin = await startMock(t, 'stdio', {}, { config: { env: { KEY: '${API_KEY}', DB: '${DB_URL}' } } })
  await plugin.configure({ API_KEY: SECRET, DB_URL: 'postgres://app:open%20sesame@db.example/main' })
  await plugin.echo()
  const [start, end] = [SECRET.slice(0, 9), SECRET.slice(9)]
  const pieces = [`a ${start}`, `${end}\n`, `b ${start}\x1b[1m${end}\n`, 'c open sesame\n']
  const hidden = ['a [hidden]', 'b [hidden]', 'c [hidden]']
  assert.deepEqual(await logAfter(plugin, ...pieces), hidden)
  await plugin.configure({ API_KEY: 'another-key-altogether' })
  assert.deepEqual((await logOf(plugin)).slice(0, 3), hidden)
})

test('the log keeps the latest 200 lines, and shortens or leaves out long ones', async (t) => {
  const plugin = await runningMock(t, 'stdio')
  const numbered = Array.from({ length: 20_000 }, (_, index) => `line ${index}\n`).join('')
  const log = await logAfter(plugin, numbered, `${'x'.repeat(5_000)}\n`, `${'y'.repeat(300_000)}\n`)
  assert.deepEqual([log.length, log.at(-3), log.at(-1)], [199, 'line 19999', '[a very long line is left out]'])
  assert.ok(log.at(-2).startsWith('xxx') && log.at(-2).length < 1_100)
})

test('the log of a server that has failed holds every attempt, and outlasts a disable', async (t) => {
  const initialize = (_params, { peer }) => {
    peer.write('stderr', 'No database.')
    peer.command('exit', 1)
    return never()
  }
  const plugin = await startMock(t, 'stdio', { methods: { initialize } }, { limits: { mcpRestarts: 1 } })
  await plugin.reaches('failed')
  await succeeded(plugin.engine.plugins.disable({ pluginId: plugin.pluginId }))
  assert.deepEqual(await logOf(plugin), ['No database.', 'No database.'])
})
