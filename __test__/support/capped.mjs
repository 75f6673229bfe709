// A host in a process of its own, under a cap on memory, for input that could end or exhaust an app.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { startApp } from './hooks.mjs'

/** An allocation past this ends the host. It also counts the stacks of threads, which are mostly unused. */
const CAP_KIB = 1024 * 1024
/** How far the memory in use may rise above that of a host that has just started. */
const MAX_GROWTH_KIB = 384 * 1024

export const nested = (open, close, levels, inner = '1') => open.repeat(levels) + inner + close.repeat(levels)
export const longList = (item, bytes) => `[${`${item},`.repeat(bytes / (item.length + 1))}${item}]`

/** Each limit of the TOML parser is kept, but the depths of the keys and of the tables multiply. */
export const DOTTED_TOML = `deep = ${nested(`{${'a.'.repeat(70)}a = `, '}', 70)}`

/** Documents of at most about `bytes`, by what is wrong with them. Each is one value. */
export const badJson = (bytes) => ({
  'nested lists': nested('[', ']', 30_000),
  'nested objects': nested('{"a":', '}', 10_000),
  'a long list of numbers': longList('1', bytes),
  'a long list of objects': longList('{}', bytes),
})

/** The same for TOML, where each is a whole line. */
export const badToml = (bytes) => ({
  'dotted keys in nested tables': DOTTED_TOML,
  'nested lists': `deep = ${nested('[', ']', 30_000)}`,
  'one long dotted key': `${'a.'.repeat(30_000)}a = 1`,
  'a long header': `[${'a.'.repeat(30_000)}a]`,
  'a long list': `long = ${longList('1', bytes)}`,
})

/** `prepare(app)` runs first, on an engine in this process. `call` gives `{ value }` or `{ code }`. */
export async function startCapped(t, options, prepare) {
  const app = await startApp(t, options)
  await prepare?.(app)
  const host = await app.moveToChild(`ulimit -d ${CAP_KIB}; echo $$ > "${app.file('pid')}"`)
  const status = `/proc/${fs.readFileSync(app.file('pid'), 'utf8').trim()}/status`
  const peak = () => Number(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(status, 'utf8'))[1])
  const atStart = peak()

  async function call(channel, request, what) {
    const reply = await host.call(channel, request)
    assert.ok(reply?.value ?? reply?.code, `${what} ended the host`)
    assert.ok(peak() - atStart < MAX_GROWTH_KIB, `${what} took ${Math.round((peak() - atStart) / 1024)} MiB`)
    return reply
  }
  return {
    cwd: app.cwd,
    call,
    /** Gives `{ found }`, which is the package, or `{ code }`. */
    async review(source, what) {
      const { value, code } = await call('plugins.inspectSource', { source, requestId: randomUUID() }, what)
      if (value) await call('plugins.discardPrepared', { operationId: value.prepared.operationId }, what)
      return { found: value?.prepared.package, code }
    },
  }
}
