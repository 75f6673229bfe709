import assert from 'node:assert/strict'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { test } from 'node:test'
import { install, pluginFiles, rejection, STRICT } from '../support/engine.mjs'
import {
  addServer,
  bundledServer,
  bundleManifest,
  bundleSource,
  startLocal,
  startReviewer,
} from '../support/imports.mjs'
import { NEEDS_MODES } from '../support/needs.mjs'

const OTHER_PLATFORM = process.platform === 'darwin' ? 'linux' : 'darwin'
const BY_ENTRY_POINT = { type: 'node', entry_point: 'server/relay.cjs' }

test('a bundle is reviewed under its own name, and reaches a tool call however it is packed', async (t) => {
  const { engine, server, review } = await startLocal(t)
  const manifest = bundleManifest(bundledServer(server), { display_name: 'My Notes' })
  const found = (await review(bundleSource(t, manifest))).package
  assert.deepEqual(
    [found.dialect, found.name, found.version, found.publisher, found.display.name, found.mcpServers[0].name],
    ['mcpb', 'notes', '1.2.0', 'Shelf', 'My Notes', 'notes'],
  )
  const signature = Buffer.concat([Buffer.from('MCPB_SIG_V1'), Buffer.from([0, 8, 0, 0]), Buffer.alloc(2048, 0x30)])
  for (const source of [
    bundleSource(t, manifest, { trailer: Buffer.concat([signature, Buffer.from('MCPB_SIG_END')]) }),
    bundleSource(t, { ...manifest, manifest_version: undefined, dxt_version: '0.1' }, { fileName: 'notes.dxt' }),
    bundleSource(t, manifest, { fileName: 'notes.zip', folder: 'notes', style: 'finder' }),
  ]) {
    await (await addServer(engine, source)).echo()
  }
})

test('without `mcp_config`, the command follows from the type and the entry point', async (t) => {
  const { servers } = await startReviewer(t)
  const file = '${PLUGIN_ROOT}/main'
  const env = { UV_PROJECT_ENVIRONMENT: '${PLUGIN_DATA}/venv' }
  for (const [type, expected] of Object.entries({
    node: { command: 'node', args: [file] },
    uv: { command: 'uv', args: ['run', '--directory', '${PLUGIN_ROOT}', file], env },
    binary: { command: file },
  })) {
    const source = bundleSource(t, bundleManifest({ type, entry_point: 'main' }), { files: { main: '' } })
    assert.deepEqual(await servers(source), [{ name: 'notes', ...expected }])
  }
})

test("this platform's override replaces whole fields, and the review shows the result", async (t) => {
  const { servers } = await startReviewer(t)
  const mcp_config = {
    command: 'node',
    args: ['base.js'],
    env: { BASE: 'a' },
    platform_overrides: { [process.platform]: { env: { OWN: 'b' } }, [OTHER_PLATFORM]: { command: 'deno' } },
  }
  assert.deepEqual(await servers(bundleSource(t, bundleManifest({ ...BY_ENTRY_POINT, mcp_config }))), [
    { name: 'notes', command: 'node', args: ['base.js'], env: { OWN: 'b' } },
  ])
})

test('a bundle for other platforms has a finding and no server', async (t) => {
  const { review } = await startReviewer(t)
  const manifest = bundleManifest(BY_ENTRY_POINT, { compatibility: { platforms: [OTHER_PLATFORM] } })
  const { mcpServers, findings } = (await review(bundleSource(t, manifest))).package
  assert.deepEqual(mcpServers, [])
  assert.match(findings.join(), new RegExp(`is for \`${OTHER_PLATFORM}\``))
})

test('a program that has lost its executable bit still starts', NEEDS_MODES, async (t) => {
  const { engine, server, processOf } = await startLocal(t)
  const files = { 'server/start': `#!/bin/sh\nexec node "\${0%/*}/relay.cjs" ${server.port} "$@"\n` }
  for (const [command, style] of [
    ['server/start', 'powershell'],
    ['${__dirname}${/}server${/}start', 'unix'],
  ]) {
    const own = { type: 'binary', entry_point: 'server/start', mcp_config: { command, args: [style] } }
    const handle = await addServer(engine, bundleSource(t, bundleManifest(own), { files, style }))
    assert.deepEqual((await processOf(handle)).args, [style])
  }
})

test("a large node_modules needs the limits of preset 'full'", async (t) => {
  const names = Array.from({ length: 4200 }, (_, index) => `node_modules/big/${index}.js`)
  const source = bundleSource(t, bundleManifest(BY_ENTRY_POINT), {
    files: Object.fromEntries(names.map((name) => [name, ''])),
  })
  await rejection((await startReviewer(t, STRICT)).review(source), 'LIMIT_EXCEEDED')
  assert.equal((await (await startReviewer(t)).review(source)).package.dialect, 'mcpb')
})

