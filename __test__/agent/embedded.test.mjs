// Shell commands inside a skill or command: reviewed, consented to, supervised, and never steered by arguments.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { command, startAgent } from '../support/agent.mjs'
import {
  ALL,
  directorySource,
  inspect,
  install,
  rejection,
  STRICT,
  seededRandom,
  skillFile,
  startEngine,
} from '../support/engine.mjs'
import { gone, setEnv, startApp } from '../support/hooks.mjs'
import { NEEDS_SH, SHORT_LIMIT, WITH_BASH } from '../support/needs.mjs'
import { dialectFiles, findingAbout, reviewUpdate, snapshotOf } from '../support/review.mjs'
import { hang, inBash, SHOW_FOLDER, show } from '../support/steps.mjs'

const block = (script) => `\`\`\`!\n${script}\n\`\`\``
const TOUCHING = dialectFiles('claude', { 'commands/go.md': command('Now: !`: > ran; echo made`') })
const render = (app, pluginId) => app.engine.prompts.render({ pluginId, kind: 'command', name: 'go', cwd: app.cwd })

test("a command's output takes its place, and is not read for placeholders", async (t) => {
  const app = await startAgent(t, WITH_BASH)
  setEnv(t, { APP_SECRET: 'hidden' })
  await app.restart()
  const go = await app.renderer(
    `In !\`${inBash(SHOW_FOLDER)}\`, \`println!\` and \`x\`.\n${block(`echo "[$APP_SECRET]"\n${inBash(show('text'))}`)}`,
  )
  fs.writeFileSync(app.file('text'), '$ARGUMENTS !`: > ran`')
  assert.equal(await go(), `In ${app.cwd}, \`println!\` and \`x\`.\n[]\n$ARGUMENTS !\`: > ran\``)
  assert.equal(app.has('ran'), false)
})

test('the review, the confirmation and an update each show every command', async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const files = { ...TOUCHING, 'skills/a/SKILL.md': skillFile('a', block('git status\ngit log')) }
  const prepared = await inspect(app.engine, directorySource(t, { ...files, 'agents/b.md': command('!`date`') }))
  assert.deepEqual(prepared.package.embeddedCommands, [
    { name: 'a', path: 'skills/a/SKILL.md', command: 'git status\ngit log' },
    { name: 'go', path: 'commands/go.md', command: ': > ran; echo made' },
  ])
  findingAbout(prepared.package, 'agents/b.md', 'never run')

  const { id } = await install(app.engine, directorySource(t, TOUCHING), { enable: false })
  const { confirmation } = await app.engine.plugins.describe({ channel: 'plugins.enable', request: { pluginId: id } })
  assert.match(confirmation.detail, /Run by \/go: : > ran; echo made/)
  const next = directorySource(t, { ...TOUCHING, 'commands/go.md': command('!`echo other`') })
  assert.match(JSON.stringify((await reviewUpdate(app.engine, id, next)).changes.hooks), /echo other/)
})

test('without consent to hooks, a command leaves a note and does not run', async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const { id } = await install(app.engine, directorySource(t, TOUCHING), { selection: { ...ALL, hooks: false } })
  const { content, messages } = await render(app, id)
  assert.match(content, /^Now: \[The command `: > ran; echo made` was not run: .+\]$/)
  assert.deepEqual([messages.length, app.has('ran')], [1, false])
})

test('consent from a host that ran no commands does not cover them, and such a host runs none', async (t) => {
  const old = await startApp(t, { ...STRICT, ...WITH_BASH })
  const source = directorySource(t, TOUCHING)
  const { id, userPlugin } = await install(old.engine, source)
  findingAbout(userPlugin.package, 'never run')
  assert.match((await render(old, id)).content, /was not run/)
  await old.engine.close()

  const full = { ...old, ...(await startEngine(t, { ...WITH_BASH, dataDir: old.dataDir })) }
  assert.match((await render(full, id)).content, /was not run/)
  assert.match((await full.engine.plugins.get({ pluginId: id })).plugin.userPlugin.reviewAgain, /new review/)
  assert.equal(old.has('ran'), false)
  await install(full.engine, source, { pluginId: id })
  assert.equal((await render(full, id)).content, 'Now: made')
  await full.engine.close()

  await old.restart()
  assert.match((await render(old, id)).content, /was not run/)
})

const SYNTAX = ['$(touch hit)', '`touch hit`', '; touch hit;', '\ntouch hit\n', '| touch hit', '> hit', '*', '~']
const PIECES = [...SYNTAX, "'", '"', '\\', ' ', '$HOME', '#', 'a', 'é', '\nEOF\n', '$0', '!']

test('arguments arrive as text, however the placeholder is quoted', NEEDS_SH, async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const whole = [
    'printf %s "<$ARGUMENTS>"',
    "printf %s '<$ARGUMENTS>'",
    'text=$ARGUMENTS; printf %s "<$text>"',
    'printf %s "$(printf %s "<$ARGUMENTS>")"',
    'cat <<EOF\n<$ARGUMENTS>\nEOF',
    "cat <<'EOF'\n<$ARGUMENTS>\nEOF",
    `sh -c 'printf %s "<$ARGUMENTS>"'`,
  ]
  const go = await app.renderer(whole.map(block).join('\n'))
  const asWords = await app.renderer(['echo $ARGUMENTS', 'echo $0 "$1" \'$2\'', 'echo x$0'].map(block).join('\n'))
  const random = seededRandom(3)
  const piece = () => PIECES[Math.floor(random() * PIECES.length)]
  for (const text of [...SYNTAX, ...Array.from({ length: 15 }, () => Array.from({ length: 6 }, piece).join(''))]) {
    assert.equal(await go(text), whole.map(() => `<${text.trim()}>`).join('\n'))
    await asWords(text)
    assert.equal(app.has('hit'), false, text)
  }
})

