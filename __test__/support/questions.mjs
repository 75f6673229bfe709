// Both ends of a server's questions: a scripted server that asks, and a user whom the test answers for.

import { randomUUID } from 'node:crypto'
import { until } from './engine.mjs'
import { startMock } from './mcp.mjs'
import { text } from './mcp-server.mjs'

export const FORM = {
  message: 'Who are you?',
  requestedSchema: { type: 'object', properties: { name: { type: 'string' } } },
}
export const VISIT = { mode: 'url', message: 'Connect.', url: 'https://example.com/connect', elicitationId: 'visit-1' }

export const jsonOf = ({ content }) => JSON.parse(content[0].text)

/** Sends a request from a scripted server through `send`, and gives the client's result, or else its error. */
export async function askClient(server, { send }, method, params, id = randomUUID()) {
  send({ jsonrpc: '2.0', id, method, params })
  const isAnswer = (message) => message.id === id && !message.method
  const { result, error } = await until(() => server.received.find(isAnswer))
  return result ?? error
}

/** `question(index)` waits for that question, which is the handler's request with its `signal` and an `answer`. */
export function waitingUser() {
  const questions = []
  return {
    questions,
    question: (index = 0) => until(() => questions[index], `question ${index}`),
    handlers: {
      elicit: (request, { signal }) => new Promise((answer) => questions.push({ ...request, signal, answer })),
    },
  }
}

/** A running server and a waiting user. The tool `ask` puts its arguments to the user, and returns the answer. */
export async function askingMock(t, transport, options) {
  const user = waitingUser()
  let hasEnded = false
  t.after(() => (hasEnded = true))
  const ask = async (params, { send }) => {
    const id = randomUUID()
    send({ jsonrpc: '2.0', id, method: 'elicitation/create', params })
    // A question that is withdrawn with its connection is never answered.
    const { result, error } = await until(() => hasEnded || mock.server.received.find((message) => message.id === id))
    return text(JSON.stringify(result ?? error))
  }
  const mock = await startMock(t, transport, { tools: { ask } }, { handlers: user.handlers, ...options })
  await mock.echo()
  return {
    ...mock,
    ...user,
    ask: async (params = FORM, fields, callOptions) => {
      const request = { serverName: mock.serverName, name: 'ask', arguments: params, ...fields }
      return jsonOf((await mock.engine.mcp.callTool(request, callOptions)).result)
    },
  }
}
