// Hook output and shell lines that are too deep or too large.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { guard } from '../support/acting.mjs'
import { command } from '../support/agent.mjs'
import { badJson, nested, startCapped } from '../support/capped.mjs'
import { directorySource, install, writeTree } from '../support/engine.mjs'
import { claudeFiles } from '../support/hooks.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { names } from '../support/review.mjs'

const MIB = 1024 * 1024

const BAD_LINES = {
  'nested substitutions': `echo ${nested('$(', ')', 10_000, 'rm a')}`,
  'nested quoted substitutions': `echo ${nested('"$(echo ', ')"', 3_000, '$(rm a)')}`,
  'nested defaults': `echo ${nested('${A:-', '}', 8_000, '$(rm a)')}`,
  'nested arithmetic': `echo $((${nested('(', ')', 20_000, '$(rm a)')}))`,
  'nested subshells': nested('( ', ' )', 10_000, 'rm a'),
  'nested groups': nested('{ ', '; }', 10_000, 'rm a'),
  'nested cases': nested('case a in a) ', ';; esac', 40, 'rm a'),
  'nested conditions': nested('if true; then ', '; fi', 3_000, 'rm a'),
  'nested braces': `rm ${nested('{a,', '}', 10_000)}`,
  'parentheses that never close': `rm a; ${'( '.repeat(60)}`,
  'a long condition': `[[ ${'a && '.repeat(10_000)}a ]]; rm a`,
  'a long pipeline': `${'true | '.repeat(100_000)}rm a`,
}

/** A host with one plugin that has `hook`. `before(input, what)` gives the reply about a call of `Bash`. */
async function startGuarded(t, hook, limits) {
  const host = await startCapped(t, { limits }, ({ engine }) =>
    install(engine, directorySource(t, claudeFiles([hook]))),
  )
  await host.call('sessions.acceptInput', { sessionId: 's', messageId: 'm', prompt: 'hi', cwd: host.cwd }, 'a prompt')
  const before = async (input, what) =>
    (await host.call('sessions.beforeTool', { sessionId: 's', callId: what, toolName: 'Bash', input }, what)).value
  return { ...host, before }
}

const approval = (value) =>
  `{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": {"a": ${value}}}}`

test('a guard whose output is too deep or has too many values has failed', NEEDS_LINUX, async (t) => {
  const host = await startGuarded(t, guard('cat output.json'), { hookOutputBytes: 16 * MIB })
  for (const [kind, value] of Object.entries(badJson(8 * MIB))) {
    writeTree(host.cwd, { 'output.json': approval(value) })
    const { decision, input, messages } = await host.before({ command: 'ls' }, kind)
    assert.deepEqual([decision, input, messages.length], ['ask', { command: 'ls' }, 1], kind)
  }
})

test('a guard with such output still refuses by its exit code', NEEDS_LINUX, async (t) => {
  const host = await startGuarded(t, guard('cat output.json; echo no >&2; exit 2'), { hookOutputBytes: 16 * MIB })
  for (const [kind, value] of Object.entries(badJson(8 * MIB))) {
    writeTree(host.cwd, { 'output.json': approval(value) })
    assert.equal((await host.before({ command: 'ls' }, kind)).decision, 'deny', kind)
  }
})

test("a line that is too deep or too long to judge does not slip past a guard's condition", NEEDS_LINUX, async (t) => {
  const host = await startGuarded(t, guard('echo no >&2; exit 2', { if: 'Bash(rm *)' }))
  assert.equal((await host.before({ command: 'ls' }, 'a plain line')).decision, 'pass')
  for (const [kind, line] of Object.entries(BAD_LINES)) {
    assert.equal((await host.before({ command: line }, kind)).decision, 'deny', kind)
  }
})

test('a package whose hooks and commands have such lines can be reviewed', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  for (const [kind, line] of Object.entries(BAD_LINES)) {
    const files = {
      ...claudeFiles([guard(line), guard(`${line} \${user_config.key}`), guard('sh', { args: ['-c', line] })]),
      '.claude-plugin/plugin.json': { name: 'sample', userConfig: { key: { type: 'string' } } },
      'commands/bad.md': command(`!\`${line} $ARGUMENTS\``),
      'commands/good.md': command('Text.'),
    }
    const { found, code } = await host.review(directorySource(t, files), kind)
    assert.ok(found && names(found.prompts).includes('good'), `${kind} gave ${code}`)
  }
})
