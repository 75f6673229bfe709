// node one-case.mjs CASE SETTINGS. Sends each row to run.mjs.
import { STRICT, startEngine } from '../support/engine.mjs'
import { CASES } from './cases.mjs'

const name = process.argv[2]
const { bindingPath, quick } = JSON.parse(process.argv[3])
const cleanups = []

/** Passed to the test helpers in place of a test's context, which is why it has `after`. */
const bench = {
  after: (cleanup) => cleanups.push(cleanup),
  bindingPath,
  scaled: (full, reduced) => (quick ? reduced : full),
  samples: (full) => (quick ? 3 : full),
  /** A case measures the engine's default preset unless it names another. */
  open: (options) => startEngine(bench, { ...STRICT, bindingPath, ...options }),
}

try {
  for await (const row of (await import(CASES[name]))[name](bench)) process.send(row)
} finally {
  for (const cleanup of cleanups) await cleanup()
}
