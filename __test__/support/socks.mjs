import { once } from 'node:events'
import net from 'node:net'
import { listenOnLoopback } from './loopback.mjs'

/**
 * A SOCKS 4 and 5 proxy that forwards only to loopback. `tunnels` lists each `{ version, host, port }` asked for.
 * With `login`, as `name:password`, it refuses every other version 5 client.
 */
export async function startSocks(t, { login } = {}) {
  const tunnels = []
  async function serve(client) {
    const [version] = await take(client, 1)
    const { host, port, granted } = await (version === 4 ? greet4(client) : greet5(client, login))
    tunnels.push({ version, host, port })
    if (!['localhost', '127.0.0.1', '::1'].includes(host)) return client.destroy()
    const upstream = net.connect(port, '127.0.0.1', () => {
      client.write(Buffer.from(granted))
      client.pipe(upstream).pipe(client)
    })
    upstream.on('error', () => client.destroy())
    client.on('close', () => upstream.destroy())
  }
  const server = net.createServer((client) => serve(client.on('error', () => {})).catch(() => client.end()))
  const port = await listenOnLoopback(t, server)
  return { address: `127.0.0.1:${port}`, tunnels }
}

async function take(socket, length) {
  for (;;) {
    const bytes = length === 0 ? Buffer.alloc(0) : socket.read(length)
    if (bytes) return bytes
    await once(socket, 'readable')
  }
}

const takeCounted = async (socket) => take(socket, (await take(socket, 1))[0])

async function takeUntilZero(socket) {
  const [byte] = await take(socket, 1)
  return byte === 0 ? '' : String.fromCharCode(byte) + (await takeUntilZero(socket))
}

async function greet4(client) {
  const request = await take(client, 7)
  await takeUntilZero(client)
  const address = request.subarray(3).join('.')
  const host = address.startsWith('0.0.0.') ? await takeUntilZero(client) : address
  return { host, port: request.readUInt16BE(1), granted: [0, 90, 0, 0, 0, 0, 0, 0] }
}

async function greet5(client, login) {
  await takeCounted(client)
  client.write(Buffer.from([5, login ? 2 : 0]))
  if (login) {
    await take(client, 1)
    const isRight = `${await takeCounted(client)}:${await takeCounted(client)}` === login
    client.write(Buffer.from([1, isRight ? 0 : 1]))
    if (!isRight) throw new Error('wrong login')
  }
  const readHost = {
    1: async () => (await take(client, 4)).join('.'),
    3: async () => String(await takeCounted(client)),
    4: async () => ((await take(client, 16)).equals(Buffer.from('1'.padStart(32, '0'), 'hex')) ? '::1' : 'other'),
  }
  const host = await readHost[(await take(client, 4))[3]]()
  return { host, port: (await take(client, 2)).readUInt16BE(), granted: [5, 0, 0, 1, 0, 0, 0, 0, 0, 0] }
}
