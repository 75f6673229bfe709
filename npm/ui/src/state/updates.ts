import type { Plugin, PluginUpdate, UpdateStatus } from '../../../../index.js'
import type { Manager } from './manager.js'
import { Resource } from './resource.js'

const RECENT_MS = 5 * 60_000

/** What is known about newer versions. An answer holds only for the revision that it was given for. */
export class UpdateStore {
  /** Its value is the time of the latest check. */
  readonly check: Resource<number>

  readonly #ui: Manager
  readonly #answers = new Map<string, PluginUpdate & { digest: string | undefined }>()

  constructor(ui: Manager) {
    this.#ui = ui
    this.check = new Resource(
      () => this.#check(),
      () => ui.changed(),
    )
  }

  of({ id, userPlugin }: Plugin): PluginUpdate | undefined {
    const answer = this.#answers.get(id)
    return answer?.digest === userPlugin.digest ? answer : undefined
  }

  isAvailable(plugin: Plugin): boolean {
    return this.of(plugin)?.status === 'available'
  }

  get available(): Plugin[] {
    return this.#ui.store.plugins?.filter((plugin) => this.isAvailable(plugin)) ?? []
  }

  /** Checks again, unless every plugin has an answer from the last few minutes. */
  checkUnlessRecent(): void {
    const isRecent = Date.now() - (this.check.value ?? 0) < RECENT_MS
    const isComplete = this.#ui.store.plugins?.every((plugin) => this.of(plugin))
    if (!isRecent || !isComplete) this.check.reload()
  }

  /** Records what a review has found out. */
  note(pluginId: string, status: UpdateStatus): void {
    this.#answers.set(pluginId, { pluginId, status, digest: this.#ui.store.find(pluginId)?.userPlugin.digest })
  }

  /** A plugin's status does not say whether it is pinned, and only a check does. */
  async isPinned(pluginId: string): Promise<boolean> {
    const reply = await this.#ui.api.invoke('plugins.checkUpdates', { pluginIds: [pluginId] }).catch(() => undefined)
    return reply?.updates[0]?.status === 'pinned'
  }

  async #check(): Promise<number> {
    const { api, store, marketplaces } = this.#ui
    // The engine compares with the saved lists, so they are refreshed first. Discover shows any that fails.
    const saved = (await api.invoke('marketplaces.list', {})).marketplaces
    await Promise.allSettled(saved.map(({ id }) => api.invoke('marketplaces.refresh', { marketplaceId: id })))
    await Promise.all([marketplaces.refreshIfInUse(), store.list.reload()])
    const digests = new Map(store.plugins?.map(({ id, userPlugin }) => [id, userPlugin.digest]))
    for (const update of (await api.invoke('plugins.checkUpdates', {})).updates) {
      this.#answers.set(update.pluginId, { ...update, digest: digests.get(update.pluginId) })
    }
    return Date.now()
  }
}
