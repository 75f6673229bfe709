import assert from 'node:assert/strict'
import { test } from 'node:test'
import { pluginFiles, STRICT, skillFile } from '../support/engine.mjs'
import { NEEDS_GIT } from '../support/needs.mjs'
import { dialectFiles, findingAbout, hooksFile, names, problems, reviewOf, startReviewer } from '../support/review.mjs'

const FILE = 'hooks/hooks.json'
const commands = (found) => found.hooks.map(({ command }) => command.replace('node ', ''))
const good = { type: 'command', command: 'node good' }

test('descriptive keys and an unsupported event cost no other hook', async (t) => {
  const hooks = {
    _note: 'x',
    SessionStart: [{ description: 'x', hooks: [{ ...good, _note: 'x', description: 'x' }] }],
    PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'guard' }] }],
  }
  const { review } = await startReviewer(t, STRICT)
  const found = await review(pluginFiles({ [FILE]: { description: 'x', $schema: 'x', _note: 'x', hooks } }))
  assert.deepEqual(commands(found), ['good'])
  assert.deepEqual(
    found.findingDetails.map(({ file, field }) => [file, field]),
    [[FILE, 'hooks.PreToolUse']],
  )
  findingAbout(found, 'PreToolUse', 'guard')
})

test('a handler that cannot be honoured is left out alone, by file and field', async (t) => {
  const { review } = await startReviewer(t, STRICT)
  const faults = { type: 'prompt', async: true, if: 'Bash(git *)', command: '', timeout: -1, args: 'x', shell: 'fish' }
  for (const [key, value] of Object.entries(faults)) {
    const hooks = { SessionStart: [{ hooks: [{ ...good, command: 'bad', [key]: value }, good] }] }
    const found = await review(pluginFiles({ [FILE]: { hooks } }))
    assert.deepEqual(commands(found), ['good'])
    assert.deepEqual(
      problems(found).map(({ file, field }) => [file, field]),
      [[FILE, `hooks.SessionStart[0].hooks[0].${key}`]],
    )
  }
})

test('hooks may be a path, a list of paths, or inline with or without the wrapper', NEEDS_GIT, async (t) => {
  const { review } = await startReviewer(t)
  const [one, two] = ['one', 'two'].map((command) => hooksFile({ command: `node ${command}` }))
  const forms = [
    ['./one.json', ['one']],
    [
      ['./one.json', './two.json'],
      ['one', 'two'],
    ],
    [one, ['one']],
    [one.hooks, ['one']],
    [
      [one, two],
      ['one', 'two'],
    ],
  ]
  for (const dialect of ['codex', 'claude']) {
    for (const [hooks, expected] of forms) {
      const found = await review(dialectFiles(dialect, { 'one.json': one, 'two.json': two }, { hooks }))
      assert.deepEqual([commands(found), found.findings], [expected, []])
      assert.equal(new Set(found.hooks.map(({ id }) => id)).size, expected.length)
    }
  }
})

test('an empty inline `hooks` switches off the default file for Codex, and the review says so', async (t) => {
  const found = await reviewOf(t, pluginFiles({ [FILE]: hooksFile(good) }, { hooks: {} }))
  assert.deepEqual(found.hooks, [])
  findingAbout(found, FILE)
})

test('a Claude manifest that names the default hooks file loads it once', async (t) => {
  assert.deepEqual(
    commands(await reviewOf(t, dialectFiles('claude', { [FILE]: hooksFile(good) }, { hooks: `./${FILE}` }))),
    ['good'],
  )
})

test('an empty hooks file is no fault, and a broken one costs only the hooks', async (t) => {
  const { review } = await startReviewer(t)
  const withHooks = (content) => review(pluginFiles({ [FILE]: content, 'skills/a/SKILL.md': skillFile('a') }))
  for (const content of [[], {}, { hooks: {} }]) assert.deepEqual((await withHooks(content)).findings, [])
  for (const content of ['{\n"hooks": ]', '7', { hooks: 'x' }, { hooks: { SessionStart: 7 } }, '['.repeat(100_000)]) {
    const found = await withHooks(content)
    assert.deepEqual([names(found.skills), found.hooks], [['a'], []])
    assert.equal(findingAbout(found, FILE).severity, 'error')
  }
})

test('a timeout defaults to 5 seconds, and one over 30 is lowered with a finding', async (t) => {
  const hooks = [undefined, 0.5, 30, 60, 10_000].map((timeout) => ({ ...good, timeout }))
  const { review } = await startReviewer(t, STRICT)
  const found = await review(pluginFiles({ [FILE]: { hooks: { SessionStart: [{ hooks }] } } }))
  assert.deepEqual(
    found.hooks.map(({ timeout }) => timeout),
    [5, 0.5, 30, 30, 30],
  )
  assert.deepEqual(
    found.findingDetails.map(({ code }) => code),
    ['hook-timeout-lowered', 'hook-timeout-lowered'],
  )
})

test('a matcher may be empty, a star, a list or a pattern, and a broken one is named', async (t) => {
  const matchers = ['', '*', 'startup|clear|compact', '^(startup|resume)$']
  const groups = [...matchers, '(unclosed'].map((matcher) => ({ matcher, hooks: [good] }))
  const found = await reviewOf(t, pluginFiles({ [FILE]: { hooks: { SessionStart: groups } } }))
  assert.deepEqual(
    found.hooks.map(({ matcher }) => matcher),
    matchers,
  )
  findingAbout(found, 'SessionStart[4]', 'matcher')
})

test('`async: false`, `shell`, `args` and `additionalContextLimit` do not cost a hook', NEEDS_GIT, async (t) => {
  const hooks = [
    { async: false },
    { shell: 'bash' },
    { command: 'node', args: ['a b'] },
    { additionalContextLimit: 0 },
  ].map((extra) => ({ ...good, ...extra }))
  const found = await reviewOf(
    t,
    dialectFiles('claude', { [FILE]: { hooks: { UserPromptSubmit: [{ matcher: '*', hooks }] } } }),
  )
  assert.deepEqual(
    found.hooks.map(({ shell, args }) => args ?? shell),
    ['sh', 'bash', ['a b'], 'sh'],
  )
  assert.deepEqual(problems(found), [])
})

test("Cursor's hooks are findings", async (t) => {
  const hooks = { sessionStart: [{ command: './start.sh' }], stop: [{ command: './stop.sh' }] }
  const { review } = await startReviewer(t, STRICT)
  const found = await review(dialectFiles('cursor', { [FILE]: { version: 1, hooks } }))
  assert.deepEqual(found.hooks, [])
  findingAbout(found, FILE, 'sessionStart', './start.sh')
  findingAbout(found, FILE, 'stop', './stop.sh')
})

test('hooks and servers past limits.components are named', async (t) => {
  const { review } = await startReviewer(t, { limits: { components: 1 } })
  const hooks = { SessionStart: [{ hooks: [good, { ...good, command: 'surplus' }] }] }
  const found = await review(
    pluginFiles({ [FILE]: { hooks }, '.mcp.json': { a: { command: 'x' }, spare: { command: 'x' } } }),
  )
  assert.deepEqual([commands(found), names(found.mcpServers)], [['good'], ['a']])
  for (const name of ['surplus', 'spare']) findingAbout(found, name, 'limits.components')
})
