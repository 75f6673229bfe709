import { html, nothing } from 'lit'
import type { Marketplace, MarketplaceEntry, SearchReply } from '../../../../index.js'
import { entryRow } from '../parts/entry-row.js'
import { icon } from '../parts/icons.js'
import { locationOf } from '../parts/identity.js'
import { paged, searchBox } from '../parts/lists.js'
import { loaded } from '../parts/notice.js'
import type { Manager } from '../state/manager.js'
import { code, plain, prose } from '../text.js'
import { addMarketplaceButton, marketplaceList } from './marketplaces.js'

type Found = SearchReply & { query: string }

export function discoverTab(ui: Manager) {
  const draw = (found: Found) =>
    found.marketplaces.length > 0
      ? html`${searchRow(ui, found.marketplaces)} ${marketplaceList(ui, found.marketplaces)} ${results(ui, found)}`
      : emptyState(ui)
  return loaded(ui, 'discover', ui.marketplaces.found, draw, { failed: ui.t('discover.loadFailed') })
}

function emptyState(ui: Manager) {
  return html`<div class="card invitation">
    <span class="emblem">${icon('search')}</span>
    <h3>${ui.t('discover.emptyTitle')}</h3>
    <p class="muted">${ui.t('discover.emptyBody')}</p>
    <div class="buttons">${addMarketplaceButton(ui, 'primary')}</div>
  </div>`
}

function searchRow(ui: Manager, saved: Marketplace[]) {
  const { t, marketplaces } = ui
  const search = (query: string) => {
    ui.screen.pages.delete('entries')
    marketplaces.search(query)
  }
  const filtered = (event: Event) => {
    marketplaces.filter = (event.target as HTMLSelectElement).value
    ui.changed()
  }
  const option = (id: string, name: string) =>
    html`<option value=${id} .selected=${id === marketplaces.filter}>${plain(name)}</option>`
  const filter = html`<select aria-label=${t('discover.filter')} @change=${filtered}>
    ${option('', t('discover.all'))} ${saved.map(({ id, name }) => option(id, name))}
  </select>`
  return html`<div class="search-row">
    ${searchBox(t('discover.search'), marketplaces.query, search)} ${saved.length > 1 ? filter : nothing}
  </div>`
}

function results(ui: Manager, { marketplaces, entries, query }: Found) {
  const { t } = ui
  const { filter } = ui.marketplaces
  const matches = filter ? entries.filter(({ marketplaceId }) => marketplaceId === filter) : entries
  const row = (entry: MarketplaceEntry) => {
    const marketplace = marketplaces.find(({ id }) => id === entry.marketplaceId)
    // Choosing an entry connects to its address, so that address is shown if it is not the marketplace's own.
    const place = entry.source && locationOf(entry.source)
    const isElsewhere = place && marketplace && place !== locationOf(marketplace.source)
    return entryRow(ui, entry, {
      key: `entry/${entry.marketplaceId}/${entry.name}`,
      notes: [marketplace && prose(marketplace.name), isElsewhere && code(place)],
      installed: ui.store.find(entry.installedAs),
    })
  }
  const draw = (shown: readonly MarketplaceEntry[]) => html`<ul class="card rows">${shown.map(row)}</ul>`
  const none = query.trim() ? t('filter.none', { query }) : t('discover.noEntries')
  return html`<p class="muted" role="status">${matches.length > 0 ? t('count.plugins', { count: matches.length }) : none}</p>
    ${matches.length > 0 ? paged(ui, 'entries', matches, draw) : nothing}`
}
