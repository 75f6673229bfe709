import type { SearchReply } from '../../../../index.js'
import type { PluginApi } from '../../../lib/preload.js'
import { Resource } from './resource.js'

/** The saved marketplaces, and those of their entries that match the user's search. */
export class MarketplaceStore {
  /** `query` is the search that the entries belong to, which the user may have changed since. */
  readonly found: Resource<SearchReply & { query: string }>
  query = ''
  /** The ID of the one marketplace whose entries are shown, or '' for all. */
  filter = ''

  constructor(api: PluginApi, changed: () => void) {
    const search = async () => {
      const { query } = this
      const reply = await api.invoke('marketplaces.list', { query })
      if (!reply.marketplaces.some(({ id }) => id === this.filter)) this.filter = ''
      return { ...reply, query }
    }
    this.found = new Resource(search, changed)
  }

  search(query: string): Promise<void> {
    this.query = query
    return this.found.reload()
  }

  showAll(): Promise<void> {
    this.filter = ''
    return this.search('')
  }

  async refreshIfInUse(): Promise<void> {
    if (this.found.isInUse) await this.found.reload()
  }

  hasEntryFor(pluginId: string): boolean {
    return this.found.value?.entries.some(({ installedAs }) => installedAs === pluginId) ?? false
  }
}
