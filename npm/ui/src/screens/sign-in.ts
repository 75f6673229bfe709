import { html, nothing } from 'lit'
import type { McpServer, McpServerStatus } from '../../../../index.js'
import { button, disclosure, spinner } from '../parts/controls.js'
import type { Manager } from '../state/manager.js'
import { code } from '../text.js'

/** While a sign-in is under way the button ignores presses, so a double click neither repeats nor cancels it. */
export function signInButton(ui: Manager, server: McpServer, { serverId, state, keyRefused }: McpServerStatus) {
  const { t, signIns } = ui
  if (state !== 'needs-auth' || keyRefused) return nothing
  return button(t('server.signIn'), () => signIns.begin(serverId), {
    look: 'primary',
    blocked: Boolean(signIns.of(serverId)) || ui.isBusy(`cancelSignIn/${serverId}`),
    label: t('server.action', { action: t('server.signIn'), server: server.name }),
    key: `signIn/${serverId}`,
  })
}

export function pendingSignIn(ui: Manager, serverId: string) {
  const { t, signIns } = ui
  const attempt = signIns.of(serverId)
  if (!attempt) return nothing
  const { url = '', opened } = attempt
  let progress = t('server.signInStarting')
  if (opened !== undefined) progress = t(opened ? 'server.signInPending' : 'server.signInByHand')
  const address = () => html`<p class="output address">${code(url)}</p>`
  return html`<p class="remark">${spinner}${progress}</p>
    ${opened === undefined ? nothing : disclosure(ui, `address/${serverId}`, t('server.signInAddress'), address, !opened)}
    <div class="buttons">
      ${button(t('server.cancelSignIn'), () => signIns.cancel(serverId), { key: `signIn/${serverId}` })}
      ${opened ? button(t('server.reopenSignIn'), () => signIns.openBrowser(attempt)) : nothing}
    </div>`
}
