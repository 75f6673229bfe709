// Makes a round's changes at their gates. They are always made one at a time and in the planned order, so a seed goes
// through the same states on every run, whichever process wins a race.
import { setTimeout as sleep } from 'node:timers/promises'
import { gate as newGate } from '../support/guarded.mjs'
import { CHANGES } from './changes.mjs'

/** An engine may let a change wait for a running hook. The gate then opens after this long, so that both can end. */
const LONGEST_HOLD_MS = 2000

export class Round {
  endedSessions = new Set()
  #app
  #waiting
  #made = Promise.resolve()
  #stalled = newGate()
  #ended = newGate()

  constructor(app, changes) {
    this.#app = app
    this.#waiting = [...changes]
  }

  /**
   * Holds whoever has come to the point `at` of the occasion `ref`, while the changes that are due there are made.
   * `family` names the kind of point for the tally, and `isWaiting` says whether anything is really held there.
   */
  async pass({ ref, at, family, isWaiting = () => true }) {
    const isHere = ({ gate }) => gate?.at === at && gate.ref === ref
    const due = this.#waiting.splice(0, this.#waiting.findLastIndex(isHere) + 1)
    if (due.length === 0) return
    const { delayMs } = due.find(isHere)
    this.#app.note(`${at} ${delayMs === undefined ? 'is held' : 'races the next change'}`, ref)
    if (delayMs !== undefined) {
      this.#made = this.#made.then(() => sleep(delayMs))
      return this.#queue(due)
    }
    let isHeld = true
    this.#queue(due, () => isHeld && isWaiting() && family)
    // No turn waits for an async hook, so it can stay at its gate until a postponed update has landed.
    const stalled = family === 'async hook' ? [] : [this.#stalled.opened]
    await Promise.race([this.#made, ...stalled, sleep(LONGEST_HOLD_MS, undefined, { ref: false })])
    isHeld = false
  }

  /** Opens the gates for a change that cannot be made during a turn. */
  turnsEnded() {
    this.#stalled.open()
    return this.#ended.opened
  }

  /** Makes the changes whose gates nobody came to. */
  async finish() {
    this.#ended.open()
    this.#queue(this.#waiting.splice(0))
    await this.#made
  }

  #queue(changes, heldFamily) {
    const app = this.#app
    for (const { kind, dice, gate, plugin: name } of changes) {
      const make = async () => {
        const { plugins } = app.history.state
        const plugin = plugins[name] ?? dice.pick(Object.values(plugins))
        app.heldFamily = heldFamily
        await CHANGES[kind]({ app, dice, plugin, gate, round: this })
        app.count(`change: ${kind}`)
      }
      this.#made = this.#made.then(make).catch((error) => app.crash(error))
    }
  }
}
