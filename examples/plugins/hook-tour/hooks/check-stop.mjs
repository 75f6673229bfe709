import { text } from 'node:stream/consumers'

/** @type {{ stop_hook_active: boolean, last_assistant_message?: string }} */
const input = JSON.parse(await text(process.stdin))

// `stop_hook_active` is true once the agent has been made to go on, so checking it prevents a loop.
if (!input.stop_hook_active && /keep going/i.test(input.last_assistant_message ?? '')) {
  console.log(JSON.stringify({ decision: 'block', reason: 'Check your answer once more before you stop.' }))
}
