import fs from 'node:fs'
import path from 'node:path'

/** One note a line, in the plugin's data folder, which the hooks and the server share and updates keep. */
export class Notebook {
  #file

  /** @param {string | undefined} folder */
  constructor(folder) {
    if (!folder) throw new Error('The host gave no data folder.')
    this.#file = path.join(folder, 'notes.txt')
  }

  /** @returns {string[]} Newest first. */
  notes() {
    if (!fs.existsSync(this.#file)) return []
    return fs.readFileSync(this.#file, 'utf8').split('\n').filter(Boolean).reverse()
  }

  /** @param {string} note */
  add(note) {
    fs.appendFileSync(this.#file, `${note.trim().replace(/\s+/g, ' ')}\n`)
  }

  /**
   * The notes that share the most words with `query`.
   * @param {string} query
   * @param {number} limit
   */
  search(query, limit) {
    const wanted = keywords(query)
    return this.notes()
      .map((note) => ({ note, score: [...keywords(note)].filter((word) => wanted.has(word)).length }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, limit)
      .map(({ note }) => note)
  }
}

const COMMON = new Set('and are can does for from how that the this what when which with you'.split(' '))

/** @param {string} text */
function keywords(text) {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? []
  return new Set(words.filter((word) => !COMMON.has(word)))
}
