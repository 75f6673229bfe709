// A server's tools, instructions and log.
import { html, nothing } from 'lit'
import type { ListedTool, McpServer, McpServerDetails, Plugin } from '../../../../index.js'
import { badge, button, disclosure } from '../parts/controls.js'
import { paged, rows } from '../parts/lists.js'
import { loaded } from '../parts/notice.js'
import { switchRow, toolLabel } from '../parts/switches.js'
import type { Manager } from '../state/manager.js'
import type { Resource } from '../state/resource.js'
import { toolSwitch } from '../state/selection.js'
import { code, lines, prose } from '../text.js'

type Tool = Pick<ListedTool, 'name' | 'title' | 'description' | 'annotations'>

export function serverPanels(
  ui: Manager,
  plugin: Plugin,
  server: McpServer,
  serverId: string,
  details: Resource<McpServerDetails>,
) {
  const { t } = ui
  const panel = (name: string, summary: string, draw: (value: McpServerDetails) => unknown) =>
    disclosure(ui, `${name}/${serverId}`, summary, () => loaded(ui, `${name}/${serverId}`, details, draw))
  const tools = details.value ? allTools(plugin, server, details.value) : []
  const toolsTitle = tools.length > 0 ? t('server.toolCount', { count: tools.length }) : t('server.tools')
  return html`${panel('tools', toolsTitle, (value) => toolList(ui, plugin, server, value, tools))}
    ${panel('instructions', t('server.instructions'), (value) => instructions(ui, value))}
    ${panel('log', t('server.log'), (value) => log(ui, server, value, details))}`
}

/** A tool that is switched off is listed even while its server is not running, so that it can be switched on. */
function allTools(plugin: Plugin, server: McpServer, { tools, toolsOff = [] }: McpServerDetails): Tool[] {
  const prefix = toolSwitch(server, '')
  const switchedOff = plugin.userPlugin.selection.off?.filter((name) => name.startsWith(prefix)) ?? []
  const named = switchedOff.map((name): Tool => ({ name: name.slice(prefix.length) }))
  const byName = new Map([...named, ...toolsOff, ...tools].map((tool) => [tool.name, tool]))
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1))
}

const isKnown = ({ state }: McpServerDetails) => state === 'running' || state === 'idle'

function toolList(ui: Manager, plugin: Plugin, server: McpServer, details: McpServerDetails, tools: Tool[]) {
  const { t } = ui
  if (tools.length === 0)
    return html`<p class="muted">${t(isKnown(details) ? 'server.noTools' : 'server.notRunning')}</p>`
  const row = ({ name, title, description, annotations }: Tool) => {
    const summary = html`<div>
      <p class="line">
        <span class="strong">${prose(title ?? name)}</span> ${title ? html`<span class="muted">${code(name)}</span>` : nothing}
        ${annotations?.readOnlyHint === true ? badge('neutral', t('server.readOnly')) : nothing}
      </p>
      ${description ? html`<p class="muted text">${prose(description)}</p>` : nothing}
    </div>`
    const label = toolLabel(ui, name)
    return switchRow(ui, plugin, { name: toolSwitch(server, name), label, isOffered: true }, summary)
  }
  const draw = (shown: readonly Tool[]) => rows(shown, row, ({ name }) => name)
  return html`<div class="card">${paged(ui, `tools/${server.name}`, tools, draw)}</div>`
}

function instructions({ t }: Manager, details: McpServerDetails) {
  if (!details.instructions)
    return html`<p class="muted">${t(isKnown(details) ? 'server.noInstructions' : 'server.notRunning')}</p>`
  return html`<div class="stack tight">
    <p class="muted">${t('server.instructionsHelp')}</p>
    <p class="output prose">${lines(details.instructions.replaceAll('\r\n', '\n'))}</p>
  </div>`
}

function log(ui: Manager, server: McpServer, { log: entries }: McpServerDetails, details: Resource<McpServerDetails>) {
  const { t } = ui
  const label = t('server.action', { action: t('server.refreshLog'), server: server.name })
  // The region scrolls, so it must be able to take the focus.
  const output = html`<div class="output log" role="region" tabindex="0" aria-label=${t('server.action', { action: t('server.log'), server: server.name })}>
    <p>${lines(entries.join('\n'))}</p>
  </div>`
  return html`<div class="stack">
    ${entries.length > 0 ? output : html`<p class="muted">${t('server.noLog')}</p>`}
    <div class="buttons">${button(t('server.refreshLog'), () => details.reload(), { label })}</div>
  </div>`
}
