// An MCP server over stdio whose one tool asks the user a question, which MCP calls elicitation.
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'

/** @typedef {{ action: string, content?: { progress?: string, state?: string, needsHelp?: boolean } }} Answer */

const TOOL = {
  name: 'ask_status',
  title: 'Ask for the status',
  description: 'Asks the user in a form how a project is going.',
  inputSchema: { type: 'object', properties: { project: { type: 'string' } }, required: ['project'] },
  annotations: { readOnlyHint: true, openWorldHint: false },
}

const FORM = {
  type: 'object',
  properties: {
    progress: { type: 'string', title: 'What got done?', maxLength: 200 },
    state: { type: 'string', title: 'State', enum: ['On track', 'At risk', 'Late'], default: 'On track' },
    needsHelp: { type: 'boolean', title: 'I need help', default: false },
  },
  required: ['progress'],
}

/** @type {Map<string, (answer: Answer | undefined) => void>} */
const openQuestions = new Map()
let canAsk = false

/** @param {object} message */
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))

/** @param {string} text */
const toolResult = (text, isError = false) => ({ result: { content: [{ type: 'text', text }], isError } })

/**
 * @param {string} message
 * @returns {Promise<Answer | undefined>} Undefined if the app answers with an error.
 */
function askUser(message) {
  const id = randomUUID()
  send({ id, method: 'elicitation/create', params: { message, requestedSchema: FORM } })
  return new Promise((resolve) => openQuestions.set(id, resolve))
}

/** @param {unknown} project */
async function askStatus(project) {
  if (typeof project !== 'string' || !project.trim()) return toolResult('Give the name of a `project`.', true)
  if (!canAsk) return toolResult('This app cannot show a question to the user.', true)
  const answer = await askUser(`How is ${project} going?`)
  if (answer?.action !== 'accept') return toolResult('The user did not answer.')
  const { progress, state, needsHelp } = answer.content ?? {}
  return toolResult(`Project: ${project}\nDone: ${progress}\nState: ${state}\nNeeds help: ${needsHelp ? 'yes' : 'no'}`)
}

/**
 * @param {string} method
 * @param {{ name?: string, arguments?: { project?: unknown }, capabilities?: { elicitation?: object } }} params
 */
async function answerRequest(method, params) {
  switch (method) {
    case 'initialize': {
      canAsk = params.capabilities?.elicitation !== undefined
      const serverInfo = { name: 'status-update', version: '1.0.0' }
      return { result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } }
    }
    case 'ping':
      return { result: {} }
    case 'tools/list':
      return { result: { tools: [TOOL] } }
    case 'tools/call':
      if (params.name === TOOL.name) return askStatus(params.arguments?.project)
      return { error: { code: -32602, message: `Unknown tool: ${params.name}` } }
    default:
      return { error: { code: -32601, message: `Unknown method: ${method}` } }
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.trim()) continue
  const { id, method, params, result } = JSON.parse(line)
  if (method === undefined) {
    openQuestions.get(id)?.(result)
    openQuestions.delete(id)
  } else if (id !== undefined) {
    // This is not awaited, because the user's answer to a call's question arrives on a later line.
    answerRequest(method, params ?? {}).then((reply) => send({ id, ...reply }))
  }
}
