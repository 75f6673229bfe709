'use strict'

const { registerPluginIpc } = require('./bridge/register.cjs')
const { confirm, createConfirm } = require('./bridge/dialog.cjs')

module.exports = { confirm, createConfirm, registerPluginIpc }
