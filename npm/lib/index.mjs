export { openEngine, PluginError } from './index.cjs'
