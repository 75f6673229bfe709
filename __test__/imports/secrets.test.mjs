import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspectFrom, startBridge } from '../support/bridge.mjs'
import { ALL, install, seededRandom, succeeded } from '../support/engine.mjs'
import { addServer, PASSWORD, pasted, pastedServer, startLocal, startReviewer, TOKEN } from '../support/imports.mjs'
import { assertNoLeak } from '../support/mcp.mjs'

const URL = 'https://notes.example/mcp'
const withArgs = (...args) => pastedServer({ command: 'npx', args: ['-y', 'notes', ...args] })
const withEnv = (env) => pastedServer({ command: 'node', env })
const running = (command, ...args) => pastedServer({ command, args })

/** Places that say that they hold a secret. */
const NAMED_PLACES = [
  (secret) => withEnv({ ANYTHING: secret }),
  (secret) => withEnv({ DB_URL: `db://me:${secret}@host/notes` }),
  (secret) => withEnv({ KEY: `\${KEY:-${secret}}` }),
  (secret) => withEnv({ UV_INDEX_URL: `https://me:${secret}@packages.example` }),
  (secret) => withArgs('--api-key', secret),
  (secret) => withArgs(`--accessToken=${secret}`),
  (secret) => withArgs(`db://me:${secret}@host/notes`),
  (secret) => withArgs(`Server=db;Password=${secret};`),
  (secret) => withArgs('--header', `Authorization: Bearer ${secret}`),
  (secret) => withArgs('--config', JSON.stringify({ apiKey: secret })),
  (secret) => running('docker', 'run', '-e', `ANYTHING=${secret}`, 'notes'),
  (secret) => running('sh', '-c', `API_KEY=${secret} notes`),
  (secret) => pastedServer({ url: `${URL}?view=all&api_key=${secret}` }),
  (secret) => pastedServer({ url: URL, headers: { 'X-Anything': secret } }),
  (secret) => pastedServer({ url: URL, oauth: { clientId: 'desk', clientSecret: secret } }),
  (secret) => pasted(`[mcp_servers.a]\nurl = "${URL}"\nbearer_token = "${secret}"`),
  (secret) => pasted(`KEY=${secret} npx notes`),
  (secret) => pasted(`claude mcp add a ${URL} -H "Authorization: Bearer ${secret}"`),
  (secret) => pasted(`claude mcp add-json a '{"command": "node", "env": {"KEY": "${secret}"}}'`),
  // These are not loaded at all.
  (secret) => pasted(`// ${secret}\n{ "a": { "command": "node", "remark": "${secret}" } }`),
  (secret) => pasted({ a: { command: 'node' }, b: { command: 'node', disabled: true, env: { KEY: secret } } }),
]
/** Places where only its look gives a token away. */
const BARE_PLACES = [
  (token) => withArgs(token),
  (token) => withArgs('-k', token),
  (token) => pasted(`https://notes.example/${token}/mcp`),
  (token) => pasted(`${URL}?id=${token}`),
]

/** Installs `source` without enabling it, and returns every reply on the way. */
async function repliesFor({ engine, review }, source) {
  const prepared = await review(source)
  assert.equal((await review(prepared.source)).digest, prepared.digest, source.text)
  const browsed = await engine.plugins.browseSource({ source, requestId: 'browse' })
  return [prepared, browsed, await install(engine, source, { enable: false })]
}

/** The texts of `sources` whose review, or refusal, shows a secret. */
async function leaking(t, sources) {
  const { review } = await startReviewer(t)
  const texts = []
  for (const source of sources) {
    const reply = JSON.stringify(await review(source).catch(({ message, details }) => [message, details]))
    if (reply.includes(TOKEN) || reply.includes(PASSWORD)) texts.push(source.text.replace(/\s+/g, ' '))
  }
  return texts
}

test('a plain password in a place that is meant for secrets shows nowhere', async (t) => {
  const app = await startReviewer(t)
  const replies = []
  for (const place of NAMED_PLACES) replies.push(await repliesFor(app, place(PASSWORD)))
  await assertNoLeak(app, [PASSWORD], replies)
})

test('a generated token shows nowhere, wherever it is put', async (t) => {
  const app = await startReviewer(t)
  const random = seededRandom(20_240)
  const oneOf = (items) => items[Math.floor(random() * items.length)]
  const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'
  const alphabets = ['0123456789abcdef', `${letters}0123456789`]
  const [secrets, replies] = [[], []]
  for (const place of [...NAMED_PLACES, ...BARE_PLACES, ...BARE_PLACES]) {
    const alphabet = oneOf(alphabets)
    const secret = `a1${Array.from({ length: oneOf([18, 30, 62]) }, () => oneOf(alphabet)).join('')}`
    secrets.push(secret)
    replies.push(await repliesFor(app, place(oneOf(['', 'sk-', 'pat_', 'live-v2-']) + secret)))
  }
  await assertNoLeak(app, secrets, replies)
})

