const systemMessage = [
  'Put one of these in a message to see a hook act:',
  '• "block this" blocks the prompt.',
  '• "fail this" makes a hook fail.',
  '• "keep going" makes the agent go on once.',
  '• "deny this", in the arguments of a tool, denies the call.',
].join('\n')
console.log(JSON.stringify({ systemMessage }))
