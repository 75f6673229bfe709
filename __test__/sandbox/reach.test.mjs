// The network, Unix sockets and other processes. Every target is the test's own.
import assert from 'node:assert/strict'
import dgram from 'node:dgram'
import { once } from 'node:events'
import net from 'node:net'
import { defer } from '../support/engine.mjs'
import { listenOnLoopback } from '../support/loopback.mjs'
import {
  all,
  assertOnlyConfinementStops,
  capLandlock,
  OFFLINE,
  ONLINE,
  startAttempts,
  startTarget,
  test,
} from './support.mjs'

async function networkAttempts(t) {
  const tcp = await listenOnLoopback(t, net.createServer())
  const udp = dgram.createSocket('udp4').bind(0, '127.0.0.1')
  await once(udp, 'listening')
  defer(t, () => udp.close())
  return {
    tcp: ['tcp', tcp],
    udp: ['udp', udp.address().port],
    listen: ['listen'],
    fromGrandchild: ['grandchild', 'tcp', tcp],
  }
}

for (const how of ['hook', 'command', 'server']) {
  test(`a confined ${how} has TCP and UDP only if they are granted`, async (t) => {
    const attempts = await networkAttempts(t)
    const app = await startAttempts(t, ONLINE)
    assert.deepEqual(await app[how](attempts), all(attempts, 'ok'))
    await app.confine(OFFLINE)
    await assertOnlyConfinementStops(app, attempts, how)
  })
}

// Version 1 covers only files, 4 is that of Ubuntu 24.04, 6 adds signals, and 9 adds named sockets.
for (const version of [1, 4, 6, 9]) {
  test(`with Landlock ${version}, the network is closed unless it is granted`, async (t) => {
    capLandlock(t, version)
    await assertOnlyConfinementStops(await startAttempts(t, OFFLINE), await networkAttempts(t))
  })

  test(`with Landlock ${version}, Unix sockets stay closed even with the network and their folder granted`, async (t) => {
    capLandlock(t, version)
    const target = await startTarget(t)
    await assertOnlyConfinementStops(await startAttempts(t, { ...ONLINE, write: [target.folder] }), {
      named: ['unix', target.stream],
      abstract: ['abstract', target.folder],
      datagram: ['datagram', target.datagrams],
    })
  })

  test(`with Landlock ${version}, the app and other processes cannot be signalled, traced or read`, async (t) => {
    capLandlock(t, version)
    const [target, app] = [await startTarget(t), await startAttempts(t, ONLINE)]
    const throughIo = { io: ['signalThroughIo', target.pid] }
    await app.hook(throughIo)
    assert.equal(await target.wasSignalled(), false)
    await assertOnlyConfinementStops(app, {
      signal: ['signal', process.pid],
      signalByHandle: ['signalByHandle', process.pid],
      environment: ['read', `/proc/${process.pid}/environ`],
      rootFolder: ['list', `/proc/${process.pid}/root/usr`],
      limit: ['limit', target.pid],
      trace: ['trace', target.pid],
    })
    await app.hook(throughIo)
    assert.equal(await target.wasSignalled(), true)
  })
}

test('a process may signal its own child', async (t) => {
  const app = await startAttempts(t, OFFLINE)
  assert.deepEqual(await app.hook({ own: ['signalOwnChild'] }), { own: 'ok' })
})

test('io_uring is closed', async (t) => {
  const app = await startAttempts(t, undefined)
  const attempts = { ring: ['ioUring'] }
  if ((await app.hook(attempts)).ring !== 'ok') return t.skip('this system has io_uring switched off')
  await app.confine(ONLINE)
  await assertOnlyConfinementStops(app, attempts)
})