test('a token stays hidden through a start, an update and a server that prints it', async (t) => {
  const app = await startLocal(t)
  const handle = await addServer(app.engine, app.source({ KEY: TOKEN }))
  const { pluginId, serverName } = handle
  const running = await app.processOf(handle)
  running.write('stderr', `my key is ${TOKEN}\n`)
  await handle.echo()
  const details = await app.engine.mcp.getServer({ serverName })
  const source = app.source({ KEY: PASSWORD })
  const update = await app.engine.plugins.reviewUpdate({ pluginId, source, requestId: 'update' })
  await succeeded(
    app.engine.plugins.installUser({ pluginId, operationId: update.prepared.operationId, selection: ALL }),
  )
  await assertNoLeak(app, [TOKEN, PASSWORD], details, update)
})

test("a page's confirmations show the command, and not its token", async (t) => {
  const { api, dialogs } = await startBridge(t)
  const entry = { command: 'node', args: ['notes.js', '--token', TOKEN], env: { KEY: PASSWORD } }
  const { operationId } = (await inspectFrom(api, pastedServer(entry))).prepared
  const { id } = await succeeded(api.invoke('plugins.installUser', { operationId, selection: ALL }))
  await succeeded(api.invoke('plugins.enable', { pluginId: id }))
  const shown = JSON.stringify(dialogs.map(({ request }) => request))
  assert.match(dialogs.at(-1).request.detail, /notes\.js --token/)
  assert.ok(!shown.includes(TOKEN) && !shown.includes(PASSWORD))
})

test('the error for a damaged text quotes none of it', async (t) => {
  const texts = [
    `{ "a": { "command": "node", "env": { "KEY": ${TOKEN} } } }`,
    `{ "a": { "command": "node", "env": { "KEY": "${TOKEN}`,
    `[mcp_servers.a]\nenv = { KEY = ${TOKEN} }`,
    `npx notes --key "${TOKEN}`,
    `claude mcp add a --key=${TOKEN} npx notes`,
    `http://notes.example/mcp?key=${TOKEN}`,
    `https://me:${TOKEN}@notes.example/mcp`,
    TOKEN,
  ]
  assert.deepEqual(
    await leaking(
      t,
      texts.map((text) => pasted(text)),
    ),
    [],
  )
})

for (const [place, sources] of Object.entries({
  'a line for a shell': [
    running('sh', '-c', `npx notes --api-key ${TOKEN}`),
    running('cmd', '/c', `npx notes --token ${PASSWORD}`),
    running('sh', '-c', `NOTES_ID=ghp_${TOKEN} notes`),
  ],
  'a `command` that is a whole line': [pastedServer({ command: `notes-mcp --token ${TOKEN}` })],
  'the words before the package or the script': [
    running('npx', '--api-key', TOKEN, 'notes'),
    running('env', `NOTES_ID=${TOKEN}`, 'npx', 'notes'),
    running('docker', 'run', `--env=NOTES_ID=${TOKEN}`, 'notes'),
  ],
  "a package's address": [
    running('uvx', '--from', `git+https://ghp_${TOKEN}@code.example/notes`, 'notes'),
    running('uvx', '--index-url', `https://${TOKEN}@packages.example/simple`, 'notes'),
  ],
  'a part of an argument': [
    withArgs(`--notes=${TOKEN}`),
    withArgs(`Bearer ${TOKEN}`),
    withArgs(`--header=X-Notes: ${TOKEN}`),
    withArgs('--bot', `12345:${TOKEN}`),
    withArgs('--config', JSON.stringify(JSON.stringify({ apiKey: TOKEN }))),
  ],
  'a value that starts with a sign': [withArgs('--token', `-${TOKEN}`), withArgs(`db://me:$${PASSWORD}@host/notes`)],
  'a variable whose name only starts like HOME or PATH': [
    withEnv({ HOMEBRIDGE_LOGIN: TOKEN }),
    withEnv({ PATHWAY_ID: TOKEN }),
  ],
  "a package manager's or a proxy's variable": [
    withEnv({ HTTPS_PROXY: `http://me:$(${PASSWORD}@proxy.example:80` }),
    withEnv({ DENO_AUTH_TOKENS: `${TOKEN}@code.example` }),
    withEnv({ YARN_NPM_AUTH_IDENT: PASSWORD }),
    withEnv({ LD_SDK: `sdk-${TOKEN}` }),
  ],
  'a list or a script, with no name': [withArgs('--keys', `${TOKEN},${TOKEN}`), running('sh', '-c', `notes ${TOKEN}`)],
  'the default of an input': [
    pasted({
      inputs: [{ id: 'key', default: TOKEN }],
      servers: { a: { command: 'node', env: { KEY: '${input:key}' } } },
    }),
  ],
  'a field that is meant for a name': [
    pastedServer({ url: URL, bearer_token_env_var: `ghp_${TOKEN}` }),
    pastedServer({ url: URL, headers: { [`Authorization: Bearer ${TOKEN}`]: '' } }),
    withEnv({ [`KEY=${TOKEN}`]: '' }),
  ],
})) {
  test(`a secret in ${place} is not shown`, async (t) => assert.deepEqual(await leaking(t, sources), []))
}
