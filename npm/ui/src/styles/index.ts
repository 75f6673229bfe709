import { unsafeCSS } from 'lit'
import content from './content.css'
import controls from './controls.css'
import fields from './fields.css'
import layout from './layout.css'
import lists from './lists.css'
import theme from './theme.css'

/** Lit turns these into constructed style sheets, which work under a CSP without `unsafe-inline`. */
export const styles = [theme, layout, controls, fields, content, lists].map(unsafeCSS)
