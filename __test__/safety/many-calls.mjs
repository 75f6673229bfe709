// A host that makes many tool calls at once, and prints the replies. Its arguments are its options, folder and count.
import { openEngine } from 'agent-plugin-engine'

const [options, cwd, count] = process.argv.slice(2)
const engine = await openEngine(JSON.parse(options))
const call = (_, n) => engine.sessions.beforeTool({ sessionId: 's', callId: `c${n}`, toolName: 'Bash', input: {}, cwd })
console.log(JSON.stringify(await Promise.all(Array.from({ length: Number(count) }, call))))
await engine.close()
