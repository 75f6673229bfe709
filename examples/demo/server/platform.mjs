// Stands in for the parts of Electron that the example app's main process uses.

/** @import { MessageBoxOptions, WebContents } from 'electron' */
/** @import { Platform } from '../../electron-app/host/start.mjs' */
/** @import { HttpIpc } from './ipc.mjs' */

import { PageRequests } from '../../electron-app/host/page-requests.mjs'

const CANCELLED = { response: 0, checkboxChecked: false }

/**
 * A browser has no dialog that is out of the page's reach, so here the page answers. A real app must never allow that.
 * @param {HttpIpc} ipc
 * @returns {Platform}
 */
export function createPlatform(ipc) {
  const boxes = new PageRequests('demo:message-box')
  ipc.handle('demo:answer', ({ sender }, id, answer) => boxes.receiveAnswer(/** @type {any} */ (sender), id, answer))

  const platform = {
    ipcMain: ipc,
    // Every request has been checked before it gets here, and the demo serves only one page.
    isTrustedSender: () => true,
    BrowserWindow: { fromWebContents: (/** @type {WebContents} */ tab) => tab },
    dialog: {
      /**
       * @param {WebContents} tab
       * @param {MessageBoxOptions} options
       */
      async showMessageBox(tab, { message, detail, buttons, checkboxLabel, signal }) {
        return (await boxes.ask(tab, { message, detail, buttons, checkboxLabel }, signal)) ?? CANCELLED
      },
    },
    /**
     * An address is only opened in direct response to a page's call, so the last caller is the tab that wants it.
     * @param {string} url
     */
    openExternal: (url) => ipc.lastCaller?.send('demo:open-external', url),
  }
  // Electron's types have many more members than the app uses.
  return /** @type {Platform} */ (/** @type {unknown} */ (platform))
}
