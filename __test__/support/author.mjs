import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { defer, skillFile, tempDir, writeTree } from './engine.mjs'
import { WORKING_SHELL } from './needs.mjs'
import { testCertificates } from './tls.mjs'

const here = (name) => fileURLToPath(new URL(name, import.meta.url))
export const CLI = here('../../npm/lib/cli.cjs')
export const EXAMPLE = here('../../examples/hosted-service/plugin')
export const DIALECTS = ['agent-plugins', 'claude', 'codex', 'cursor']

export const folderOf = (t, files) => writeTree(tempDir(t), files)
export const readText = (...parts) => fs.readFileSync(path.join(...parts), 'utf8')
export const readJson = (...parts) => JSON.parse(readText(...parts))
export const caFile = (t) => path.join(folderOf(t, { 'ca.pem': testCertificates().caPem }), 'ca.pem')

/** The warnings and errors of a report, each as `code file`. */
export const faults = ({ problems }) =>
  problems.filter(({ severity }) => severity !== 'info').map(({ code, file }) => `${code} ${file}`)

/** Every file's bytes and every folder, by path. */
export function contentsOf(dir) {
  const read = (file) => (fs.lstatSync(file).isFile() ? fs.readFileSync(file, 'latin1') : null)
  return Object.fromEntries(fs.readdirSync(dir, { recursive: true }).map((name) => [name, read(path.join(dir, name))]))
}

/**
 * Starts the command. `printed` grows as it prints, and `ended` gives it with the exit `code`. `through` is a program
 * that runs it. Every run must leave no temporary file and print no stack trace.
 */
export function startCli(t, args, { cwd = tempDir(t), env, through = [] } = {}) {
  const TMPDIR = tempDir(t)
  const [program, ...rest] = [...through, process.execPath, CLI, ...args]
  const child = spawn(program, rest, {
    cwd,
    env: { ...process.env, TERM: 'xterm', NO_COLOR: '', TMPDIR, TEMP: TMPDIR, TMP: TMPDIR, ...env },
  })
  defer(t, () => child.kill())
  const printed = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text))
  const ended = once(child, 'close').then(([code]) => {
    assert.deepEqual(fs.readdirSync(TMPDIR), [])
    assert.doesNotMatch(printed.stderr, /^\s+at .*:\d+:\d+|panicked/m)
    return { code, ...printed }
  })
  return { child, printed, ended }
}

/** Runs the command, which must exit with `code`. */
export async function cli(t, code, args, options) {
  const run = await startCli(t, args, options).ended
  assert.equal(run.code, code, `${args.join(' ')}\n${run.stdout}${run.stderr}`)
  return run
}

/** All that the command prints on a terminal. */
export async function onTerminal(t, code, args, env) {
  return (await cli(t, code, args, { env, through: ['python3', here('../fixtures/author/terminal.py')] })).stdout
}

export const README = `# Notes\n\n${'The plugin keeps your notes. '.repeat(8)}\n`

/** The files of a one-source project that sets every field and meets both stores' rules. Nothing connects to it. */
export function listedProject(source) {
  const pages = ['homepage', 'repository', 'documentation', 'support', 'privacyPolicy', 'termsOfService']
  const own = DIALECTS.flatMap((dialect) => [
    [`packages/${dialect}/README.md`, README],
    [`packages/${dialect}/assets/icon.svg`, '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 512 512"/>'],
  ])
  return {
    ...Object.fromEntries(own),
    'skills/jot/SKILL.md': skillFile('jot', 'Ask {{display_name}} at {{mcp_url}} from {{host}}.'),
    'plugin.source.json': {
      name: 'notes',
      version: '1.0.0',
      displayName: 'Notes',
      description: 'Keeps notes.',
      author: { name: 'Notes Ltd', email: 'team@notes.invalid', url: 'https://notes.invalid/team' },
      license: 'MIT',
      keywords: ['notes'],
      icon: 'assets/icon.svg',
      links: Object.fromEntries(pages.map((page) => [page, `https://notes.invalid/${page}`])),
      mcp: { url: 'https://notes.invalid/mcp', name: 'service' },
      marketplace: 'shop',
      interface: { shortDescription: 'Keeps notes', category: 'Productivity', defaultPrompt: ['Add a note'] },
      releaseNotes: 'The first release.',
      placeholders: { host: 'your agent' },
      stores: { claude: { description: 'Keeps notes for Claude.', placeholders: { host: 'Claude' } } },
      ...source,
    },
  }
}

/** The files of one hook for each event given, all running the script `source`. */
export function hookFiles(source, events = ['SessionStart'], handler = {}) {
  const hooks = [{ type: 'command', command: 'node "${PLUGIN_ROOT}/hook.cjs"', shell: WORKING_SHELL, ...handler }]
  return {
    'hooks/hooks.json': { hooks: Object.fromEntries(events.map((event) => [event, [{ hooks }]])) },
    'hook.cjs': `const input = JSON.parse(require('fs').readFileSync(0))
      const give = (additionalContext) =>
        console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: input.hook_event_name, additionalContext } }))
      ${source}`,
  }
}