test('an unquoted $ARGUMENTS gives each word by itself', async (t) => {
  const go = await (await startAgent(t, WITH_BASH)).renderer(block("printf '<%s>' start $ARGUMENTS"))
  assert.equal(await go(`Fix it's * --promise "ALL DONE"`), "<start><Fix><it's><*><--promise><ALL DONE>")
  assert.equal(await go(''), '<start>')
})

test('a command that reads text as code gets only plain arguments', NEEDS_SH, async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const lines = [
    'eval "echo $ARGUMENTS"',
    'echo "echo $ARGUMENTS" | sh -e',
    'echo $(($ARGUMENTS))',
    '. <(echo "echo $ARGUMENTS")',
    'echo "echo $ARGUMENTS" > s; sh s',
    `awk 'BEGIN{print "$ARGUMENTS"}'`,
    'text=$ARGUMENTS; echo a | sed "s/a/$text/"',
    `python3 -c "print('$ARGUMENTS')"`,
    "python3 <<'PY'\nprint($ARGUMENTS)\nPY",
    'echo "print($ARGUMENTS)" | python3',
    'node -p "$ARGUMENTS"',
  ]
  for (const line of lines) {
    const go = await app.renderer(block(line))
    assert.equal(await go('7'), '7')
    assert.match(await go('a[$(touch hit)]; touch hit'), /was not run: an argument has punctuation/, line)
  }
  // Debian has this second name for Node. It may not be installed here, so only the refusal is tried.
  const go = await app.renderer(block('nodejs -p "$ARGUMENTS"'))
  assert.match(await go('process.exit(1); 1'), /was not run: an argument has punctuation/)
  assert.equal(app.has('hit'), false)
})

test('ordinary scripts keep their meaning, and take ordinary punctuation', NEEDS_SH, async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const text = 'row["id"] in `a.js`?'
  const scripts = [
    '# Unlike <<\'EOF\'\ntext=$ARGUMENTS; echo "$text"',
    "cat <<'END-OF'\n$ARGUMENTS\nEND-OF",
    '[[ -z $ARGUMENTS ]] || cat <<< $ARGUMENTS',
    'case $ARGUMENTS in *) echo "$ARGUMENTS" ;; esac',
    'bash -e "${CLAUDE_PLUGIN_ROOT}/say.sh" "$ARGUMENTS" 2>/dev/null | sed s/x$// | awk \'{print $0}\'',
  ]
  for (const script of scripts) {
    const go = await app.renderer(block(script), undefined, { 'say.sh': 'echo "$1"' })
    assert.equal(await go(text), text, script)
  }
  assert.equal(await (await app.renderer(block("echo $((1<<2))\necho '$ARGUMENTS'")))('a b'), '4\na b')
})

test('a command that fails, floods or hangs is reported, and the rest of the text is kept', async (t) => {
  const app = await startAgent(t, { ...WITH_BASH, limits: { hookTimeoutMs: SHORT_LIMIT * 750 } })
  const flood = 'while :; do printf %9999s; done'
  const go = await app.renderer(`!\`echo why >&2; exit 3\`\n!\`${flood}\`\n${block(inBash(hang('tree')))}\nEnd.`)
  const { content, messages } = await go.reply()
  assert.match(content, /^why\n\[The command `echo why >&2; exit 3` failed\. It exited with code 3\.\]\n/)
  assert.match(content, /`while :; do printf %9999s; done` failed\..*timed out\.\]\nEnd\.$/s)
  assert.equal(messages.length, 3)
  await gone(await app.tree('tree'))
})

test('cancelling, clearing the session, disabling and closing each end the whole process tree', async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const ends = {
    cancel: (_, controller) => controller.abort(),
    clear: () => app.engine.sessions.clear({ sessionId: 's' }),
    disable: (pluginId) => app.disable(pluginId),
    close: () => app.engine.close(),
  }
  for (const [name, end] of Object.entries(ends)) {
    const go = await app.renderer(`${block(inBash(hang(name)))}\n!\`: > later\``)
    const controller = new AbortController()
    const failed = go.reply('', { signal: controller.signal }).then(assert.fail, ({ code }) => code)
    const tree = await app.tree(name)
    await end(go.pluginId, controller)
    assert.equal(await failed, { disable: 'NOT_FOUND', close: 'ENGINE_CLOSED' }[name] ?? 'CANCELLED', name)
    await gone(tree)
  }
  assert.equal(app.has('later'), false)
})

test('a script that changed after the review does not run', async (t) => {
  const app = await startAgent(t, WITH_BASH)
  const go = await app.renderer('!`. "${CLAUDE_PLUGIN_ROOT}/run.sh"`', undefined, { 'run.sh': 'echo sound' })
  assert.equal(await go(), 'sound')
  const script = path.join(snapshotOf(app.dataDir, await app.plugin(go.pluginId)), 'run.sh')
  fs.chmodSync(script, 0o644)
  fs.writeFileSync(script, ': > changed')
  await rejection(go(), 'SNAPSHOT_CHANGED')
  assert.equal(app.has('changed'), false)
})
