import { AgentPlugins } from './element.js'
import { AgentPluginQuestion } from './question/element.js'
import type { AgentPluginsElement as Element, AgentPluginQuestionElement as Question } from './types.js'

export { defaultStrings, type Plural, type Strings } from './strings.js'
export type { Agent, AgentPluginsEventMap, AskOptions } from './types.js'

export type AgentPluginsElement = Element
export const AgentPluginsElement: { new (): Element; readonly prototype: Element } = AgentPlugins

export type AgentPluginQuestionElement = Question
export const AgentPluginQuestionElement: { new (): Question; readonly prototype: Question } = AgentPluginQuestion

if (!customElements.get('agent-plugins')) customElements.define('agent-plugins', AgentPlugins)
if (!customElements.get('agent-plugin-question')) customElements.define('agent-plugin-question', AgentPluginQuestion)
