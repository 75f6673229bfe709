import assert from 'node:assert/strict'
import { test } from 'node:test'
import { notices } from '../../npm/scripts/notices.mjs'
import { NEEDS_BUILD_TOOLS } from '../support/needs.mjs'

test("the notices name the linked crates with their licences' texts, and not our own", NEEDS_BUILD_TOOLS, () => {
  const text = notices()
  assert.match(text, /^tokio \d+\.\d+\.\d+: MIT$/m)
  assert.match(text, /^==== .*\baws-lc-sys\b/m)
  assert.doesNotMatch(text, /^ape-/m)
})
