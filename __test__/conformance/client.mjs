// The client under test: a host app that uses only the public API. The suite passes a server's address last.

import { randomBytes, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { openEngine } from 'agent-plugin-engine'
import { install, until, writeTree } from '../support/engine.mjs'
import { mcpFiles, serverHandle } from '../support/mcp.mjs'

/** How often the user is willing to sign in. The engine never opens a browser by itself. */
const SIGN_INS = 3

const scenario = process.env.MCP_CONFORMANCE_SCENARIO
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}')
const url = process.argv.at(-1)
const client = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  privateKey: context.private_key_pem && { pem: context.private_key_pem, algorithm: context.signing_algorithm },
  clientCredentials: scenario.startsWith('auth/client-credentials'),
  identityProvider: context.idp_id_token && {
    tokenEndpoint: context.idp_token_endpoint,
    clientId: context.idp_client_id,
  },
}
const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'ape-conformance-'))
const engine = await openEngine({
  dataDir: path.join(dir, 'data'),
  secretKey: randomBytes(32),
  oauth: {
    clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
    clients: { [new URL(url).origin]: client },
  },
  handlers: { elicit: () => ({ action: 'accept', content: {} }), identityToken: () => context.idp_id_token },
  limits: { mcpRestarts: 1, mcpIdleMs: 15_000 },
})

try {
  const files = mcpFiles({ main: { type: 'http', url } })
  const plugin = await install(engine, { kind: 'directory', path: writeTree(path.join(dir, 'plugin'), files) })
  await useServer(serverHandle(engine, plugin.id))
} finally {
  await engine.close()
  fs.rmSync(dir, { recursive: true })
}

async function useServer(server) {
  for (let signIns = 0; ; signIns++) {
    const { state, lastError } = await until(() => server.status().then((now) => now.state !== 'starting' && now))
    if (state === 'running') {
      const error = await useEverything(server).catch((reason) => reason)
      if (!error) return
      if (error.code !== 'AUTH_REQUIRED') throw error
    } else if (state !== 'needs-auth') {
      throw new Error(`The server is ${state}: ${lastError}`)
    }
    if (signIns === SIGN_INS) throw new Error(`Still not signed in: ${lastError}`)
    // The suite's sign-in page redirects at once. The callback answers when the engine has finished.
    const page = await fetch((await engine.mcp.signIn({ serverName: server.serverName })).authorizationUrl)
    if (!page.ok) throw new Error(`The sign-in failed: ${await page.text()}`)
  }
}

async function useEverything({ serverName, tools, call }) {
  const listed = await tools()
  // This scenario's server lists a tool, but has no `tools/call`.
  if (scenario === 'json-schema-ref-no-deref') return
  const calls =
    context.toolCalls ?? listed.map((tool) => ({ name: tool.name, arguments: sampleArguments(tool, listed) }))
  for (const { name, arguments: args } of calls) await call(name, args)
  if (scenario !== 'http-standard-headers') return
  for (const { uri } of (await engine.mcp.listResources({ serverName })).resources) {
    await engine.mcp.readResource({ serverName, uri })
  }
  for (const { name } of (await engine.mcp.listPrompts({ serverName })).prompts) {
    await engine.mcp.getPrompt({ serverName, name })
  }
}

/** Fills in what a tool requires. The suite's one object argument asks for another tool's schema, as received. */
function sampleArguments({ inputSchema: { required = [], properties = {} } }, listed) {
  const samples = { number: 2, integer: 2, boolean: true, object: listed[0].inputSchema }
  return Object.fromEntries(required.map((name) => [name, samples[properties[name]?.type] ?? randomUUID()]))
}
