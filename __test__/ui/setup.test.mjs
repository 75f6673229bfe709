import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { audit, test } from '../support/browser.mjs'
import { directorySource, install, until } from '../support/engine.mjs'
import { bundleManifest, bundleSource } from '../support/imports.mjs'
import { openManager } from '../support/manager.mjs'
import { dialectFiles, foldersIn, hooksFile } from '../support/review.mjs'
import { showInstalled, tracker } from './plugins.mjs'

const USER_CONFIG = {
  token: { type: 'string', title: 'Token', sensitive: true, required: true },
  host: { type: 'string', title: 'Host', required: true },
  team: { type: 'string', title: 'Team' },
  pin: { type: 'string', title: 'PIN', sensitive: true },
  limit: { type: 'number', title: 'Limit', min: 1, max: 10 },
  verbose: { type: 'boolean', title: 'Verbose' },
  folders: { type: 'directory', title: 'Folders', multiple: true },
}

/** A disabled plugin whose server has a value of each kind, with its two required ones saved. */
async function withSavedSetup(t) {
  const ui = await openManager(t)
  const env = Object.fromEntries(
    Object.keys(USER_CONFIG).map((name) => [name.toUpperCase(), `\${user_config.${name}}`]),
  )
  const server = {
    type: 'node',
    entry_point: 'server/relay.cjs',
    mcp_config: { command: 'node', args: ['--version'], env },
  }
  const source = bundleSource(t, bundleManifest(server, { user_config: USER_CONFIG }))
  const { id } = await showInstalled(t, ui, source, { enable: false })
  const save = async () => {
    await ui.click('Save')
    await ui.see('Saved.', ui.page.locator('.message'))
  }
  /** Each saved value, or `true` for a secret. */
  const saved = async () => {
    const { variables } = (await ui.engine.mcp.getServer({ serverName: `${id}.notes` })).server
    return Object.fromEntries(variables.filter(({ saved }) => saved).map(({ name, value }) => [name, value ?? true]))
  }
  await ui.field('Token').fill('first-token')
  await ui.field('Host').fill('notes.example')
  await save()
  return { ui, save, saved, placeholder: (label) => ui.field(label).getAttribute('placeholder') }
}

test('values that are no secrets are shown, each in a field of its type, and optional ones can be cleared', async (t) => {
  const { ui, save, saved, placeholder } = await withSavedSetup(t)
  await ui.field('Team (optional)').fill('blue')
  await ui.field('PIN (optional)').fill('8642')
  await ui.field('Limit (optional)').fill('5')
  await ui.field('Verbose (optional)').selectOption('No')
  await ui.field('Folders (optional)').fill(' /one \n\n/two\n')
  await save()
  const required = { token: true, host: 'notes.example' }
  assert.deepEqual(await saved(), {
    ...required,
    team: 'blue',
    pin: true,
    limit: '5',
    verbose: 'false',
    folders: '/one\n/two',
  })

  await ui.click('All plugins')
  await ui.click('notes')
  await ui.expand('Setup')
  const labels = ['Token', 'Host', 'Team (optional)', 'PIN (optional)', 'Verbose (optional)']
  const shown = await Promise.all(labels.map((label) => ui.field(label).inputValue()))
  assert.deepEqual(shown, ['', 'notes.example', 'blue', '', 'false'])
  await ui.click('Save')
  await ui.see('You have changed nothing')

  await ui.field('Team (optional)').fill('')
  await ui.field('Verbose (optional)').selectOption('')
  await ui.click('Remove: PIN')
  for (const label of ['Team (optional)', 'PIN (optional)'])
    assert.equal(await placeholder(label), 'Saving will remove it.')
  await audit(ui.page, 'typed-setup')
  await save()
  assert.deepEqual(await saved(), { ...required, limit: '5', folders: '/one\n/two' })
  assert.equal(await placeholder('PIN (optional)'), '')
})

