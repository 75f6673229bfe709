// What the demo keeps beside the engine's own data.

/** @import { Engine } from 'agent-plugin-engine' */

import { randomBytes, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

const KEY_BYTES = 32
const EXAMPLE_PLUGINS = fileURLToPath(new URL('../../plugins', import.meta.url))

/**
 * The key is a file that only this user can read, so that secrets also work on a machine with no keyring.
 * @param {string} folder
 */
export function readOrCreateKey(folder) {
  const file = path.join(folder, 'secret.key')
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (!fs.existsSync(file)) fs.writeFileSync(file, randomBytes(KEY_BYTES), { mode: 0o600, flag: 'wx' })
  const key = fs.readFileSync(file)
  if (key.length !== KEY_BYTES) throw new Error(`${file} is damaged. Delete it, and then set up your servers again.`)
  return key
}

/**
 * A marker file records that the marketplace was added, so that it stays away if the user removes it.
 * @param {Engine} engine
 * @param {string} folder
 */
export async function addExampleMarketplaceOnce(engine, folder) {
  const marker = path.join(folder, 'marketplace-added')
  if (fs.existsSync(marker)) return
  await engine.marketplaces.add({ source: { kind: 'directory', path: EXAMPLE_PLUGINS }, requestId: randomUUID() })
  fs.writeFileSync(marker, '')
}
