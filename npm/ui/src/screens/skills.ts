import { html, nothing } from 'lit'
import { keyed } from 'lit/directives/keyed.js'
import type { Plugin, Prompt, Skill } from '../../../../index.js'
import { button, disclosure, submitted } from '../parts/controls.js'
import { someRows } from '../parts/lists.js'
import { messageAt } from '../parts/notice.js'
import { skillSummary } from '../parts/skill-summary.js'
import { componentStatus, skillLabel, switchRow } from '../parts/switches.js'
import { succeeded } from '../state/failure.js'
import type { Manager } from '../state/manager.js'
import { skillSwitch } from '../state/selection.js'
import { prose } from '../text.js'

export function skillRows(ui: Manager, plugin: Plugin, isOffered: boolean) {
  const { skills, prompts } = plugin.userPlugin.package
  const row = (item: Skill | Prompt) => {
    const [name, label] = [skillSwitch(item), skillLabel(ui, item)]
    const summary = skillSummary(ui, { pluginId: plugin.id }, item)
    return html`${switchRow(ui, plugin, { name, label, isOffered }, summary)}
      ${isOffered ? componentStatus(ui, plugin, name) : nothing}
      ${'kind' in item || !isOffered ? nothing : assignment(ui, plugin, item)}`
  }
  return someRows(ui, 'skills', [...skills, ...prompts], row)
}

function assignment(ui: Manager, plugin: Plugin, { name }: Skill) {
  const { t } = ui
  const { assignments } = plugin.userPlugin
  const assigned = Object.hasOwn(assignments, name) ? assignments[name] : undefined
  if (ui.agents.length === 0 && !assigned) return nothing
  // An agent that the host no longer lists stays visible, so that saving does not silently unassign it.
  const unlisted = assigned?.filter((id) => !ui.agents.some((agent) => agent.id === id)) ?? []
  const agents = [...ui.agents, ...unlisted.map((id) => ({ id, name: id }))]
  const key = `assign/${plugin.id}/${name}`

  const save = (form: HTMLFormElement) => {
    const data = new FormData(form)
    const agentIds = data.get('scope') === 'all' ? null : data.getAll('agent').map(String)
    return ui.run(key, key, async () => {
      await succeeded(ui.api.invoke('skills.assign', { pluginId: plugin.id, name, agentIds }))
      ui.screen.expanded.set(key, false)
      ui.announce(t('done.saved'))
    })
  }
  const selectSomeScope = (event: Event) => {
    const some = (event.target as HTMLInputElement).form?.querySelector<HTMLInputElement>('[name=scope][value=some]')
    if (some) some.checked = true
  }
  const scope = (value: 'all' | 'some', checked: boolean) =>
    html`<label class="option"><input type="radio" name="scope" value=${value} ?checked=${checked} />${t(`assign.${value}`)}</label>`
  const option = (agent: (typeof agents)[number]) =>
    html`<label class="option">
      <input type="checkbox" name="agent" value=${agent.id} ?checked=${assigned?.includes(agent.id)} @change=${selectSomeScope} />
      ${prose(agent.name)}
    </label>`
  const form = () =>
    html`<form class="stack" @submit=${submitted(save)}>
      <fieldset>
        <legend class="offscreen">${t('assign.legend', { name })}</legend>
        ${scope('all', !assigned)} ${scope('some', Boolean(assigned))}
        <div class="options">${keyed(JSON.stringify(agents), agents.map(option))}</div>
      </fieldset>
      <div class="buttons">${button(t('action.save'), undefined, { look: 'primary', busy: ui.isBusy(key) })}</div>
    </form>`

  const names = agents.filter(({ id }) => assigned?.includes(id)).map((agent) => agent.name)
  let users = t('assign.all')
  if (assigned) users = names.length > 0 ? ui.locale.list(names) : t('assign.none')
  return html`${disclosure(ui, key, t('assign.summary', { agents: users }), form)} ${messageAt(ui, key)}`
}
