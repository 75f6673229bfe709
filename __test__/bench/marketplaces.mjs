import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { directorySource, install, pluginFiles, skillFile, tempDir } from '../support/engine.mjs'
import { startGitServer } from '../support/git.mjs'
import { under } from '../support/review.mjs'
import { compare, count, run } from './measure.mjs'

const numbers = (length) => Array.from({ length }, (_, index) => index)

export async function* updates(bench) {
  const names = numbers(bench.scaled(50, 3)).map((index) => `plugin-${index}`)
  const plugin = (name) => under(name, pluginFiles({ 'skills/one/SKILL.md': skillFile('one') }, { name }))
  const server = await startGitServer(bench, { filter: true })
  const { source } = server.repository('tools', Object.assign({}, ...names.map(plugin)))
  const { engine } = await bench.open({ network: server.network })
  for (const subdirectory of names) await install(engine, { ...source, subdirectory })

  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_SSL_CAINFO: path.join(tempDir(bench), 'ca.pem') }
  fs.writeFileSync(env.GIT_SSL_CAINFO, server.network.extraCaPem[0])
  const medians = await compare(bench.samples(21), {
    async engine() {
      const { updates } = await engine.plugins.checkUpdates()
      assert.equal(updates.filter(({ status }) => status === 'current').length, names.length)
    },
    baseline: () => run('git', ['ls-remote', source.url], { env }),
  })
  const work = `Check ${names.length} plugins of one repository for updates, when nothing has changed`
  yield { work, ...medians, against: 'one `git ls-remote`', most: 2 }
}

export async function* search(bench) {
  const entries = bench.scaled(10_000, 200)
  const plugins = numbers(entries).map((index) => ({
    name: `plugin-${index}`,
    description: `Helps with the work of team ${index}, on the topic t${index % 100}x.`,
    source: { source: 'url', url: `https://git.example/acme/plugin-${index}` },
  }))
  const source = directorySource(bench, { '.claude-plugin/marketplace.json': JSON.stringify({ name: 'all', plugins }) })
  const { engine } = await bench.open()
  await engine.marketplaces.add({ source, requestId: 'add' })
  const list = async (query, expected) =>
    assert.equal((await engine.marketplaces.list({ query })).entries.length, expected)
  const medians = await compare(bench.samples(31), {
    engine: () => list('topic t7x', entries / 100),
    baseline: () => list('', entries),
  })
  const work = `Search ${count(entries)} saved entries, of which one in a hundred matches`
  yield { work, ...medians, against: 'listing them all' }
}
