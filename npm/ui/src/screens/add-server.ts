// Adds MCP servers that are in no plugin: from pasted text, or from another app's file.
import { html, nothing } from 'lit'
import type { ConfigsReply, FoundConfig, Plugin } from '../../../../index.js'
import { button, section, stepHead, submitted } from '../parts/controls.js'
import { boundTo, textField } from '../parts/fields.js'
import { monogram } from '../parts/identity.js'
import { chooseLocal } from '../parts/local-files.js'
import { loaded, messageAt } from '../parts/notice.js'
import { policySummary } from '../parts/policy.js'
import type { Manager } from '../state/manager.js'
import type { ServerStep } from '../state/steps.js'
import { code, prose } from '../text.js'

/** With `plugin`, the form edits the text that this plugin was made from. */
export function askForServer(ui: Manager, plugin?: Plugin): void {
  const source = plugin?.userPlugin.source
  const text = (source?.kind === 'config' && source.text) || ''
  ui.steps.push({ name: 'server', pluginId: plugin?.id, fields: { text, name: plugin?.name ?? '' } })
}

export function addServerScreen(ui: Manager, { fields, pluginId }: ServerStep) {
  const { t } = ui
  const review = () =>
    ui.flow.review({ source: { kind: 'config', text: fields.text, name: fields.name.trim() || undefined }, pluginId })
  const help = t(pluginId ? 'addServer.editHelp' : 'addServer.textHelp')
  const name = textField({ ...boundTo(fields, 'name'), label: t('addServer.name'), help: t('addServer.nameHelp') })
  return html`${stepHead(ui, t(pluginId ? 'addServer.editTitle' : 'addServer.title'), t('addServer.intro'))}
    ${messageAt(ui, 'page')} ${policySummary(ui)}
    <form class="card padded stack" @input=${ui.withdrawRetry} @submit=${submitted(review)}>
      ${textField({ ...boundTo(fields, 'text'), label: t('addServer.text'), help, isMain: true, rows: 7 })}
      ${pluginId ? nothing : name}
      <div class="buttons">${button(t('addServer.submit'), undefined, { look: 'primary' })}</div>
    </form>
    ${pluginId ? nothing : otherApps(ui)}`
}

function otherApps(ui: Manager) {
  const { t } = ui
  const found = ui.resource('configs', () => ui.api.invoke('plugins.findConfigs', {}))
  const draw = ({ configs }: ConfigsReply) =>
    configs.length > 0
      ? html`<ul class="card rows">${configs.map((config) => appRow(ui, config))}</ul>`
      : html`<p class="card padded muted">${t('addServer.noApps')}</p>`
  const choose = button(t('addServer.chooseFile'), chooseLocal(ui, 'config'), { look: 'link', key: 'config' })
  return section(t('addServer.fromApp'), loaded(ui, 'configs', found, draw), choose)
}

function appRow({ t, flow }: Manager, { app, path }: FoundConfig) {
  const action = t('addServer.import')
  const options = { label: t('action.named', { action, name: app }), key: path }
  return html`<li class="entry">
    ${monogram(app)}
    <div class="grow"><p class="strong">${prose(app)}</p><p class="muted">${code(path)}</p></div>
    ${button(action, () => flow.browse({ kind: 'config', path }), options)}
  </li>`
}
