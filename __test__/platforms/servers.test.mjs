import assert from 'node:assert/strict'
import { test } from 'node:test'
import { executable, writeTree } from '../support/engine.mjs'
import { NEEDS_REAL_CMD, NEEDS_WINDOWS } from '../support/needs.mjs'
import { folderNamed, SERVER, startProbe, UNICODE } from './support.mjs'

const ARGUMENTS = {
  'spaces and letters outside ASCII': ['a  b', '', UNICODE, '--name=@scope/tool@1.2', 'C:\\my notes\\'],
  'operators of the shell': ['a&b', 'https://example.invalid/?a=1&b=2', 'a|b', '<a>', '(a)', 'tool@^1.2'],
  quotes: ['{"a": "b c"}', "it's"],
  'percent signs': ['a%20b', '%OS%', '100%'],
}

/** As npm does, this puts a script for `sh` beside the batch file, and Windows must not choose it. */
const shimFolder = (t) =>
  writeTree(folderNamed(t, 'Program Files (x86)'), {
    runner: executable('#!/bin/sh\nexec node "$@"\n'),
    'runner.cmd': '@ECHO off\r\nSETLOCAL\r\nSET "_prog=node"\r\n"%_prog%" %*\r\n',
  })

test('a server gets its arguments as they were written, and speaks UTF-8', async (t) => {
  const args = Object.values(ARGUMENTS).flat()
  const app = await startProbe(t, { server: { ...SERVER, args: [...SERVER.args, ...args] } })
  const report = await app.tool('report', { text: UNICODE })
  assert.deepEqual([report.args, report.input], [args, { text: UNICODE }])
})

for (const [what, args] of Object.entries(ARGUMENTS)) {
  const options = what === 'percent signs' ? NEEDS_REAL_CMD : {}
  test(`a shim on PATH is found by its bare name, and passes on ${what}`, options, async (t) => {
    const server = { command: 'runner', args: [...SERVER.args, ...args] }
    const app = await startProbe(t, { server }, { toolchainPaths: [shimFolder(t)] })
    assert.deepEqual((await app.tool('report')).args, args)
  })
}

test("a plugin's own script starts by a relative path", async (t) => {
  const files = {
    'bin/start': executable('#!/bin/sh\nexec node "${0%/*}/../server.cjs" "$@"\n'),
    'bin/start.cmd': '@node "%~dp0..\\server.cjs" %*\r\n',
  }
  const app = await startProbe(t, { server: { command: './bin/start', args: ['a b'] }, files })
  assert.deepEqual((await app.tool('report')).args, ['a b'])
})

test('a shim starts through `cmd /c`, as many guides for Windows write it', NEEDS_WINDOWS, async (t) => {
  const server = { command: 'cmd', args: ['/c', 'runner', ...SERVER.args, 'a b'] }
  const app = await startProbe(t, { server }, { toolchainPaths: [shimFolder(t)] })
  assert.deepEqual((await app.tool('report')).args, ['a b'])
})

test('a shim is told not to look for Node in the project', NEEDS_WINDOWS, async (t) => {
  const tools = writeTree(folderNamed(t, 'tools'), {
    'runner.cmd': '@node %* "%NoDefaultCurrentDirectoryInExePath%"\r\n',
  })
  const app = await startProbe(
    t,
    { server: { ...SERVER, command: 'runner', cwd: '${workspaceFolder}' } },
    { toolchainPaths: [tools] },
  )
  const { result } = await app.engine.mcp.callTool({
    serverName: `${app.pluginId}.main`,
    name: 'report',
    cwd: app.cwd.toUpperCase(),
  })
  assert.deepEqual(result.structuredContent.args, ['1'])
})
