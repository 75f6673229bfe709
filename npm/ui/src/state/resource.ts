import { type Failure, toFailure } from './failure.js'

/** A reply from the engine that can be loaded again. It keeps its last value while it reloads, or if that fails. */
export class Resource<Value> {
  /** Undefined until the first load has succeeded. */
  value: Value | undefined
  failure: Failure | undefined

  readonly #fetch: () => Promise<Value>
  readonly #changed: () => void
  #latest: Promise<void> | undefined
  #isQueued = false
  #isFetching = false

  constructor(fetch: () => Promise<Value>, changed: () => void) {
    this.#fetch = fetch
    this.#changed = changed
  }

  get isLoading(): boolean {
    return this.#isQueued || this.#isFetching
  }

  /** Whether it has ever been asked to load. */
  get isInUse(): boolean {
    return this.#latest !== undefined
  }

  /** Starts the first load, unless that has happened. */
  use(): this {
    if (!this.isInUse) this.reload()
    return this
  }

  /**
   * Loads run one at a time, so an old reply never replaces a newer one. Calls made while a load is queued share that
   * load.
   */
  reload(): Promise<void> {
    if (this.#latest && this.#isQueued) return this.#latest
    this.#isQueued = true
    this.#latest = (this.#latest ?? Promise.resolve()).then(() => this.#load())
    return this.#latest
  }

  async #load(): Promise<void> {
    this.#isQueued = false
    this.#isFetching = true
    try {
      this.value = await this.#fetch()
      this.failure = undefined
    } catch (error) {
      this.failure = toFailure(error)
    }
    this.#isFetching = false
    this.#changed()
  }
}
