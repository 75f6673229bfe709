// The project folders in which a plugin applies.
import { html, nothing } from 'lit'
import type { Plugin, SetScopeRequest } from '../../../../index.js'
import { badge, button, disclosure, section, submitted } from '../parts/controls.js'
import { textField } from '../parts/fields.js'
import { rows } from '../parts/lists.js'
import { typedPath } from '../parts/local-files.js'
import { messageAt } from '../parts/notice.js'
import { succeeded } from '../state/failure.js'
import type { Manager } from '../state/manager.js'
import { code } from '../text.js'
import { chooseFolderButton } from './sources.js'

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
  const { typed } = ui.screen
  const fill = (text: string) => typed.set('scope', text)
  const add = (form: HTMLFormElement) => {
    const list = new FormData(form).get('list') as List
    const folders = new Set(plugin.userPlugin.scope?.[list]).add(typedPath(typed.get('scope') ?? ''))
    return setScope(ui, plugin, { [list]: [...folders] }, () => typed.delete('scope'))
  }
  const option = (list: List) =>
    html`<label class="option"><input type="radio" name="list" value=${list} ?checked=${list === 'only'} />${t(`scope.${list}Option`)}</label>`
  return html`<form class="stack" aria-label=${t('scope.add')} @submit=${submitted(add)}>
    ${textField({
      id: 'scope-folder',
      label: t('scope.folder'),
      help: t('scope.folderHelp'),
      value: typed.get('scope') ?? '',
      onInput: fill,
      beside: chooseFolderButton(ui, placeOf(plugin), fill),
    })}
    <fieldset><legend class="offscreen">${t('scope.title')}</legend>${option('only')} ${option('except')}</fieldset>
    <div class="buttons">${button(t('scope.submit'), undefined, { look: 'primary', busy: ui.isBusy(placeOf(plugin)) })}</div>
  </form>`
}
