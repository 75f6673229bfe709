import { html, nothing } from 'lit'
import { ifDefined } from 'lit/directives/if-defined.js'
import { keyed } from 'lit/directives/keyed.js'
import { button, title } from '../parts/controls.js'
import { icon } from '../parts/icons.js'
import { locationOf } from '../parts/identity.js'
import type { Manager } from '../state/manager.js'
import type { ProgressStep } from '../state/steps.js'
import { code } from '../text.js'

export function progressScreen(ui: Manager, { progress, source, isList }: ProgressStep) {
  const { t } = ui
  const share = progress?.total ? progress.done / progress.total : undefined
  return html`<div class="card invitation">
    <span class="emblem">${icon(source?.kind === 'git' ? 'git' : 'zip')}</span>
    ${title(t(isList ? 'progress.listTitle' : 'progress.title'))}
    <p class="muted">${source ? code(locationOf(source)) : nothing}</p>
    <div class="meter">
      ${keyed(share === undefined, html`<progress aria-labelledby="phase" value=${ifDefined(share)}></progress>`)}
      <p class="spread small">
        <span id="phase" role="status">${t(`progress.${progress?.phase ?? 'waiting'}`)}</span>
        <span class="muted">${amount(ui, progress)}</span>
      </p>
    </div>
    ${button(t('action.cancel'), () => ui.flow.cancel())}
  </div>`
}

function amount({ t, locale }: Manager, progress: ProgressStep['progress']) {
  if (!progress?.done) return nothing
  const { phase, done, total } = progress
  if (phase !== 'downloading') return total ? t('progress.of', { done, total }) : t('progress.files', { count: done })
  return total ? t('progress.of', { done: locale.bytes(done), total: locale.bytes(total) }) : locale.bytes(done)
}
