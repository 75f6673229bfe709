// Prints the Rust target of each platform that is named, for the shell scripts in .ci.

import { TARGETS, whenStarted } from './project.mjs'

await whenStarted(import.meta.url, () => {
  const targets = new Map(Object.entries(TARGETS))
  const platforms = process.argv.slice(2)
  if (platforms.length === 0 || !platforms.every((platform) => targets.has(platform))) {
    throw new Error(`Name one or more of these platforms: ${[...targets.keys()].join(', ')}.`)
  }
  console.log(platforms.map((platform) => targets.get(platform)).join('\n'))
})
