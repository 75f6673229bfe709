// Text from a plugin passes through here, so that what the user reads is what is there.
import { html, type TemplateResult } from 'lit'

/** Controls and direction overrides. Joiners and marks stay: emoji and many scripts need them. */
const HIDDEN_IN_PROSE = /((?![\n\r\t])[\p{Cc}\u2028-\u202e\u2066-\u2069])/gu
/** Anything that draws nothing, or that passes for a space without being one. */
const HIDDEN_IN_CODE = /((?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu

const codePoint = (char: string) => `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`

function reveal(text: string, hidden: RegExp, harmless = '') {
  return text.split(hidden).map((part, index) => {
    if (index % 2 === 0 || harmless.includes(part)) return part
    return html`<span class="unseen">${codePoint(part)}</span>${part === '\n' ? '\n' : ''}`
  })
}

/** A name or a description. */
export const prose = (text: string): TemplateResult => html`<bdi>${reveal(text, HIDDEN_IN_PROSE)}</bdi>`

/** `prose` for places that take only a string. */
export const plain = (text: string): string => text.replace(HIDDEN_IN_PROSE, (char) => `[${codePoint(char)}]`)

/** A command, path or address: every character is drawn, left to right. */
export const code = (text: string): TemplateResult => html`<code>${reveal(text, HIDDEN_IN_CODE)}</code>`

const QUOTED = /(?<=^|[\s(])`([^`]+)`(?=$|[\s.,:;)])/

/** A message from the engine, which puts names in backticks and may start with an error's code. */
export function sentence(text: string): TemplateResult {
  const parts = text.replace(/^[A-Z]+(_[A-Z]+)+: /, '').split(QUOTED)
  return html`<bdi class="sentence">${parts.map((part, index) => (index % 2 ? code(part) : reveal(part, HIDDEN_IN_PROSE)))}</bdi>`
}

/** `code` for a file's or a program's lines, where line ends and tabs are only layout. */
export const lines = (text: string): TemplateResult => html`<code>${reveal(text, HIDDEN_IN_CODE, '\n\t')}</code>`

/** Each in its own box, which shows where one argument ends and the next begins. */
export const words = (list: readonly string[]): TemplateResult =>
  html`<span class="words">${list.map((word) => html`${code(word)} `)}</span>`
