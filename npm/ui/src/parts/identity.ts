// Shows a package's name, icon and publisher, and the source that it came from.
import { html, nothing } from 'lit'
import type { Package, Plugin, Prepared, Source } from '../../../../index.js'
import type { Manager } from '../state/manager.js'
import { code, plain, prose } from '../text.js'
import { badge, facts, section, title } from './controls.js'

const HUES = 6

export function monogram(name: string) {
  const hue = [...name].reduce((sum, char) => sum + char.charCodeAt(0), 0) % HUES
  const letter = /[\p{L}\p{N}]/u.exec(name)?.[0].toUpperCase() ?? '?'
  return html`<span class="avatar hue-${hue}" aria-hidden="true">${letter}</span>`
}

export function avatar(ui: Manager, owner: Plugin | Prepared) {
  const image = ui.store.icon(owner)
  if (!image) return monogram(ui.nameOf(owner))
  return html`<img class="avatar" src=${image} alt="" @error=${() => ui.store.dropIcon(image)} />`
}

export function byline(ui: Manager, { version, publisher }: Package) {
  const parts = [version !== 'unversioned' && plain(version), publisher && ui.t('plugin.by', { publisher })]
  return dotted(parts)
}

/** Puts short facts on one line, separated by dots. Empty ones are left out. */
export const dotted = (parts: readonly unknown[]) =>
  html`<span class="dotted">${parts.filter(Boolean).map((part) => html`<span><bdi>${part}</bdi></span> `)}</span>`

/** A plugin's status badge. If several states apply, it shows the most serious. */
export function pluginBadge({ t }: Manager, plugin: Plugin) {
  const has = (state: string) => plugin.mcpServers.some((server) => server.state === state)
  if (!plugin.enabled) return badge('neutral', t('plugin.disabled'))
  if (plugin.activationError) return badge('error', t('plugin.stopped'))
  if (has('failed')) return badge('error', t('plugin.serverFailed'))
  if (has('needs-setup')) return badge('warning', t('state.needs-setup'))
  if (plugin.mcpServers.some((server) => server.keyRefused)) return badge('warning', t('server.keyRefused'))
  if (has('needs-auth')) return badge('warning', t('state.needs-auth'))
  if (has('starting')) return badge('info', t('state.starting'))
  return badge('success', t('plugin.enabled'))
}

export function masthead(ui: Manager, owner: Plugin | Prepared, heading: unknown, end: unknown = nothing) {
  const contents = 'userPlugin' in owner ? owner.userPlugin.package : owner.package
  return html`<div class="masthead">
      ${avatar(ui, owner)}
      <div class="grow">${title(heading)}<p class="muted">${byline(ui, contents)}</p></div>
      ${end}
    </div>
    ${contents.description ? html`<p class="text">${prose(contents.description)}</p>` : nothing}`
}

export const locationOf = (source: Source) => ('url' in source ? source.url : (source.path ?? ''))

const LINKS = ['homepage', 'documentation', 'support', 'privacyPolicy', 'termsOfService'] as const

/** Shows where a revision came from. The package's links are untrusted, so they are shown as plain text. */
export function sourceSection({ t }: Manager, revision: Pick<Prepared, 'source' | 'digest' | 'package'>) {
  const { source, digest } = revision
  const { display, dialect } = revision.package
  const git = source.kind === 'git' ? source : undefined
  const rows = facts([
    [t(`source.${source.kind}`), code(locationOf(source))],
    [t('source.ref'), git?.ref && git.ref !== git.commit && code(git.ref)],
    [t('source.folder'), source.subdirectory && code(source.subdirectory)],
    [t('source.commit'), git?.commit && code(git.commit)],
    [t('source.digest'), code(digest)],
    [t('source.format'), t(`dialect.${dialect}`)],
    [t('source.license'), display.license && prose(display.license)],
    ...LINKS.map((link) => [t(`source.${link}`), display[link] && code(display[link])] as const),
  ])
  return section(t('source.title'), html`<div class="card padded">${rows}</div>`)
}