test('a plugin in the same archive wins, and the manifest of a web app is no bundle', async (t) => {
  const { review } = await startReviewer(t)
  const both = bundleSource(t, bundleManifest(BY_ENTRY_POINT), { files: pluginFiles() })
  assert.equal((await review(both)).package.name, 'sample')
  assert.equal((await review({ ...both, dialect: 'mcpb' })).package.name, 'notes')
  const webApp = bundleSource(t, { manifest_version: 3, name: 'notes' }, { fileName: 'notes.zip' })
  await rejection(review(webApp), 'PACKAGE_NOT_FOUND')
})

test('a damaged manifest in a bundle is reported as that', async (t) => {
  const { review } = await startReviewer(t)
  for (const [manifest, reason] of [
    ['{\n  "name": "notes",\n  "server": ?', /line 3/],
    [bundleManifest(undefined), /`server`/],
  ]) {
    assert.match((await rejection(review(bundleSource(t, manifest)), 'INVALID_MANIFEST')).message, reason)
  }
})

/** An installed bundle with these settings. */
async function withSettings(t, user_config, config) {
  const app = await startLocal(t)
  const source = (fields) =>
    bundleSource(t, bundleManifest(bundledServer(app.server, config), { user_config, ...fields }))
  const handle = await addServer(app.engine, source())
  return { ...app, ...handle, source, seen: () => app.processOf(handle) }
}

test('defaults get their folders, an unset option is empty, and a list gives one argument for each item', async (t) => {
  const { seen, configure } = await withSettings(
    t,
    {
      folders: { type: 'directory', multiple: true, default: ['${HOME}/notes', '${DOCUMENTS}'] },
      file: { type: 'file' },
      label: { type: 'string' },
    },
    { args: ['${user_config.folders}'], env: { FILE: '${user_config.file}', LABEL: '${user_config.label}' } },
  )
  const values = async () => seen().then(({ args, env }) => [args, env.FILE, env.LABEL])
  const home = os.homedir()
  assert.deepEqual(await values(), [[`${home}/notes`, path.join(home, 'Documents')], '', ''])
  await configure({ folders: ['~/a b', '/c'], file: '~/d', label: '~/${HOME}' })
  assert.deepEqual(await values(), [[`${home}/a b`, '/c'], `${home}/d`, '~/${HOME}'])
})

test('a setting must fit its type', async (t) => {
  const { seen, configure, missing } = await withSettings(
    t,
    { size: { type: 'number', min: 1, max: 9, required: true }, quiet: { type: 'boolean', default: false } },
    { args: ['${user_config.size}', '--quiet=${user_config.quiet}'] },
  )
  for (const values of [{ size: 0 }, { size: '10' }, { size: 'many' }, { size: [1] }, { size: 1, quiet: 'yes' }]) {
    await rejection(configure(values), 'INVALID_REQUEST')
  }
  assert.deepEqual(await missing(), ['size'])
  await configure({ size: 2.5 })
  assert.deepEqual((await seen()).args, ['2.5', '--quiet=false'])
  await configure({ size: '9', quiet: true })
  assert.deepEqual((await seen()).args, ['9', '--quiet=true'])
})

test('an empty list does not satisfy a required setting', async (t) => {
  const folders = { type: 'directory', multiple: true, required: true }
  const { configure, missing } = await withSettings(t, { folders }, { args: ['${user_config.folders}'] })
  await configure({ folders: [] }).catch((error) => assert.equal(error.code, 'INVALID_REQUEST'))
  assert.deepEqual(await missing(), ['folders'])
})

test('a setting that is named HOME is not the home folder', async (t) => {
  const HOME = { type: 'string', default: 'Lisbon' }
  const { seen } = await withSettings(t, { HOME }, { args: ['${user_config.HOME}', '${HOME}'] })
  assert.deepEqual((await seen()).args, ['Lisbon', os.homedir()])
})

test('settings are kept when a new version is written over the file', async (t) => {
  const key = { type: 'string', sensitive: true, required: true }
  const app = await withSettings(t, { key }, { env: { KEY: '${user_config.key}' } })
  await app.configure({ key: 'sesame' })
  const { source } = (await app.plugin()).userPlugin
  fs.copyFileSync(app.source({ version: '1.3.0' }).path, source.path)
  assert.equal((await install(app.engine, source, { pluginId: app.pluginId })).version, '1.3.0')
  assert.equal((await app.seen()).env.KEY, 'sesame')
})
