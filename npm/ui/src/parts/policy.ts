import { html, nothing } from 'lit'
import type { Manager } from '../state/manager.js'
import { code } from '../text.js'
import { disclosure, facts } from './controls.js'
import { icon } from './icons.js'

/** Lists what the host's policy forbids. It shows nothing if the policy has no such rule. */
export function policySummary(ui: Manager) {
  const { t } = ui
  const { allowSources, denySources, deny, requireSandbox } = ui.policy.rules
  const neverRun = [...deny, ...(requireSandbox ? (['unconfined'] as const) : [])]
  if (!allowSources && denySources.length === 0 && neverRun.length === 0) return nothing
  const lines = (items: unknown[]) => items.length > 0 && items.map((item) => html`<div>${item}</div>`)
  const sources = (list: string[]) =>
    lines(list.map((source) => (source === 'local' ? t('policy.local') : code(source))))
  const rules = () =>
    facts([
      [t('policy.onlyFrom'), allowSources && (sources(allowSources) || t('policy.nowhere'))],
      [t('policy.neverFrom'), sources(denySources)],
      [t('policy.neverRuns'), lines(neverRun.map((kind) => t(`policy.${kind}`)))],
    ])
  const summary = html`<span class="remark">${icon('lock')}${t('policy.title')}</span>`
  return html`<div class="card padded slim">${disclosure(ui, 'policy', summary, rules)}</div>`
}
