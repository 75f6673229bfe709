import type { Plugin, Prepared } from '../../../../index.js'
import type { PluginApi } from '../../../lib/preload.js'

/** The icons of plugins and prepared packages, each read when it is first drawn. */
export class IconStore {
  readonly #api: PluginApi
  readonly #changed: () => void
  readonly #icons = new Map<string, string | undefined>()

  constructor(api: PluginApi, changed: () => void) {
    this.#api = api
    this.#changed = changed
  }

  /** The icon's `data:` address, once it has been read. */
  of(owner: Plugin | Prepared): string | undefined {
    const { digest, package: contents } = 'userPlugin' in owner ? owner.userPlugin : owner
    if (!contents.display.icon) return undefined
    const key = `${digest}/${contents.display.icon}`
    if (!this.#icons.has(key)) {
      this.#icons.set(key, undefined)
      const request = 'userPlugin' in owner ? { pluginId: owner.id } : { operationId: owner.operationId }
      this.#api.invoke('plugins.readIcon', request).then(
        ({ dataUrl }) => {
          if (dataUrl?.startsWith('data:image/')) this.#icons.set(key, dataUrl)
          this.#changed()
        },
        () => {}, // If the icon cannot be read, the monogram is shown instead.
      )
    }
    return this.#icons.get(key)
  }

  /** Forgets an icon that cannot be decoded or that the page's CSP refuses, so that the monogram is shown instead. */
  drop(dataUrl: string): void {
    for (const [key, value] of this.#icons) {
      if (value === dataUrl) this.#icons.set(key, undefined)
    }
    this.#changed()
  }
}
