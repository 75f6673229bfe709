// Checks that an addon which was built for a platform will load on that platform's older and barer machines.

import fs from 'node:fs'
import { readTarget } from '../lib/check-addon.cjs'
import { run } from './project.mjs'

export const OLDEST_GLIBC = '2.17'

/** @type {(one: string, other: string) => number} */
const compareVersions = (one, other) => one.localeCompare(other, 'en', { numeric: true })

/**
 * The newest version of glibc that one of the library's symbols needs. It is undefined if none is from glibc.
 * @param {string} file
 */
export function neededGlibc(file) {
  const versions = run('readelf', ['--version-info', '--wide', file], { stdio: 'pipe' })
  return [...versions.matchAll(/\bGLIBC_([\d.]+)/g)]
    .map(([, version = '']) => version)
    .sort(compareVersions)
    .at(-1)
}

/**
 * @param {string} file
 * @param {string} platform A folder under npm/.
 * @param {{ isPortable: boolean }} options Whether it was linked against the oldest supported C library.
 */
export function checkBinary(file, platform, { isPortable }) {
  const found = readTarget(file)
  if (!platform.startsWith(found)) throw new Error(`${file} is a binary for ${found}, not for ${platform}.`)
  if (platform.endsWith('-msvc') && /vcruntime140/i.test(fs.readFileSync(file, 'latin1'))) {
    throw new Error(`${file} needs the Visual C++ runtime, which a user may not have.`)
  }
  if (!platform.startsWith('linux-') || !isPortable) return
  const needed = neededGlibc(file)
  if (platform.endsWith('-musl')) {
    if (needed) throw new Error(`${file} needs glibc, so it will not load on ${platform}.`)
  } else if (!needed || compareVersions(needed, OLDEST_GLIBC) > 0) {
    throw new Error(`${file} must need glibc ${OLDEST_GLIBC} at most, but it needs ${needed ?? 'another C library'}.`)
  }
}
