// Builds, then runs the Rust tests and the JavaScript tests, which are the files named *.test.mjs.
//
//   WORD...     run only the JavaScript files whose path holds one of these
//   --sweeps    run the long sweeps, which are the files named *.sweep.mjs, instead of the tests
//   --prebuilt  test the addon that is in npm/lib, and run no cargo
//   --no-build  build nothing at all, for a copy of the checkout whose build tools are another platform's

import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { pipeline } from 'node:stream/promises'
import { run as runTests } from 'node:test'
import { spec } from 'node:test/reporters'
import { pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { build } from './build.mjs'
import { root, run, whenStarted } from './project.mjs'

const FLAG = /** @type {const} */ ({ type: 'boolean' })
const OPTIONS = { prebuilt: FLAG, sweeps: FLAG, 'no-build': FLAG }

/** Files whose path holds one of these take longest. They start first, so that the run does not end on one alone. */
const LONGEST = ['ui/', 'apps/', 'packaging/', 'stress/', 'mcp/', 'parity/', 'safety', 'agent/', 'workspace/']

/** The tests in these folders measure or change their own process, or mostly wait. So each file has a process. */
const RUN_ALONE = ['crash', 'hooks', 'mcp', 'packaging', 'parity', 'safety-model', 'sandbox', 'stress']
const GROUP_SIZE = 15

/**
 * Node 20 takes no glob, and given a folder it would run the fixtures too.
 * @param {string} suffix
 * @param {string[]} words
 */
function findFiles(suffix, words) {
  const files = fs
    .readdirSync(path.join(root, '__test__'), { recursive: true, encoding: 'utf8' })
    .map((file) => `__test__/${file.replaceAll(path.sep, '/')}`)
    .filter((file) => file.endsWith(suffix) && !file.includes('/node_modules/'))
    .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
    .sort()
  if (files.length === 0) throw new Error(`No *${suffix} file matches ${words.join(' or ')}.`)
  const longest = LONGEST.flatMap((word) => files.filter((file) => file.includes(word)))
  return [...new Set([...longest, ...files])]
}

/**
 * Loading the tests' helpers and warming the compiler, above all in Playwright and Chromium, takes longer than many a
 * file's tests. So the files of one folder share a process. Gives the path of what to run in each process.
 * @param {string[]} files
 * @param {string} scratch A folder for the modules that import each group.
 */
function groupByFolder(files, scratch) {
  /** @type {string[][]} */
  const groups = []
  for (const file of files) {
    const folder = path.posix.dirname(file)
    const isShared = !RUN_ALONE.includes(path.posix.basename(folder))
    const group = groups.find((others) => path.posix.dirname(others[0] ?? '') === folder && others.length < GROUP_SIZE)
    if (isShared && group) group.push(file)
    else groups.push([file])
  }
  return groups.map((group, number) => {
    const paths = group.map((file) => path.join(root, file))
    if (paths.length === 1) return String(paths[0])
    const entry = path.join(scratch, `${path.basename(path.dirname(String(group[0])))}-${number}.test.mjs`)
    fs.writeFileSync(entry, paths.map((file) => `import ${JSON.stringify(pathToFileURL(file))}\n`).join(''))
    return entry
  })
}

/** A version manager's `python3` is a shell script that takes longer to find Python than most tests' programs run. */
function skipPythonShim() {
  const { status, stdout } = spawnSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' })
  const folders = (process.env.PATH ?? '').split(path.delimiter)
  const shims = folders.findIndex((folder) => path.basename(folder) === 'shims')
  if (status !== 0 || shims < 0) return
  process.env.PATH = folders.toSpliced(shims, 0, path.dirname(stdout.trim())).join(path.delimiter)
}

/**
 * Runs the files in the order given, which `node --test` does not do: it sorts them by name.
 * @param {string[]} files
 */
async function runFiles(files) {
  process.chdir(root)
  // Node 20 parses these certificates at every start, which doubles its cost. The tests start Node over a thousand
  // times, and trust only their own CA.
  delete process.env.NODE_EXTRA_CA_CERTS
  skipPythonShim()
  // Many tests wait for a timer or a child process, so one file for each core would leave the cores idle.
  const concurrency = 2 * os.availableParallelism() + 1
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'ape-groups-'))
  process.on('exit', () => fs.rmSync(scratch, { recursive: true }))
  const paths = groupByFolder(files, scratch)
  // The timeout only turns a hang into a failure.
  const events = runTests({ files: paths, concurrency, timeout: 1_200_000 })
  events.on('test:fail', ({ todo }) => {
    if (!todo) process.exitCode = 1
  })
  await pipeline(events, new spec(), process.stdout, { end: false })
}

await whenStarted(import.meta.url, async () => {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true })
  const files = findFiles(values.sweeps ? '.sweep.mjs' : '.test.mjs', positionals)
  if (values['no-build']) return runFiles(files)
  await build({ jsOnly: values.prebuilt })
  if (!values.prebuilt && !values.sweeps && positionals.length === 0) run('cargo', ['test', '--locked', '--workspace'])
  await runFiles(files)
})