test('the form promises to keep a secret only while saving would keep it', async (t) => {
  const { ui, save, saved, placeholder } = await withSavedSetup(t)
  await ui.field('Team (optional)').fill('blue')
  assert.equal(await placeholder('Token'), 'Saved. Leave it empty to keep it.')

  await ui.field('Host').fill('other.example')
  await ui.see('Saving will remove the saved Token.')
  assert.equal(await placeholder('Token'), 'Enter it again, or saving will remove it.')
  await audit(ui.page, 'setup-loses')
  await ui.field('Token').fill('second-token')
  await ui.page.getByText('Saving will remove the saved').waitFor({ state: 'detached' })
  await save()
  assert.deepEqual(await saved(), { token: true, host: 'other.example', team: 'blue' })

  await ui.field('Host').fill('third.example')
  await ui.see('Saving will remove the saved Token.')
  await save()
  assert.deepEqual([await saved(), await placeholder('Token')], [{ host: 'third.example', team: 'blue' }, ''])
})

test('“Saved.” goes as soon as a field is edited again, and a secret can be shown while it is typed', async (t) => {
  const { ui } = await withSavedSetup(t)
  await ui.field('Token').pressSequentially('ab')
  await ui.page.locator('.message').waitFor({ state: 'detached' })
  await ui.click('Show: Token')
  await ui.button('Hide: Token').waitFor()
  assert.deepEqual([await ui.field('Token').getAttribute('type'), await ui.field('Token').inputValue()], ['text', 'ab'])
})

test('a pasted key keeps its line breaks, and a pasted token loses the white space around it', async (t) => {
  const ui = await openManager(t)
  await showInstalled(t, ui)
  const received = () => {
    const file = path.join(foldersIn(ui.dataDir, 'data')[0] ?? ui.dataDir, 'token')
    return fs.existsSync(file) && fs.readFileSync(file, 'utf8')
  }
  const pem = '-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\nYXQgYWxs\n-----END PRIVATE KEY-----\n'
  for (const [pasted, expected] of [
    [' a-token \n', 'a-token'],
    [pem.replaceAll('\n', '\r\n'), pem],
  ]) {
    await ui.paste('TRACKER_TOKEN', pasted)
    await ui.button('Show: TRACKER_TOKEN').waitFor()
    const look = await ui
      .field('TRACKER_TOKEN')
      .evaluate((field) => [getComputedStyle(field).webkitTextSecurity, field.matches(':focus')])
    assert.deepEqual(look, ['disc', true])
    await audit(ui.page, 'pasted-key')
    await ui.click('Save')
    await ui.see('Saved.', ui.page.locator('.message'))
    await until(() => received() === expected, `the server to get ${JSON.stringify(expected)}`)
  }
})

test('the settings of hooks are saved and removed in the same way', async (t) => {
  const ui = await openManager(t)
  const userConfig = {
    key: { type: 'string', title: 'Key', sensitive: true, required: true },
    team: { type: 'string', title: 'Team' },
  }
  await showInstalled(
    t,
    ui,
    dialectFiles('claude', { 'hooks/hooks.json': hooksFile({ command: 'true' }) }, { userConfig }),
  )
  await ui.badge('Needs setup')
  await ui.field('Key').fill('a-key')
  await ui.field('Team (optional)').fill(' Blue ')
  await ui.click('Save')
  await ui.badge('Enabled')
  await ui.see('Saved.', ui.page.locator('.message'))
  const shown = [await ui.field('Key').inputValue(), await ui.field('Team (optional)').inputValue()]
  assert.deepEqual([shown, ui.asked], [['', 'Blue'], ['configure-hooks']])
  await ui.click('Remove: Key')
  await ui.click('Save')
  await ui.badge('Needs setup')
})

test('a save that ends after the user has opened another plugin says nothing in that plugin’s form', async (t) => {
  const ui = await openManager(t)
  await install(ui.engine, directorySource(t, tracker({}, { name: 'other', interface: { displayName: 'Other' } })))
  await showInstalled(t, ui)
  const answer = new Promise((resolve) => Object.assign(ui, { agree: () => resolve(true) }))
  ui.answer = () => answer
  await ui.field('TRACKER_TOKEN').fill('token')
  await ui.click('Save')
  await ui.click('All plugins')
  await ui.click('Other')
  await ui.field('TRACKER_TOKEN').waitFor()
  ui.agree()
  await ui.page.locator('.offscreen[role=status]').getByText('Saved.').waitFor({ state: 'attached' })
  assert.equal(await ui.page.locator('.message').count(), 0)
})
