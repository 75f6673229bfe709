import fs from 'node:fs'
import https from 'node:https'
import path from 'node:path'
import { contentOf, EXECUTABLE, LINK, tempDir } from './engine.mjs'
import { listenOnLoopback } from './loopback.mjs'
import { outputOf, runProgram } from './programs.mjs'
import { testCertificates } from './tls.mjs'

const GIT_ENV = {
  PATH: process.env.PATH,
  SystemRoot: process.env.SystemRoot,
  GIT_CONFIG_NOSYSTEM: '1',
  // Git for Windows knows this name too, and refuses Windows's own.
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.invalid',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.invalid',
}

const SUBMODULE = Symbol('submodule')
export const submodule = () => ({ [SUBMODULE]: '1'.repeat(40) })

/**
 * `git http-backend` behind loopback HTTPS.
 *
 *     const server = await startGitServer(t)
 *     const repository = server.repository('acme/tools', pluginFiles())
 *     const { engine } = await startEngine(t, { network: server.network })
 *     await install(engine, repository.source)
 *
 * `filter` offers partial clone, `protocolV0` ignores a client's wish for v2, and `anyCommit: false` makes a v0
 * server refuse commits that no ref names.
 */
export async function startGitServer(t, { filter = false, protocolV0 = false, anyCommit = true } = {}) {
  const root = tempDir(t)
  const { caPem, key, cert } = testCertificates()
  const settings = ['-c', `uploadpack.allowFilter=${filter}`, '-c', `uploadpack.allowAnySHA1InWant=${anyCommit}`]
  let rules = []

  const listener = https.createServer({ key, cert }, async (request, response) => {
    const body = Buffer.concat(await request.toArray().catch(() => []))
    const logged = { method: request.method, url: request.url, headers: request.headers, body: body.toString('latin1') }
    server.requests.push(logged)
    response.on('close', () => Object.assign(logged, { closed: true }))
    const rule = rules.find(({ when }) => when(logged)) ?? {}
    if (rule.answer) return rule.answer(logged, response)

    const reply = await runBackend(root, settings, request, body, protocolV0)
    const sent = reply.body.subarray(0, rule.afterBytes)
    server.bytesServed += sent.length
    response.writeHead(reply.status, reply.headers)
    if (rule.stop) response.write(sent, () => rule.stop(response))
    else response.end(sent)
  })
  const port = await listenOnLoopback(t, listener)
  const origin = `https://127.0.0.1:${port}`

  const server = {
    origin,
    port,
    /** The `network` option of an engine that trusts this server. */
    network: { extraCaPem: [caPem] },
    /** `{ method, url, headers, body, closed? }` for each request. */
    requests: [],
    bytesServed: 0,
    /** A repository at `<origin>/<name>`, with or without `.git`. `files` become its first commit. */
    repository(name, files) {
      const repository = createRepository(path.join(root, `${name}.git`), `${origin}/${name}.git`)
      if (files) repository.commit(files)
      return repository
    },
    /** Answers the requests that `when` accepts with `answer(request, response)` instead of Git. */
    intercept: (when, answer) => rules.push({ when, answer }),
    respondWith(status, headers = {}, body = '') {
      server.intercept(Boolean, (_request, response) => response.writeHead(status, headers).end(body))
    },
    /** Redirects discovery under the path `from` to the address `to`. Other requests there find nothing. */
    redirect(from, to, status = 301) {
      server.intercept(
        ({ url }) => url.startsWith(`${from}/`),
        ({ method, url }, response) =>
          response.writeHead(method === 'GET' ? status : 404, { location: to + url.slice(from.length) }).end(),
      )
    },
    /** Never answers; with `afterBytes`, goes silent that far into the pack. Resolves once a request is stuck. */
    stall: ({ afterBytes } = {}) =>
      new Promise((stuck) => {
        rules.push(afterBytes ? { when: isPackRequest, afterBytes, stop: stuck } : { when: Boolean, answer: stuck })
      }),
    /** Drops the connection that far into the pack. */
    hangUp: ({ afterBytes }) => rules.push({ when: isPackRequest, afterBytes, stop: (response) => response.destroy() }),
    /** Ends all interceptions, and empties the log and the byte count. */
    reset() {
      rules = []
      server.requests.length = 0
      server.bytesServed = 0
    },
  }
  return server
}

