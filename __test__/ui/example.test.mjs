import assert from 'node:assert/strict'
import { audit, test } from '../support/browser.mjs'
import { install } from '../support/engine.mjs'
import { openExample } from '../support/example.mjs'
import { FIELD_NOTES } from './plugins.mjs'

test('the example’s playground shows the context, skills and tools of what the manager enables', async (t) => {
  const ui = await openExample(t)
  const region = (name) => ui.page.getByRole('region', { name })
  await ui.field('Prompt').fill('hello')
  await ui.click('Send')
  for (const name of ['Context', 'Skills', 'Tools']) await ui.see('None.', region(name))

  await install(ui.engine, FIELD_NOTES, { enable: false })
  await ui.click('Field Notes')
  await ui.click('Enable')
  await ui.badge('Running')
  await ui.field('Prompt').press('Enter')
  await ui.see('The field notebook holds 0 notes.', region('Context'))
  await ui.see('field-notes:take-notes', region('Skills'))
  await ui.see('add_note', region('Tools'))
  await ui.badge('Completed', ui.section('Recent hook activity'))
  await audit(ui.page, 'example')

  await ui.click('New session')
  await region('Context').waitFor({ state: 'hidden' })
  await ui.click('Send')
  await region('Context').waitFor()
  const starts = ui.events.filter(({ type, event }) => type === 'hook.finished' && event === 'SessionStart')
  assert.equal(starts.length, 2)
})
