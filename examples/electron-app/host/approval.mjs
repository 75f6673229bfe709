// A page is never trusted to give consent, so the main process asks about each tool call in a native dialog.

/** @import { ApprovalRequest } from 'agent-plugin-engine/agent' */
/** @import { ConfirmContext, ConfirmOptions } from 'agent-plugin-engine/electron' */

/**
 * Escapes the characters with which a text could hide or reorder what the dialog shows.
 * @param {string} text
 */
function escapeInvisible(text) {
  return text.replace(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`)
}

/**
 * This uses the bridge's own dialog, because that shows a long input in parts and makes Cancel the default.
 * @param {typeof import('agent-plugin-engine/electron').createConfirm} createConfirm
 * @param {ConfirmOptions} options
 * @returns {(call: ApprovalRequest, context: ConfirmContext) => Promise<boolean>}
 */
export function createApprove(createConfirm, options) {
  // The action only chooses the label of the button that agrees.
  const confirm = createConfirm({ ...options, labels: { enable: 'Run tool' } })
  return ({ name, input, reason }, context) => {
    const lines = ['Arguments:', JSON.stringify(input, null, 2)]
    if (reason) lines.push('', `A hook says: ${JSON.stringify(reason)}`)
    const message = escapeInvisible(`Run the tool ${name}?`)
    return confirm({ action: 'enable', message, detail: escapeInvisible(lines.join('\n')) }, context)
  }
}
