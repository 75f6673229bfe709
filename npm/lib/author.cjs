'use strict'

/** @import { AuthorOptions } from './author' */

const { loadBinding } = require('./loader.cjs')
const { cancellable, decode, encode, notify } = require('./wire.cjs')

/**
 * @param {string} command
 * @returns {(request: object, options?: AuthorOptions) => Promise<any>}
 */
const define = (command) => async (request, options) => {
  const json = encode('request', request)
  const { NativeAuthor } = loadBinding(options?.bindingPath)
  const native = new NativeAuthor(noticesTo(options?.onNotice))
  return decode(await cancellable(native, options, () => native.invoke(command, json)))
}

/**
 * Made apart from the call, so that the addon's hold on it does not keep the call's objects alive.
 * @param {AuthorOptions['onNotice']} listener
 * @returns {(notice: string) => void}
 */
const noticesTo = (listener) => (notice) => listener && notify(listener, JSON.parse(notice))

exports.init = define('init')
exports.validate = define('validate')
exports.inspect = define('inspect')
exports.tryPlugin = define('try')
exports.pack = define('pack')
exports.sync = define('sync')
exports.checkTools = define('check-tools')
