// The project folders in which a plugin applies.
import { html, nothing } from 'lit'
import type { Plugin, SetScopeRequest } from '../../../../index.js'
import { badge, button, disclosure, section } from '../parts/controls.js'
import { rows } from '../parts/lists.js'
import { messageAt } from '../parts/notice.js'
import { succeeded } from '../state/failure.js'
import type { Manager } from '../state/manager.js'
import { code } from '../text.js'
import { pathForm } from './path-form.js'

type List = 'only' | 'except'

const placeOf = ({ id }: Plugin) => `scope/${id}`

function setScope(ui: Manager, plugin: Plugin, change: Omit<SetScopeRequest, 'pluginId'>, afterwards = () => {}) {
  return ui.run(placeOf(plugin), placeOf(plugin), async () => {
    await succeeded(ui.api.invoke('plugins.setScope', { pluginId: plugin.id, ...change }))
    afterwards()
    ui.announce(ui.t('done.saved'))
  })
}

export function scopeSection(ui: Manager, plugin: Plugin) {
  const { t } = ui
  const { only, except = [] } = plugin.userPlugin.scope ?? {}
  let summary = t(except.length > 0 ? 'scope.everywhereElse' : 'scope.everywhere')
  if (only) summary = t(only.length > 0 ? 'scope.some' : 'scope.nowhere')
  const everywhere = button(t('scope.useEverywhere'), () => setScope(ui, plugin, { only: null, except: [] }), {
    blocked: ui.isBusy(placeOf(plugin)),
  })
  const folders = [
    ...(only ?? []).map((folder) => ({ list: 'only' as List, folder })),
    ...except.map((folder) => ({ list: 'except' as List, folder })),
  ]
  const body = html`<div class="card">
    <div class="card-head spread"><p class="grow">${summary}</p>${plugin.userPlugin.scope ? everywhere : nothing}</div>
    ${folders.length > 0 ? rows(folders, ({ list, folder }) => folderRow(ui, plugin, list, folder)) : nothing}
    <div class="card-foot stack">
      ${messageAt(ui, placeOf(plugin))} ${disclosure(ui, 'scope', t('scope.add'), () => addForm(ui, plugin))}
    </div>
  </div>`
  return section(t('scope.title'), body)
}

function folderRow(ui: Manager, plugin: Plugin, list: List, folder: string) {
  const { t } = ui
  const rest = plugin.userPlugin.scope?.[list]?.filter((other) => other !== folder) ?? []
  // An empty `only` would mean no project at all.
  const change = list === 'only' ? { only: rest.length > 0 ? rest : null } : { except: rest }
  const options = {
    blocked: ui.isBusy(placeOf(plugin)),
    label: t('action.named', { action: t('scope.remove'), name: folder }),
  }
  return html`<div class="spread">
    <p class="line grow">${badge(list === 'only' ? 'success' : 'neutral', t(`scope.${list}`))} ${code(folder)}</p>
    ${button(t('scope.remove'), () => setScope(ui, plugin, change), options)}
  </div>`
}

function addForm(ui: Manager, plugin: Plugin) {
  const { t } = ui
  return pathForm<List>(ui, {
    id: 'scope-folder',
    place: placeOf(plugin),
    texts: {
      name: t('scope.add'),
      label: t('scope.folder'),
      help: t('scope.folderHelp'),
      legend: t('scope.title'),
      submit: t('scope.submit'),
    },
    lists: { only: t('scope.onlyOption'), except: t('scope.exceptOption') },
    add: (list, folder, clear) =>
      setScope(ui, plugin, { [list]: [...new Set(plugin.userPlugin.scope?.[list]).add(folder)] }, clear),
  })
}
