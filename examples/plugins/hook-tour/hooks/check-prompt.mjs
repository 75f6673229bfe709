import { text } from 'node:stream/consumers'

/** @type {{ prompt: string }} */
const { prompt } = JSON.parse(await text(process.stdin))

if (/block this/i.test(prompt)) {
  console.log(JSON.stringify({ decision: 'block', reason: 'The prompt has the words "block this".' }))
} else if (/fail this/i.test(prompt)) {
  // Exit code 2 would refuse the prompt. Any other code but 0 is a failure, after which the turn goes on.
  console.error('This hook failed on purpose, because the prompt has the words "fail this".')
  process.exitCode = 1
}
