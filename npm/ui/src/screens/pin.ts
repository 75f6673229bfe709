// The ways to move a plugin that is kept at one commit or checksum, which an ordinary update never does.
import { html, nothing } from 'lit'
import type { Plugin, Source } from '../../../../index.js'
import { button } from '../parts/controls.js'
import { notice } from '../parts/notice.js'
import type { Manager } from '../state/manager.js'
import { askForGit } from './sources.js'

function withoutPin(source: Source): Source {
  if (source.kind === 'archive') return { ...source, sha256: undefined }
  if (source.kind !== 'git') return source
  // A ref may be a commit too.
  return { ...source, commit: undefined, ref: source.ref?.toLowerCase() === source.commit ? undefined : source.ref }
}

export const reviewNewest = (ui: Manager, { id, userPlugin }: Plugin) =>
  ui.flow.review({ source: withoutPin(userPlugin.source), pluginId: id })

/** For a review of the pinned version. Each button leaves that review. */
export function pinNotice(ui: Manager, plugin: Plugin) {
  const { t } = ui
  const leaveTo = (next: typeof askForGit | typeof reviewNewest) => () => {
    ui.steps.back()
    next(ui, plugin)
  }
  const body = html`<p>${t('pin.help')}</p>
    <div class="buttons">
      ${button(t('pin.newest'), leaveTo(reviewNewest))}
      ${plugin.userPlugin.source.kind === 'git' ? button(t('pin.other'), leaveTo(askForGit)) : nothing}
    </div>`
  return notice('info', t('pin.title'), body)
}
