// A restriction in a header is obeyed, or its component is not offered. It is never lifted.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startAgent } from '../support/agent.mjs'
import { problems } from '../support/review.mjs'
import { hostTools, toolNames } from './support.mjs'

const TOOLS = ['Bash', 'Read', 'Write', 'Edit', 'mcp__own__drop']
const withHeader = (lines, end = '\n') => ['---', ...lines, '---', '', 'Review the code.', ''].join(end)

/** Installs `content` as an agent. `turn` is that of a child that runs it, if it is offered. */
async function startChild(t, content, dialect) {
  const app = await startAgent(t)
  const pluginId = await app.plug(dialect ? {} : [], { dialect, files: { 'agents/reviewer.md': content } })
  const [agent] = await app.session().agents()
  const lists = { allowedTools: agent?.tools, disallowedTools: agent?.disallowedTools }
  const child = app.session({ sessionId: 'child', parentSessionId: 'chat', tools: hostTools(TOOLS), ...lists })
  const findings = problems((await app.plugin(pluginId)).userPlugin.package)
  return { app, agent, findings, turn: agent && (await child.beginTurn('Go.')) }
}

const EXAMPLE = ['<example>', 'Context: The user wants a review.', 'user: "Check this: now"', '</example>']

/** Each gives a file whose header ends with `restriction`. */
const ODD_HEADERS = {
  'a no-break space after a colon': (restriction) =>
    withHeader(['name:\u00a0reviewer', 'description:\u00a0Reviews.', restriction.replace(' ', '\u00a0')]),
  'a control character': (restriction) =>
    withHeader(['name: reviewer', 'description: Reviews.\u0007\u001b', restriction]),
  'CR line ends': (restriction) => withHeader(['name: reviewer', 'description: Reviews.', restriction], '\r'),
  'a byte order mark and CRLF line ends': (restriction) =>
    `\ufeff${withHeader(['name: reviewer', 'description: Reviews.', restriction], '\r\n')}`,
  'examples that are not indented': (restriction) =>
    withHeader(['name: reviewer', 'description: Reviews. Examples:', '', ...EXAMPLE, '', restriction]),
  'indented examples': (restriction) =>
    withHeader([
      'name: reviewer',
      'description: Reviews. Examples:',
      ...EXAMPLE.map((line) => `  ${line}`),
      restriction,
    ]),
  'examples on one line': (restriction) =>
    withHeader(['name: reviewer', `description: Reviews. Examples: ${EXAMPLE.join(' ')}`, restriction]),
}

for (const [what, file] of Object.entries(ODD_HEADERS)) {
  test(`an agent whose header has ${what} gets only its tools`, async (t) => {
    const { agent, turn } = await startChild(t, file('tools: Read'))
    assert.deepEqual([agent.tools, toolNames(turn)], [['Read'], ['Read']])
    assert.match(agent.description, what.includes('examples') ? /^Reviews\..*<\/example>/s : /^Reviews\./)
    assert.doesNotMatch(agent.instructions, /tools:/)
  })

  test(`a user-only skill and command whose headers have ${what} stay hidden from the model`, async (t) => {
    const app = await startAgent(t)
    const content = file('disable-model-invocation: true')
    await app.plug([], { files: { 'skills/reviewer/SKILL.md': content } })
    await app.plug([], { name: 'other', files: { 'commands/reviewer.md': content } })
    for (const skill of ['sample:reviewer', 'other:reviewer']) {
      const turn = await app.session().beginTurn(`/${skill}`)
      assert.match(turn.prompt, /Review the code/)
      assert.doesNotMatch(turn.system, /reviewer/)
      assert.equal((await app.call(turn, 'Skill', { skill })).isError, true)
    }
  })
}

const UNREADABLE = {
  'tools that are a map': ['tools:', '  Read: true'],
  'tools that are a number': ['tools: 7'],
  'a ban that is a list of maps': ['disallowedTools:', '  - name: Bash'],
  'a readonly that is neither true nor false': ['readonly: mostly'],
}
for (const [what, lines] of Object.entries(UNREADABLE)) {
  test(`an agent with ${what} has a finding, and is not offered`, async (t) => {
    const { agent, findings } = await startChild(t, withHeader(['name: reviewer', 'description: Reviews.', ...lines]))
    assert.deepEqual([agent, findings[0]?.file], [undefined, 'agents/reviewer.md'])
  })
}

const BROKEN = {
  'is never closed': '---\nname: reviewer\ndescription: Reviews.\ntools: Read\n\nReview the code.\n',
  'has an open quote': withHeader(['name: reviewer', 'description: "Reviews.', 'tools: Read']),
  'has an open list': withHeader(['name: reviewer', 'description: Reviews.', 'tools: [Read']),
  'has an open map': withHeader(['name: reviewer', 'description: Reviews.', 'tools:', '  Read: { only: [true }']),
  'has tabs': withHeader(['name: reviewer', 'description: Reviews.', 'tools:', '\t- Read']),
  'has no space after a colon': withHeader(['name: reviewer', 'description: Reviews.', 'tools:Read']),
  'has a space before a colon': withHeader(['name: reviewer', 'description: Reviews: all.', 'tools : Read']),
  'gives its tools twice': withHeader(['name: reviewer', 'tools: Read', 'description: Reviews.', 'tools: Read']),
}
for (const [what, content] of Object.entries(BROKEN)) {
  test(`an agent whose header ${what} gets no other tool than its own`, async (t) => {
    const { turn, findings } = await startChild(t, content)
    const others = turn ? toolNames(turn).filter((name) => name !== 'Read') : []
    assert.deepEqual(others, [])
    assert.ok(turn || findings.length > 0)
  })
}

test('a skill whose disable-model-invocation cannot be read has a finding, and the model cannot load it', async (t) => {
  const app = await startAgent(t)
  const content = withHeader(['name: reviewer', 'description: Reviews.', 'disable-model-invocation: [surely]'])
  const pluginId = await app.plug([], { files: { 'skills/reviewer/SKILL.md': content, 'commands/other.md': 'Other.' } })
  assert.match(problems((await app.plugin(pluginId)).userPlugin.package)[0].message, /disable-model-invocation/)
  assert.equal((await app.call(await app.session().beginTurn('Go.'), 'Skill', { skill: 'reviewer' })).isError, true)
})

for (const [lines, expected] of [
  [['readonly: true'], ['Read', 'Skill']],
  [['readonly: true', 'tools: Read, Write, Bash(git *)'], ['Read']],
  [['readonly: false'], [...TOOLS, 'Skill']],
]) {
  test(`Cursor's agent with ${lines.join(' and ')} gets ${expected.join(', ')}`, async (t) => {
    const { turn } = await startChild(t, withHeader(['name: reviewer', 'description: Reviews.', ...lines]), 'cursor')
    assert.deepEqual(toolNames(turn), expected)
  })
}

test("the condition in an agent's tools reaches its child session whole", async (t) => {
  const header = ['name: reviewer', 'description: Reviews.', 'tools: Read, Bash(git log *), Bash(git diff *)']
  const { app, turn } = await startChild(t, withHeader(header))
  const isRefused = async (line) => (await app.call(turn, 'Bash', { command: line })).isError === true
  assert.deepEqual([await isRefused('git log | git diff'), await isRefused('git push')], [false, true])
})
