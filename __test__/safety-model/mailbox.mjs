// The test's end of `puppet.sh`. It uses named pipes, because a confined process may have no socket, and because
// polling for files would make every hook slow.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { defer } from '../support/engine.mjs'

const { O_NONBLOCK, O_RDWR, O_WRONLY } = fs.constants

/** Runs `work` on the writing end of the gate, and says whether its process was still there. */
function atGate(letter, work) {
  let gate
  try {
    gate = fs.openSync(`${letter}.gate`, O_WRONLY | O_NONBLOCK)
    work(gate)
    return true
  } catch (error) {
    if (error.code !== 'ENXIO' && error.code !== 'EPIPE' && error.code !== 'ENOENT') throw error
    return false
  } finally {
    if (gate !== undefined) fs.closeSync(gate)
  }
}

/** Calls `onVisit` for each process that comes to its gate. The process waits there until `visit.answer` is called. */
export function openMailbox(t, box, onVisit) {
  execFileSync('mkfifo', [path.join(box, 'bell')])
  // Opening it for writing too keeps the pipe from ending whenever a puppet has closed it.
  const bell = new net.Socket({ fd: fs.openSync(path.join(box, 'bell'), O_RDWR | O_NONBLOCK), writable: false })
  defer(t, () => bell.destroy())
  createInterface({ input: bell }).on('line', (id) => {
    const letter = path.join(box, id)
    const [name, version, secret, input, granted, isPrivate] = fs.readFileSync(letter, 'utf8').split('\n')
    onVisit({
      name,
      version: Number(version),
      secret,
      input,
      reads: { granted: granted === 'yes', private: isPrivate === 'yes' },
      isWaiting: () => atGate(letter, () => {}),
      answer({ code = 0, out = '', err = '' }) {
        atGate(letter, (gate) => fs.writeSync(gate, `${code}\n${out}\n${err}\n`))
        for (const file of [letter, `${letter}.gate`]) fs.rmSync(file, { force: true })
      },
    })
  })
}
