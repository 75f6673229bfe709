import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect, pluginFiles, rejection, startEngine } from '../support/engine.mjs'
import { isPackRequest, startGitServer } from '../support/git.mjs'
import { outputOf } from '../support/programs.mjs'
import { browse, under } from '../support/review.mjs'

const tree = (version) => ({
  ...pluginFiles({}, { name: 'root', version }),
  ...under('plugins/a', pluginFiles({ 'README.md': 'A.', 'run.sh': '' }, { name: 'a', version })),
})

/** The policy keeps a misread address from reaching any other host. Version 2 is on the branch `next/x`, and tagged. */
async function start(t, name = 'acme/tools', serverOptions) {
  const server = await startGitServer(t, serverOptions)
  const { engine } = await startEngine(t, { network: server.network, policy: { allowSources: [server.origin] } })
  const repository = server.repository(name, tree('1'))
  const commit = repository.commit(tree('2'), { branch: 'next/x' })
  repository.tag('v2', { commit })
  const read = (url, subdirectory) =>
    inspect(engine, { kind: 'git', url, subdirectory }).then(
      ({ package: found }) => `${found.name} ${found.version}`,
      ({ code, message }) => `${code}: ${message}`,
    )
  const expectAll = async (expected, texts) => {
    const wrong = []
    for (const text of texts) {
      const found = await read(...[text].flat())
      if (found !== expected) wrong.push(`${JSON.stringify(text)} gave ${found}`)
    }
    assert.equal(wrong.length, 0, wrong.join('\n'))
  }
  return { engine, server, repository, commit, expectAll, url: `${server.origin}/${name}` }
}

test('an address is taken out of its quotes, brackets and punctuation', async (t) => {
  const { url, expectAll } = await start(t)
  const wrapped = [`"${url}"`, `'${url}'`, `<${url}>`, `\`${url}\``, `“${url}”`, `[tools](${url})`, `(${url}).`]
  await expectAll('root 1', [
    ...wrapped,
    `${url}.`,
    `${url}.git.`,
    `${url}/,`,
    ` ${url}\r\n`,
    `git+${url}`,
    url.slice(8),
  ])
})

test('an address is taken out of a clone or install line', async (t) => {
  const { url, expectAll } = await start(t)
  await expectAll('root 1', [
    `git clone ${url}.git`,
    `$ git clone --depth 1 "${url}" ~/plugins/tools && cd tools`,
    `/plugin marketplace add ${url}\n/plugin install a@tools`,
    `# Add it first\nclaude plugin marketplace add --scope user ${url}`,
    `\`\`\`sh\ngemini extensions install ${url} --auto-update\n\`\`\``,
    `npx skills add ${url} --skill a`,
  ])
  await expectAll('root 2', [`git clone -b next/x ${url}`, `git clone ${url} --branch=v2`, `${url}#v2`])
})

test('a command ends where a shell would end it', async (t) => {
  const { url, expectAll } = await start(t)
  await expectAll('root 1', [
    `git clone ${url}; cd tools`,
    `git clone ${url}; git checkout -b mine`,
    `git clone \\\n  ${url}`,
  ])
})

test('a line that names only a listed plugin says what to paste, and a token is refused unquoted', async (t) => {
  const { engine, server, url } = await start(t)
  const refusal = (text) => rejection(inspect(engine, { kind: 'git', url: text }), 'INVALID_REQUEST')
  assert.match((await refusal('/plugin install a@tools')).message, /marketplace add/)
  assert.doesNotMatch((await refusal(`git clone ${url.replace('//', '//ada:plum@')}`)).message, /plum/)
  assert.deepEqual(server.requests, [])
})

test('the page of a folder or a file gives its ref and its plugin', async (t) => {
  const { url, commit, expectAll } = await start(t)
  const pages = ['tree/next/x', '-/tree/v2', `tree/${commit}`, 'src/v2', 'src/branch/next/x', 'src/tag/v2']
  const files = ['blob/v2/plugins/a/run.sh#L1', '-/blob/v2/plugins/a/.codex-plugin/plugin.json?ref_type=tags']
  const paths = [...pages.map((page) => `${page}/plugins/a`), ...files, 'src/v2/plugins/a/README.md']
  await expectAll(
    'a 2',
    paths.map((path) => `${url}/${path}`),
  )
  await expectAll('root 2', [`${url}/releases/tag/v2`, `${url}/commit/${commit}`, `${url}/-/tags/v2`])
})

test('the page of any file gives its plugin, also where files and folders share one form', async (t) => {
  const { url, expectAll } = await start(t)
  await expectAll('a 2', [`${url}/src/tag/v2/plugins/a/run.sh`, `${url}/src/v2/plugins/a/run.sh`])
})

