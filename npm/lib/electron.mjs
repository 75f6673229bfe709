export { confirm, createConfirm, registerPluginIpc } from './electron.cjs'
