export { exposePluginApi } from './preload.cjs'
