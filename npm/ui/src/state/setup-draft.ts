import type { McpVariable, McpVariableState, PreviewSetupReply } from '../../../../index.js'
import { Resource } from './resource.js'

export type SetupValues = Record<string, string | null>

/** Pasting often brings white space along. Some key files need their last line break, so that one is kept. */
export function cleaned(text: string): string {
  const inner = text.replaceAll('\r\n', '\n').trim()
  return inner.includes('\n') && /\n\s*$/.test(text) ? `${inner}\n` : inner
}

function valueToSave({ multiple }: McpVariable, text: string): string {
  if (!multiple) return cleaned(text)
  const items = text.split('\n').map((item) => item.trim())
  return items.filter(Boolean).join('\n')
}

/** What the user has changed in a setup form and not yet saved. */
export class SetupDraft {
  /** The text of each field that was edited, or null for a saved value that is to be removed. */
  readonly edits = new Map<string, string | null>()
  /** The fields into which several lines were pasted. */
  readonly multiline = new Set<string>()
  /** The secret fields whose text the user has chosen to see. */
  readonly revealed = new Set<string>()
  /** What saving would remove besides. It has no value while nothing has changed. */
  readonly preview: Resource<PreviewSetupReply | undefined>

  #variables: readonly McpVariable[] = []
  #saved: readonly McpVariableState[] = []

  constructor(preview: (values: SetupValues) => Promise<PreviewSetupReply>, changed: () => void) {
    const previewChanges = async () => {
      const values = this.changes()
      // A value that is half typed may be refused. Saving it will say why.
      return Object.keys(values).length > 0 ? preview(values).catch(() => undefined) : undefined
    }
    this.preview = new Resource(previewChanges, changed)
  }

  compareWith(variables: readonly McpVariable[], saved: readonly McpVariableState[]): void {
    this.#variables = variables
    this.#saved = saved
  }

  savedState(name: string): McpVariableState {
    return this.#saved.find((state) => state.name === name) ?? { name, saved: false }
  }

  /** The values to send. An empty field keeps a saved value that it does not show, and removes one that it did show. */
  changes(): SetupValues {
    const changes: [string, string | null][] = []
    for (const variable of this.#variables) {
      const edit = this.edits.get(variable.name)
      if (edit === undefined) continue
      const shown = this.savedState(variable.name).value
      const value = edit === null ? null : valueToSave(variable, edit)
      if (value === null || (value === '' && shown)) changes.push([variable.name, null])
      else if (value !== '' && value !== shown) changes.push([variable.name, value])
    }
    return Object.fromEntries(changes)
  }

  /** Forgets the edits that were saved. Any that the user has made since are kept. */
  forget(saved: ReadonlyMap<string, string | null>): void {
    for (const [name, edit] of saved) {
      if (this.edits.get(name) !== edit) continue
      this.edits.delete(name)
      this.multiline.delete(name)
      this.revealed.delete(name)
    }
  }
}
