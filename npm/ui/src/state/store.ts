import type { Plugin } from '../../../../index.js'
import type { PluginApi } from '../../../lib/preload.js'
import { Resource } from './resource.js'

/** If more plugins than this have changed, one call for the whole list is cheaper than a call for each. */
const MAX_SINGLE_LOADS = 20

/** The page's copy of the installed plugins. A plugin that has not changed stays the same object. */
export class PluginStore {
  readonly list: Resource<Plugin[]>

  readonly #api: PluginApi
  #outdated: Set<string> | 'all' = 'all'

  constructor(api: PluginApi, changed: () => void) {
    this.#api = api
    this.list = new Resource(() => this.#fetch(), changed)
  }

  /** Undefined until the first load. */
  get plugins(): Plugin[] | undefined {
    return this.list.value
  }

  find(pluginId: string | null | undefined): Plugin | undefined {
    return this.plugins?.find((plugin) => plugin.id === pluginId)
  }

  /** Reloads one plugin, or all. */
  refresh(pluginId?: string | null): Promise<void> {
    if (!pluginId) this.#outdated = 'all'
    else if (this.#outdated !== 'all') this.#outdated.add(pluginId)
    return this.list.reload()
  }

  async #fetch(): Promise<Plugin[]> {
    const outdated = this.#outdated
    this.#outdated = new Set()
    // After a failure, it is not known what was missed.
    if (outdated === 'all' || outdated.size > MAX_SINGLE_LOADS || this.list.failure) {
      return (await this.#api.invoke('plugins.list', {})).plugins
    }
    const byId = new Map(this.plugins?.map((plugin) => [plugin.id, plugin]))
    for (const pluginId of outdated) {
      const { plugin } = await this.#api.invoke('plugins.get', { pluginId })
      if (plugin) byId.set(pluginId, plugin)
      else byId.delete(pluginId)
    }
    return [...byId.values()]
  }
}
