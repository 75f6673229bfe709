import assert from 'node:assert/strict'
import { test } from 'node:test'
import { refusal, startBridge } from '../support/bridge.mjs'
import { directorySource, install, until } from '../support/engine.mjs'
import { browse, consent, hostedFiles, startHosted } from '../support/hosted.mjs'
import { serverHandle } from '../support/mcp.mjs'

/** A page that has asked to sign in to the example service. */
async function startSignIn(t, options) {
  const hosted = await startHosted(t)
  const bridge = await startBridge(t, options)
  const { id } = await install(bridge.engine, directorySource(t, hostedFiles(hosted.url)))
  const { serverName, reaches } = serverHandle(bridge.engine, id)
  await reaches('needs-auth')
  const { authorizationUrl } = await bridge.api.invoke('mcp.signIn', { serverName })
  return { ...bridge, hosted, authorizationUrl }
}

test('a page opens its sign-in address, sees the server start, and never sees a token', async (t) => {
  const opened = []
  const { api, page, hosted, authorizationUrl } = await startSignIn(t, { openExternal: (url) => opened.push(url) })
  assert.equal(await api.openSignIn(authorizationUrl), true)
  assert.deepEqual(opened, [authorizationUrl])

  await browse(await consent(authorizationUrl))
  await until(() => page.received.some(({ state }) => state === 'running'))
  const seen = JSON.stringify([page.received, await api.invoke('plugins.list')])
  assert.deepEqual([hosted.issued.length > 0, hosted.issued.filter((token) => seen.includes(token))], [true, []])
})

test('no other address is opened, and not for another page', async (t) => {
  const opened = []
  const { api, open, authorizationUrl } = await startSignIn(t, { openExternal: (url) => opened.push(url) })
  for (const url of [`${authorizationUrl}&extra=1`, 'file:///notes.txt', [authorizationUrl], undefined]) {
    await refusal(api.openSignIn(url), 'FORBIDDEN', 'address')
  }
  await refusal(open().window.agentPlugins.openSignIn(authorizationUrl), 'FORBIDDEN', 'address')
  assert.deepEqual(opened, [])
})

test('without openExternal the page is told to show the address', async (t) => {
  const { api, authorizationUrl } = await startSignIn(t)
  assert.equal(await api.openSignIn(authorizationUrl), false)
})

test('a browser that does not open is an error with its cause', async (t) => {
  const { api, authorizationUrl } = await startSignIn(t, {
    openExternal: () => Promise.reject(new Error('no browser')),
  })
  assert.match((await refusal(api.openSignIn(authorizationUrl), 'SIGN_IN_FAILED')).message, /no browser/)
})
