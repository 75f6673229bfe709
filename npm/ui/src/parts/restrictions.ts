// The tool calls that a package refuses, or has the user asked about.
import { html, nothing } from 'lit'
import type { Package, ToolRestriction } from '../../../../index.js'
import type { Manager } from '../state/manager.js'
import { code, prose, words } from '../text.js'
import { facts, section } from './controls.js'
import { someRows } from './lists.js'

export function restrictionsSection(ui: Manager, { toolRestrictions = [] }: Package) {
  if (toolRestrictions.length === 0) return nothing
  const body = html`<p class="muted">${ui.t('restriction.help')}</p>
    <div class="card">${someRows(ui, 'restrictions', toolRestrictions, (rule) => restrictionRow(ui, rule))}</div>`
  return section(ui.t('restriction.title'), body)
}

function restrictionRow({ t }: Manager, rule: ToolRestriction) {
  const { decision, tools, commandPattern, inputPattern, modes, agent, message } = rule
  return html`<p class="strong">${t(`restriction.${decision}`)}</p>
    ${facts([
      [t('restriction.tools'), tools.includes('*') ? t('restriction.everyTool') : words(tools)],
      [t('restriction.command'), commandPattern && code(commandPattern)],
      [t('restriction.input'), inputPattern && code(inputPattern)],
      [t('restriction.modes'), modes && words(modes)],
      [t('restriction.agent'), agent && prose(agent)],
      [t('restriction.message'), message && prose(message)],
    ])}`
}
