// The files of a package or a catalogue that are too deep or too large.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { badJson, badToml, longList, nested, startCapped } from '../support/capped.mjs'
import { directorySource, skillFile } from '../support/engine.mjs'
import { NEEDS_LINUX } from '../support/needs.mjs'
import { dialectFiles, MANIFESTS, names } from '../support/review.mjs'

/** Just under `limits.configBytes`, so that the size of the file alone does not refuse it. */
const CONFIG_BYTES = 2_000_000
const GOOD = { 'skills/good/SKILL.md': skillFile('good') }
const claude = (files) => dialectFiles('claude', { ...GOOD, ...files })
const gemini = (files) => ({ 'gemini-extension.json': { name: 'sample' }, ...GOOD, ...files })

const aliases = Array.from({ length: 30 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}, *k${n}]`)
const BAD_YAML = {
  'nested lists': `hooks: ${nested('[', ']', 20_000)}`,
  'nested maps': `hooks: ${nested('{a: ', '}', 10_000)}`,
  'nested block lists': `hooks:\n${'- '.repeat(20_000)}a`,
  'nested indented maps': Array.from({ length: 300 }, (_, n) => `${' '.repeat(n)}hooks:`).join('\n'),
  'aliases that multiply': ['k0: &k0 [a]', ...aliases, 'hooks: *k30'].join('\n'),
  'a long list': `hooks: ${longList('1', 60_000)}`,
  'a huge list': `hooks: ${longList('1', CONFIG_BYTES)}`,
}
const withHeader = (yaml) => `---\nname: bad\ndescription: Bad.\n${yaml}\n---\n\nText.\n`

/** For each file: the bad documents, and the package that holds one of them as that file. */
const FILES = {
  'hooks/hooks.json': [badJson(CONFIG_BYTES), (value) => `{"hooks": {}, "extra": ${value}}`, claude],
  '.mcp.json': [badJson(CONFIG_BYTES), (value) => `{"mcpServers": {}, "extra": ${value}}`, claude],
  'commands/bad.toml': [badToml(CONFIG_BYTES), (line) => `prompt = "Go."\n${line}\n`, gemini],
  'policies/bad.toml': [badToml(CONFIG_BYTES), (line) => `${line}\n`, gemini],
  'skills/bad/SKILL.md': [BAD_YAML, withHeader, claude],
  'commands/bad.md': [BAD_YAML, withHeader, claude],
  'agents/bad.md': [BAD_YAML, withHeader, claude],
}

for (const [file, [documents, contentFor, packageWith]] of Object.entries(FILES)) {
  test(`if ${file} is too deep or too large, that is a finding and the rest loads`, NEEDS_LINUX, async (t) => {
    const host = await startCapped(t)
    for (const [kind, document] of Object.entries(documents)) {
      const { found, code } = await host.review(directorySource(t, packageWith({ [file]: contentFor(document) })), kind)
      assert.ok(found && names(found.skills).includes('good'), `${kind} gave ${code}`)
      assert.ok(
        found.findingDetails.some((finding) => finding.file === file && finding.severity !== 'info'),
        `${kind} gave ${JSON.stringify(found.findings)}`,
      )
    }
  })
}

test('a manifest of any dialect that is too deep or has too many values is refused', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  for (const file of [...Object.values(MANIFESTS), 'gemini-extension.json', 'manifest.json']) {
    for (const [kind, value] of Object.entries(badJson(CONFIG_BYTES))) {
      const source = directorySource(t, { [file]: `{"name": "sample", "manifest_version": "0.3", "extra": ${value}}` })
      assert.match(
        String((await host.review(source, kind)).code),
        /^(INVALID_MANIFEST|PACKAGE_NOT_FOUND)$/,
        `${file}, ${kind}`,
      )
    }
  }
})

test('a catalogue that is too deep or has too many values is refused', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  for (const [kind, value] of Object.entries(badJson(15_000_000))) {
    const source = directorySource(t, { '.claude-plugin/marketplace.json': `{"name": "acme", "plugins": ${value}}` })
    const request = { source, requestId: kind }
    assert.equal((await host.call('marketplaces.add', request, kind)).code, 'INVALID_MANIFEST', kind)
    const { entries } = (await host.call('plugins.browseSource', request, kind)).value
    assert.match(entries[0].unavailable, /more than \d+ (levels|values)/, kind)
  }
})

test('a catalogue of very many empty entries is read or refused within bounded memory', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  const plugins = longList('{"name":"a"}', 3_000_000)
  const source = directorySource(t, { '.claude-plugin/marketplace.json': `{"name": "acme", "plugins": ${plugins}}` })
  assert.notEqual((await host.call('plugins.browseSource', { source, requestId: 'r' }, 'it')).code, 'INTERNAL')
})

test('a catalogue of ten thousand plugins is still read', NEEDS_LINUX, async (t) => {
  const host = await startCapped(t)
  const plugins = Array.from({ length: 10_000 }, (_, index) => ({
    name: `plugin-${index}`,
    description: 'Does [one] thing, and {another}.',
    author: { name: 'Acme' },
    keywords: ['a', 'b', 'c'],
    source: { source: 'url', url: `https://git.example/acme/plugin-${index}.git` },
  }))
  const source = directorySource(t, { '.claude-plugin/marketplace.json': { name: 'acme', plugins } })
  await host.call('marketplaces.add', { source, requestId: 'r' }, 'it')
  assert.equal((await host.call('marketplaces.list', { query: 'plugin-9999' }, 'it')).value.entries.length, 1)
})
