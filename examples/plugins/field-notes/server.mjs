// An MCP server over stdio with no dependencies, since installing a plugin installs nothing else.
import { createInterface } from 'node:readline'
import { Notebook } from './lib/notebook.mjs'

/** @typedef {{ name?: string, arguments?: Record<string, unknown> }} Params */

const LONGEST = 500
const notebook = new Notebook(process.env.NOTEBOOK_DIR)

/** Each tool takes one string. */
const TOOLS = [
  {
    name: 'add_note',
    title: 'Add a note',
    description: 'Saves one fact for later sessions.',
    argument: 'text',
    readOnly: false,
    /** @param {string} text */
    run(text) {
      notebook.add(text)
      return `Saved as note ${notebook.notes().length}.`
    },
  },
  {
    name: 'search_notes',
    title: 'Search the notes',
    description: 'Finds up to ten saved notes that share words with the query.',
    argument: 'query',
    readOnly: true,
    /** @param {string} query */
    run: (query) => notebook.search(query, 10).join('\n') || 'No note matches.',
  },
]

/** @param {(typeof TOOLS)[number]} tool */
const describe = ({ name, title, description, argument, readOnly }) => ({
  name,
  title,
  description,
  inputSchema: {
    type: 'object',
    properties: { [argument]: { type: 'string', minLength: 1, maxLength: LONGEST } },
    required: [argument],
  },
  annotations: { readOnlyHint: readOnly, destructiveHint: false, idempotentHint: readOnly, openWorldHint: false },
})

/** @param {Params} params */
function callTool(params) {
  const tool = TOOLS.find(({ name }) => name === params.name)
  if (!tool) return { error: { code: -32602, message: `Unknown tool: ${params.name}` } }
  const value = params.arguments?.[tool.argument]
  const valid = typeof value === 'string' && value.trim() !== '' && [...value].length <= LONGEST
  const text = valid ? tool.run(value) : `\`${tool.argument}\` must be text of 1 to ${LONGEST} characters.`
  return { result: { content: [{ type: 'text', text }], isError: !valid } }
}

/**
 * @param {string} method
 * @param {Params} params
 */
function answer(method, params) {
  switch (method) {
    case 'initialize': {
      const serverInfo = { name: 'field-notes', version: '1.0.0' }
      return { result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } }
    }
    case 'ping':
      return { result: {} }
    case 'tools/list':
      return { result: { tools: TOOLS.map(describe) } }
    case 'tools/call':
      return callTool(params)
    default:
      return { error: { code: -32601, message: `Unknown method: ${method}` } }
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.trim()) continue
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined && method) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer(method, params ?? {}) }))
}
