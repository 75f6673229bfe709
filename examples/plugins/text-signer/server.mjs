// An MCP server over stdio that takes one secret and one optional value from its setup.
import { createHmac } from 'node:crypto'
import { createInterface } from 'node:readline'

const { SIGNING_KEY = '', SIGNER_NAME } = process.env
if (!SIGNING_KEY) {
  console.error('The signing key is empty. Give one in the setup of this server.')
  process.exit(1)
}

const TOOL = {
  name: 'sign_text',
  title: 'Sign a text',
  description: 'Gives the HMAC-SHA256 of a text under the saved key.',
  inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
  annotations: { readOnlyHint: true, openWorldHint: false },
}

/** @param {unknown} text */
function signText(text) {
  if (typeof text !== 'string') return { content: [{ type: 'text', text: 'Give the `text` to sign.' }], isError: true }
  const signature = createHmac('sha256', SIGNING_KEY).update(text).digest('hex')
  const signed = SIGNER_NAME ? `Signed by ${SIGNER_NAME}` : 'Signed'
  return { content: [{ type: 'text', text: `${signed}: ${signature}` }] }
}

/**
 * @param {string} method
 * @param {{ name?: string, arguments?: { text?: unknown } }} params
 */
function answerRequest(method, params) {
  switch (method) {
    case 'initialize': {
      const serverInfo = { name: 'text-signer', version: '1.0.0' }
      return { result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } }
    }
    case 'ping':
      return { result: {} }
    case 'tools/list':
      return { result: { tools: [TOOL] } }
    case 'tools/call':
      if (params.name === TOOL.name) return { result: signText(params.arguments?.text) }
      return { error: { code: -32602, message: `Unknown tool: ${params.name}` } }
    default:
      return { error: { code: -32601, message: `Unknown method: ${method}` } }
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.trim()) continue
  const { id, method, params } = JSON.parse(line)
  if (id === undefined || method === undefined) continue
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answerRequest(method, params ?? {}) }))
}
