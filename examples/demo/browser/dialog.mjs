// A modal dialog in the page, which stands in for Electron's native message box.

/** @import { MessageBox, MessageBoxAnswer } from '../messages.js' */

import { element } from '../../electron-app/renderer/dom.mjs'

const STAND_IN = "Demo only: this stands in for the app's own native dialog."

let lastId = 0

/**
 * @param {MessageBox} box
 * @param {{ signal?: AbortSignal, note?: string }} [options]
 * @returns {Promise<MessageBoxAnswer>}
 */
export function showMessageBox({ message, detail = '', buttons = ['Close'], checkboxLabel }, options = {}) {
  const { signal, note = STAND_IN } = options
  const id = `demo-dialog-${++lastId}`
  const noteLine = Object.assign(element('p', 'note', note), { id: `${id}-note` })
  const title = Object.assign(element('h2', '', message), { id: `${id}-title` })
  // A long text scrolls, so the keyboard must be able to reach it.
  const body = Object.assign(element('p', 'detail', detail), { id: `${id}-detail`, tabIndex: 0 })
  const checkbox = Object.assign(element('input', ''), { type: 'checkbox' })
  const actions = buttons.map((label, index) => {
    // The page chooses when this opens, so a key that the user was about to press must cancel.
    const button = Object.assign(element('button', '', label), { type: 'button', autofocus: index === 0 })
    button.addEventListener('click', () => dialog.close(String(index)))
    return button
  })

  const dialog = element('dialog', 'demo-dialog', noteLine, title, body)
  if (checkboxLabel) dialog.append(element('label', '', checkbox, checkboxLabel))
  dialog.append(element('div', 'actions', ...actions))
  dialog.setAttribute('role', 'alertdialog')
  dialog.setAttribute('aria-labelledby', title.id)
  dialog.setAttribute('aria-describedby', `${noteLine.id} ${body.id}`)
  document.body.append(dialog)
  dialog.showModal()
  signal?.addEventListener('abort', () => dialog.close())

  return new Promise((resolve) => {
    dialog.addEventListener('close', () => {
      dialog.remove()
      // Escape leaves `returnValue` empty, which is the first button's number.
      resolve({ response: Number(dialog.returnValue), checkboxChecked: checkbox.checked })
    })
  })
}
