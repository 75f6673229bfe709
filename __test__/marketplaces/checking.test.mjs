import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { ALL, directorySource, executable, install, link, rejection } from '../support/engine.mjs'
import { isPackRequest } from '../support/git.mjs'
import { NEEDS_PYTHON } from '../support/needs.mjs'
import { foldersIn, hooksFile, names, reviewUpdate, under } from '../support/review.mjs'
import { update } from '../support/revisions.mjs'
import { runSql } from '../support/stored.mjs'
import { catalogue, plugin, SERVERS, shop, skills, startShop } from './support.mjs'

const discoveries = ({ requests }) => requests.filter(({ method }) => method === 'GET').length

for (const [kind, options] of Object.entries(SERVERS)) {
  describe(`from ${kind}`, () => {
    test('a plugin from a marketplace sees only its own update, and takes it with its switches kept', async (t) => {
      const app = await startShop(t, options)
      const files = (labels) => ({ ...shop(labels), ...under('plugins/alpha', skills('risky')) })
      const repository = app.server.repository('acme/shop', files({ alpha: 'one', beta: 'one' }))
      await app.add(repository.source)
      const alpha = await app.install('alpha', { selection: { ...ALL, off: ['skill:risky'] } })
      await app.install('beta')
      repository.commit(files({ alpha: 'one', beta: 'two' }))
      assert.deepEqual(await app.check(), ['current', 'available'])
      repository.commit(files({ alpha: 'two', beta: 'one' }))
      assert.deepEqual([await app.check(), await app.label(alpha)], [['available', 'current'], 'one'])

      const { userPlugin } = await update(app.engine, alpha)
      assert.deepEqual([userPlugin.selection.off, await app.label(alpha)], [['skill:risky'], 'two'])
      assert.deepEqual(names((await app.engine.skills.list()).skills), ['greet', 'greet'])
      assert.deepEqual([await app.check(), (await app.list()).entries[0].installedAs], [['current', 'current'], alpha])
    })

    test('a check asks a repository once, whatever the refs and spellings, and stages nothing', async (t) => {
      const app = await startShop(t, options)
      const repository = app.server.repository('acme/shop', shop({ a: 'one', b: 'one', c: 'one' }))
      repository.branch('next')
      repository.tag('v1', { annotated: true })
      const sources = { a: { url: repository.url.replace(/\.git$/, '') }, b: { ref: 'next' }, c: { ref: 'v1' } }
      for (const [name, fields] of Object.entries(sources))
        await install(app.engine, { ...repository.source, subdirectory: `plugins/${name}`, ...fields })
      app.server.reset()
      app.events.length = 0
      assert.deepEqual(await app.check(), ['current', 'current', 'current'])
      assert.deepEqual([discoveries(app.server), app.server.requests.some(isPackRequest)], [1, false])
      assert.ok(app.server.requests.length <= 2)

      repository.commit(shop({ a: 'one', b: 'two', c: 'two' }))
      repository.commit(shop({ a: 'two', b: 'two', c: 'two' }), { branch: 'next' })
      app.server.reset()
      assert.deepEqual([await app.check(), discoveries(app.server)], [['current', 'available', 'current'], 1])
      assert.deepEqual([foldersIn(app.dataDir, 'staging'), app.events.filter(({ type }) => type !== 'log')], [[], []])
    })

    test('a revision that an earlier release stored is compared by its own folder too', NEEDS_PYTHON, async (t) => {
      const app = await startShop(t, options)
      const repository = app.server.repository('acme/shop', shop({ alpha: 'one', beta: 'one' }))
      for (const name of ['alpha', 'beta'])
        await install(app.engine, { ...repository.source, subdirectory: `plugins/${name}` })
      await app.restart(() => runSql(app.dataDir, 'DELETE FROM revision_notes'))
      assert.deepEqual(await app.check(), ['current', 'current'])
      repository.commit(shop({ alpha: 'one', beta: 'two' }))
      assert.deepEqual(await app.check(), ['current', 'available'])
    })

    test('the target of a copied link is part of the package', async (t) => {
      const app = await startShop(t, options, { compatibility: { copyLinks: true } })
      const files = {
        ...under('p', plugin('p', 'one', { 'note.txt': link('../shared/note.txt'), lib: link('../shared/lib') })),
        'shared/note.txt': 'one',
        'shared/lib/deep.txt': link('../deep.txt'),
        'shared/deep.txt': 'one',
      }
      const repository = app.server.repository('acme/linked', files)
      await install(app.engine, { ...repository.source, subdirectory: 'p' })
      const changes = {
        'other.txt': 'current',
        'note.txt': 'available',
        'lib/new.txt': 'available',
        'deep.txt': 'available',
      }
      for (const [file, status] of Object.entries(changes)) {
        repository.commit({ ...files, [`shared/${file}`]: 'two' })
        assert.deepEqual(await app.check(), [status], file)
      }
    })
  })
}

