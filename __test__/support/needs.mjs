// Why a test cannot run on some platform. Each `NEEDS_` constant is a test's options, which skip it with that reason.
import { test } from 'node:test'
import { IS_WINE } from './programs.mjs'

export const IS_WINDOWS = process.platform === 'win32'

const skipIf = (condition, reason) => ({ skip: condition && reason })

export const NEEDS_LINUX = skipIf(process.platform !== 'linux', 'needs Linux: /proc, LD_PRELOAD, D-Bus or GNU tools')
export const NEEDS_LANDLOCK = skipIf(process.platform !== 'linux', 'needs the sandbox of Linux')
export const NEEDS_WINDOWS = skipIf(!IS_WINDOWS, 'needs Windows')

// No Windows has these.
export const NEEDS_SH = skipIf(IS_WINDOWS, 'needs a POSIX shell')
export const NEEDS_MODES = skipIf(IS_WINDOWS, 'needs Unix file modes')
export const NEEDS_SIGNALS = skipIf(IS_WINDOWS, 'needs Unix signals')
export const NEEDS_UNIX_FILES = skipIf(IS_WINDOWS, 'needs a file or a path that only Unix allows')
export const NEEDS_CLOSED_STDIN = skipIf(IS_WINDOWS, 'Node cannot close its own stdin on Windows')
export const NEEDS_UNIX_TOOLS = skipIf(IS_WINDOWS, 'needs a Unix terminal or tool')

// Real Windows has these, or can have them.
export const NEEDS_LINKS = skipIf(IS_WINE, 'Wine cannot make links or junctions')
export const NEEDS_POWERSHELL = skipIf(IS_WINE, "Wine's PowerShell is a stub")
export const NEEDS_CHROMIUM = skipIf(IS_WINE, 'Wine has no Chromium')
export const NEEDS_GIT = skipIf(IS_WINE, 'Wine has no Git for Windows')
export const NEEDS_REAL_CMD = skipIf(IS_WINE, "Wine's cmd misreads a % in a value, and always searches its own folder")
export const NEEDS_LONG_REAL_PATHS = skipIf(IS_WINE, 'Wine cannot resolve a path of more than 260 characters')
export const NEEDS_FETCH = skipIf(IS_WINE, "Node's fetch cannot connect under Wine")
export const NEEDS_PYTHON = skipIf(IS_WINE, 'Wine has no Python')
export const NEEDS_BUILD_TOOLS = skipIf(IS_WINE, 'Wine has no Windows build of Cargo, esbuild or Vite')

function skippedUnlessPortable(name, ...rest) {
  const options = rest.length > 1 ? rest[0] : {}
  return test(name, { ...NEEDS_SH, ...options }, rest.at(-1))
}

/** Stands in for `test` in a file whose hooks or servers are shell lines throughout. */
export const shellTest = IS_WINDOWS ? skippedUnlessPortable : test
/** The options of a test in such a file that needs no shell. */
export const ANY_PLATFORM = { skip: false }

/** The `shell` of a hook whose line any shell can run. Under Wine, the default would be the PowerShell stub. */
export const WORKING_SHELL = IS_WINE ? 'cmd' : undefined
