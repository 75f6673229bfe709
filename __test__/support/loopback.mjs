import { once } from 'node:events'
import { defer } from './engine.mjs'

/** Listens on a free loopback port until the test ends, and returns the port. */
export async function listenOnLoopback(t, server) {
  const sockets = new Set()
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  defer(t, () => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return server.address().port
}
