import { html, nothing } from 'lit'
import type { Package } from '../../../../index.js'
import { countOf, hookRows, KINDS, type Kind, serverFacts, serverName, skillSummary } from '../parts/components.js'
import { backButton, badge, button, rows, section, someRows } from '../parts/controls.js'
import { findingsSection } from '../parts/findings.js'
import { masthead, sourceSection } from '../parts/identity.js'
import { messageAt, notice } from '../parts/notice.js'
import type { ReviewStep } from '../state/flow.js'
import type { Manager } from '../state/manager.js'
import { changesSection } from './changes.js'

export function reviewScreen(ui: Manager, step: ReviewStep) {
  const { t, flow } = ui
  const { prepared, changes } = step
  const busy = ui.isBusy('install')
  const offered = KINDS.filter((kind) => countOf(prepared.package, kind) > 0)
  const choices =
    offered.length > 0 ? offered.map((kind) => choice(ui, step, kind)) : notice('warning', t('review.nothing'))
  return html`${backButton(t('action.back'), () => flow.back(), busy)}
    ${masthead(ui, prepared, t(changes ? 'review.updateTitle' : 'review.title', { name: ui.nameOf(prepared) }))}
    ${changes ? changesSection(ui, changes) : nothing}
    ${otherPlugins(ui, step)}
    ${sourceSection(ui, prepared)}
    ${section(t('review.choose'), choices)}
    ${findingsSection(ui, prepared.package.findingDetails, true)}
    ${messageAt(ui, 'page')}
    <div class="decision">${decision(ui, step, busy)}</div>`
}

function otherPlugins({ t, flow }: Manager, { source, prepared }: ReviewStep) {
  if (!source || !prepared.otherPlugins) return nothing
  const browse = () => {
    flow.back()
    flow.browse(source)
  }
  return html`<div class="decision">
    <p class="muted grow">${t('review.hasCatalogue')}</p>
    <div class="buttons">${button(t('review.openCatalogue'), browse)}</div>
  </div>`
}

function decision(ui: Manager, step: ReviewStep, busy: boolean) {
  const { t, flow, message } = ui
  const { changes, prepared } = step
  const cancel = button(t('action.cancel'), () => flow.back(), { blocked: busy })
  const expired = message && 'failure' in message && message.failure.code === 'NOT_FOUND'
  const again = () => {
    flow.back()
    flow.review(step.source ?? prepared.source)
  }
  const install = () => ui.run('install', 'page', () => flow.install(step))
  const { help, action } = decisionTexts(changes, Boolean(expired))
  return html`<p class="muted grow">${t(help)}</p>
    <div class="buttons">
      ${cancel} ${button(t(action), expired ? again : install, { look: 'primary', busy })}
    </div>`
}

function decisionTexts(changes: ReviewStep['changes'], expired: boolean) {
  if (expired) return { help: 'review.expired', action: 'review.again' } as const
  if (!changes) return { help: 'review.installHelp', action: 'review.install' } as const
  return { help: 'review.applyHelp', action: changes.unchanged ? 'review.reinstall' : 'review.apply' } as const
}

function choice(ui: Manager, { prepared, selection }: ReviewStep, kind: Kind) {
  const { t } = ui
  const installed = ui.plugin?.userPlugin
  const turnsOff = !selection[kind] && installed?.selection[kind] && countOf(installed.package, kind) > 0
  const ticked = (event: Event) => {
    selection[kind] = (event.target as HTMLInputElement).checked
    ui.changed()
  }
  return html`<div class="card choice">
    <div class="choice-head">
      <input id="allow-${kind}" type="checkbox" aria-describedby="allow-${kind}-help" .checked=${selection[kind]} @change=${ticked} />
      <div class="grow">
        <label for="allow-${kind}" class="strong">${t(`review.${kind}`)}</label>
        <div id="allow-${kind}-help">
          <p class="muted">${t(`review.${kind}Help`)}</p>
          ${turnsOff ? html`<p class="warning small strong">${t('review.turnsOff')}</p>` : nothing}
        </div>
      </div>
      ${badge('neutral', String(countOf(prepared.package, kind)))}
    </div>
    ${components(ui, prepared.package, kind)}
  </div>`
}

/** Hooks and servers are never collapsed, because the user must see everything that would run. */
function components(ui: Manager, contents: Package, kind: Kind) {
  switch (kind) {
    case 'skills':
      return someRows(ui, 'review/skills', [...contents.skills, ...contents.prompts], (item) => skillSummary(ui, item))
    case 'hooks':
      return hookRows(ui, contents)
    case 'mcp':
      return rows(
        contents.mcpServers,
        (server) => html`<p class="line">${serverName(ui, server)}</p>${serverFacts(ui, server)}`,
      )
  }
}
