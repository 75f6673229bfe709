// A host in another process, whose file operations can be made to fail. See fixtures/crash/faults.c.
import { execFileSync, fork } from 'node:child_process'
import { once } from 'node:events'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { channels } from '../../npm/lib/channels.cjs'
import { defer, tempDir } from './engine.mjs'

export const KILLED = 'KILLED'
/** The shim's modes. */
export const FAULTS = { once: 'one I/O error', lasting: 'a disk that stays full', kill: 'a kill' }

const fixture = (name) => fileURLToPath(new URL(`../fixtures/crash/${name}`, import.meta.url))

/** Compiles the shim, and gives a function that starts a host. */
export function faultyHosts(t) {
  const shim = path.join(tempDir(t), 'faults.so')
  execFileSync('cc', ['-shared', '-fPIC', '-U_FORTIFY_SOURCE', '-o', shim, fixture('faults.c'), '-ldl', '-pthread'])
  return () => startHost(t, shim)
}

/** `engine` has the calls of a real one. Once the host is dead, they reject with the code `KILLED`. */
function startHost(t, shim) {
  const env = { PATH: process.env.PATH, LD_PRELOAD: shim }
  const child = fork(fixture('host.mjs'), { env, execArgv: [], stdio: ['ignore', 'pipe', 'inherit', 'ipc'] })
  const lastWords = child.stdout.toArray().then((chunks) => chunks.join(''))
  const ended = once(child, 'close').then(([code, signal]) => ({
    error: { code: signal === 'SIGKILL' ? KILLED : 'CRASHED', message: `The host ended with ${signal ?? code}.` },
  }))
  const waiting = new Map()
  let lastId = 0
  child.on('message', (reply) => waiting.get(reply.id)(reply))

  async function ask(command, ...args) {
    const id = ++lastId
    const replied = new Promise((resolve) => waiting.set(id, resolve))
    child.send({ id, command, args }, () => {})
    const { value, error } = await Promise.race([replied, ended])
    waiting.delete(id)
    if (error) throw Object.assign(new Error(error.message), { code: error.code })
    return value
  }

  const engine = { close: () => ask('close') }
  for (const channel of channels) {
    const [group, method] = channel.split('.')
    engine[group] = { ...engine[group], [method]: (request = {}) => ask('invoke', channel, request) }
  }
  const kill = () => {
    child.kill('SIGKILL')
    return ended
  }
  defer(t, kill)
  return {
    engine,
    kill,
    open: (options) => ask('open', options),
    arm: (mode, step, folder) => ask('arm', mode, step, folder),
    /** Gives the call that was broken, if any was. It also works on a host that the fault killed. */
    async disarm() {
      const call = await ask('arm', 'once', 0, '/').catch(() => lastWords)
      return call === '-' ? undefined : call
    },
  }
}
