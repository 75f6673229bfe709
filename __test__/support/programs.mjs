// Runs the programs that the tests' own servers are made of. Under Wine, `wine/linux-programs.mjs` runs them.
import { spawn, spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'

const REQUESTS = process.env.LINUX_PROGRAM_REQUESTS

export const IS_WINE = REQUESTS !== undefined

function runOnLinux(program, args, { input, ...options }) {
  const file = path.join(REQUESTS, randomUUID())
  const request = { program, args, ...options, input: Buffer.from(input ?? '').toString('base64') }
  fs.writeFileSync(`${file}.partial`, JSON.stringify(request))
  fs.renameSync(`${file}.partial`, `${file}.request`)
  const pause = new Int32Array(new SharedArrayBuffer(4))
  while (!fs.existsSync(`${file}.reply`)) Atomics.wait(pause, 0, 0, 5)
  const { failed, stdout, stderr } = JSON.parse(fs.readFileSync(`${file}.reply`, 'utf8'))
  for (const ending of ['request', 'reply']) fs.rmSync(`${file}.${ending}`)
  return { status: failed ? 1 : 0, stdout: Buffer.from(stdout, 'base64'), stderr }
}

/** The output of a program that must succeed. `options` may have `cwd`, `env` and `input`. */
export function runProgram(program, args, options) {
  const { status, stdout, stderr, error } = (REQUESTS ? runOnLinux : spawnSync)(program, args, options)
  if (status !== 0) throw error ?? new Error(`${program} ${args.join(' ')} failed: ${stderr}`)
  return stdout.toString()
}

/** The bytes that a program writes, whether or not it succeeds. */
export async function outputOf(program, args, { input, ...options }) {
  if (REQUESTS) return runOnLinux(program, args, { input, ...options }).stdout
  const child = spawn(program, args, { ...options, stdio: ['pipe', 'pipe', 'ignore'] })
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input)
  return Buffer.concat(await child.stdout.toArray())
}
