// Says what a failure means for the user, and what they can do. The engine's own message is kept for the details.
import type { Translate } from '../locale.js'
import type { Failure } from '../state/failure.js'
import { defaultStrings, type Strings } from '../strings.js'

export interface Advice {
  heading: string
  help: string
}

/** One code can have several causes, which the kind of source or the field at fault tells apart. */
function causeOf({ code, details, sourceKind }: Failure): string {
  const field = String(details?.field ?? '')
  const isLocal = sourceKind === 'zip' || sourceKind === 'directory' || sourceKind === 'config'
  if (code === 'INVALID_REQUEST') {
    if (field === 'source.url') return 'address'
    if (field === 'source.ref') return 'ref'
    if (['source.path', 'only', 'except'].includes(field)) return 'path'
    if (field === 'selection.sandbox') return 'grant'
    if (field.startsWith('values.')) return 'value'
  }
  if (code === 'SOURCE_UNAVAILABLE' && isLocal) return 'file'
  if (sourceKind === 'config' && (code === 'INVALID_MANIFEST' || code === 'PACKAGE_NOT_FOUND')) return 'configuration'
  return code
}

export function adviceFor(t: Translate, failure: Failure): Advice {
  const cause = causeOf(failure)
  const values = { name: String(failure.details?.field).replace(/^values\./, '') }
  const text = (key: string, fallback: keyof Strings) =>
    t(Object.hasOwn(defaultStrings, key) ? (key as keyof Strings) : fallback, values)
  const help = cause === 'TURN_ACTIVE' ? t('error.turnActiveHelp') : text(`errorHelp.${cause}`, 'errorHelp.other')
  return { heading: text(`error.${cause}`, 'error.other'), help }
}
