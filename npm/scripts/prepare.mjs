// npm runs this in three cases. For `npm pack`, and for an install from a Git URL, it builds a package that holds its
// own addon. For an install of the checkout's own dependencies it does nothing.

import fs from 'node:fs'
import { build } from './build.mjs'
import { root, whenStarted } from './project.mjs'

await whenStarted(import.meta.url, async () => {
  const { npm_command: command, npm_config_local_prefix: project = root } = process.env
  if (command !== 'pack' && fs.realpathSync(project) === root) return
  await build({ release: process.env.AGENT_PLUGIN_ENGINE_PROFILE !== 'dev' })
})
