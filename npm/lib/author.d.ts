// The commands of `agent-plugin`, as functions. Problems in a package are in the report, with `ok: false`.
// A wrong call, or a source that cannot be read, rejects with a `PluginError`.

import type { CallOptions } from '../../index'
import type * as Types from './author-generated'

export type * from './author-generated'

export interface AuthorOptions extends CallOptions {
  /** Gets progress, and the address to open when `connect.signIn` is set. */
  onNotice?: (notice: Types.Notice) => void
  /** The addon's `.node` file, for a bundle that moves it. */
  bindingPath?: string
}

type Command<Request, Report> = (request: Request, options?: AuthorOptions) => Promise<Report>

/** Writes a working package. Never overwrites. */
export declare const init: Command<Types.InitRequest, Types.InitReport>
/** Checks a package or a marketplace, without running anything. */
export declare const validate: Command<Types.ValidateRequest, Types.ValidateReport>
/** The review that a user would see. */
export declare const inspect: Command<Types.InspectRequest, Types.InspectReport>
/** Installs into a throw-away store, and fires a hook event or calls a tool. */
export declare const tryPlugin: Command<Types.TryRequest, Types.TryReport>
/** Makes a reproducible ZIP, without credentials or dependencies. */
export declare const pack: Command<Types.PackRequest, Types.PackReport>
/** Generates every store's package from one source. */
export declare const sync: Command<Types.SyncRequest, Types.SyncReport>
/** Checks the skills and the tools' annotations against the live MCP server. */
export declare const checkTools: Command<Types.CheckToolsRequest, Types.CheckToolsReport>
