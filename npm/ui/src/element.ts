import { html, LitElement, type PropertyValues } from 'lit'
import { keyed } from 'lit/directives/keyed.js'
import type { PluginApi } from '../../lib/preload.js'
import { Locale } from './locale.js'
import { DropTarget } from './parts/drop-target.js'
import { notice } from './parts/notice.js'
import { currentScreen } from './screens/index.js'
import { Manager, type Message, type View } from './state/manager.js'
import type { Strings } from './strings.js'
import { styles } from './styles/index.js'
import type { Agent, AgentPluginsElement } from './types.js'

const DEFAULT_KEY = 'agentPlugins'

export class AgentPlugins extends LitElement implements AgentPluginsElement, View {
  static override styles = styles

  static override properties = {
    api: { attribute: false },
    bridgeKey: { attribute: 'bridge-key' },
    agents: { type: Array },
    strings: { attribute: false },
    theme: { reflect: true },
    pluginId: { attribute: 'plugin-id', reflect: true },
    checkUpdates: { attribute: 'check-updates', type: Boolean },
    lang: { noAccessor: true },
  }

  declare api: PluginApi | undefined
  declare bridgeKey: string | undefined
  declare agents: readonly Agent[]
  declare strings: Partial<Strings>
  declare theme: 'light' | 'dark' | undefined
  declare checkUpdates: boolean | undefined

  locale = new Locale(undefined, {})

  #ui: Manager | undefined
  #pluginId: string | null = null
  #drop = new DropTarget(this, () => this.#ui)
  #announcement = ''
  #wantedFocus: { key: string | undefined } | undefined
  #shownMessage: Message | undefined

  constructor() {
    super()
    this.agents = []
    this.strings = {}
  }

  get pluginId(): string | null {
    return this.#pluginId
  }

  set pluginId(pluginId: string | null) {
    if ((pluginId || null) === this.#pluginId) return
    this.#pluginId = pluginId || null
    this.#ui?.reset()
  }

  override connectedCallback(): void {
    super.connectedCallback()
    this.requestUpdate()
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback()
    this.#connect(undefined)
  }

  override attributeChangedCallback(name: string, before: string | null, value: string | null): void {
    if (name === 'lang') this.requestUpdate()
    else super.attributeChangedCallback(name, before, value)
  }

  announce(text: string): void {
    this.#announcement = text
    this.requestUpdate()
  }

  get focusedKey(): string | undefined {
    return this.shadowRoot?.activeElement?.closest<HTMLElement>('[data-key]')?.dataset.key
  }

  moveFocus(key?: string): void {
    this.#wantedFocus = { key }
    this.requestUpdate()
  }

  readonly emit: View['emit'] = (name, detail) => {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }))
  }

  get #key(): string {
    return this.bridgeKey || DEFAULT_KEY
  }

  #connect(api: PluginApi | undefined): void {
    if (api === this.#ui?.api) return
    this.#ui?.dispose()
    // Check for `invoke`, because `window[key]` could also be an element whose ID equals the key.
    this.#ui = typeof api?.invoke === 'function' ? new Manager(api, this) : undefined
  }

  protected override willUpdate(): void {
    // An attribute that is removed or is not JSON arrives as null.
    if (!Array.isArray(this.agents)) this.agents = []
    this.locale = this.locale.updatedFor(this, this.strings)
    this.#connect(this.isConnected ? (this.api ?? Reflect.get(window, this.#key)) : undefined)
    if (this.checkUpdates) this.#ui?.updates.check.use()
  }

  protected override render() {
    const ui = this.#ui
    const { t } = this.locale
    const missing = () =>
      notice('error', t('list.notConnected'), html`<p>${t('list.notConnectedHelp', { key: this.#key })}</p>`)
    // Lit recreates the inputs when the key changes, so text typed for one plugin or revision is not saved for another.
    const key = ui?.steps.top ?? `${ui?.plugin?.id}/${ui?.plugin?.userPlugin.digest}`
    return html`<div class="screen" part="screen">${keyed(key, ui ? currentScreen(ui) : missing())}</div>
      ${this.#drop.hint()}
      <div class="offscreen" role="status">${this.#announcement}</div>`
  }

  protected override update(changes: PropertyValues): void {
    const focused = this.shadowRoot?.activeElement
    const { focusedKey } = this
    const section = focused?.closest('section')
    const summary = focused?.closest('details')?.querySelector('summary')
    super.update(changes)

    if (this.#wantedFocus) {
      this.#focus(this.#wantedFocus.key)
    } else if (focused && !focused.isConnected) {
      // The focused control was removed, as "Sign in" is once it succeeds, so move the focus to something nearby.
      const nearby = [this.#withKey(focusedKey), summary, section?.querySelector('h3'), this.#find('#title')]
      nearby.find((element) => element?.isConnected)?.focus({ preventScroll: true })
    }
    if (this.#ui?.message !== this.#shownMessage) this.#find('.message')?.scrollIntoView({ block: 'nearest' })
    this.#shownMessage = this.#ui?.message
  }

  #focus(key: string | undefined): void {
    this.#wantedFocus = undefined
    // Leave the focus alone if the user is elsewhere on the page, as they may be when a download finishes.
    if (!this.matches(':focus-within') && document.activeElement !== document.body) return
    const wanted = this.#withKey(key)
    if (!wanted) this.#find('.screen > *')?.scrollIntoView({ block: 'nearest' })
    const target = wanted ?? this.#find('[data-first]') ?? this.#find('#title')
    target?.focus()
  }

  #withKey(key: string | undefined): HTMLElement | null {
    return key ? this.#find(`[data-key="${CSS.escape(key)}"]`) : null
  }

  #find(selector: string): HTMLElement | null {
    return this.renderRoot.querySelector(selector)
  }
}
