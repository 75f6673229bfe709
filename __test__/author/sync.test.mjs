import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import test from 'node:test'
import { inspect, pack, sync, validate } from 'agent-plugin-engine/author'
import { cli, contentsOf, DIALECTS, faults, folderOf, listedProject, readJson, readText } from '../support/author.mjs'
import { executable, link, rejection, skillFile, tempDir, writeTree } from '../support/engine.mjs'
import { NEEDS_LINKS, NEEDS_MODES } from '../support/needs.mjs'

const SOURCE = 'plugin.source.json'
const SKILL = 'skills/jot/SKILL.md'

async function synced(t, files, source) {
  const dir = folderOf(t, { ...listedProject(source), ...files })
  const { ok, problems } = await sync({ dir })
  assert.deepEqual({ ok, problems }, { ok: true, problems: [] })
  return dir
}

const revise = (dir, fields) => writeTree(dir, { [SOURCE]: { ...readJson(dir, SOURCE), ...fields } })

/** The report of a `sync` that must fail and leave the folder as it was. */
async function refused(dir, options) {
  const before = contentsOf(dir)
  const report = await sync({ dir, ...options })
  assert.equal(report.ok, false)
  assert.deepEqual(contentsOf(dir), before)
  return report
}

test('each store gets its own manifest, server file and wording', async (t) => {
  const dir = await synced(t)
  const read = (file) => readJson(dir, 'packages', file)
  const url = 'https://notes.invalid/mcp'

  const claude = read('claude/.claude-plugin/plugin.json')
  assert.equal(claude.description, 'Keeps notes for Claude.')
  assert.deepEqual(
    [claude.icon, claude.documentationUrl, claude.supportUrl, claude.privacyPolicyUrl, claude.termsOfServiceUrl],
    [
      './assets/icon.svg',
      ...['documentation', 'support', 'privacyPolicy', 'termsOfService'].map((page) => `https://notes.invalid/${page}`),
    ],
  )
  const standard = read('agent-plugins/plugin.json')
  const { interface: listing, publication } = standard.extensions['com.openai']
  assert.equal(standard.$schema, 'https://agent-plugins.org/schemas/1.0.0/plugin.schema.json')
  assert.deepEqual([standard.description, publication.release_notes], ['Keeps notes.', 'The first release.'])
  assert.deepEqual([listing.shortDescription, listing.developerName], ['Keeps notes', 'Notes Ltd'])
  assert.deepEqual(read('codex/.codex-plugin/plugin.json').interface, listing)
  const cursor = read('cursor/.cursor-plugin/plugin.json')
  assert.deepEqual([cursor.logo, Object.keys(cursor.author)], ['assets/icon.svg', ['name', 'email']])

  assert.deepEqual(read('agent-plugins/mcp.json').mcpServers, { service: { type: 'streamable-http', url } })
  for (const file of ['claude/.mcp.json', 'codex/.mcp.json', 'cursor/mcp.json']) {
    assert.deepEqual(read(file), { mcpServers: { service: { type: 'http', url } } })
  }
  for (const dialect of DIALECTS) {
    const host = dialect === 'claude' ? 'Claude' : 'your agent'
    assert.equal(readText(dir, 'packages', dialect, SKILL), skillFile('jot', `Ask Notes at ${url} from ${host}.`))
  }
})

test("the lock holds pack's digests, and a second sync changes nothing", async (t) => {
  const dir = await synced(t, { 'packages/claude/.env': 'A=1' })
  const { changed, digests } = await sync({ dir })
  assert.deepEqual(changed, [])
  assert.deepEqual(readJson(dir, 'plugin.lock.json').versions, { '1.0.0': digests })
  for (const dialect of DIALECTS) {
    const { digest } = await pack({ dir: path.join(dir, 'packages', dialect), out: path.join(tempDir(t), 'a.zip') })
    assert.equal(digest, digests[dialect])
  }
})

test("only Markdown is filled in, once, and a skill's other files are copied as they are", NEEDS_MODES, async (t) => {
  const files = {
    'skills/jot/more.md': '{{ name }} {{loop}} \\{{name}} ${{ a && b }}',
    'skills/jot/run.sh': executable('echo {{name}}\r\n'),
  }
  const dir = await synced(t, files, { placeholders: { host: 'here', loop: '{{name}} $1' } })
  const skill = path.join(dir, 'packages/cursor/skills/jot')
  assert.equal(readText(skill, 'more.md'), 'notes {{name}} $1 {{name}} ${{ a && b }}')
  assert.equal(readText(skill, 'run.sh'), 'echo {{name}}\r\n')
  assert.ok(fs.statSync(path.join(skill, 'run.sh')).mode & 0o100)
})

