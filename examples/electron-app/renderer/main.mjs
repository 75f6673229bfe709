/** @import {} from '../playground.js' */

// This import, and the tag in index.html, are all that the plugin manager needs. The rest is the playground.
import 'agent-plugin-engine/ui'

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector))

const prompt = /** @type {HTMLTextAreaElement} */ (find('#prompt'))
const status = find('#status')
let busy = false

/**
 * Everything here comes from plugins, so it is only ever set as text.
 * @param {string} tag
 * @param {string} textContent
 */
const element = (tag, textContent = '') => Object.assign(document.createElement(tag), { textContent })

/**
 * @param {string} selector
 * @param {[name: string, text?: string][]} entries
 */
function show(selector, entries) {
  const list = element('dl')
  for (const [name, text] of entries) list.append(element('dt', name), element('dd', text))
  find(selector).replaceChildren(entries.length > 0 ? list : element('p', 'None.'))
}

/** @param {() => Promise<string>} work Resolves to what the status line then says. */
async function run(work) {
  if (busy) return
  busy = true
  status.textContent = 'Working…'
  status.textContent = await work().catch((error) => `That did not work: ${error.message}`)
  busy = false
}

async function send() {
  const { context, skills, tools } = await window.playground.send(prompt.value)
  show(
    '#context',
    context.map(({ plugin, content }) => [plugin, content]),
  )
  show(
    '#skills',
    skills.map(({ qualifiedName, description }) => [qualifiedName, description]),
  )
  show(
    '#tools',
    tools.map(({ alias, description }) => [alias, description]),
  )
  find('#reply').hidden = false
  return 'The model would get the following.'
}

async function reset() {
  await window.playground.reset()
  find('#reply').hidden = true
  return 'The next prompt starts a new session.'
}

find('form').addEventListener('submit', (event) => {
  event.preventDefault()
  run(send)
})
find('#reset-session').addEventListener('click', () => run(reset))
prompt.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
  event.preventDefault()
  prompt.form?.requestSubmit()
})
window.agentPlugins.onEvent((event) => {
  if (busy && event.type === 'hook.started' && event.statusMessage) status.textContent = event.statusMessage
})
