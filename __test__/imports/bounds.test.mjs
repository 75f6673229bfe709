// Pasted text and configuration files that are too deep or too large.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { badJson, badToml, longList, nested, startCapped } from '../support/capped.mjs'
import { configFile, pasted } from '../support/imports.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'

const MIB = 1024 * 1024
const REFUSALS = ['INVALID_MANIFEST', 'LIMIT_EXCEEDED', 'PACKAGE_NOT_FOUND']
const toml = (line) => `[mcp_servers.main]\ncommand = "node"\n${line}\n`
const json = (value) => `{"mcpServers": {"main": {"command": "node", "extra": ${value}}}}`

const each = (documents, wrap) => Object.entries(documents).map(([kind, text]) => [kind, wrap(text)])
const FORMS = {
  'pasted TOML': () => each(badToml(8 * MIB), (line) => pasted(toml(line))),
  'TOML in a code block': () => each(badToml(8 * MIB), (line) => pasted(`Add this:\n\`\`\`toml\n${toml(line)}\`\`\``)),
  'a TOML file': (t) => each(badToml(15 * MIB), (line) => configFile(t, 'config.toml', toml(line))),
  'pasted JSON': () => each(badJson(8 * MIB), (value) => pasted(json(value))),
  'JSON with comments': () => each(badJson(8 * MIB), (value) => pasted(`// It's "mine.\n${json(`/* ' */ ${value}`)}`)),
  'a JSON file': (t) => each(badJson(15 * MIB), (value) => configFile(t, 'mcp.json', json(value))),
  'JSON in a command line': () =>
    each(badJson(4 * MIB), (value) => pasted(`claude mcp add-json main '{"command": "node", "extra": ${value}}'`)),
}

for (const [form, sources] of Object.entries(FORMS)) {
  test(`${form} that is too deep or has too many values is refused`, NEEDS_LINUX, async (t) => {
    const host = await startCapped(t)
    for (const [kind, source] of sources(t)) {
      const { code } = await host.review(source, kind)
      assert.ok(REFUSALS.includes(code), `${kind} gave ${code}`)
    }
  })
}

const ODD_TEXTS = {
  'short lines': () => 'a b c\n'.repeat(MIB),
  'short lines in a code block': () => `\`\`\`\n${'a b c\n'.repeat(MIB)}\`\`\``,
  'short words': () => `npx server ${'a '.repeat(2 * MIB)}`,
  'nested substitutions': () => `npx server ${nested('$(', ')', 30_000)}`,
  'nested defaults': () => json(JSON.stringify(nested('${A:-', '}', 30_000))),
  'JSON just within the limit': () => json(longList('{"a":1}', 1.9 * MIB)),
  'TOML just within the limit': () => toml(`long = ${longList('{a=1}', 500_000)}`),
}

for (const [kind, text] of Object.entries(ODD_TEXTS)) {
  test(`a file of ${kind} is read or refused within bounded memory`, NEEDS_LINUX, async (t) => {
    const host = await startCapped(t)
    const { code } = await host.review(configFile(t, 'servers.txt', text()), kind)
    assert.ok(!code || REFUSALS.includes(code), code)
  })
}

test('a configuration that is deeper and longer than real ones is still read', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  for (const text of [
    `projects = ${nested('{a.b = ', '}', 10)}\nhistory = ${longList('1.5', 50_000)}\n${toml('')}`,
    `{"projects": ${nested('{"a":', '}', 30)}, "history": ${longList('"[{"', 500_000)}, ${json('1').slice(1)}`,
  ]) {
    assert.equal((await host.review(pasted(text), 'it')).found.mcpServers[0].name, 'main')
  }
})
