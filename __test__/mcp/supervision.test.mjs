import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import {
  ALL,
  defer,
  directorySource,
  install,
  isAlive,
  rejection,
  startEngine,
  succeeded,
  until,
} from '../support/engine.mjs'
import { assertNoLeak, mcpFiles, runningMock, serverHandle, startMock, startPlugin } from '../support/mcp.mjs'
import { mockServer, never, RELAY, TRANSPORTS } from '../support/mcp-server.mjs'
import { IS_WINDOWS, NEEDS_SIGNALS } from '../support/needs.mjs'

const crash = (_args, { peer }) => peer.command('exit', 3) && never()

/** A server behind a wrapper. It ignores every polite request to stop, and so does the helper that it starts. */
async function stubbornTree(t) {
  const onPeer = (peer) => peer.command('ignore', 'end of input', 'SIGTERM') && peer.command('spawnHelper')
  const server = await mockServer(t, 'stdio', { onPeer })
  const [command, ...wrapper] = IS_WINDOWS ? ['cmd', '/c', 'node'] : ['sh', '-c', 'node "$0" "$1"; exit']
  const config = { command, args: [...wrapper, RELAY, server.port] }
  const alive = () => server.peers.flatMap(({ pid, helper }) => [pid, helper]).filter(isAlive)
  defer(t, () => alive().map((pid) => process.kill(pid, 'SIGKILL')))
  return { server, alive, files: mcpFiles({ main: config }) }
}

