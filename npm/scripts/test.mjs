// Builds, then runs the Rust tests and the JavaScript tests.
//
//   WORD...     run only the JavaScript test files whose path holds one of these
//   --prebuilt  test the addon that is in npm/lib, and run no cargo

import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { build } from './build.mjs'
import { root, run, whenStarted } from './project.mjs'

/**
 * Node 20 takes no glob, and given a folder it would run the fixtures too.
 * @param {string[]} words
 */
function findTests(words) {
  const files = fs
    .readdirSync(path.join(root, '__test__'), { recursive: true, encoding: 'utf8' })
    .map((file) => `__test__/${file.replaceAll(path.sep, '/')}`)
    .filter((file) => file.endsWith('.test.mjs') && !file.includes('/node_modules/'))
    .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
  if (files.length === 0) throw new Error(`No test file matches ${words.join(' or ')}.`)
  return files.sort()
}

await whenStarted(import.meta.url, async () => {
  const { values, positionals } = parseArgs({ options: { prebuilt: { type: 'boolean' } }, allowPositionals: true })
  const files = findTests(positionals)
  await build({ jsOnly: values.prebuilt })
  if (!values.prebuilt && positionals.length === 0) run('cargo', ['test', '--locked', '--workspace'])
  // The timeout only turns a hang into a failure.
  const flags = ['--test-reporter=spec', '--test-timeout=600000', `--test-concurrency=${os.availableParallelism()}`]
  run(process.execPath, ['--test', ...flags, ...files])
})
