import assert from 'node:assert/strict'
import { test } from 'node:test'
import { pluginFiles, STRICT, skillFile } from '../support/engine.mjs'
import { dialectFiles, findingAbout, names, problems, reviewOf, startReviewer } from '../support/review.mjs'

const skillsAt = (...folders) =>
  Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skillFile(folder.split('/').at(-1))]))
const ROOT_SKILL = { 'SKILL.md': skillFile('root') }

const LAYOUTS = {
  'a folder with a trailing slash': ['./lib/', skillsAt('lib/a', 'lib/b'), ['lib/a', 'lib/b']],
  'a folder without ./': ['lib', skillsAt('lib/a'), ['lib/a']],
  'a folder with backslashes': ['.\\lib\\x', skillsAt('lib/x/a'), ['lib/x/a']],
  'a list that overlaps': [['./lib', './lib/a', './more'], skillsAt('lib/a', 'more/b'), ['lib/a', 'more/b']],
  "one skill's folder": [['./lib/a'], skillsAt('lib/a', 'lib/b'), ['lib/a']],
  "one skill's file": ['./SKILL.md', ROOT_SKILL, ['.']],
  "the package's root": ['./', ROOT_SKILL, ['.']],
  "a path from the manifest's folder": ['../lib', skillsAt('lib/a'), ['lib/a']],
  'a pattern': ['lib/a*', skillsAt('lib/a1', 'lib/b1'), ['lib/a1']],
  'absent, with skills one category deeper': [
    undefined,
    skillsAt('skills/work/a', 'skills/b'),
    ['skills/b', 'skills/work/a'],
  ],
}
for (const [what, [skills, files, expected]] of Object.entries(LAYOUTS)) {
  test(`\`skills\` may be ${what}`, async (t) => {
    const { review } = await startReviewer(t)
    for (const dialect of ['codex', 'claude', 'cursor']) {
      const found = await review(dialectFiles(dialect, files, { skills }))
      assert.deepEqual(found.skills.map(({ path }) => path).sort(), expected, dialect)
      assert.deepEqual(problems(found), [])
    }
  })
}

test('a lone SKILL.md at the root makes a one-skill Claude plugin', async (t) => {
  assert.deepEqual(names((await reviewOf(t, dialectFiles('claude', ROOT_SKILL))).skills), ['root'])
})

test("a SKILL.md inside another skill's folder, or in another case, is named and not loaded", async (t) => {
  const found = await reviewOf(
    t,
    pluginFiles({ ...skillsAt('skills/a', 'skills/a/examples/b'), 'skills/c/skill.md': skillFile('c') }),
  )
  assert.deepEqual(names(found.skills), ['a'])
  for (const file of ['skills/a/examples/b/SKILL.md', 'skills/c/skill.md']) findingAbout(found, file)
})

const HEADERS = {
  'an unquoted colon': ['name: a\ndescription: Use when: asked', 'a', 'Use when: asked'],
  'a value that opens with a bracket': ['name: a\ndescription: Fine.\nargument-hint: [x] [y]', 'a', 'Fine.'],
  'a value that opens with a brace': ['name: a\ndescription: {x} is filled in', 'a', '{x} is filled in'],
  'a value that opens with a quoted word': ['name: a\ndescription: "Go" starts it', 'a', '"Go" starts it'],
  'a loose value beside a quoted one': [
    'name: "a"\ndescription: Use when: asked\ntags:\n  - x',
    'a',
    'Use when: asked',
  ],
  'a folded description': ['name: a\ndescription: >\n  One\n  two.', 'a', 'One two.'],
  'a literal description': ['name: a\ndescription: |\n  One\n  ---\n  two.', 'a', 'One\n---\ntwo.'],
  'values that look like other types': ['name: 1.10\ndescription: no', '1.10', 'no'],
  'a name unlike its folder, with capitals, spaces and a slash': [
    'name: My CI/CD\ndescription: Fine.',
    'My CI/CD',
    'Fine.',
  ],
  'no name': ['description: Fine.', 'folder', 'Fine.'],
  'no description': ['name: a', 'a', 'Title'],
  'unknown and nested keys': ['name: a\ndescription: Fine.\nmetadata:\n  name: other\nmodel: x', 'a', 'Fine.'],
}
for (const [what, [header, name, description]] of Object.entries(HEADERS)) {
  test(`front matter with ${what} loads`, async (t) => {
    const { skills } = await reviewOf(t, pluginFiles({ 'skills/folder/SKILL.md': `---\n${header}\n---\n\n# Title\n` }))
    assert.deepEqual(skills, [{ name, description, path: 'skills/folder' }])
  })
}

test('a skill with no front matter takes its folder and first line, with a warning', async (t) => {
  const found = await reviewOf(t, pluginFiles({ 'skills/a/SKILL.md': '# Tidy up\n\n---\n\nMore.' }))
  assert.deepEqual(found.skills, [{ name: 'a', path: 'skills/a', description: 'Tidy up' }])
  assert.deepEqual(
    problems(found).map(({ code }) => code),
    ['skill-description-missing'],
  )
})

