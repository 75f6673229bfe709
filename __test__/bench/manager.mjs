import { closeBrowser } from '../support/browser.mjs'
import { directorySource, install, pluginFiles, STRICT, skillFile } from '../support/engine.mjs'
import { openManager } from '../support/manager.mjs'
import { count, median } from './measure.mjs'

/** Runs in the page: the time from an action until the element has been drawn again and laid out. */
async function timeInPage(action) {
  const element = document.querySelector('agent-plugins')
  const search = element.shadowRoot.querySelector('input[type=search]')
  await new Promise(requestAnimationFrame)
  const start = performance.now()
  if (action.type !== undefined) {
    search.value = action.type
    search.dispatchEvent(new Event('input'))
  } else element.requestUpdate()
  await element.updateComplete
  element.getBoundingClientRect()
  return performance.now() - start
}

export async function* manager(bench) {
  const total = bench.scaled(500, 120)
  const ui = await openManager(bench, { ...STRICT, bindingPath: bench.bindingPath })
  bench.after(closeBrowser)
  for (let number = 0; number < total; number++) {
    const manifest = { name: `plugin-${number}`, description: `Helps with the work of team ${number}.` }
    await install(ui.engine, directorySource(bench, pluginFiles({ 'skills/one/SKILL.md': skillFile('one') }, manifest)))
  }
  await ui.see(`100 of ${total}`)
  const samples = bench.samples(21)
  const measure = async (work, action, before) => {
    const times = []
    for (let round = 0; round < samples; round++) {
      await before?.()
      times.push(await ui.page.evaluate(timeInPage, action))
    }
    return { work, engine: median(times), samples, under: 50 }
  }
  const narrow = () => ui.page.evaluate(timeInPage, { type: 'plugin-77' })
  yield await measure(
    `Clear a search of ${count(total)} plugins in the manager, which draws a whole page`,
    { type: '' },
    narrow,
  )
  while ((await ui.button('Show more').count()) > 0) await ui.click('Show more')
  yield await measure(`Draw the manager again after an event, with all ${count(total)} plugins shown`, {})
}
