/** @import { AuthInfo } from '@modelcontextprotocol/sdk/server/auth/types.js' */
/** @import { CallToolResult } from '@modelcontextprotocol/sdk/types.js' */
/** @import { Access } from './authority.mjs' */

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { z } from 'zod'

/**
 * @param {Map<string, string[]>} notes The notes of each connected service.
 * @param {string} manageAccessUrl
 */
export function createNotesServer(notes, manageAccessUrl) {
  const server = new McpServer({ name: 'notes', version: '1.0.0' })
  const service = z.string().regex(/^[a-z][a-z0-9-]{0,31}$/)
  const notGranted = () => ({
    ...reply({
      error: 'service_not_granted',
      message: 'This app may not use that service. Revoke its access, then sign in again and choose Allow.',
      manage_access_url: manageAccessUrl,
    }),
    isError: true,
  })

  /**
   * @param {string} name
   * @param {AuthInfo | undefined} auth
   * @param {(list: string[]) => Record<string, unknown>} use
   */
  function withService(name, auth, use) {
    if (!allows(auth, name)) return notGranted()
    const list = notes.get(name)
    return list ? reply(use(list)) : { ...reply({ error: 'service_not_connected' }), isError: true }
  }

  server.registerTool(
    'notes__list_services',
    { ...listing('List services', true), description: 'Lists the note services that this app may use.' },
    ({ authInfo }) => reply({ services: [...notes.keys()].filter((name) => allows(authInfo, name)) }),
  )
  server.registerTool(
    'notes__list_notes',
    { ...listing('List notes', true), description: 'Lists the notes of one service.', inputSchema: { service } },
    (input, { authInfo }) => withService(input.service, authInfo, (list) => ({ notes: list })),
  )
  server.registerTool(
    'notes__add_note',
    {
      ...listing('Add a note', false),
      description: 'Adds a note to one service.',
      inputSchema: { service, text: z.string().min(1) },
    },
    (input, { authInfo }) => withService(input.service, authInfo, (list) => ({ count: list.push(input.text) })),
  )
  server.registerTool(
    'notes__connect_service',
    { ...listing('Connect a service', false), description: 'Connects a new, empty service.', inputSchema: { service } },
    (input, { authInfo }) => {
      if (!allows(authInfo, input.service)) return notGranted()
      if (!notes.has(input.service)) notes.set(input.service, [])
      return reply({ connected: input.service })
    },
  )
  return server
}

/**
 * Stores want a title in both places, and all three hints.
 * @param {string} title
 * @param {boolean} readOnlyHint
 */
function listing(title, readOnlyHint) {
  return { title, annotations: { title, readOnlyHint, destructiveHint: false, openWorldHint: false } }
}

/**
 * @param {AuthInfo | undefined} auth
 * @param {string} service
 */
function allows(auth, service) {
  const access = /** @type {Access} */ (auth?.extra?.access ?? [])
  return access === 'all' || access.includes(service)
}

/**
 * @param {Record<string, unknown>} value
 * @returns {CallToolResult}
 */
function reply(value) {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value }
}
