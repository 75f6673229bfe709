/** @import { Access, Grant } from './authority.mjs' */

/** @param {string} text */
const escapeHtml = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)

/**
 * @param {string} title
 * @param {string} content
 */
const page = (title, content) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${escapeHtml(title)}</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
  body { max-width: 32rem; margin: 3rem auto; padding: 0 1rem }
  fieldset, form { margin-block: 1rem }
</style>
<h1>${escapeHtml(title)}</h1>
${content}
</html>`

/**
 * @param {string} askId
 * @param {string} appName
 * @param {string[]} services
 */
export function consentPage(askId, appName, services) {
  const choices = services.map(escapeHtml).map(
    (name) => `<fieldset><legend>${name}</legend>
  <label><input type="radio" name="service:${name}" value="off" checked> Off</label>
  <label><input type="radio" name="service:${name}" value="allow"> Allow</label>
</fieldset>`,
  )
  return page(
    `Let ${appName} use your notes?`,
    `<p>Allow lets the app both read and write a service.</p>
<form method="post" action="/oauth/consent">
<input type="hidden" name="ask" value="${askId}">
${choices.join('\n')}
<p><button name="decision" value="selected">Continue</button> <button name="decision" value="deny">Cancel</button></p>
<p><button name="decision" value="all">Allow all services, including future ones</button></p>
</form>`,
  )
}

/**
 * @param {URLSearchParams} form The consent page, as submitted.
 * @param {string[]} services
 * @returns {Access | undefined}
 */
export function chosenAccess(form, services) {
  const decision = form.get('decision')
  if (decision === 'all') return 'all'
  return decision === 'selected' ? services.filter((name) => form.get(`service:${name}`) === 'allow') : undefined
}

/** @param {Grant[]} grants */
export function accessPage(grants) {
  const rows = grants.map(({ id, client, access }) => {
    const services = access === 'all' ? 'all services' : access.join(', ') || 'no services'
    return `<form method="post">${escapeHtml(`${client.name}: ${services}`)}
  <button name="grant" value="${id}">Revoke</button>
</form>`
  })
  return page('Apps with access', rows.join('\n') || '<p>No app has access.</p>')
}
