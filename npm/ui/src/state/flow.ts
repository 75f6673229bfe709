import type { CatalogueEntry, Changes, EngineEvent, Prepared, Selection, Source } from '../../../../index.js'
import { type Failure, succeeded, toFailure } from './failure.js'
import type { Manager } from './manager.js'

export interface GitStep {
  name: 'git'
  fields: { url: string; ref: string; subdirectory: string }
}
export interface PathStep {
  name: 'path'
  fields: { path: string }
}
export interface ProgressStep {
  name: 'progress'
  requestId: string
  source: Source | undefined
  progress?: Extract<EngineEvent, { type: 'source.progress' }>
}
export interface PickerStep {
  name: 'picker'
  source: Source
  entries: CatalogueEntry[]
}
export interface ReviewStep {
  name: 'review'
  /** As it was asked for. The prepared source also names a commit, which would pin the plugin. */
  source?: Source
  prepared: Prepared
  /** Present for an update. */
  changes?: Changes
  selection: Selection
}
export type Step = GitStep | PathStep | ProgressStep | PickerStep | ReviewStep

/**
 * The stack of screens that leads from choosing a source to installing it. If a plugin's details are open, the flow
 * updates that plugin. Otherwise it installs a new one.
 */
export class InstallFlow {
  readonly #ui: Manager
  readonly #steps: Step[] = []

  constructor(ui: Manager) {
    this.#ui = ui
  }

  get step(): Step | undefined {
    return this.#steps.at(-1)
  }

  askForGit(current?: Source): void {
    const git = current?.kind === 'git' ? current : undefined
    this.#push({
      name: 'git',
      fields: { url: git?.url ?? '', ref: git?.ref ?? '', subdirectory: git?.subdirectory ?? '' },
    })
  }

  askForPath(): void {
    this.#push({ name: 'path', fields: { path: '' } })
  }

  /** Fetches a package and shows its review. Without `source`, an update uses the plugin's saved source. */
  review(source?: Source): Promise<void> {
    return this.#fetch(source, async (step) => {
      try {
        return await this.#prepare(step)
      } catch (error) {
        return this.#offerChoice(step, toFailure(error))
      }
    })
  }

  browse(source: Source): Promise<void> {
    return this.#fetch(source, ({ requestId }) => this.#catalogue(source, requestId))
  }

  onProgress(event: NonNullable<ProgressStep['progress']>): void {
    if (this.step?.name !== 'progress' || this.step.requestId !== event.requestId) return
    this.step.progress = event
    this.#ui.changed()
  }

  /** A failure, such as `TURN_ACTIVE`, leaves the review open for another try. */
  async install({ prepared, selection, changes }: ReviewStep): Promise<void> {
    const ui = this.#ui
    const target = ui.plugin ? { pluginId: ui.plugin.id } : {}
    const request = { operationId: prepared.operationId, selection, ...target }
    const plugin = await succeeded(ui.api.invoke('plugins.installUser', request))
    await ui.store.refresh()
    // The host may have moved to another plugin meanwhile.
    if (!plugin || this.step?.name !== 'review' || this.step.prepared !== prepared) return
    this.#steps.length = 0
    const done = successText(changes)
    ui.open(plugin.id)
    ui.succeed('page', ui.t(done, { name: ui.nameOf(plugin) }))
  }

  /** Cancels a fetch, or leaves a screen. */
  back(): void {
    this.#release(this.#steps.pop())
    this.#ui.enterScreen()
  }

  close(): void {
    for (const step of this.#steps.splice(0)) this.#release(step)
  }

  #push(step: Step): void {
    this.#steps.push(step)
    this.#ui.enterScreen()
  }

  #release(step: Step | undefined): void {
    let operationId: string | undefined
    if (step?.name === 'progress') operationId = step.requestId
    if (step?.name === 'review') operationId = step.prepared.operationId
    // A failure can be ignored, because a prepared package expires by itself.
    if (operationId) this.#ui.api.invoke('plugins.discardPrepared', { operationId }).catch(() => {})
  }

  async #fetch(source: Source | undefined, load: (step: ProgressStep) => Promise<Step>): Promise<void> {
    const step: ProgressStep = { name: 'progress', requestId: newRequestId(), source }
    this.#push(step)
    try {
      const next = await load(step)
      if (this.step !== step) {
        // The user cancelled while the reply was on its way, so discard what was prepared.
        this.#release(next)
        return
      }
      this.#steps.pop()
      this.#push(next)
    } catch (error) {
      if (this.step !== step) return
      this.#steps.pop()
      this.#ui.enterScreen()
      this.#ui.fail('page', toFailure(error))
    }
  }

  async #prepare({ source, requestId }: ProgressStep): Promise<ReviewStep> {
    const { api, plugin } = this.#ui
    if (!plugin) {
      const { prepared } = await api.invoke('plugins.inspectSource', { source: source as Source, requestId })
      return { name: 'review', source, prepared, selection: { skills: true, hooks: false, mcp: false } }
    }
    const { prepared, changes } = await api.invoke('plugins.reviewUpdate', { pluginId: plugin.id, requestId, source })
    // Consent applies to one revision, so the user must allow hooks and servers again if anything changed.
    const selection = { ...plugin.userPlugin.selection }
    if (!changes.unchanged) {
      selection.hooks = false
      selection.mcp = false
      delete selection.approveTools
    }
    return { name: 'review', prepared, changes, selection }
  }

  /** If the source holds several plugins or a catalogue, lets the user pick one. Otherwise rethrows `failure`. */
  async #offerChoice(step: ProgressStep, failure: Failure): Promise<PickerStep> {
    const { source, requestId } = step
    const mayHoldSeveral = failure.code === 'MULTIPLE_PACKAGES' || failure.code === 'PACKAGE_NOT_FOUND'
    if (!mayHoldSeveral || !source || source.entry || this.step !== step) throw failure
    const picker = await this.#catalogue(source, requestId).catch(() => undefined)
    if (!picker?.entries.length) throw failure
    return picker
  }

  async #catalogue(source: Source, requestId: string): Promise<PickerStep> {
    const { entries } = await this.#ui.api.invoke('plugins.browseSource', { source, requestId })
    return { name: 'picker', source, entries }
  }
}

function successText(changes: Changes | undefined) {
  if (!changes) return 'done.installed'
  return changes.unchanged ? 'done.reinstalled' : 'done.updated'
}

/** `crypto.randomUUID` is missing on a page from a custom scheme that is not registered as secure. */
const newRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join('-')
