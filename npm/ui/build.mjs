// Bundles the element, with Lit, into dist/: one ES module and its declarations.
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import ts from 'typescript'

const here = path.dirname(fileURLToPath(import.meta.url))

/** The sources that make up the public types. None of them may name Lit, which users do not install. */
const DECLARATIONS = { 'index.ts': 'index.d.mts', 'types.ts': 'types.d.ts', 'strings.ts': 'strings.d.ts' }

/**
 * Renames into place, so that a page being served never gets half a file.
 * @param {string} name
 * @param {string} text
 */
function write(name, text) {
  const file = path.join(here, 'dist', name)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(`${file}.${process.pid}`, text)
  fs.renameSync(`${file}.${process.pid}`, file)
}

const litFolder = path.dirname(fileURLToPath(import.meta.resolve('lit')))
const litLicence = fs.readFileSync(path.join(litFolder, 'LICENSE'), 'utf8').trim()

const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: ['src/index.ts'],
  bundle: true,
  write: false,
  format: 'esm',
  target: 'chrome123',
  minify: true,
  loader: { '.css': 'text' },
  legalComments: 'eof',
  banner: { js: `/*! agent-plugin-engine/ui, MIT licence. Includes Lit, under this licence:\n\n${litLicence}\n*/` },
})
write('index.mjs', outputFiles.map((file) => file.text).join(''))

for (const [source, target] of Object.entries(DECLARATIONS)) {
  const text = fs.readFileSync(path.join(here, 'src', source), 'utf8')
  const { outputText, diagnostics = [] } = ts.transpileDeclaration(text, { fileName: source, reportDiagnostics: true })
  const problems = diagnostics.map((problem) => ts.flattenDiagnosticMessageText(problem.messageText, '\n'))
  if (problems.length > 0) throw new Error(`Cannot write the declarations of ${source}:\n${problems.join('\n')}`)
  write(target, outputText)
}
