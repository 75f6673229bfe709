// The screens that open on top of the list or of a plugin's details.
import type { CatalogueEntry, Changes, EngineEvent, Prepared, Selection, Source } from '../../../../index.js'

/** With `pluginId`, the package is an update to that plugin, and `source` defaults to its saved one. */
export interface ReviewRequest {
  source?: Source
  pluginId?: string
}

export interface GitStep {
  name: 'git'
  pluginId?: string
  fields: { url: string; ref: string; subdirectory: string }
}
export type PathKind = 'zip' | 'directory' | 'config'
export interface PathStep {
  name: 'path'
  pluginId?: string
  kind: PathKind
  fields: { path: string }
}
export interface ServerStep {
  name: 'server'
  pluginId?: string
  fields: { text: string; name: string }
}
export interface MarketplaceStep {
  name: 'marketplace'
  fields: { address: string }
}
export interface ProgressStep {
  name: 'progress'
  requestId: string
  source: Source | undefined
  /** A list of plugins is being fetched, and not one plugin. */
  isList: boolean
  progress?: Extract<EngineEvent, { type: 'source.progress' }>
}
export interface PickerStep {
  name: 'picker'
  pluginId?: string
  source: Source
  entries: CatalogueEntry[]
  /** For each entry that a review has led from to an installed plugin, that plugin's ID. */
  installed: Map<Source, string>
}
export interface ReviewStep {
  name: 'review'
  /** As it was asked for. The prepared source also names a commit, which would pin the plugin. */
  request: ReviewRequest
  prepared: Prepared
  /** Present for an update. */
  changes?: Changes
  /** The plugin is kept at one version, so no newer one was looked for. */
  isPinned?: boolean
  selection: Selection
  /** Why the package must be reviewed again before it can be installed. */
  ended?: 'expired' | 'stale' | 'failed'
}
export type FileOwner = { pluginId: string } | { operationId: string }
export interface FilesStep {
  name: 'files'
  owner: FileOwner
  packageName: string
}
export interface FileStep {
  name: 'file'
  owner: FileOwner
  path: string
  title?: string
  /** The text of a command that is written out in the manifest, and so has no file of its own. */
  content?: string
}
export type Step =
  GitStep | PathStep | ServerStep | MarketplaceStep | ProgressStep | PickerStep | ReviewStep | FilesStep | FileStep
