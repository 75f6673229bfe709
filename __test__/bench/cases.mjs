/** Each case's module. The case is its export of the same name: a generator of table rows. */
export const CASES = {
  install: './sources.mjs',
  hook: './hooks.mjs',
  guard: './tool-hooks.mjs',
  sandbox: './tool-hooks.mjs',
  sessions: './hooks.mjs',
  git: './sources.mjs',
  updates: './marketplaces.mjs',
  search: './marketplaces.mjs',
  manager: './manager.mjs',
  tools: './tools.mjs',
  startup: './startup.mjs',
  lazy: './lazy.mjs',
  history: './history.mjs',
  memory: './footprint.mjs',
  idle: './footprint.mjs',
  size: './footprint.mjs',
}
