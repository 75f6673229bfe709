import { html, nothing } from 'lit'
import { disclosure, spinner } from '../parts/controls.js'
import type { Manager } from '../state/manager.js'
import { code } from '../text.js'

export async function signIn(ui: Manager, serverName: string): Promise<void> {
  ui.signingIn.delete(serverName)
  const { authorizationUrl: url } = await ui.api.invoke('mcp.signIn', { serverName })
  // The engine and the bridge check this too, but `api` may be the host's own.
  if (!/^https?:\/\//i.test(url)) throw { code: 'SIGN_IN_FAILED', message: ui.t('server.signInUnsafe') }
  const pending = { url, opened: false }
  ui.signingIn.set(serverName, pending)
  pending.opened = await ui.api.openSignIn(url)
  ui.announce(ui.t(pending.opened ? 'server.signInPending' : 'server.signInByHand'))
}

export function pendingSignIn(ui: Manager, serverName: string) {
  const pending = ui.signingIn.get(serverName)
  if (!pending || ui.isBusy(`signIn/${serverName}`)) return nothing
  const address = () => html`<p class="output address">${code(pending.url)}</p>`
  return html`<p class="line">${spinner}${ui.t(pending.opened ? 'server.signInPending' : 'server.signInByHand')}</p>
    ${disclosure(ui, `address/${serverName}`, ui.t('server.signInAddress'), address, !pending.opened)}`
}