describe('supervision', { concurrency: 2 }, () => {
  test('a server outlives the pool threads of the engine, which retire after 10 idle seconds', async (t) => {
    const plugin = await runningMock(t, 'stdio')
    await sleep(12_000)
    await plugin.echo()
    assert.deepEqual([plugin.server.peers.length, plugin.states()], [1, ['starting', 'running']])
  })

  for (const transport of TRANSPORTS) {
    test(`each state of a ${transport} server is an event, and shows in the status of its plugin`, async (t) => {
      const plugin = await runningMock(t, transport)
      const { engine, events, pluginId, serverName } = plugin
      assert.deepEqual(await plugin.status(), { serverId: serverName, enabled: true, running: true, state: 'running' })
      const { mcpServers } = await succeeded(engine.plugins.disable({ pluginId }))
      assert.deepEqual(mcpServers, [{ serverId: serverName, enabled: false, running: false, state: 'stopped' }])
      assert.deepEqual(
        events.filter(({ type }) => type === 'mcp.state'),
        ['starting', 'running', 'stopped'].map((state) => ({ type: 'mcp.state', pluginId, serverName, state })),
      )
      await until(() => plugin.server.peer.ended)
    })
  }

  test('a listener added after opening hears that a server which started with the engine is running', async (t) => {
    const first = await runningMock(t, 'http', {}, { mcpStart: 'eager' })
    const listed = new Promise((resolve) => {
      first.server.script.methods['tools/list'] = () => new Promise(resolve)
    })
    const { events, pluginId, serverName, states } = await first.reopen()
    const answer = await listed
    answer({ tools: [] })
    await until(() => states().includes('running'))
    const last = events.findLast(({ type }) => type === 'mcp.state')
    assert.deepEqual(last, { type: 'mcp.state', pluginId, serverName, state: 'running' })
  })

  test('nothing starts until the plugin is enabled with MCP selected', async (t) => {
    const server = await mockServer(t, 'http')
    const { engine, events } = await startEngine(t)
    const source = directorySource(t, mcpFiles({ main: server.config }))
    const disabled = serverHandle(engine, (await install(engine, source, { enable: false })).id)
    const unselected = await install(engine, source, { selection: { ...ALL, mcp: false } })
    assert.deepEqual(unselected.mcpServers, [])
    await rejection(disabled.call('echo'), 'SERVER_UNAVAILABLE')
    await rejection(serverHandle(engine, unselected.id).call('echo'), 'NOT_FOUND')
    assert.equal((await engine.mcp.restart({ serverName: disabled.serverName })).result.ok, false)
    assert.deepEqual([server.requests, events.filter(({ type }) => type === 'mcp.state')], [[], []])
  })

  test('enable returns while a slow server is starting, and its sibling does not wait for it', async (t) => {
    const slow = await mockServer(t, 'stdio', { methods: { initialize: never } })
    const quick = await mockServer(t, 'stdio')
    const plugin = await startPlugin(t, mcpFiles({ a: slow.config, main: quick.config }))
    await plugin.echo()
    assert.equal((await serverHandle(plugin.engine, plugin.pluginId, 'a').status()).state, 'starting')
    await until(() => slow.peer)
    await succeeded(plugin.engine.plugins.disable({ pluginId: plugin.pluginId }))
    assert.equal(isAlive(slow.peer.pid), false)
  })

  for (const [name, options] of [
    ['limits.mcpStartupMs', { limits: { mcpStartupMs: 300, mcpRestarts: 1 } }],
    ['its own start-up timeout', { config: { startup_timeout_ms: 300 }, limits: { mcpRestarts: 1 } }],
  ]) {
    test(`a server that never answers fails at ${name}, and is stopped`, async (t) => {
      const plugin = await startMock(t, 'stdio', { methods: { initialize: never } }, options)
      assert.match((await plugin.reaches('failed')).lastError, /within 300 ?ms/)
      await until(() => plugin.server.peers.every(({ pid }) => !isAlive(pid)))
    })
  }

  test('a declared start-up timeout replaces the limit', async (t) => {
    const options = { config: { startup_timeout_sec: 60 }, limits: { mcpStartupMs: 1 } }
    await (await runningMock(t, 'stdio', {}, options)).echo()
  })

  test('a server that dies is restarted, and the call that it had is not replayed', async (t) => {
    const plugin = await runningMock(t, 'stdio', { tools: { crash } })
    await rejection(plugin.call('crash'), 'SERVER_UNAVAILABLE')
    await plugin.echo()
    assert.deepEqual([plugin.server.peers.length, plugin.server.calls('crash').length], [2, 1])
    assert.deepEqual(plugin.states(), ['starting', 'running', 'starting', 'running'])
    assert.equal((await plugin.status()).lastError, undefined)
  })

  test('a death is noticed although a helper still holds the output open, and the helper ends too', async (t) => {
    const plugin = await runningMock(t, 'stdio', { tools: { crash }, onPeer: (peer) => peer.command('spawnHelper') })
    const helper = await until(() => plugin.server.peer.helper)
    await rejection(plugin.call('crash'), 'SERVER_UNAVAILABLE')
    await until(() => !isAlive(helper))
    await plugin.echo()
  })

  test('a restart waits for its delay, which disabling cuts short', async (t) => {
    const plugin = await runningMock(t, 'stdio', {}, { limits: { mcpRestartDelayMs: 3_600_000 } })
    plugin.server.peer.command('exit', 3)
    await until(async () => /\b3\b/.test((await plugin.reaches('starting')).lastError))
    await succeeded(plugin.engine.plugins.disable({ pluginId: plugin.pluginId }))
    assert.deepEqual([(await plugin.status()).state, plugin.server.peers.length], ['stopped', 1])
  })

  test('a server that dies soon after each start is given up after limits.mcpRestarts', async (t) => {
    const plugin = await runningMock(t, 'stdio', { tools: { crash } }, { limits: { mcpRestarts: 2 } })
    for (let run = 0; run < 3; run++) await rejection(plugin.call('crash'), 'SERVER_UNAVAILABLE')
    await plugin.reaches('failed')
    assert.equal(plugin.server.peers.length, 3)
  })

  test('giving up shows the exit status and the end of stderr, secrets masked; restart tries again', async (t) => {
    const secret = 'sk-live-9f8e7d6c5b4a'
    const onPeer = ({ write, command, env }) => {
      write('stderr', `first line\n${'filler\n'.repeat(20_000)}bad key ${env.KEY.slice(0, 9)}`)
      write('stderr', `${env.KEY.slice(9)}, giving up\n`)
      command('exit', 42)
    }
    const plugin = await startMock(
      t,
      'stdio',
      { onPeer },
      { config: { env: { KEY: '${KEY}' } }, limits: { mcpRestarts: 1 } },
    )
    await plugin.configure({ KEY: secret })
    const { lastError } = await plugin.reaches('failed')
    assert.match(lastError, /\b42\b[\s\S]*bad key .+, giving up/)
    assert.ok(!lastError.includes('first line') && lastError.length < 10_000)
    assert.equal(plugin.events.findLast(({ type }) => type === 'mcp.state').lastError, lastError)
    await assertNoLeak(plugin, [secret], await rejection(plugin.call('echo'), 'SERVER_UNAVAILABLE'))

    plugin.server.script.onPeer = undefined
    await succeeded(plugin.engine.mcp.restart({ serverName: plugin.serverName }))
    await plugin.echo()
  })

  test('a program that does not exist fails by name, and the other servers stay', async (t) => {
    const { config } = await mockServer(t, 'http')
    const plugin = await startPlugin(t, mcpFiles({ main: { command: 'no-such-program' }, other: config }))
    assert.match((await plugin.reaches('failed')).lastError, /no-such-program/)
    await serverHandle(plugin.engine, plugin.pluginId, 'other').echo()
  })

  for (const [ignored, stops] of [
    [[], ['end of input']],
    [['end of input'], ['end of input', 'SIGTERM']],
    [
      ['end of input', 'SIGTERM'],
      ['end of input', 'SIGTERM'],
    ],
  ]) {
    const options = stops.includes('SIGTERM') ? NEEDS_SIGNALS : {}
    test(
      `a stop goes in stages, for a server that ignores ${ignored.join(' and ') || 'nothing'}`,
      options,
      async (t) => {
        const { engine, server } = await runningMock(t, 'stdio', {
          onPeer: (peer) => peer.command('ignore', ...ignored),
        })
        await engine.close()
        assert.equal(isAlive(server.peer.pid), false)
        await until(() => server.peer.ended)
        assert.deepEqual([...new Set(server.peer.stops)], stops)
      },
    )
  }

  for (const [name, end] of [
    ['is killed', (host) => host.kill('SIGKILL')],
    ['exits without closing', (host) => host.stdin.end()],
  ]) {
    test(`no process of a server's tree outlives a host that ${name}`, async (t) => {
      const { server, alive, files } = await stubbornTree(t)
      const { engine, dataDir } = await startPlugin(t, files)
      await until(() => server.peer?.helper)
      await engine.close()

      const script = fileURLToPath(new URL('../fixtures/mcp/host.mjs', import.meta.url))
      const host = spawn(process.execPath, [script, dataDir], { stdio: ['pipe', 'ignore', 'inherit'] })
      defer(t, () => host.kill('SIGKILL'))
      await until(() => server.peers[1]?.helper && alive().length === 2)
      end(host)
      await until(() => alive().length === 0)
    })
  }

  test('ten restarts, made at once and in turn, leave one tree', async (t) => {
    const onPeer = (peer) => peer.command('spawnHelper')
    const { engine, serverName, server, echo } = await runningMock(t, 'stdio', { onPeer })
    const restart = () => succeeded(engine.mcp.restart({ serverName }))
    await Promise.all(Array.from({ length: 7 }, restart))
    for (let round = 0; round < 3; round++) await restart().then(() => echo())
    const alive = () => server.peers.flatMap(({ pid, helper }) => [pid, helper]).filter((pid) => pid && isAlive(pid))
    await until(() => String(alive()) === String([server.peer.pid, server.peer.helper]))
  })

  test('an update moves a server to the new revision, a rollback moves it back, and uninstall ends it', async (t) => {
    const plugin = await runningMock(t, 'stdio')
    const { engine, server, pluginId } = plugin
    await plugin.update(mcpFiles({ main: server.config }, { 'new.txt': 'new' }))
    await plugin.echo()
    await succeeded(engine.plugins.rollback({ pluginId }))
    await plugin.echo()
    const [first, second, third] = server.peers.map(({ cwd }) => cwd)
    assert.ok(first !== second && first === third)
    await succeeded(engine.plugins.uninstallUser({ pluginId }))
    assert.deepEqual(server.peers.map(({ pid }) => pid).filter(isAlive), [])
  })
})
