import assert from 'node:assert/strict'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { engineWith, submit } from './hooks.mjs'
import { compare, count, run } from './measure.mjs'
import { hookPlugin } from './packages.mjs'
import { openAndList } from './startup.mjs'

const MULTIPLY = fileURLToPath(new URL('../fixtures/bench/multiply-history.py', import.meta.url))
const REAL_RUNS = 100

/** Running every hook would take minutes, so the journal of a few real runs is copied. */
async function storeWith(bench, runs) {
  const { engine, dataDir } = await engineWith(bench, hookPlugin())
  for (let made = 0; made < REAL_RUNS; made++) await submit(engine)
  await engine.close()
  const { stdout } = await run('python3', [MULTIPLY, path.join(dataDir, 'engine.db'), String(runs / REAL_RUNS)])
  assert.equal(Number(stdout), runs)
  return dataDir
}

export async function* history(bench) {
  const runs = bench.scaled(100_000, 2000)
  const stores = [await storeWith(bench, runs), await storeWith(bench, REAL_RUNS)]
  const row = async (work, samples, [engine, baseline]) => ({
    work: `${work}, after ${count(runs)} hook runs`,
    ...(await compare(bench.samples(samples), { engine, baseline })),
    against: `after ${REAL_RUNS}`,
  })
  const starts = stores.map((dataDir) => openAndList(bench, dataDir, 1))
  yield row('Start Node, `require`, open and list', 21, starts)

  const opened = await Promise.all(stores.map((dataDir) => bench.open({ dataDir })))
  const onBoth = (call) => opened.map((each) => () => call(each.engine))
  const list = (engine) => engine.plugins.list()
  yield row('`plugins.list`', 201, onBoth(list))
  yield row('One `printf` hook', 201, onBoth(submit))
}