test('the other pages of a self-hosted repository give that repository', async (t) => {
  const { url, expectAll } = await start(t)
  const pages = ['-/issues/3', 'issues/3', 'pull/3', 'commits/branch/main', 'raw/branch/main/README.md']
  await expectAll(
    'root 1',
    pages.map((page) => `${url}/${page}`),
  )
})

test('a page that could also be a repository in a group is not guessed at, and the error says what to paste', async (t) => {
  const { engine, url } = await start(t)
  const { message } = await rejection(inspect(engine, { kind: 'git', url: `${url}/releases` }), 'SOURCE_UNAVAILABLE')
  assert.match(message, /Clone button/)
})

test('a folder beside a page’s address is read from that page, or from the root', async (t) => {
  const { url, expectAll } = await start(t)
  await expectAll('a 2', [
    [`${url}/tree/next/x`, 'plugins/a'],
    [`${url}/tree/next/x/plugins`, 'a'],
    [`${url}/tree/next/x/plugins`, './plugins/a/'],
    [`${url}/tree/next/x/plugins/a`, 'plugins/a'],
  ])
})

test('an Azure DevOps address keeps its ref and folder', async (t) => {
  const { url, commit, expectAll } = await start(t, 'org/project/_git/tools')
  await expectAll(
    'a 2',
    ['GBnext%2Fx', 'GTv2', `GC${commit}`].map((ref) => `${url}?path=/plugins/a&version=${ref}`),
  )
})

test('a Bitbucket Data Center address keeps its ref and folder', async (t) => {
  const { server, expectAll } = await start(t, 'scm/KEY/tools')
  const page = `${server.origin}/projects/KEY/repos/tools`
  await expectAll('a 2', [`${page}/browse/plugins/a?at=refs%2Fheads%2Fnext%2Fx`])
})

for (const [host, name, page] of [
  ['Azure DevOps', 'org/project/_git/tools', 'org/project/_git/tools/commit'],
  ['Bitbucket Data Center', 'scm/KEY/tools', 'projects/KEY/repos/tools/commits'],
]) {
  test(`the page of a commit on ${host} gives that commit`, async (t) => {
    const { server, commit, expectAll } = await start(t, name)
    await expectAll('root 2', [`${server.origin}/${page}/${commit}`])
  })
}

test('under protocol 0, only the objects of the newest commit are fetched', async (t) => {
  const { engine, server, repository } = await start(t, 'acme/tools', { protocolV0: true })
  for (const version of '3456') repository.commit(pluginFiles({}, { version }))
  await inspect(engine, repository.source)
  const input = Buffer.from(server.requests.find(isPackRequest).body, 'latin1')
  const reply = await outputOf('git', ['upload-pack', '--stateless-rpc', repository.dir], { input })
  // A pack's header has its object count at byte 8. These are a commit, two trees and the manifest.
  assert.equal(reply.readUInt32BE(reply.indexOf('PACK') + 8), 4)
})

test('a root plugin says how many others its catalogue lists, and they can be reached', async (t) => {
  const { engine, repository } = await start(t)
  const root = { name: 'root', source: './' }
  const othersWith = async (plugins) => {
    repository.commit({ ...tree('1'), '.claude-plugin/marketplace.json': { name: 'shop', plugins } })
    return (await inspect(engine, repository.source)).otherPlugins
  }
  assert.equal(await othersWith([root]), undefined)
  assert.equal(await othersWith([root, { name: 'a', source: './plugins/a' }]), 1)
  const { source } = (await browse(engine, repository.source)).find(({ name }) => name === 'a')
  assert.equal((await inspect(engine, source)).package.name, 'a')
})

test('a repository in a group named `src` is not taken for a page', async (t) => {
  const { url, expectAll } = await start(t, 'org/team/src/tool')
  await expectAll('root 1', [url])
})

test("an SSH address's port is tried, and a failure says what to paste", async (t) => {
  const { engine, server, expectAll } = await start(t)
  const ssh = (name) => `ssh://git@127.0.0.1:${server.port}/${name}.git`
  await expectAll('root 1', [ssh('acme/tools')])
  const { message } = await rejection(inspect(engine, { kind: 'git', url: ssh('acme/other') }), 'SOURCE_UNAVAILABLE')
  assert.match(message, /guessed from an SSH one/)
})

test("a page of the folder `.agents/plugins` gives that folder, and its catalogue's page the root", async (t) => {
  const { url, repository, expectAll } = await start(t)
  repository.commit({
    ...tree('3'),
    ...under('.agents/plugins/inner', pluginFiles({}, { name: 'inner', version: '3' })),
  })
  await expectAll('inner 3', [`${url}/tree/main/.agents/plugins`])
  await expectAll('root 3', [`${url}/blob/main/.agents/plugins/marketplace.json`])
})
