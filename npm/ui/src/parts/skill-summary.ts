import { html, nothing } from 'lit'
import type { Prompt, Skill } from '../../../../index.js'
import type { Manager } from '../state/manager.js'
import { skillSwitch } from '../state/selection.js'
import type { FileOwner } from '../state/steps.js'
import { prose } from '../text.js'
import { badge, button } from './controls.js'

function fileOf(item: Skill | Prompt): { path: string; content?: string } {
  if ('kind' in item) return { path: item.path, content: item.content }
  return { path: item.path === '.' ? 'SKILL.md' : `${item.path}/SKILL.md` }
}

export function skillSummary({ t, steps }: Manager, owner: FileOwner, item: Skill | Prompt) {
  const { name } = item
  const read = () => steps.push({ name: 'file', owner, title: name, ...fileOf(item) })
  return html`<div>
    <p class="line">
      <span class="strong">${prose(name)}</span>
      ${'kind' in item ? badge('neutral', t(`prompt.${item.kind}`)) : nothing}
      ${button(t('files.read'), read, { look: 'link', label: t('files.readNamed', { name }), key: skillSwitch(item) })}
    </p>
    <p class="muted">${prose(item.description)}</p>
  </div>`
}
