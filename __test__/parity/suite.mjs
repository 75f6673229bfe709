// Holds the engine to one host's record, with a test for each scenario.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { IS_WINDOWS, NEEDS_SH } from '../support/needs.mjs'
import { HOSTS, readRecord, scenariosOf } from './catalogue.mjs'
import { play } from './engine.mjs'
import { factsOf } from './facts.mjs'
import { openStage } from './stage.mjs'
import { ACT } from './words.mjs'

/** A scenario that has one of these is about a line that starts a second program, or about a Unix shell's own ways. */
const ABOUT_THE_SHELL = /sh act\.sh|Bash\(sh|no-such-program|kit-tool|\$\{0##|\$\{\/\}/

/** `shown` gets all that the user is told, of which the facts hold only a part. */
export async function playOnEngine(scenario, shown = []) {
  // The hosts were played with these.
  Object.assign(process.env, { SHELL: '/bin/bash' }, scenario.env)
  const stage = await openStage(scenario)
  try {
    return factsOf(stage, await play(stage))
  } finally {
    shown.push(...stage.shown)
    stage.close()
  }
}

export async function holdToRecord(host) {
  const scenarios = await scenariosOf(host)
  const record = readRecord(host)

  test(`the record is of the pinned ${host}, and of these scenarios`, () => {
    assert.equal(record.host, `${HOSTS[host].name}@${HOSTS[host].version}`)
    assert.deepEqual(
      Object.keys(record.facts),
      scenarios.map(({ name }) => name),
    )
  })

  describe(host, { concurrency: IS_WINDOWS ? 2 : 4 }, () => {
    for (const scenario of scenarios) {
      test(scenario.name, ABOUT_THE_SHELL.test(JSON.stringify(scenario)) ? NEEDS_SH : {}, async (t) => {
        const recorded = record.facts[scenario.name]
        // Through JSON, so that a fact which `engine` sets to undefined is gone.
        const expected = JSON.parse(JSON.stringify({ ...recorded, ...scenario.engine }).replaceAll('sh act.sh', ACT))
        if (scenario.differs) assert.notDeepEqual(expected, recorded, 'The host agrees, so remove `differs`.')
        const shown = []
        const facts = await playOnEngine(scenario, shown)
        // A hook that could not start leaves no fact, and only the message to the user says why.
        if (!isDeepStrictEqual(facts, expected)) t.diagnostic(`The user was told: ${JSON.stringify(shown)}`)
        assert.deepEqual(facts, expected)
      })
    }
  })
}