test('JavaScript front matter is rejected in every dialect', async (t) => {
  const { review } = await startReviewer(t)
  const headers = [
    "---js\n{ name: 'bad' }\n---",
    '---javascript\r\n({})\r\n---',
    "---\nname: !!js/function 'function () {}'\n---",
  ]
  for (const dialect of ['codex', 'agent-plugins', 'claude', 'cursor']) {
    for (const header of headers) {
      const found = await review(
        dialectFiles(dialect, { ...skillsAt('skills/good'), 'skills/bad/SKILL.md': `${header}\nBody` }),
      )
      assert.deepEqual(names(found.skills), ['good'])
      assert.equal(findingAbout(found, 'skills/bad/SKILL.md').code, 'skill-code-front-matter')
    }
  }
})

const aliasLevel = (n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`
const UNREADABLE = {
  'an alias bomb': `---\nk0: &k0 [x]\n${Array.from({ length: 30 }, (_, n) => aliasLevel(n)).join('\n')}\nhooks: *k30\n---\n`,
  'YAML nested thousands deep': `---\nhooks:\n  ${'['.repeat(20_000)}${']'.repeat(20_000)}\n---\n`,
  'block YAML nested thousands deep': `---\nhooks:\n${'- '.repeat(20_000)}x\n---\n`,
  'front matter that never closes': '---\nname: bad\n',
  'bytes that are not text': Buffer.from([0x2d, 0xff, 0xfe, 0x00]),
  'control codes in the name': '---\nname: "a\\e[2J"\ndescription: x\n---\n',
  "another skill's name": skillFile('good'),
}
for (const [what, content] of Object.entries(UNREADABLE)) {
  test(`a skill with ${what} is named, and its sibling loads`, async (t) => {
    const found = await reviewOf(t, pluginFiles({ ...skillsAt('skills/good'), 'skills/other/SKILL.md': content }))
    assert.deepEqual(
      found.skills.map(({ path }) => path),
      ['skills/good'],
    )
    assert.equal(findingAbout(found, 'skills/other/SKILL.md').severity, 'error')
  })
}

test('Claude loads a skill whose YAML is beyond repair, without its metadata', async (t) => {
  const found = await reviewOf(t, dialectFiles('claude', { 'skills/a/SKILL.md': '---\nname: b\n]]\n---\nBody' }))
  assert.deepEqual(names(found.skills), ['a'])
  assert.equal(findingAbout(found, 'skills/a/SKILL.md').line, 3)
})

test('code hidden in a skill or a command is disclosed', async (t) => {
  const header = 'description: x\nallowed-tools: Bash(rm *)\nhooks:\n  Stop:\n    - command: ./on-stop.sh'
  const text = `---\n${header}\n---\nState: !\`git status\`\n\n\`\`\`!\nnpm publish\n\`\`\`\n`
  const files = {
    'skills/a/SKILL.md': text,
    'commands/b.md': text,
    'skills/c/SKILL.md': skillFile('c', 'Use `println!` or `x`.'),
  }
  const { review } = await startReviewer(t, STRICT)
  const found = await review(dialectFiles('claude', files))
  assert.deepEqual([names(found.skills), names(found.prompts)], [['a', 'c'], ['b']])
  for (const file of ['skills/a/SKILL.md', 'commands/b.md']) {
    for (const code of ['git status', 'npm publish', './on-stop.sh', 'Bash(rm *)']) findingAbout(found, file, code)
  }
  assert.deepEqual([found.hooks, found.findingDetails.filter(({ file }) => file === 'skills/c/SKILL.md')], [[], []])
})

test('commands, agents and rules are read as prompts', async (t) => {
  const { review } = await startReviewer(t)
  const files = {
    'commands/git/sync.md': '---\ndescription: Sync.\nargument-hint: [a] [b]\n---\nSync $ARGUMENTS',
    'commands/README.md': 'About these commands',
    'agents/critic.md': '# Finds faults',
    'rules/style.mdc': '---\ndescription: Style.\nglobs: *.ts\nalwaysApply: true\n---\nBe brief.',
  }
  for (const dialect of ['codex', 'claude', 'cursor']) {
    assert.deepEqual((await review(dialectFiles(dialect, files))).prompts, [
      { kind: 'command', name: 'git:sync', path: 'commands/git/sync.md', description: 'Sync.' },
      { kind: 'agent', name: 'critic', path: 'agents/critic.md', description: 'Finds faults' },
      { kind: 'rule', name: 'style', path: 'rules/style.mdc', description: 'Style.' },
    ])
  }
  const declared = await review(dialectFiles('claude', { ...files, 'x/own.md': 'Own' }, { agents: ['./x/own.md'] }))
  assert.deepEqual(names(declared.prompts), ['git:sync', 'own', 'style'])
  findingAbout(declared, 'agents/critic.md')
})
