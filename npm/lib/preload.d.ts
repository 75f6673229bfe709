import type { ChannelReply, ChannelRequest, EngineEvent, RendererChannel, RendererEventType } from '../../index'

export type { RendererChannel }

/** The events that reach a page. */
export type RendererEvent = Extract<EngineEvent, { type: RendererEventType }>

/** `details.reason` of a `FORBIDDEN` from the bridge. `declined` is the user's own "no". */
export type ForbiddenReason = 'declined' | 'changed' | 'busy' | 'untrusted' | 'channel' | 'address'

/** What a page finds at `window[key]`. Its promises reject with a plain `{ code, message, details }`. */
export interface PluginApi {
  invoke<C extends RendererChannel>(
    channel: C,
    ...request: Record<never, never> extends ChannelRequest<C>
      ? [request?: ChannelRequest<C>]
      : [request: ChannelRequest<C>]
  ): Promise<ChannelReply<C>>
  /** Returns a function that unsubscribes. */
  onEvent(listener: (event: RendererEvent) => void): () => void
  /**
   * Opens, in the user's browser, an address that `mcp.signIn` gave to this page. Any other is `FORBIDDEN`.
   * Resolves to false if the main process has no `openExternal`: show the address instead.
   */
  openSignIn(authorizationUrl: string): Promise<boolean>
  /**
   * The path of a file that the user picked or dropped, or '' if it is not on disk.
   * Absent if the preload was given no `webUtils`.
   */
  getPathForFile?(file: File): string
}

/** The parts of Electron that the preload uses, spelled out so that these types need no Electron. */
export interface PreloadOptions {
  contextBridge: { exposeInMainWorld(key: string, api: unknown): void }
  ipcRenderer: {
    invoke(channel: string, ...args: unknown[]): Promise<unknown>
    on(channel: string, listener: (event: unknown, message: RendererEvent) => void): unknown
  }
  /** Lets the page turn a picked or dropped ZIP into a path. Electron 29 and later. */
  webUtils?: { getPathForFile(file: File): string }
  /** The property of `window`. Default `agentPlugins`. */
  key?: string
}

export declare function exposePluginApi(options: PreloadOptions): void
