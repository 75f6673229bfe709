import { html, nothing } from 'lit'
import type { McpServer, McpServerStatus, Plugin } from '../../../../index.js'
import { serverFacts, serverName } from '../parts/components.js'
import { badge, button, disclosure, rows } from '../parts/controls.js'
import { icon } from '../parts/icons.js'
import { messageAt } from '../parts/notice.js'
import { succeeded } from '../state/failure.js'
import type { Manager } from '../state/manager.js'
import { prose, sentence } from '../text.js'
import { setupForm } from './setup.js'
import { pendingSignIn, signIn } from './sign-in.js'

const TONES = {
  stopped: 'neutral',
  'needs-setup': 'warning',
  'needs-auth': 'warning',
  starting: 'info',
  running: 'success',
  failed: 'error',
  idle: 'neutral',
} as const

export function serverRows(ui: Manager, plugin: Plugin) {
  return rows(plugin.userPlugin.package.mcpServers, (server) => {
    const status = plugin.mcpServers.find(({ serverId }) => serverId === `${plugin.id}.${server.name}`)
    return status ? serverRow(ui, plugin, server, status) : nothing
  })
}

function serverRow(ui: Manager, plugin: Plugin, server: McpServer, status: McpServerStatus) {
  const { t } = ui
  const { serverId, state, lastError, warnings = [] } = status
  const problem = (text: string) =>
    state === 'failed' ? html`<p class="output">${prose(text)}</p>` : html`<p class="text muted">${sentence(text)}</p>`
  return html`<div class="spread">
      <p class="line">
        ${serverName(ui, server)} ${badge(TONES[state], t(status.keyRefused ? 'server.keyRefused' : `state.${state}`))}
        ${status.signedIn ? badge('neutral', t('server.signedIn')) : nothing}
      </p>
      <div class="buttons">${actions(ui, plugin, server, status)}</div>
    </div>
    ${lastError ? problem(lastError) : nothing}
    ${state === 'needs-auth' ? pendingSignIn(ui, serverId) : nothing}
    ${warnings.map((warning) => html`<p class="remark warning">${icon('warning')}${sentence(warning)}</p>`)}
    ${setupForm(ui, plugin, server, serverId)} ${messageAt(ui, serverId)}
    ${disclosure(ui, `server/${serverId}`, t('details.configuration'), () => serverFacts(ui, server))}`
}

function actions(ui: Manager, plugin: Plugin, server: McpServer, { serverId, state, signedIn }: McpServerStatus) {
  const request = { serverName: serverId }
  const action = (name: 'signIn' | 'signOut' | 'restart', work: () => Promise<unknown>) => {
    const text = ui.t(`server.${name}`)
    return button(text, () => ui.run(`${name}/${serverId}`, serverId, work), {
      look: name === 'signIn' ? 'primary' : undefined,
      busy: ui.isBusy(`${name}/${serverId}`),
      label: ui.t('server.action', { action: text, server: server.name }),
    })
  }
  const canRestart = plugin.enabled && ['starting', 'running', 'failed', 'idle'].includes(state)
  return [
    state === 'needs-auth' ? action('signIn', () => signIn(ui, serverId)) : nothing,
    signedIn ? action('signOut', () => succeeded(ui.api.invoke('mcp.signOut', request))) : nothing,
    canRestart ? action('restart', () => succeeded(ui.api.invoke('mcp.restart', request))) : nothing,
  ]
}
