'use strict'

const { openEngine } = require('./engine.cjs')
const { PluginError } = require('./error.cjs')

module.exports = { openEngine, PluginError }
