import { html, nothing } from 'lit'
import { live } from 'lit/directives/live.js'
import type { Plugin, Selection } from '../../../../index.js'
import type { Manager } from '../state/manager.js'
import { withSwitch } from '../state/selection.js'
import { messageAt } from './notice.js'

interface SwitchOptions {
  /** Names the switch, and the place where its failure is shown. */
  key: string
  label: string
  isOn: boolean
  change(selection: Selection, isOn: boolean): Selection
}

/** A switch that changes a plugin's selection at once. It goes back if the change is refused. */
export function selectionSwitch(ui: Manager, plugin: Plugin, { key, label, isOn, change }: SwitchOptions) {
  const pending = ui.selections.pending.get(key)
  const flipped = (event: Event) => {
    const { checked } = event.target as HTMLInputElement
    ui.selections.set(plugin, key, checked, (selection) => change(selection, checked))
  }
  return html`<input
    type="checkbox" role="switch" aria-label=${label} aria-busy=${pending !== undefined}
    .checked=${live(pending ?? isOn)} @change=${flipped}
  />`
}

/** A component's row, with its own switch. `name` is that switch's name in `selection.off`. */
export function switchRow(
  ui: Manager,
  plugin: Plugin,
  { name, label, isOffered }: { name: string; label: string; isOffered: boolean },
  content: unknown,
) {
  const key = `switch/${plugin.id}/${name}`
  const isOn = !plugin.userPlugin.selection.off?.includes(name)
  const change = (selection: Selection, on: boolean) => withSwitch(selection, name, on)
  return html`<div class="switched">
      <div class="grow stack">${content}</div>
      ${isOffered ? selectionSwitch(ui, plugin, { key, label, isOn, change }) : nothing}
    </div>
    ${messageAt(ui, key)}`
}
