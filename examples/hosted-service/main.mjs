/** @import { AddressInfo } from 'node:net' */

import { once } from 'node:events'
import http from 'node:http'
import { createService } from './service.mjs'

const server = http.createServer().listen(Number(process.env.PORT ?? 8931), '127.0.0.1')
await once(server, 'listening')

const origin = `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`
server.on('request', createService({ origin }).handle)
console.log(`MCP is at ${origin}/mcp`)
