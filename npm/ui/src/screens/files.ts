// Shows the files of an installed plugin or a prepared package, as text only.
import { html, nothing } from 'lit'
import type { PackageFileInfo, ReadFileReply } from '../../../../index.js'
import { badge, button, stepHead } from '../parts/controls.js'
import { icon } from '../parts/icons.js'
import { searchable } from '../parts/lists.js'
import { loaded, notice } from '../parts/notice.js'
import { toFailure } from '../state/failure.js'
import type { Manager } from '../state/manager.js'
import type { FileStep, FilesStep } from '../state/steps.js'
import { code, lines, prose } from '../text.js'

const CHARACTERS_IN_A_PAGE = 50_000

export function filesScreen(ui: Manager, { owner, packageName }: FilesStep) {
  const { t, locale } = ui
  const row = ({ path, size, executable }: PackageFileInfo) =>
    html`<li class="file-row linked">
      ${icon('file')}
      <button type="button" class="opener grow" data-key=${path} @click=${() => ui.steps.push({ name: 'file', owner, path })}>
        ${code(path)}
      </button>
      ${executable ? badge('warning', t('files.executable')) : nothing}
      <span class="muted small">${locale.bytes(size)}</span>
    </li>`
  const list = (files: readonly PackageFileInfo[]) => html`<ul class="card rows">${files.map(row)}</ul>`
  const draw = ({ files = [] }: ReadFileReply) =>
    files.length > 0 ? searchable(ui, files, ({ path }) => path, list, 'files.filter') : notice('info', t('files.none'))
  const listed = ui.resource('files', () => ui.api.invoke('plugins.readFile', owner))
  return html`${stepHead(ui, t('files.title', { name: packageName }), t('files.intro'))} ${loaded(ui, 'files', listed, draw)}`
}

type Shown = { content: string } | { omitted: 'binary' | 'tooLarge' }

async function read({ api }: Manager, { owner, path, content }: FileStep): Promise<Shown> {
  try {
    const text = content ?? (await api.invoke('plugins.readFile', { ...owner, path })).content ?? ''
    return { content: text.replaceAll('\r\n', '\n') }
  } catch (error) {
    const { code } = toFailure(error)
    if (code === 'INVALID_REQUEST') return { omitted: 'binary' }
    if (code === 'LIMIT_EXCEEDED') return { omitted: 'tooLarge' }
    throw error
  }
}

export function fileScreen(ui: Manager, step: FileStep) {
  const { t } = ui
  const { path, title = path.slice(path.lastIndexOf('/') + 1) } = step
  const draw = (shown: Shown) => {
    if ('omitted' in shown) return notice('info', t(`files.${shown.omitted}`))
    return shown.content === ''
      ? notice('info', t('files.empty'))
      : fileText(ui, shown.content, /\.(mdc?|txt)$/i.test(path))
  }
  const text = ui.resource('file', () => read(ui, step))
  return html`${stepHead(ui, prose(title), code(path))} ${loaded(ui, 'file', text, draw)}`
}

/** Each page ends at a line's end if it can, so that no character is cut in two. */
function fileText(ui: Manager, content: string, isProse: boolean) {
  const { pages } = ui.screen
  const count = pages.get('text') ?? 1
  const limit = count * CHARACTERS_IN_A_PAGE
  const lineEnd = content.indexOf('\n', limit)
  const end = lineEnd >= 0 && lineEnd < limit + CHARACTERS_IN_A_PAGE ? lineEnd + 1 : limit
  const showMore = () => {
    pages.set('text', count + 1)
    ui.changed()
  }
  const rest = html`<div class="buttons pager">
    ${button(ui.t('list.showMore'), showMore)}<p class="muted small">${ui.t('files.cut')}</p>
  </div>`
  return html`<p class="output file-text ${isProse ? 'prose' : ''}">${lines(content.slice(0, end))}</p>
    ${end < content.length ? rest : nothing}`
}