test('a link on the way to a copied file is part of the package', async (t) => {
  const app = await startShop(t, {}, { compatibility: { copyLinks: true } })
  const files = {
    ...under('p', plugin('p', link('../latest/label.txt'))),
    'v1/label.txt': 'one',
    'v2/label.txt': 'two',
  }
  const repository = app.server.repository('acme/linked', { ...files, latest: link('v1') })
  const { id } = await install(app.engine, { ...repository.source, subdirectory: 'p' })
  repository.commit({ ...files, latest: link('v2') })
  assert.equal((await reviewUpdate(app.engine, id)).changes.unchanged, false)
  assert.deepEqual(await app.check(), ['available'])
})

test("a change to only a hook's script, or to its mode, is an update that waits for a review", async (t) => {
  const app = await startShop(t)
  const files = (script) =>
    plugin('p', 'one', { 'hooks/hooks.json': hooksFile({ command: 'sh run.sh' }), 'run.sh': script })
  const repository = app.server.repository('acme/p', files('true'))
  const { id } = await install(app.engine, repository.source)
  const before = await app.status(id)
  await app.engine.sessions.beginTurn({ sessionId: 's' })
  for (const script of ['false', executable('true')]) {
    repository.commit(files(script))
    assert.deepEqual([await app.check(), await app.status(id)], [['available'], before])
  }
})

test("a catalogue entry that stands in for the manifest is part of the package, and its neighbour's is not", async (t) => {
  const app = await startShop(t)
  const entry = (name, version) => ({ name, version, source: `./${name}`, strict: false })
  const files = (version) => ({
    ...catalogue(entry('a', '1.0.0'), entry('b', version)),
    ...under('a', skills('one')),
    ...under('b', skills('two')),
  })
  const repository = app.server.repository('acme/shop', files('1.0.0'))
  await app.add(repository.source)
  const ids = [await app.install('a'), await app.install('b')]
  repository.commit(files('2.0.0'))
  assert.deepEqual(await app.check(), ['current', 'available'])
  assert.deepEqual([(await update(app.engine, ids[1])).version, await app.check()], ['2.0.0', ['current', 'current']])
})

test('a plugin that cannot be checked says why, and the others are still checked', async (t) => {
  const app = await startShop(t)
  const repository = app.server.repository('acme/shop', shop({ a: 'one', b: 'one', c: 'one' }))
  repository.branch('brief')
  const from = (name, ref) => ({ ...repository.source, subdirectory: `plugins/${name}`, ref })
  const down = app.server.repository('acme/down', plugin('down')).source
  const ids = []
  for (const source of [from('a'), from('b'), from('c', 'brief'), down, directorySource(t, plugin('local'))])
    ids.push((await install(app.engine, source)).id)
  repository.commit(shop({ a: 'two' }))
  repository.git(['branch', '-D', 'brief'])
  app.server.intercept(
    ({ url }) => url.includes('/down'),
    (_request, response) => response.writeHead(503).end(),
  )
  const unreachable = 'unknown SOURCE_UNAVAILABLE'
  assert.deepEqual(await app.check(), ['available', 'unknown PACKAGE_NOT_FOUND', unreachable, unreachable, 'unknown'])

  app.server.reset()
  assert.deepEqual([await app.check([]), await app.check([ids[4]]), app.server.requests], [[], ['unknown'], []])
  await app.engine.plugins.uninstallUser({ pluginId: ids[4] })
  await rejection(app.check([ids[4]]), 'NOT_FOUND')
})
