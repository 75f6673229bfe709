// A sandboxed preload and a page can load no package, so each is bundled. The main process needs no build.

import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const shared = { absWorkingDir: fileURLToPath(new URL('.', import.meta.url)), bundle: true, target: 'es2022' }

await build({ ...shared, entryPoints: ['preload.mjs'], outfile: 'dist/preload.cjs', external: ['electron'] })
await build({ ...shared, entryPoints: ['renderer/main.mjs'], outfile: 'renderer/dist/main.js', format: 'esm' })
