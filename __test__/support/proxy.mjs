import http from 'node:http'
import net from 'node:net'
import { listenOnLoopback } from './loopback.mjs'

const LOOPBACK_TARGET = /^(?:localhost|127\.0\.0\.1):(\d+)$/

/**
 * A CONNECT proxy that forwards only to loopback. `tunnels` lists each `host:port` asked for.
 * With `status`, it refuses every tunnel with that status.
 */
export async function startProxy(t, { status } = {}) {
  const tunnels = []
  const server = http.createServer((_request, response) => response.writeHead(405).end())
  server.on('connect', (request, client, head) => {
    tunnels.push(request.url)
    client.on('error', () => client.destroy())
    const port = LOOPBACK_TARGET.exec(request.url)?.[1]
    if (status || !port) {
      client.end(`HTTP/1.1 ${status ?? 403} Refused\r\nContent-Length: 0\r\n\r\n`)
      return
    }
    const upstream = net.connect(Number(port), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection Established\r\n\r\n')
      upstream.write(head)
      client.pipe(upstream).pipe(client)
    })
    upstream.on('error', () => client.destroy())
    client.on('close', () => upstream.destroy())
  })
  const port = await listenOnLoopback(t, server)
  return { url: `http://127.0.0.1:${port}`, port, tunnels }
}
