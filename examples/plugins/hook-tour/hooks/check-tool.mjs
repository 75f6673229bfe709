import { text } from 'node:stream/consumers'

/** @type {{ tool_input: unknown }} */
const input = JSON.parse(await text(process.stdin))

if (/deny this/i.test(JSON.stringify(input.tool_input))) {
  const hookSpecificOutput = {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: 'The arguments have the words "deny this".',
  }
  console.log(JSON.stringify({ hookSpecificOutput }))
}
