import fs from 'node:fs'
import path from 'node:path'
import { inspect, install, startEngine, tempDir, writeTree } from './engine.mjs'
import { serverHandle } from './mcp.mjs'
import { mockServer, RELAY } from './mcp-server.mjs'
import { zipBytes } from './zip.mjs'

/** Long and random, so that its look alone gives it away. */
export const TOKEN = 'Qv7Lm2Xc9Rt4Hb8Nw3Zk6Jd'
/** Only a name beside it can give this one away. */
export const PASSWORD = 'plum-orchard'

/** A `config` source. Anything but text is written as JSON. */
export const pasted = (text, fields) => ({
  kind: 'config',
  text: typeof text === 'string' ? text : JSON.stringify(text, null, 2),
  ...fields,
})

/** A `config` source with one server, named `main`. */
export const pastedServer = (entry, fields) => pasted({ mcpServers: { main: entry } }, fields)

/** A `config` source that is the file `name` in a new folder. */
export const configFile = (t, name, content, others) => ({
  kind: 'config',
  path: path.join(writeTree(tempDir(t), { [name]: content, ...others }), name),
})

/** An engine whose `review` inspects a source and discards it again. `servers` gives the main fields of each server. */
export async function startReviewer(t, options) {
  const app = await startEngine(t, options)
  async function review(source) {
    const prepared = await inspect(app.engine, source)
    await app.engine.plugins.discardPrepared({ operationId: prepared.operationId })
    return prepared
  }
  return { ...app, review, servers: async (source) => (await review(source)).package.mcpServers.map(outline) }
}

function outline(server) {
  const fields = ['name', 'command', 'args', 'env', 'url', 'headers']
  return Object.fromEntries(Object.entries(server).filter(([field]) => fields.includes(field)))
}

/** Installs and enables `source`, and returns the handle of its first server. */
export async function addServer(engine, source) {
  const { id, userPlugin } = await install(engine, source)
  return serverHandle(engine, id, userPlugin.package.mcpServers[0].name)
}

/** An engine and a scripted local server. `source(env, ...args)` is a pasted text that starts it. */
export async function startLocal(t, options) {
  const server = await mockServer(t, 'stdio')
  const entry = (env, ...args) => ({ ...server.config, args: [...server.config.args, ...args], env })
  return {
    ...(await startReviewer(t, options)),
    server,
    entry,
    source: (...parts) => pastedServer(entry(...parts)),
    /** The process that answers `handle` now. */
    async processOf(handle) {
      await handle.echo()
      return server.peer
    },
  }
}

/** A record of the MCP registry. */
export const registryRecord = (fields) => ({ name: 'example.shelf/notes', version: '1.0.0', ...fields })

export const bundleManifest = (server, fields) => ({
  manifest_version: '0.3',
  name: 'notes',
  version: '1.2.0',
  description: 'Keeps notes.',
  author: { name: 'Shelf' },
  server,
  ...fields,
})

/** The `server` of a bundle that runs the scripted server `mock`, with `args` after its own. */
export const bundledServer = (mock, { args = [], ...config } = {}) => ({
  type: 'node',
  entry_point: 'server/relay.cjs',
  mcp_config: { command: 'node', args: ['${__dirname}/server/relay.cjs', mock.port, ...args], ...config },
})

/** A `zip` source. The other options are those of `zipBytes`. */
export function bundleSource(t, manifest, { files, fileName = 'notes.mcpb', trailer = '', ...options } = {}) {
  const archive = zipBytes({ 'manifest.json': manifest, 'server/relay.cjs': fs.readFileSync(RELAY), ...files }, options)
  const folder = writeTree(tempDir(t), { [fileName]: Buffer.concat([archive, Buffer.from(trailer)]) })
  return { kind: 'zip', path: path.join(folder, fileName) }
}
