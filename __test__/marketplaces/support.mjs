import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { install, skillFile, startEngine } from '../support/engine.mjs'
import { dialectFiles, startWithGit, under } from '../support/review.mjs'

export const CATALOGUE = '.claude-plugin/marketplace.json'
export const SERVERS = {
  'a plain server': {},
  'a server that filters': { filter: true },
  'a version 0 server': { protocolV0: true },
  'a version 0 server that filters': { protocolV0: true, filter: true },
}

export const skills = (...names) =>
  Object.fromEntries(names.map((name) => [`skills/${name}/SKILL.md`, skillFile(name)]))
export const plugin = (name, label = 'one', files = {}) =>
  dialectFiles('claude', { 'label.txt': label, ...skills('greet'), ...files }, { name })
export const catalogue = (...plugins) => ({ [CATALOGUE]: { name: 'acme', owner: { name: 'Acme' }, plugins } })
export const elsewhere = (name, { url }, fields) => ({ name, source: { source: 'url', url, ...fields } })

/** A catalogue with its plugins. `labels` maps each plugin's name to the text of its `label.txt`. */
export const shop = (labels) =>
  Object.assign(
    catalogue(...Object.keys(labels).map((name) => ({ name, source: `./plugins/${name}` }))),
    ...Object.entries(labels).map(([name, label]) => under(`plugins/${name}`, plugin(name, label))),
  )

/** An engine and a Git server. After `restart`, `app.engine` is the next engine on the same folder. */
export async function startShop(t, serverOptions, options) {
  const app = await startWithGit(t, options, serverOptions)
  return Object.assign(app, {
    async restart(whileClosed) {
      await app.engine.close()
      whileClosed?.()
      Object.assign(app, await startEngine(t, { network: app.server.network, ...options, dataDir: app.dataDir }))
    },
    add: async (source) => (await app.engine.marketplaces.add({ source, requestId: randomUUID() })).marketplace,
    refresh: ({ id }) => app.engine.marketplaces.refresh({ marketplaceId: id }),
    list: (query) => app.engine.marketplaces.list({ query }),
    names: async (query) => (await app.list(query)).entries.map(({ name }) => name),
    async install(name, settings) {
      const entry = (await app.list()).entries.find((entry) => entry.name === name)
      assert.ok(entry?.source, entry?.unavailable)
      return (await install(app.engine, entry.source, settings)).id
    },
    status: async (pluginId) => (await app.engine.plugins.list()).plugins.find(({ id }) => id === pluginId),
    label: async (pluginId) => (await app.engine.plugins.readFile({ pluginId, path: 'label.txt' })).content,
    /** Each plugin's status, in order of installation, followed by the code of its error if it has one. */
    async check(pluginIds) {
      const { updates } = await app.engine.plugins.checkUpdates({ pluginIds })
      return updates.map(({ status, error }) => (error ? `${status} ${error.split(':')[0]}` : status))
    },
  })
}
