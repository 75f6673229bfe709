// Runs the official MCP client conformance suites. Names on the command line choose scenarios and show their output.

import { execFileSync, execSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

const here = path.dirname(fileURLToPath(import.meta.url))
const chosen = process.argv.slice(2)

const SUITES = [
  { name: 'conformance-release', title: 'all scenarios', list: [], run: [] },
  {
    name: 'conformance-next',
    title: 'required for 2026-07-28',
    list: ['--requirements', '2026-07-28'],
    run: ['--spec-version', '2026-07-28'],
  },
]

const node = process.env.NODE24 ?? process.execPath
if (Number.parseInt(execFileSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' }), 10) < 24) {
  console.error('The suites need Node 24. Set NODE24 to its executable; the engine is still tested on this Node.')
  process.exit(2)
}
if (!fs.existsSync(path.join(here, 'suite/node_modules'))) {
  execSync('npm ci --ignore-scripts', { cwd: path.join(here, 'suite'), stdio: 'inherit' })
}

for (const suite of SUITES) {
  const root = path.join(here, 'suite/node_modules', suite.name)
  const { version } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'))
  const cli = (...args) => spawnSync(node, [path.join(root, 'dist/index.js'), ...args], { cwd: here, encoding: 'utf8' })
  const section = /^Client scenarios.*\n((?: {2}- .*\n)+)/m.exec(cli('list', '--client', ...suite.list).stdout)[1]
  const all = [...section.matchAll(/- (\S+)/g)].map(([, name]) => name)
  const scenarios = all.filter((name) => chosen.length === 0 || chosen.includes(name))

  let passes = 0
  // One at a time: `--suite` starts every client at once, which upsets the timed scenario, and ignores exit codes.
  for (const scenario of scenarios) {
    const command = `"${process.execPath}" client.mjs`
    const { status, stdout, stderr } = cli(
      'client',
      '--command',
      command,
      '--scenario',
      scenario,
      '--timeout',
      '60000',
      ...suite.run,
    )
    const passed = status === 0 && !stdout.startsWith('SKIPPED')
    passes += Number(passed)
    if (!passed || chosen.length > 0) console.log(stdout, stderr)
    if (!passed) process.exitCode = 1
    console.log(`${passed ? 'pass' : 'FAIL'} ${scenario}`)
  }
  console.log(`\nconformance ${version}, ${suite.title}: ${passes} of ${scenarios.length}\n`)
}
