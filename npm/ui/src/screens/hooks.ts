import { html, nothing } from 'lit'
import type { EmbeddedCommand, Hook, Plugin, Selection } from '../../../../index.js'
import { canApprove, embeddedSummary, hookName, hookSummary } from '../parts/hook-facts.js'
import { rows } from '../parts/lists.js'
import { messageAt } from '../parts/notice.js'
import { selectionSwitch, switchRow } from '../parts/switches.js'
import type { Manager } from '../state/manager.js'
import { hookSwitch } from '../state/selection.js'
import { hookSetup } from './setup.js'

export function hookRows(ui: Manager, plugin: Plugin) {
  const { t } = ui
  const { package: contents, selection } = plugin.userPlugin
  const isOffered = selection.hooks && !ui.policy.forbidsHooks
  const row = (item: Hook | EmbeddedCommand) => {
    if (!('event' in item)) return embeddedSummary(ui, item)
    const label = t('switch.hook', { when: t(`hook.${item.event}`), name: hookName(contents, item) })
    return switchRow(ui, plugin, { name: hookSwitch(item), label, isOffered }, hookSummary(ui, contents, item))
  }
  return html`${rows([...contents.hooks, ...(contents.embeddedCommands ?? [])], row)}
    ${isOffered && canApprove(contents) ? approval(ui, plugin) : nothing}
    ${isOffered && contents.hookVariables?.length ? html`<div class="card-foot stack">${hookSetup(ui, plugin)}</div>` : nothing}`
}

function approval(ui: Manager, plugin: Plugin) {
  const { t } = ui
  const key = `approve/${plugin.id}`
  const label = t('hook.approveTools')
  const change = (selection: Selection, isOn: boolean) => ({ ...selection, approveTools: isOn || undefined })
  return html`<div class="card-foot stack">
    <div class="switched">
      <div class="grow"><p class="strong">${label}</p><p class="muted">${t('hook.approveToolsHelp')}</p></div>
      ${selectionSwitch(ui, plugin, { key, label, isOn: plugin.userPlugin.selection.approveTools === true, change })}
    </div>
    ${messageAt(ui, key)}
  </div>`
}
