import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import {
  directorySource,
  inspect,
  install,
  pluginFiles,
  rejection,
  skillFile,
  startEngine,
  succeeded,
  tempDir,
  writeTree,
} from '../support/engine.mjs'
import { NEEDS_LINKS } from '../support/needs.mjs'
import { failureCode, names, snapshotOf } from '../support/review.mjs'

const FILES = {
  'skills/greet/SKILL.md': skillFile('greet'),
  'skills/greet/references/forms.md': 'Forms',
  'skills/greet/picture.png': Buffer.from([0x89, 0x50, 0xff, 0]),
  'skills/part/SKILL.md': skillFile('part'),
  'shared.md': 'Shared',
  'commands/ship.md': '---\ndescription: Ship it.\n---\nShip $ARGUMENTS',
  'agents/ship.md': 'An agent',
}

async function startWithSkills(t) {
  const started = await startEngine(t)
  const plugin = await install(started.engine, directorySource(t, pluginFiles(FILES)))
  const read = async (file) =>
    (await started.engine.skills.read({ pluginId: plugin.id, name: 'greet', path: file })).content
  return { ...started, read, pluginId: plugin.id, snapshot: snapshotOf(started.dataDir, plugin) }
}

test('a skill is listed with its own folder, and read with the files of its package', async (t) => {
  const { engine, read, pluginId, snapshot } = await startWithSkills(t)
  assert.deepEqual((await engine.skills.list()).skills[0], {
    pluginId,
    name: 'greet',
    qualifiedName: 'sample:greet',
    description: 'The greet skill.',
    frontMatter: { name: 'greet', description: 'The greet skill.' },
    modelInvocable: true,
    userInvocable: true,
    root: path.join(snapshot, 'skills', 'greet'),
  })
  assert.deepEqual(
    [await read(), await read('./references/forms.md'), await read('../../shared.md')],
    [skillFile('greet'), 'Forms', 'Shared'],
  )
  for (const file of ['missing.md', 'references']) await rejection(read(file), 'NOT_FOUND')
  await rejection(read('picture.png'), 'INVALID_REQUEST')
  await rejection(engine.skills.read({ pluginId, name: 'other' }), 'NOT_FOUND')
})

test('a skill is never read outside its package', async (t) => {
  const { read, dataDir } = await startWithSkills(t)
  for (const file of ['../../../../engine.db', '..\\..\\..\\..\\lock', path.join(dataDir, 'lock')]) {
    await rejection(read(file), 'UNSAFE_PATH')
  }
})

test('a file that was changed, or swapped for a link, after the review is not served', NEEDS_LINKS, async (t) => {
  const outside = path.join(writeTree(tempDir(t), { private: 'Other' }), 'private')
  for (const tamper of [(file) => fs.writeFileSync(file, 'Other'), (file) => fs.symlinkSync(outside, file)]) {
    const { read, snapshot } = await startWithSkills(t)
    const file = path.join(snapshot, 'skills/greet/references/forms.md')
    fs.rmSync(file)
    tamper(file)
    await rejection(read('references/forms.md'), 'SNAPSHOT_CHANGED')
  }
})

test('the skills and prompts of a disabled plugin cannot be read', async (t) => {
  const { engine, read, pluginId } = await startWithSkills(t)
  await engine.plugins.disable({ pluginId })
  await rejection(read(), 'NOT_FOUND')
  await rejection(engine.prompts.read({ pluginId, kind: 'command', name: 'ship' }), 'NOT_FOUND')
})

test('a skill is for every agent until it is assigned', async (t) => {
  const { engine, pluginId } = await startWithSkills(t)
  const listFor = async (agentId) => names((await engine.skills.list({ agentId })).skills)
  const assign = async (agentIds) =>
    (await succeeded(engine.skills.assign({ pluginId, name: 'greet', agentIds }))).userPlugin.assignments
  assert.deepEqual(await assign(['coder']), { greet: ['coder'] })
  assert.deepEqual(
    [await listFor('coder'), await listFor('writer'), await listFor()],
    [['greet', 'part'], ['part'], ['greet', 'part']],
  )
  await assign([])
  assert.deepEqual(await listFor('coder'), ['part'])
  assert.deepEqual(await assign(null), {})
  assert.deepEqual(await listFor('writer'), ['greet', 'part'])
  assert.equal(await failureCode(engine.skills.assign({ pluginId, name: 'other', agentIds: null })), 'NOT_FOUND')
})

test('plugins may share a skill name, and even their own name', async (t) => {
  const { engine } = await startEngine(t)
  for (const [index, name] of ['a', 'b', 'a'].entries()) {
    await install(
      engine,
      directorySource(t, pluginFiles({ 'skills/greet/SKILL.md': skillFile('greet', index) }, { name })),
    )
  }
  const { skills } = await engine.skills.list()
  assert.equal(new Set(skills.map(({ qualifiedName }) => qualifiedName)).size, 3)
  assert.deepEqual(
    skills.slice(0, 2).map(({ qualifiedName }) => qualifiedName),
    ['a:greet', 'b:greet'],
  )
  for (const [index, { pluginId, name }] of skills.entries()) {
    assert.equal((await engine.skills.read({ pluginId, name })).content, skillFile('greet', index))
  }
})

test('prompts are listed and read as they are written', async (t) => {
  const { engine, pluginId } = await startWithSkills(t)
  const { prompts } = await engine.prompts.list()
  assert.deepEqual(
    prompts.map(({ kind, name, description }) => [kind, name, description]),
    [
      ['command', 'ship', 'Ship it.'],
      ['agent', 'ship', 'An agent'],
    ],
  )
  for (const { kind, name } of prompts) {
    assert.deepEqual(await engine.prompts.read({ pluginId, kind, name }), { content: FILES[`${kind}s/ship.md`] })
  }
  await rejection(engine.prompts.read({ pluginId, kind: 'rule', name: 'ship' }), 'NOT_FOUND')
})

test('an icon is given as a data address, at review and once installed', async (t) => {
  const { engine, pluginId: withoutIcon } = await startWithSkills(t)
  const icon = Buffer.from([0x89, 0x50, 0x4e, 0x47])
  const source = directorySource(t, pluginFiles({ 'logo.png': icon }, { interface: { logo: './logo.png' } }))
  const expected = { dataUrl: `data:image/png;base64,${icon.toString('base64')}` }
  assert.deepEqual(
    await engine.plugins.readIcon({ operationId: (await inspect(engine, source)).operationId }),
    expected,
  )
  assert.deepEqual(
    await engine.plugins.readIcon({ pluginId: (await install(engine, source, { enable: false })).id }),
    expected,
  )
  assert.deepEqual(await engine.plugins.readIcon({ pluginId: withoutIcon }), {})
  await rejection(engine.plugins.readIcon({}), 'INVALID_REQUEST')
})
