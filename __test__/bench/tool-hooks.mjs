import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { guard as guardHook, on, say, specific } from '../support/acting.mjs'
import { ALL, install, pluginFiles, tempDir } from '../support/engine.mjs'
import { hookFiles } from '../support/hooks.mjs'
import { zipSource } from '../support/zip.mjs'
import { compare, count } from './measure.mjs'
import { filler, noise } from './packages.mjs'

const SPAWN = '`child_process.spawn`'
const INPUT = { command: 'git push --force origin main' }
const DENY = say(specific('PreToolUse', { permissionDecision: 'deny', permissionDecisionReason: 'Not on main.' }))
const READ_ALL = `cat >/dev/null; ${say(specific('PostToolUse', { additionalContext: 'read' }))}`

/** The least that a host could do for a hook: start it, write its input, and parse its output. */
async function spawnHook(command, input) {
  const child = spawn('/bin/sh', ['-c', command])
  child.stdin.on('error', () => {}).end(JSON.stringify(input))
  let output = ''
  child.stdout.on('data', (chunk) => (output += chunk))
  await once(child, 'close')
  return JSON.parse(output).hookSpecificOutput
}

async function spawnGuard() {
  const answer = await spawnHook(DENY, { hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: INPUT })
  assert.equal(answer.permissionDecision, 'deny')
}

async function sessionsWith(bench, files, sandbox) {
  const { engine } = await bench.open({ preset: 'full' })
  const hooks = [guardHook(DENY, { matcher: 'Bash' }), on('PostToolUse', READ_ALL, { matcher: 'Bash' })]
  const source = zipSource(bench, pluginFiles({ ...hookFiles(hooks), ...filler(files - 2) }))
  await install(engine, source, { selection: { ...ALL, sandbox } })
  const cwd = tempDir(bench)
  await engine.sessions.acceptInput({ sessionId: 'session', messageId: 'first', prompt: 'Publish this.', cwd })
  return engine.sessions
}

const call = (toolName) => ({ sessionId: 'session', callId: randomUUID(), toolName, input: INPUT })

function guardSides(sessions, toolName, decision) {
  const engine = async () => assert.equal((await sessions.beforeTool(call(toolName))).decision, decision)
  return { engine, baseline: spawnGuard }
}

export async function* guard(bench) {
  const sessions = await sessionsWith(bench, 2)
  const matching = await compare(bench.samples(301), guardSides(sessions, 'Bash', 'deny'))
  yield { work: 'One `printf` guard through `sessions.beforeTool`', ...matching, against: SPAWN, most: 1 }
  const unmatched = await compare(bench.samples(301), guardSides(sessions, 'Read', 'pass'))
  yield { work: 'A tool call that matches no hook', ...unmatched, against: SPAWN, most: 0.1 }
  // A `spawn` forks this process, so the next call pays for copying the pages that it writes to.
  const { engine: unmatchedCall } = guardSides(sessions, 'Read', 'pass')
  const warm = await compare(bench.samples(301), { engine: unmatchedCall, baseline: spawnGuard, before: unmatchedCall })
  yield { work: 'That call when it does not directly follow a `spawn`', ...warm, against: SPAWN, most: 0.1 }

  const files = bench.scaled(2000, 50)
  const large = await compare(bench.samples(301), guardSides(await sessionsWith(bench, files), 'Bash', 'deny'))
  yield { work: `That guard in a plugin of ${count(files)} files`, ...large, against: SPAWN, most: 1.5 }

  const output = noise(bench.scaled(5_000_000, 50_000))
    .toString('hex')
    .replace(/.{79}./g, (line) => `${line.slice(1)}\n`)
  const baseline = async () => {
    const input = { hook_event_name: 'PostToolUse', tool_name: 'Bash', tool_input: INPUT, tool_response: output }
    assert.equal((await spawnHook(READ_ALL, input)).additionalContext, 'read')
  }
  const engine = async () => {
    const { contributions } = await sessions.afterTool({ ...call('Bash'), output })
    assert.equal(contributions[0].content, 'read')
  }
  const work = `A hook that reads ${output.length / 1e6} MB of tool output, through \`sessions.afterTool\``
  yield { work, ...(await compare(bench.samples(21), { engine, baseline })), against: SPAWN }
}

export async function* sandbox(bench) {
  const guard = async (grants) => guardSides(await sessionsWith(bench, 2, grants), 'Bash', 'deny').engine
  const promptHook = async (sandbox) => {
    const { engine } = await bench.open()
    const files = hookFiles([on('UserPromptSubmit', say(specific('UserPromptSubmit', { additionalContext: 'read' })))])
    await install(engine, zipSource(bench, files), { selection: { ...ALL, sandbox } })
    const cwd = tempDir(bench)
    return async () => {
      const input = { sessionId: randomUUID(), messageId: 'first', prompt: 'Publish this.', cwd }
      assert.equal((await engine.sessions.acceptInput(input)).contributions[0].content, 'read')
    }
  }
  for (const [kind, side] of Object.entries({ 'prompt hook': promptHook, guard })) {
    const sides = { engine: await side({ network: false }), baseline: await side(undefined) }
    const medians = await compare(bench.samples(1001), sides)
    yield { work: `One \`printf\` ${kind}, confined`, ...medians, against: 'the same, unconfined', most: 1.25 }
  }
}
