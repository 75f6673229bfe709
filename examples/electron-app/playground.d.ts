import type { PluginApi } from 'agent-plugin-engine/preload'

/** What an app would hand to its model for one prompt. */
export interface PlaygroundReply {
  context: { plugin: string; content: string }[]
  skills: { qualifiedName: string; description: string }[]
  tools: { alias: string; description?: string }[]
}

/** Its promises reject with an Error that has only a message. */
export interface PlaygroundApi {
  /** Runs the hooks for one prompt in this window's session. */
  send(prompt: string): Promise<PlaygroundReply>
  /** Starts the session anew, so that the next prompt runs the start hooks again. */
  reset(): Promise<void>
}

declare global {
  interface Window {
    agentPlugins: PluginApi
    playground: PlaygroundApi
  }
}
