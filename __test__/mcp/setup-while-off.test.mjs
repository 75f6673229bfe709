// A server that may not run can still be set up and signed out, and doing so does not start it.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ALL, succeeded, until } from '../support/engine.mjs'
import { signedInPlugin, startHosted } from '../support/hosted.mjs'
import { startMock } from '../support/mcp.mjs'

const select = (selection) => async (plugin) => {
  await succeeded(plugin.engine.plugins.setSelection({ pluginId: plugin.pluginId, selection }))
  return plugin
}
const disable = async (plugin) => {
  await succeeded(plugin.engine.plugins.disable({ pluginId: plugin.pluginId }))
  return plugin
}
const switchOff = select({ ...ALL, off: ['server:main'] })

const WAYS = {
  'is switched off': switchOff,
  'was switched off before a restart': async (plugin) => (await switchOff(plugin)).reopen(),
  'is of a kind that the user does not allow': select({ ...ALL, mcp: false }),
  'is forbidden by the policy': (plugin) => plugin.reopen({ policy: { deny: ['remote'] } }),
  'belongs to a disabled plugin': disable,
}

/** Undoes each of those ways. */
async function turnOn(stopped) {
  const plugin = await select(ALL)(await stopped.reopen())
  await succeeded(plugin.engine.plugins.enable({ pluginId: plugin.pluginId }))
  return plugin
}

for (const [way, stop] of Object.entries(WAYS)) {
  test(`a server that ${way} can lose its key, and can be given another`, async (t) => {
    const first = await startMock(t, 'http', {}, { config: { headers: { 'X-Key': '${KEY}' } } })
    const { server } = first
    await first.configure({ KEY: 'first-key' })
    await first.echo()
    let plugin = await stop(first)
    await until(() => server.peer.ended)
    await plugin.configure({ KEY: null })
    plugin = await turnOn(plugin)
    await plugin.reaches('needs-setup')
    assert.deepEqual(await plugin.missing(), ['KEY'])

    plugin = await stop(plugin)
    await plugin.configure({ KEY: 'second-key' })
    await assert.rejects(plugin.echo())
    assert.equal(server.peers.length, 1)
    await (await turnOn(plugin)).echo()
    assert.equal(server.requests.at(-1).headers['x-key'], 'second-key')
  })

  test(`a server that ${way} can be signed out`, async (t) => {
    const hosted = await startHosted(t)
    const stopped = await stop(await signedInPlugin(t, hosted))
    const sessions = hosted.messages('initialize').length
    await stopped.engine.mcp.signOut({ serverName: stopped.serverName })
    assert.equal(hosted.messages('initialize').length, sessions)
    const plugin = await turnOn(stopped)
    assert.ok(!(await plugin.reaches('needs-auth')).signedIn)
  })
}
