import type { ElicitRequest, ElicitResult, ErrorCode } from '../../../index.js'
import type { PluginApi } from '../../lib/preload.js'
import type { Strings } from './strings.js'

/** One of the host's agents, to which skills can be assigned. */
export interface Agent {
  id: string
  name: string
}

export interface AgentPluginsEventMap {
  /** The user opened a plugin, or went back to the list. */
  'agent-plugins-navigate': CustomEvent<{ pluginId: string | null }>
  /** An action failed, and the element has shown the error. */
  'agent-plugins-error': CustomEvent<{ code: ErrorCode; message: string }>
}

export interface AgentPluginsElement extends HTMLElement {
  /** The preload's API. Default: `window[bridgeKey]`. */
  api: PluginApi | undefined
  /** The `key` given to `exposePluginApi`. Attribute `bridge-key`. */
  bridgeKey: string | undefined
  /** Without agents, skill assignment is not offered. Attribute `agents`, as JSON. */
  agents: readonly Agent[]
  /** Replaces any of `defaultStrings`. */
  strings: Partial<Strings>
  /** Default: the system's. Attribute `theme`. */
  theme: 'light' | 'dark' | undefined
  /** The plugin whose details are open, or null for the list. Attribute `plugin-id`. */
  pluginId: string | null
  /** Checks for updates as soon as the element connects, and not only when the user asks. Attribute `check-updates`. */
  checkUpdates?: boolean
}

export interface AskOptions {
  /** Withdraws the question, which then resolves as `cancel`. */
  signal?: AbortSignal
  /** Who is asking, in words that the user knows. Default: the server's declared name. */
  label?: string
}

/** Shows an MCP server's question as a form. It shows nothing while there is no question. */
export interface AgentPluginQuestionElement extends HTMLElement {
  /** Replaces any of `defaultStrings`. */
  strings: Partial<Strings>
  /** Default: the system's. Attribute `theme`. */
  theme: 'light' | 'dark' | undefined
  /** Takes the request of `handlers.elicit`, and resolves to its answer. Questions are shown one at a time. */
  ask(request: ElicitRequest, options?: AskOptions): Promise<ElicitResult>
}

declare global {
  interface HTMLElementTagNameMap {
    'agent-plugin-question': AgentPluginQuestionElement
    'agent-plugins': AgentPluginsElement
  }
  interface GlobalEventHandlersEventMap extends AgentPluginsEventMap {}
}
