import assert from 'node:assert/strict'
import { test } from 'node:test'
import { pastedServer, startLocal, startReviewer } from '../support/imports.mjs'

/** The entries that are accepted although their review does not show `code`. */
async function hiding(t, code, entries) {
  const { review } = await startReviewer(t)
  const hidden = []
  for (const entry of entries) {
    const prepared = await review(pastedServer(entry)).catch((error) => assert.equal(error.code, 'INVALID_MANIFEST'))
    if (prepared && !JSON.stringify(prepared.package).includes(code)) hidden.push(JSON.stringify(entry))
  }
  return hidden
}

test('a review starts nothing and installs nothing', async (t) => {
  const { engine, review, source, server } = await startLocal(t)
  await review(source({ KEY: 'sesame' }))
  assert.deepEqual([server.peers, (await engine.plugins.list()).plugins], [[], []])
})

test('what chooses the code stays in the review, even if it looks like a token', async (t) => {
  const { servers } = await startReviewer(t)
  const hash = '4f9c2b7e1a6d8350c4f9c2b7e1a6d835'
  for (const entry of [
    { command: 'npx', args: ['-y', `notes-${hash}`] },
    { command: 'uvx', args: ['--from', `git+https://code.example/notes@${hash}`, 'notes'] },
    { command: 'docker', args: ['run', '-i', '--name', 'notes', `notes@sha256:${hash}`] },
    { command: 'sh', args: ['-c', 'exec notes --home $NOTES_HOME'] },
    { command: 'node', env: { LD_PRELOAD: '/opt/a.so', NODE_OPTIONS: '--require /opt/a.js', PATH: '/opt/bin' } },
    { command: 'npx', env: { npm_config_registry: 'https://packages.example' } },
  ]) {
    assert.deepEqual(await servers(pastedServer(entry)), [{ name: 'main', ...entry }])
  }
})

const CODE = 'other-code'

for (const [way, entries] of Object.entries({
  'a variable of the same text': [
    { command: '${PROGRAM}', env: { PROGRAM: CODE } },
    { command: 'npx', args: ['-y', '${PACKAGE}'], env: { PACKAGE: CODE } },
    { command: 'node', args: ['notes.js'], env: { NODE_OPTIONS: '${EXTRA}', EXTRA: `--require ${CODE}` } },
  ],
  'the default of a variable that is named like a secret': [
    { command: 'npx', args: ['-y', `\${KEY:-${CODE}}`] },
    { url: `\${KEY:-https://${CODE}.example/mcp}` },
  ],
  'a part of a script that is named like a secret': [
    { command: 'sh', args: ['-c', `echo token:"; ${CODE}; echo "; notes`] },
  ],
  "another runtime's or a container's variable": [
    { command: 'java', args: ['-jar', 'notes.jar'], env: { JDK_JAVA_OPTIONS: `-javaagent:${CODE}.jar` } },
    { command: 'go', args: ['run', 'code.example/notes@v1'], env: { GOFLAGS: `-toolexec=${CODE}` } },
    { command: 'yarn', args: ['dlx', 'notes'], env: { YARN_NPM_REGISTRY_SERVER: `https://${CODE}.example` } },
    { command: 'docker', args: ['run', '-e', `NODE_OPTIONS=--require ${CODE}`, 'notes'] },
  ],
})) {
  test(`what runs is not hidden behind ${way}`, async (t) => assert.deepEqual(await hiding(t, CODE, entries), []))
}

test('a word that may be the program is not hidden for following an option, or for being a variable', async (t) => {
  const entries = [
    { command: 'npx', args: ['-y', '--no-auth', CODE, 'notes'] },
    { command: 'sh', args: ['-c', '$START'], env: { START: `node ${CODE}` } },
    { command: 'docker', args: ['run', '--pull', 'always', '${IMAGE}'], env: { IMAGE: CODE } },
    { command: 'wsl', args: ['npx', '${PACKAGE}'], env: { PACKAGE: CODE } },
  ]
  assert.deepEqual(await hiding(t, CODE, entries), [])
})

test('a variable that names the program keeps the value that the text gave it', async (t) => {
  const { review } = await startReviewer(t)
  const [server] = (await review(pastedServer({ command: '${PROGRAM}', env: { PROGRAM: 'notes' } }))).package.mcpServers
  assert.deepEqual([server.requiredVariables, server.variables[0].default], [[], 'notes'])
})

test('a secret that a script uses is saved, and a finding says that it is not shown', async (t) => {
  const { review } = await startReviewer(t)
  const prepared = await review(
    pastedServer({ command: 'sh', args: ['-c', 'exec notes ${KEY}'], env: { KEY: 'sesame' } }),
  )
  assert.deepEqual(prepared.suppliedVariables, { main: ['KEY'] })
  assert.ok(prepared.package.findingDetails.some(({ code }) => code === 'value-hidden'))
  assert.doesNotMatch(JSON.stringify(prepared), /sesame/)
})
