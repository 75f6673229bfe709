import { exposePluginApi } from 'agent-plugin-engine/preload'
import { contextBridge, ipcRenderer, webUtils } from 'electron'

exposePluginApi({ contextBridge, ipcRenderer, webUtils })

/** @type {import('./playground.js').PlaygroundApi} */
const playground = {
  send: (prompt) => ipcRenderer.invoke('playground:send', prompt),
  reset: () => ipcRenderer.invoke('playground:reset').then(() => {}),
}
contextBridge.exposeInMainWorld('playground', playground)
