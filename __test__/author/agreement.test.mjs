import assert from 'node:assert/strict'
import test from 'node:test'
import { validate } from 'agent-plugin-engine/author'
import { cli, faults, folderOf } from '../support/author.mjs'
import { executable, pluginFiles, skillFile } from '../support/engine.mjs'
import { dialectFiles, hooksFile } from '../support/review.mjs'

const SKILL = { 'skills/a/SKILL.md': skillFile('a') }
const found = async (t, files, code) =>
  faults(await validate({ dir: folderOf(t, files) })).filter((fault) => fault.startsWith(code))
const withHook = (command, event, files) =>
  dialectFiles('claude', { ...SKILL, 'hooks/hooks.json': hooksFile({ command }, { event }), ...files })

test('a missing hook script is an error, whatever its event', async (t) => {
  for (const event of ['SessionStart', 'PreToolUse']) {
    for (const command of ['${CLAUDE_PLUGIN_ROOT}/run.sh', 'sh "${CLAUDE_PLUGIN_ROOT}"/run.sh']) {
      const check = (files) => found(t, withHook(command, event, files), 'hook-script-missing')
      assert.deepEqual(await check(), ['hook-script-missing hooks/hooks.json'], `${event} ${command}`)
      assert.deepEqual(await check({ 'run.sh': executable('#!/bin/sh\n') }), [], command)
    }
  }
  const dir = folderOf(t, withHook('node ${CLAUDE_PLUGIN_ROOT}/gone.js', 'Stop'))
  assert.match((await cli(t, 1, ['validate', dir])).stdout, /gone\.js/)
})

test('a missing script is found in the other usual ways to run one', async (t) => {
  const missed = []
  for (const command of [
    'sh "$CLAUDE_PLUGIN_ROOT/run.sh"',
    'python3 -u ${CLAUDE_PLUGIN_ROOT}/run.py',
    'uv run ${CLAUDE_PLUGIN_ROOT}/run.py',
    'node ${CLAUDE_PLUGIN_ROOT}/run.js || true',
  ]) {
    if ((await found(t, withHook(command, 'SessionStart'), 'hook-script-missing')).length === 0) missed.push(command)
  }
  assert.deepEqual(missed, [])
})

test('a file that a hook writes, or that is in the project, is no missing script', async (t) => {
  for (const command of ['date > "${CLAUDE_PLUGIN_ROOT}/last.log"', 'sh "$CLAUDE_PROJECT_DIR/run.sh"', 'sh ./run.sh']) {
    assert.deepEqual(await found(t, withHook(command, 'SessionStart'), 'hook-script-missing'), [], command)
  }
})

test('a missing hook script of a Gemini CLI extension is reported', async (t) => {
  const hooks = hooksFile({ command: 'node ${extensionPath}/gone.js' }, { event: 'BeforeTool' })
  const files = { 'gemini-extension.json': { name: 'sample', version: '1.0.0' }, 'hooks/hooks.json': hooks }
  assert.deepEqual(await found(t, files, 'hook-script-missing'), ['hook-script-missing hooks/hooks.json'])
})

test('manifests that disagree on the version fail, and one without a version disagrees with none', async (t) => {
  for (const file of ['.claude-plugin/plugin.json', '.cursor-plugin/plugin.json', 'gemini-extension.json']) {
    const files = (version) => pluginFiles({ ...SKILL, [file]: { name: 'sample', version } })
    assert.deepEqual(await found(t, files('1.1.0'), 'version-mismatch'), [`version-mismatch ${file}`])
    for (const version of ['1.0.0', undefined]) assert.deepEqual(await found(t, files(version), 'version-mismatch'), [])
  }
  const dir = folderOf(t, pluginFiles(dialectFiles('agent-plugins', SKILL, { version: '1.1.0' })))
  assert.match((await cli(t, 1, ['validate', dir])).stdout, /1\.0\.0 in .*1\.1\.0 in/s)
})

test('a skill name that loads here and that a store refuses is reported', async (t) => {
  const check = (name, folder = name) =>
    found(t, dialectFiles('claude', { [`skills/${folder}/SKILL.md`]: skillFile(name) }), 'skill-name-unportable')
  for (const [name, folder = name] of [
    ['Notes'],
    ['my_notes'],
    ['a--b'],
    ['a.b'],
    ['notes-'],
    ['claude-notes'],
    ['notes', 'other'],
  ]) {
    assert.deepEqual(await check(name, folder), [`skill-name-unportable skills/${folder}/SKILL.md`], name)
  }
  for (const name of ['pdf-2', '3d', 'a'.repeat(64)]) assert.deepEqual(await check(name), [], name)
})
