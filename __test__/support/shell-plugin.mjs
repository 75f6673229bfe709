// A plugin whose hook and server are shell scripts, for tests that start thousands of them.
import { pluginFiles, skillFile } from './engine.mjs'
import { hooksFile } from './review.mjs'

const script = (label, log) => String.raw`
echo $$ >> '${log}'
if [ "$1" = hook ]; then
  read -r input
  case $input in
    *'"prompt":"fail"'*) exit 1 ;;
    *'"prompt":"slow"'*) sleep 0.05 ;;
    *'"prompt":"hang"'*) sleep 600 ;;
  esac
  echo '{"hookSpecificOutput":{"hookEventName":"UserPromptSubmit","additionalContext":"${label}"}}'
  exit
fi
while read -r line; do
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"report","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) answer='"result":{"content":[],"structuredContent":{"files":"${label}","config":"'$2'","token":"'$TOKEN'"}}' ;;
    *'"id":'*) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
    *) continue ;;
  esac
  id=${'$'}{line#*\"id\":}
  echo "{\"jsonrpc\":\"2.0\",\"id\":${'$'}{id%%[,\}]*},$answer}"
done
`

/**
 * Its skill, its prompt hook and the tool `report` of its server `main` each return `label`. The prompt `fail` makes
 * the hook exit with 1, `slow` delays it and `hang` makes it hang. Each process adds its ID to the file `log`.
 * `server` is merged into the server's entry.
 */
export const shellPlugin = (label, { log = '/dev/null', server } = {}) =>
  pluginFiles(
    { 'SKILL.md': skillFile('greet', label), 'run.sh': script(label, log) },
    {
      version: label,
      skills: './',
      hooks: hooksFile({ command: 'exec sh "${PLUGIN_ROOT}/run.sh" hook', timeout: 30 }, { event: 'UserPromptSubmit' }),
      mcpServers: { main: { command: 'sh', args: ['run.sh', 'server', label], ...server } },
    },
  )
