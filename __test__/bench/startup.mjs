import assert from 'node:assert/strict'
import { fileURLToPath } from 'node:url'
import { directorySource, install, skillFile } from '../support/engine.mjs'
import { compare, count, growth, run } from './measure.mjs'
import { hookPlugin } from './packages.mjs'

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url))
const OPEN_AND_LIST = `require('agent-plugin-engine').openEngine(JSON.parse(process.argv[1]))
  .then((engine) => engine.plugins.list())
  .then(({ plugins }) => { process.exitCode = plugins.length === Number(process.argv[2]) ? 0 : 1 })`

// NODE_OPTIONS or NODE_EXTRA_CA_CERTS would slow both sides, and so flatter the ratio.
export const node = (...args) =>
  run(process.execPath, ['-e', ...args], { cwd: CHECKOUT, env: { PATH: process.env.PATH } })

/** A whole process, from its start to its exit. */
export const openAndList = (bench, dataDir, plugins) => () =>
  node(OPEN_AND_LIST, JSON.stringify({ dataDir, bindingPath: bench.bindingPath }), String(plugins))

/** Each plugin is enabled, with a skill, a hook and a server that awaits its setup. */
async function measure(bench, plugins) {
  const { engine, dataDir } = await bench.open()
  const source = directorySource(bench, {
    ...hookPlugin(),
    'skills/review/SKILL.md': skillFile('review'),
    '.mcp.json': { main: { command: 'node', env: { TOKEN: '${TOKEN}' } } },
  })
  for (let made = 0; made < plugins; made++) {
    assert.equal((await install(engine, source)).mcpServers[0].state, 'needs-setup')
  }
  await engine.close()
  return compare(bench.samples(31), { engine: openAndList(bench, dataDir, plugins), baseline: () => node('0') })
}

export async function* startup(bench) {
  const plugins = bench.scaled(100, 2)
  const work = (number) => `Start Node, \`require\`, open and list ${count(number)} plugins`
  const usual = await measure(bench, plugins)
  yield { work: work(plugins), ...usual, against: '`node -e 0`', most: 2 }
  const large = await measure(bench, plugins * 10)
  yield { work: work(plugins * 10), ...large, against: '`node -e 0`' }
  const added = (medians) => ({ ...medians, engine: medians.engine - medians.baseline })
  yield growth("What that adds to Node's start, for growth", added(large), added(usual))
}
