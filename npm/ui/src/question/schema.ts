// Reads the form that an MCP server asks for. The schema is the server's own, so nothing in it is taken on trust.
import type { ElicitResult } from '../../../../index.js'

export type Answer = NonNullable<ElicitResult['content']>[string]

export interface Choice {
  value: string
  label: string
}

export interface Field {
  name: string
  kind: 'text' | 'number' | 'boolean' | 'choice' | 'choices' | 'unsupported'
  label: string
  description?: string
  required: boolean
  default: unknown
  choices: Choice[]
  format?: string
  isInteger: boolean
  /** Bounds on a number, on the length of a text, or on how many choices are made. */
  min?: number
  max?: number
}

type Schema = Record<string, unknown>

const text = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined)
const number = (value: unknown) => (typeof value === 'number' ? value : undefined)
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

/** MCP spells a list of choices as `enum`, with or without `enumNames`, or as `oneOf` or `anyOf`. */
function choicesOf(schema: Schema): Choice[] {
  const titles = list(schema.enumNames)
  const plain = list(schema.enum).map((value, index) => ({ const: value, title: titles[index] }))
  const all = [...plain, ...list(schema.oneOf), ...list(schema.anyOf)].map((option): Schema => Object(option))
  return all.flatMap(({ const: value, title }) =>
    typeof value === 'string' ? { value, label: text(title) ?? value } : [],
  )
}

function kindOf(type: unknown, hasChoices: boolean): Field['kind'] {
  switch (type) {
    case 'boolean':
      return 'boolean'
    case 'number':
    case 'integer':
      return 'number'
    case 'array':
      return hasChoices ? 'choices' : 'unsupported'
    case 'string':
    case undefined:
      return hasChoices ? 'choice' : 'text'
    default:
      return 'unsupported'
  }
}

export function fieldsOf(requestedSchema: unknown): Field[] {
  const { properties, required }: Schema = Object(requestedSchema)
  return Object.entries(Object(properties)).map(([name, declared]) => {
    const schema: Schema = Object(declared)
    const choices = choicesOf(schema.type === 'array' ? Object(schema.items) : schema)
    return {
      name,
      kind: kindOf(schema.type, choices.length > 0),
      label: text(schema.title) ?? name,
      description: text(schema.description),
      required: list(required).includes(name),
      default: schema.default,
      choices,
      format: text(schema.format),
      isInteger: schema.type === 'integer',
      min: number(schema.minimum ?? schema.minLength ?? schema.minItems),
      max: number(schema.maximum ?? schema.maxLength ?? schema.maxItems),
    }
  })
}
