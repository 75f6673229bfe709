// Generated from the Rust types by `UPDATE_TYPES=1 cargo test --workspace`. Do not edit.

'use strict'

/** @type {readonly string[]} */
const channels = [
  'plugins.inspectSource',
  'plugins.discardPrepared',
  'plugins.installUser',
  'plugins.list',
  'plugins.get',
  'plugins.enable',
  'plugins.disable',
  'plugins.uninstallUser',
  'plugins.configureMcp',
  'plugins.configureHooks',
  'plugins.retryHook',
  'plugins.reviewUpdate',
  'plugins.rollback',
  'plugins.browseSource',
  'plugins.readIcon',
  'plugins.findConfigs',
  'mcp.getServer',
  'mcp.signIn',
  'mcp.cancelSignIn',
  'mcp.signOut',
  'mcp.restart',
  'skills.assign',
  'plugins.describe',
  'sessions.acceptInput',
  'sessions.compacted',
  'sessions.beforeTool',
  'sessions.beforePermission',
  'sessions.afterTool',
  'sessions.beforeStop',
  'sessions.notify',
  'sessions.getContext',
  'sessions.beginTurn',
  'sessions.endTurn',
  'sessions.clear',
  'sessions.delete',
  'sessions.listRuns',
  'skills.list',
  'skills.read',
  'prompts.list',
  'prompts.read',
  'skills.render',
  'prompts.render',
  'skills.menu',
  'skills.invoke',
  'skills.guidance',
  'mcp.listTools',
  'mcp.callTool',
  'mcp.listResources',
  'mcp.listResourceTemplates',
  'mcp.readResource',
  'mcp.listPrompts',
  'mcp.getPrompt',
]

/** @type {readonly string[]} */
const rendererChannels = [
  'plugins.inspectSource',
  'plugins.discardPrepared',
  'plugins.installUser',
  'plugins.list',
  'plugins.get',
  'plugins.enable',
  'plugins.disable',
  'plugins.uninstallUser',
  'plugins.configureMcp',
  'plugins.configureHooks',
  'plugins.retryHook',
  'plugins.reviewUpdate',
  'plugins.rollback',
  'plugins.browseSource',
  'plugins.readIcon',
  'plugins.findConfigs',
  'mcp.getServer',
  'mcp.signIn',
  'mcp.cancelSignIn',
  'mcp.signOut',
  'mcp.restart',
  'skills.assign',
]

/** @type {readonly string[]} */
const confirmedChannels = [
  'plugins.inspectSource',
  'plugins.installUser',
  'plugins.enable',
  'plugins.configureMcp',
  'plugins.configureHooks',
  'plugins.retryHook',
  'plugins.reviewUpdate',
  'plugins.rollback',
  'plugins.browseSource',
]

/** @type {readonly string[]} */
const rendererEvents = [
  'source.progress',
  'plugin.changed',
  'hook.started',
  'hook.finished',
  'mcp.state',
]

module.exports = { channels, confirmedChannels, rendererChannels, rendererEvents }
