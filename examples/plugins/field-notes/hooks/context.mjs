import { text } from 'node:stream/consumers'
import { Notebook } from '../lib/notebook.mjs'

const notebook = new Notebook(process.env.PLUGIN_DATA)

function sessionContext() {
  const count = notebook.notes().length
  return `The field notebook holds ${count} ${count === 1 ? 'note' : 'notes'}. Save lasting facts with add_note.`
}

/** @param {string} prompt */
function promptContext(prompt) {
  const related = notebook.search(prompt, 3)
  return related.length === 0 ? '' : ['Related field notes:', ...related.map((note) => `- ${note}`)].join('\n')
}

/** @type {{ hook_event_name: string, prompt?: string }} */
const input = JSON.parse(await text(process.stdin))
const hookEventName = input.hook_event_name
const additionalContext = hookEventName === 'SessionStart' ? sessionContext() : promptContext(input.prompt ?? '')
if (additionalContext) console.log(JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext } }))
