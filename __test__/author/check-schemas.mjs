// Checks what `sync` generates against the formats' own JSON schemas, which are not part of this repository.
//
//   node __test__/author/check-schemas.mjs SCHEMA_FOLDER
//
// SCHEMA_FOLDER/agent-plugins is `schemas/1.0.0` of github.com/agentplugins/agent-plugins-spec, and
// SCHEMA_FOLDER/cursor is `schemas` of github.com/cursor/plugins.

import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { init, sync } from 'agent-plugin-engine/author'
import Ajv from 'ajv'
import Ajv2020 from 'ajv/dist/2020.js'
import addFormats from 'ajv-formats'
import { EXAMPLE, listedProject, readJson } from '../support/author.mjs'
import { writeTree } from '../support/engine.mjs'

const [schemas] = process.argv.slice(2)
if (!schemas) {
  console.error('Usage: node __test__/author/check-schemas.mjs SCHEMA_FOLDER')
  process.exit(2)
}

function check(label, project, packages) {
  const documents = [
    [Ajv2020, 'agent-plugins/plugin.schema.json', `${packages}agent-plugins/plugin.json`],
    [Ajv2020, 'agent-plugins/mcp.schema.json', `${packages}agent-plugins/mcp.json`],
    [Ajv, 'cursor/plugin.schema.json', `${packages}cursor/.cursor-plugin/plugin.json`],
    [Ajv, 'cursor/marketplace.schema.json', '.cursor-plugin/marketplace.json'],
  ]
  for (const [Validator, schema, file] of documents) {
    const ajv = addFormats(new Validator({ allErrors: true, strict: false }))
    const passes = ajv.validate(readJson(schemas, schema), readJson(project, file))
    console.log(`${label}: ${file}: ${passes ? 'valid' : ajv.errorsText()}`)
    if (!passes) process.exitCode = 1
  }
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'ape-'))
try {
  const [fresh, listed] = ['fresh', 'listed'].map((name) => path.join(scratch, name))
  await init({ dir: fresh, oneSource: true, mcp: 'hosted' })
  await sync({ dir: writeTree(listed, listedProject()) })
  check('init', fresh, 'packages/')
  check('every field', listed, 'packages/')
  check('hosted example', EXAMPLE, '')
} finally {
  fs.rmSync(scratch, { recursive: true })
}
