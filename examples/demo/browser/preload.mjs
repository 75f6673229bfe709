// Runs the app's real preload, and does in the page what Electron would do outside it.

import '../../electron-app/preload.mjs'
import { showMessageBox } from './dialog.mjs'
import { ipcRenderer } from './electron.mjs'

/** @type {Map<number, AbortController>} */
const openBoxes = new Map()

ipcRenderer.on('demo:message-box', async (_event, { id, request }) => {
  if (!request) return openBoxes.get(id)?.abort()
  const controller = new AbortController()
  openBoxes.set(id, controller)
  const answer = await showMessageBox(request, { signal: controller.signal })
  openBoxes.delete(id)
  if (!controller.signal.aborted) await ipcRenderer.invoke('demo:answer', id, answer)
})

// A browser blocks a new tab unless the user has just clicked, so this asks for a click.
ipcRenderer.on('demo:open-external', async (_event, url) => {
  const box = { message: 'Open this address in a new tab?', detail: url, buttons: ['Cancel', 'Open'] }
  const { response } = await showMessageBox(box, { note: 'Demo only: the app would open this in your browser.' })
  if (response === 1) window.open(url, '_blank', 'noopener,noreferrer')
})

ipcRenderer.on('demo:disconnected', (_event, reason) => {
  for (const controller of openBoxes.values()) controller.abort()
  showMessageBox({ message: 'This page is not connected', detail: reason }, { note: 'Demo only.' })
})
