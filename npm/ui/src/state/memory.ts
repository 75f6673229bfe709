import type { Resource } from './resource.js'
import type { SetupDraft } from './setup-draft.js'

/** What the user has done on one screen. It is still there when they come back from a screen on top of it. */
export class ScreenMemory {
  query = ''
  /** The `data-key` of the control with which the user left the screen. */
  focusKey: string | undefined
  /** The disclosures that the user opened or closed. */
  readonly expanded = new Map<string, boolean>()
  /** How many pages of each long list or text are shown. */
  readonly pages = new Map<string, number>()
  /** The text of fields that belong to no step. */
  readonly typed = new Map<string, string>()
  readonly drafts = new Map<string, SetupDraft>()
  readonly resources = new Map<string, Resource<unknown>>()
}