export const isPackRequest = ({ body }) => body.includes('want ')

async function runBackend(root, settings, request, body, protocolV0) {
  const url = new URL(request.url, 'https://localhost')
  const output = await outputOf('git', [...settings, 'http-backend'], {
    input: body,
    env: {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: protocolV0 ? undefined : request.headers['git-protocol'],
      REQUEST_METHOD: request.method,
      PATH_INFO: decodeURIComponent(url.pathname),
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    },
  })
  const headEnd = output.indexOf('\r\n\r\n')
  const lines = output.toString('latin1', 0, headEnd).split('\r\n')
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')))
  if (headEnd < 0) return { status: 500, headers: {}, body: Buffer.alloc(0) }
  return { status: Number.parseInt(Status, 10), headers, body: output.subarray(headEnd + 4) }
}

function createRepository(dir, url) {
  fs.mkdirSync(dir, { recursive: true })
  const git = (args, input) => runProgram('git', args, { cwd: dir, env: GIT_ENV, input }).trim()
  git(['init', '--bare', '--quiet', '--template=', '--initial-branch=main'])
  const tips = new Map()

  const repository = {
    dir,
    url,
    source: { kind: 'git', url },
    /** Runs Git in the bare repository, and returns its output. */
    git,
    /** Commits `files`, a map as for `writeTree`, as the whole tree. Returns the commit's ID. */
    commit(files, { branch = 'main' } = {}) {
      const parent = tips.has(branch) ? `from ${tips.get(branch)}\n` : ''
      const head = `commit refs/heads/${branch}\nmark :1\ncommitter test <test@example.invalid> 0 +0000\ndata 0\n`
      const stream = [head, parent, 'deleteall\n', ...Object.entries(files).flatMap(importCommand), '\nget-mark :1\n']
      tips.set(
        branch,
        git(['fast-import', '--quiet', '--force'], Buffer.concat(stream.map((part) => Buffer.from(part)))),
      )
      return tips.get(branch)
    },
    branch(name, commit = tips.get('main')) {
      git(['update-ref', `refs/heads/${name}`, commit])
      tips.set(name, commit)
    },
    tag(name, { commit = tips.get('main'), annotated = false } = {}) {
      git(['tag', '--force', ...(annotated ? ['--message', name] : []), name, commit])
    },
    blob: (content) => git(['hash-object', '-w', '--stdin'], contentOf(content)),
    /** A tree of `[mode, name, id]` entries, unchecked, so that it can hold what Git itself would refuse. */
    tree(entries) {
      const bytes = entries.flatMap(([mode, name, id]) => [
        Buffer.from(`${mode} `),
        Buffer.from(name),
        Buffer.from(`00${id}`, 'hex'),
      ])
      return git(['hash-object', '-w', '-t', 'tree', '--literally', '--stdin'], Buffer.concat(bytes))
    },
    commitTree(tree) {
      repository.branch('main', git(['commit-tree', '-m', 'tree', tree]))
      return tips.get('main')
    },
  }
  return repository
}

function importCommand([name, value]) {
  const octal = (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`
  const quoted = `"${name.replace(/["\\\n]/g, octal)}"`
  if (value?.[SUBMODULE]) return [`M 160000 ${value[SUBMODULE]} ${quoted}\n`]
  const mode = value?.[LINK] ? '120000' : value?.[EXECUTABLE] ? '100755' : '100644'
  const data = Buffer.from(value?.[LINK] ?? contentOf(value))
  return [`M ${mode} inline ${quoted}\ndata ${data.length}\n`, data, '\n']
}