test('a placeholder that is a whole front matter value keeps its text', async (t) => {
  for (const description of ['The #1 notes tool', 'Notes: "kept" here', '[beta] notes']) {
    const dir = await synced(
      t,
      { [SKILL]: '---\nname: jot\ndescription: {{description}}\n---\nJot.\n' },
      { description },
    )
    const { skills, findingDetails } = (await inspect({ source: path.join(dir, 'packages/agent-plugins') })).package
    assert.deepEqual([skills[0].description, findingDetails], [description, []])
  }
})

test('an unknown placeholder is an error, also when only one store defines it', async (t) => {
  const files = { ...listedProject({ placeholders: {} }), [SKILL]: skillFile('jot', '{{host}}\n{{mcp_ulr}}') }
  const { problems } = await refused(folderOf(t, files))
  assert.deepEqual(
    problems.map(({ code, file, line, excerpt }) => [code, file, line, excerpt]),
    [
      ['placeholder-unknown', SKILL, 6, '{{host}}'],
      ['placeholder-unknown', SKILL, 7, '{{mcp_ulr}}'],
    ],
  )
})

test('sources with a byte-order mark and CRLF generate the same packages', async (t) => {
  const files = listedProject()
  const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`
  const dir = await synced(t, {
    [SOURCE]: windows(JSON.stringify(files[SOURCE], null, 2)),
    [SKILL]: windows(files[SKILL]),
  })
  assert.deepEqual(contentsOf(path.join(dir, 'packages')), contentsOf(path.join(await synced(t), 'packages')))
})

test('a fault in the source is shown on its line, and nothing is written', async (t) => {
  const cases = [
    [{ name: 'My Notes' }, '"name": "My Notes",'],
    [{ version: '1.0' }, '"version": "1.0",'],
    [{ license: 3 }, '"license": 3,'],
    [{ colour: 'red' }, '"colour": "red"'],
    [{ mcp: { url: 'http://notes.invalid' } }, '"url": "http://notes.invalid"'],
    ...['../up', '.', 'skills', '.git'].map((out) => [{ stores: { claude: { out } } }, `"out": "${out}"`]),
  ]
  for (const [source, line] of cases) {
    const { problems } = await refused(folderOf(t, listedProject(source)))
    assert.deepEqual([problems[0].file, problems[0].excerpt], [SOURCE, line])
  }
  await refused(folderOf(t, listedProject({ stores: { claude: { out: 'packages/codex/inside' } } })))
  await refused(folderOf(t, listedProject({ stores: { claude: { out: 'packages/Codex' } } })))
  assert.equal((await refused(folderOf(t, { [SOURCE]: '{\n\n oops' }))).problems[0].line, 3)
})

test('--check shows drift as a diff and writes nothing, and sync repairs it', async (t) => {
  const cwd = await synced(t)
  const whole = contentsOf(cwd)
  await cli(t, 0, ['sync', '--check'], { cwd })
  fs.appendFileSync(path.join(cwd, 'packages/claude', SKILL), 'By hand.\n')
  fs.rmSync(path.join(cwd, '.cursor-plugin/marketplace.json'))
  const { changed } = await refused(cwd, { check: true })
  assert.deepEqual(
    changed.map((drift) => drift.path),
    ['.cursor-plugin/marketplace.json', `packages/claude/${SKILL}`],
  )
  assert.match((await cli(t, 1, ['sync', '--check'], { cwd })).stdout, /^@@.*\n(?: .*\n)+-By hand\.$/m)
  await cli(t, 0, ['sync'], { cwd })
  assert.deepEqual(contentsOf(cwd), whole)
})

test('a generated file that gained a byte-order mark or CRLF has drifted', async (t) => {
  const [dir, file] = [await synced(t), `packages/agent-plugins/${SKILL}`]
  const text = readText(dir, file)
  for (const saved of [`\ufeff${text}`, text.replaceAll('\n', '\r\n')]) {
    await refused(writeTree(dir, { [file]: saved }), { check: true })
    await sync({ dir })
    assert.equal(readText(dir, file), text)
  }
})

test('changed files under an unchanged version fail --check, even after sync, until the version is raised', async (t) => {
  for (const edit of [{ [SKILL]: skillFile('jot', 'New.') }, { 'packages/claude/README.md': 'New.' }]) {
    const dir = writeTree(await synced(t), edit)
    assert.deepEqual(faults(await sync({ dir })), [`version-unchanged ${SOURCE}`])
    const report = await refused(dir, { check: true })
    assert.deepEqual([report.changed, faults(report)], [[], [`version-unchanged ${SOURCE}`]])

    await sync({ dir: revise(dir, { version: '1.0.1' }) })
    assert.equal((await sync({ dir, check: true })).ok, true)
    await sync({ dir: revise(dir, { version: '1.0.0' }) })
    await refused(dir, { check: true })
  }
})

test('--amend records new files for a version that is not yet published', async (t) => {
  const dir = writeTree(await synced(t), { [SKILL]: skillFile('jot', 'New.') })
  await cli(t, 0, ['sync', dir, '--amend'])
  await cli(t, 0, ['sync', dir, '--check'])
})

test("what is no longer generated is removed, and the author's files stay", async (t) => {
  const own = { 'packages/claude/LICENSE': 'Mine.', 'packages/claude/skills/own/SKILL.md': skillFile('own') }
  const dir = await synced(t, { ...own, 'skills/old/SKILL.md': skillFile('old'), [SKILL]: skillFile('jot') })
  fs.rmSync(path.join(dir, 'skills/old'), { recursive: true })
  await sync({ dir: revise(dir, { version: '2.0.0', mcp: undefined }) })
  const list = (folder) => fs.readdirSync(path.join(dir, 'packages/claude', folder)).sort()
  assert.deepEqual(list(''), ['.claude-plugin', 'LICENSE', 'README.md', 'assets', 'skills'])
  assert.deepEqual(list('skills'), ['jot', 'own'])
  for (const [file, text] of Object.entries(own)) assert.equal(readText(dir, file), text)
})

test('sync never overwrites a file that it did not generate', async (t) => {
  for (const file of ['.claude-plugin/marketplace.json', `packages/claude/${SKILL}`]) {
    const report = await refused(folderOf(t, { ...listedProject(), [file]: 'Written by hand.' }))
    assert.deepEqual(faults(report), [`file-not-generated ${file}`])
  }
})

test('a write that fails half-way changes no file', async (t) => {
  const dir = revise(await synced(t), { version: '2.0.0' })
  fs.rmSync(path.join(dir, 'packages/cursor/mcp.json'))
  const before = contentsOf(writeTree(dir, { 'packages/cursor/mcp.json/blocker': '' }))
  await cli(t, 1, ['sync', dir])
  assert.deepEqual(contentsOf(dir), before)
})

test('neither a link nor the lock file leads sync out of the project', NEEDS_LINKS, async (t) => {
  const outside = folderOf(t, { 'keep.txt': 'Kept.' })
  await rejection(sync({ dir: folderOf(t, { ...listedProject(), '.agents': link(outside) }) }), 'LINK_REJECTED')
  const lock = { versions: {}, generated: [`../${path.basename(outside)}/keep.txt`] }
  await rejection(sync({ dir: folderOf(t, { ...listedProject(), 'plugin.lock.json': lock }) }), 'INVALID_MANIFEST')
  assert.deepEqual(contentsOf(outside), { 'keep.txt': 'Kept.' })
})

test('a template that is not UTF-8 is an error, as its placeholders cannot be filled', async (t) => {
  const files = { ...listedProject(), 'skills/jot/more.md': Buffer.from('Café {{name}}', 'latin1') }
  assert.equal((await refused(folderOf(t, files))).problems[0].file, 'skills/jot/more.md')
})

test('a project with a server and no skill generates valid packages', async (t) => {
  const { [SKILL]: _, ...files } = listedProject()
  const dir = folderOf(t, files)
  await sync({ dir })
  assert.deepEqual(faults(await validate({ dir })), [])
})

test("sync names a skill's file that it leaves out", async (t) => {
  const dir = folderOf(t, { ...listedProject(), 'skills/jot/tls.pem': 'x' })
  const { ok, problems } = await sync({ dir })
  assert.deepEqual([ok, problems.map(({ file }) => file)], [true, ['skills/jot/tls.pem']])
  assert.deepEqual(fs.readdirSync(path.join(dir, 'packages/claude/skills/jot')), ['SKILL.md'])
})
