import { AgentPlugins } from './element.js'
import type { AgentPluginsElement as Element } from './types.js'

export { defaultStrings, type Plural, type Strings } from './strings.js'
export type { Agent, AgentPluginsEventMap } from './types.js'

export type AgentPluginsElement = Element
export const AgentPluginsElement: { new (): Element; readonly prototype: Element } = AgentPlugins

if (!customElements.get('agent-plugins')) customElements.define('agent-plugins', AgentPlugins)
