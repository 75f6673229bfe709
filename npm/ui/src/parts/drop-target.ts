import { html, nothing, type ReactiveControllerHost } from 'lit'
import type { Manager } from '../state/manager.js'
import { icon } from './icons.js'
import { kindOfFile, reviewPath } from './local-files.js'

/** Lets the user drop a ZIP file, a bundle, a folder or another app's file, on the list or on a form for a source. */
export class DropTarget {
  readonly #host: ReactiveControllerHost & HTMLElement
  readonly #manager: () => Manager | undefined
  #isDraggedOver = false

  constructor(host: ReactiveControllerHost & HTMLElement, manager: () => Manager | undefined) {
    this.#host = host
    this.#manager = manager
    host.addEventListener('dragover', (event) => this.#over(event))
    host.addEventListener('dragleave', () => this.#show(false))
    host.addEventListener('drop', (event) => this.#drop(event))
  }

  hint() {
    const ui = this.#manager()
    if (!ui || !this.#isDraggedOver) return nothing
    return html`<div class="drop-hint"><p class="line strong">${icon('zip')}${ui.t('drop.hint')}</p></div>`
  }

  /** The manager, if the drag has files and the screen takes them. */
  #receiver({ dataTransfer }: DragEvent): Manager | undefined {
    const ui = this.#manager()
    if (!ui?.policy.allowsLocal || !dataTransfer?.types.includes('Files')) return undefined
    const step = ui.steps.top
    return (step ? ['git', 'path', 'server'].includes(step.name) : !ui.plugin) ? ui : undefined
  }

  #show(isDraggedOver: boolean): void {
    if (this.#isDraggedOver === isDraggedOver) return
    this.#isDraggedOver = isDraggedOver
    this.#host.requestUpdate()
  }

  #over(event: DragEvent): void {
    if (!this.#receiver(event)) return
    event.preventDefault()
    this.#show(true)
  }

  #drop(event: DragEvent): void {
    const ui = this.#receiver(event)
    this.#show(false)
    if (!ui) return
    event.preventDefault()
    const [item, ...others] = [...(event.dataTransfer?.items ?? [])].filter(({ kind }) => kind === 'file')
    const file = item?.getAsFile()
    if (!item || !file) return
    if (others.length > 0) {
      ui.tell({ place: 'page', tone: 'info', text: ui.t('drop.several') })
      return
    }
    const kind = item.webkitGetAsEntry()?.isDirectory ? 'directory' : kindOfFile(file.name)
    const step = ui.steps.top
    reviewPath(ui, kind, ui.api.getPathForFile?.(file) ?? '', step && 'pluginId' in step ? step.pluginId : undefined)
  }
}
