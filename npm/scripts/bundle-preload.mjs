import path from 'node:path'
import { build } from 'esbuild'
import { root } from './project.mjs'

/** Writes the self-contained preload, and returns its path. */
export async function buildPreload() {
  const outfile = path.join(root, 'npm/dist/preload.cjs')
  await build({
    absWorkingDir: root,
    entryPoints: ['npm/lib/sandboxed-preload.cjs'],
    outfile,
    bundle: true,
    format: 'iife',
    target: 'es2022',
    external: ['electron'],
  })
  return outfile
}
