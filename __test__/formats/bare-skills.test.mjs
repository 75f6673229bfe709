// Sources that have skills and no manifest.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { directorySource, inspect, install, rejection, skillFile, startEngine } from '../support/engine.mjs'
import {
  browse,
  dialectFiles,
  findingAbout,
  hooksFile,
  names,
  reviewOf,
  startReviewer,
  startWithGit,
  under,
} from '../support/review.mjs'

const skills = (...folders) =>
  Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skillFile(folder.split('/').pop())]))

test('each common layout gives its skills from a folder, a ZIP and Git', async (t) => {
  const { engine, sources } = await startWithGit(t)
  const layouts = [
    skills('skills/a', 'skills/b'),
    skills('a', 'b', 'node_modules/c'),
    skills('skills/writing/a', 'skills/.curated/b'),
    skills('.claude/skills/a', '.agents/skills/b'),
    { 'SKILL.md': skillFile('a'), ...skills('skills/b') },
  ]
  for (const source of layouts.flatMap((files) => sources({ ...files, 'README.md': 'Skills.' }))) {
    const found = (await inspect(engine, source)).package
    assert.deepEqual([found.dialect, names(found.skills)], ['skills', ['a', 'b']])
    findingAbout(found, 'no manifest')
  }
})

test('the package is named after its repository or folder, when browsed too', async (t) => {
  const { engine, server } = await startWithGit(t)
  const { source } = server.repository('handbook', skills('team/skills/a'))
  const folder = directorySource(t, skills('handbook/skills/a'))
  for (const [from, name] of [
    [source, 'handbook'],
    [{ ...source, subdirectory: 'team' }, 'team'],
    [{ ...source, subdirectory: 'team/skills/a' }, 'a'],
    [{ ...folder, path: `${folder.path}/handbook/` }, 'handbook'],
    [{ ...folder, path: `${folder.path}/handbook/.` }, 'handbook'],
  ]) {
    assert.deepEqual([(await inspect(engine, from)).package.name, names(await browse(engine, from))], [name, [name]])
  }
})

test('a lone skill installs and updates, and nothing else beside it is loaded', async (t) => {
  const { engine } = await startEngine(t)
  const others = {
    'hooks/hooks.json': hooksFile({ command: 'true' }),
    '.mcp.json': { mcpServers: { main: { command: 'node' } } },
    'commands/go.md': 'Go.',
  }
  const source = (body) => {
    const folder = directorySource(t, under('jot', { 'SKILL.md': skillFile('jot', body), ...others }))
    return { ...folder, subdirectory: 'jot' }
  }
  const { id, userPlugin } = await install(engine, source('One.'))
  const { hooks, mcpServers, prompts = [] } = userPlugin.package
  assert.deepEqual([hooks, mcpServers, prompts], [[], [], []])
  await install(engine, source('Two.'), { pluginId: id })
  assert.match((await engine.skills.read({ pluginId: id, name: 'jot' })).content, /Two\./)
})

test('a source that has a plugin, several or a catalogue is not taken for bare skills', async (t) => {
  const { review } = await startReviewer(t)
  const bare = skills('skills/a')
  const below = (folder) => under(folder, dialectFiles('claude'))
  assert.equal((await review({ ...bare, ...below('examples/one') })).name, 'sample')
  assert.equal((await review(bare, { dialect: 'claude' })).dialect, 'claude')
  assert.deepEqual(names((await review({ ...bare, ...below('one') }, { dialect: 'skills' })).skills), ['a'])
  await rejection(review({ ...bare, ...below('one'), ...below('two') }), 'MULTIPLE_PACKAGES')
  await assert.rejects(review({ ...bare, '.claude-plugin/plugin.json': '{' }), /plugin\.json/)
  const plugins = ['x', 'y'].map((name) => ({ name, source: './', strict: false }))
  await assert.rejects(review({ ...bare, '.claude-plugin/marketplace.json': { name: 'shop', plugins } }), /catalogue/)
})

test('a source with no skill is still refused', async (t) => {
  const { review } = await startReviewer(t)
  for (const files of [{ 'skills/README.md': 'None.' }, skills('node_modules/a')]) {
    await rejection(review(files), 'PACKAGE_NOT_FOUND')
  }
})

test('a skill that is left out is named in a finding', async (t) => {
  const found = await reviewOf(t, skills('skills/a', 'template', 'skills/more/a'))
  assert.deepEqual(names(found.skills), ['a'])
  for (const file of ['template/SKILL.md', 'skills/more/a/SKILL.md']) findingAbout(found, file)
})

test('a template of an extension inside a skill does not take the place of the skills', async (t) => {
  const template = { 'skills/a/assets/gemini-extension.json': { name: 'template' } }
  assert.deepEqual(names((await reviewOf(t, { ...skills('skills/a', 'skills/b'), ...template })).skills), ['a', 'b'])
})
