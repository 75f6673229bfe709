// Written by hand because ZIP libraries refuse to write the malformed archives that the tests need.
import fs from 'node:fs'
import path from 'node:path'
import zlib from 'node:zlib'
import { contentOf, EXECUTABLE, LINK, tempDir } from './engine.mjs'

const UNIX = 3
const UTF8_FLAG = 0x800
const DESCRIPTOR_FLAG = 0x8

/**
 * `files` is a map as for `writeTree`, or a list of `[name, value, overrides?]`, which may repeat a name. A name may
 * be a Buffer, and one that ends in `/` is a folder.
 *
 * - `folder`: an enclosing folder.
 * - `style`: `unix`; `finder` (folder entries, metadata, unflagged decomposed names, sizes after the data); or
 *   `powershell` (backslashes, no modes).
 * - `overrides`, for one entry: `mode`, `method`, `flags`, `crc`, `size`, `compressed` (its stored bytes), `offset`.
 */
export function zipBytes(files, { folder, style = 'unix', comment = '' } = {}) {
  let entries = Array.isArray(files) ? files : Object.entries(files)
  if (folder) entries = entries.map(([name, ...rest]) => [`${folder}/${name}`, ...rest])
  entries = STYLES[style](entries)

  const locals = []
  const directory = []
  let offset = 0
  for (const [name, value, overrides] of entries) {
    const { local, central } = records(Buffer.from(name), value, { offset, ...overrides })
    locals.push(local)
    directory.push(central)
    offset += local.length
  }
  const listing = Buffer.concat(directory)
  const counts = [u16(entries.length), u16(entries.length), u32(listing.length), u32(offset), u16(comment.length)]
  return Buffer.concat([...locals, listing, u32(0x06054b50), u32(0), ...counts, Buffer.from(comment)])
}

/** A `zip` source. `files` may also be the archive's bytes. */
export function zipSource(t, files, options) {
  const file = path.join(tempDir(t), 'plugin.zip')
  fs.writeFileSync(file, Buffer.isBuffer(files) ? files : zipBytes(files, options))
  return { kind: 'zip', path: file }
}

const STYLES = {
  unix: (entries) => entries,
  powershell: (entries) =>
    entries.map(([name, value, overrides]) => [name.replaceAll('/', '\\'), value, { mode: null, ...overrides }]),
  finder(entries) {
    const parents = (name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1))
    const folders = [...new Set(entries.flatMap(([name]) => parents(name)))]
    return [
      ...folders.map((name) => [name, '']),
      ...['', ...folders].map((name) => [`${name}.DS_Store`, 'Bud1']),
      ...entries,
      ...entries.map(([name]) => [`__MACOSX/${name.replace(/[^/]+$/, '._$&')}`, 'Mac OS X']),
    ].map(([name, value]) => [name.normalize('NFD'), value, { flags: name.endsWith('/') ? 0 : DESCRIPTOR_FLAG }])
  },
}

function records(name, value, overrides) {
  const data = Buffer.from(value?.[LINK] ?? contentOf(value))
  const isFolder = name.at(-1) === 0x2f
  const {
    mode = isFolder ? 0o040755 : value?.[LINK] ? 0o120777 : value?.[EXECUTABLE] ? 0o100755 : 0o100644,
    method = data.length ? 8 : 0,
    compressed = method === 8 ? zlib.deflateRawSync(data, { level: 1 }) : data,
    flags = UTF8_FLAG,
    crc = zlib.crc32(data),
    size = data.length,
    offset,
  } = overrides
  const sizes = Buffer.concat([u32(crc), u32(compressed.length), u32(size)])
  const deferred = flags & DESCRIPTOR_FLAG
  const start = [u16(20), u16(flags), u16(method), u16(0), u16(0x21)]
  const lengths = [u16(name.length), u16(0)]
  const body = deferred ? [compressed, u32(0x08074b50), sizes] : [compressed]
  const madeBy = u16(mode === null ? 20 : (UNIX << 8) | 20)
  const attributes = [u16(0), u16(0), u16(0), u32((mode ?? 0) * 0x10000), u32(offset)]
  return {
    local: Buffer.concat([u32(0x04034b50), ...start, deferred ? Buffer.alloc(12) : sizes, ...lengths, name, ...body]),
    central: Buffer.concat([u32(0x02014b50), madeBy, ...start, sizes, ...lengths, ...attributes, name]),
  }
}

const u16 = (value) => Buffer.from([value & 0xff, value >>> 8])
const u32 = (value) => Buffer.concat([u16(value & 0xffff), u16(value >>> 16)])
