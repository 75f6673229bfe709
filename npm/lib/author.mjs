export { checkTools, init, inspect, pack, sync, tryPlugin, validate } from './author.cjs'
