// Runs the safety model on new seeds, with the addon that is already built.
//
//   --minutes N   start new seeds for this long. The default is 10, or just one seed if --seed is given.
//   --seed N      the first seed. The later ones count up from it.
//   --rounds N    the rounds of each seed
//   --keep-going  go on after a failure, print the first of each kind, and count them all by promise
//   --steps       print every step
import { randomInt } from 'node:crypto'
import { parseArgs } from 'node:util'
import { addTally, describeFailure, missingNeed, ROUNDS, runSeed, showStep, titleOf } from './run.mjs'

const TEXT = { type: 'string' }
const FLAG = { type: 'boolean' }
const { values } = parseArgs({ options: { minutes: TEXT, seed: TEXT, rounds: TEXT, 'keep-going': FLAG, steps: FLAG } })

function numberOption(name, fallback) {
  const value = Number(values[name] ?? fallback)
  if (!(value >= 0)) throw new Error(`--${name} needs a number.`)
  return value
}

/** Stands in for a test, so that each seed cleans up as soon as it has ended. */
async function withCleanup(work) {
  const cleanups = []
  try {
    return await work({ after: (cleanup) => cleanups.push(cleanup) })
  } finally {
    for (const cleanup of cleanups) await cleanup()
  }
}

const deadline = Date.now() + numberOption('minutes', values.seed ? 0 : 10) * 60_000
const options = { rounds: numberOption('rounds', ROUNDS), keepGoing: values['keep-going'] }
const firstSeed = numberOption('seed', randomInt(1e9))
const missing = await withCleanup(missingNeed)
if (missing) throw new Error(`The safety model ${missing}.`)

const total = {}
const byPromise = new Map()
let seed = firstSeed
do {
  const { failures, tally, steps } = await withCleanup((t) => runSeed(t, seed, options))
  if (values.steps) console.log(steps.map(showStep).join('\n'))
  console.log(`Seed ${seed}: ${failures.length} failures`)
  addTally(total, tally)
  for (const failure of failures) {
    const kinds = byPromise.get(titleOf(failure)) ?? new Map()
    if (!kinds.has(failure.what)) console.log(`\n${describeFailure(failure, steps)}\n`)
    byPromise.set(titleOf(failure), kinds.set(failure.what, [...(kinds.get(failure.what) ?? []), failure]))
  }
  seed++
} while (Date.now() < deadline && (options.keepGoing || byPromise.size === 0))

const row = (count, text) => console.log(`${String(count).padStart(7)}  ${text}`)
console.log(`\nWhat the seeds ${firstSeed} to ${seed - 1} saw:`)
for (const what of Object.keys(total).sort()) row(total[what], what)
for (const title of [...byPromise.keys()].sort()) {
  const kinds = byPromise.get(title)
  console.log(`\n${title} Failures: ${[...kinds.values()].flat().length}`)
  for (const [what, all] of kinds) row(all.length, `${what} (first in seed ${all[0].seed}, round ${all[0].round})`)
}
if (byPromise.size === 0) console.log('\nEvery promise held.')
else process.exitCode = 1
