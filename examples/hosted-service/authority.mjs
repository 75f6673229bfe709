import { createHash, randomBytes } from 'node:crypto'
import { OAuthClientMetadataSchema } from '@modelcontextprotocol/sdk/shared/auth.js'
import { Refusal } from './http.mjs'

/**
 * @typedef {{ id: string, name: string, secret?: string, redirectUris: string[] }} Client
 * @typedef {'all' | string[]} Access `all` includes the services that are connected later.
 * @typedef {{ id: string, client: Client, scope: string, access: Access }} Grant
 * @typedef {{ client: Client, redirectUri: string, state: string | null, challenge: string, scope: string }} Ask
 */

export const SCOPE = 'notes'
export const ACCESS_TOKEN_MS = 15 * 60_000
const REFRESH_TOKEN_MS = 30 * 24 * 3_600_000
const CONSENT_MS = 10 * 60_000
const LOOPBACK = ['127.0.0.1', '[::1]', 'localhost']

const randomId = () => randomBytes(24).toString('base64url')

/** The OAuth 2.1 authorization server, for one user. */
export class Authority {
  /** Deleting one deactivates it. @type {Map<string, Client>} */
  clients = new Map()
  /** Deleting one revokes its tokens. @type {Map<string, Grant>} */
  grants = new Map()
  /** @type {Map<string, { ask: Ask, expires: number }>} */
  #asks = new Map()
  /** @type {Map<string, { ask: Ask, access: Access, expires: number }>} */
  #codes = new Map()
  /** @type {Map<string, { grant: Grant, expires: number }>} */
  #accessTokens = new Map()
  /** @type {Map<string, { grant: Grant, expires: number, rotated?: number }>} */
  #refreshTokens = new Map()
  #settings

  /** @param {{ origin: string, resource: string, now: () => number, refreshGraceMs: number }} settings */
  constructor(settings) {
    this.#settings = settings
  }

  /**
   * Dynamic client registration, RFC 7591.
   * @param {unknown} document
   */
  register(document) {
    const { data } = OAuthClientMetadataSchema.safeParse(document)
    if (!data) throw new Refusal(400, 'invalid_client_metadata', 'The client metadata is malformed.')
    if (data.redirect_uris.length === 0 || !data.redirect_uris.every(isSafeRedirect)) {
      throw new Refusal(400, 'invalid_redirect_uri', 'A redirect address must be HTTPS or loopback.')
    }
    const method = data.token_endpoint_auth_method ?? 'client_secret_basic'
    const secret = method === 'none' ? undefined : randomId()
    const id = randomId()
    this.clients.set(id, { id, secret, name: data.client_name ?? 'An unnamed app', redirectUris: data.redirect_uris })
    const credentials = secret && { client_secret: secret, client_secret_expires_at: 0 }
    return { ...data, token_endpoint_auth_method: method, client_id: id, ...credentials }
  }

  /**
   * Checks an authorization request, and keeps it while the user decides.
   * @param {URLSearchParams} query
   */
  ask(query) {
    const client = this.clients.get(query.get('client_id') ?? '')
    if (!client) throw new Refusal(400, 'invalid_client', 'The client is unknown or deactivated.')
    const redirectUri = query.get('redirect_uri') ?? ''
    if (
      !URL.canParse(redirectUri) ||
      !client.redirectUris.map(anyLoopbackPort).includes(anyLoopbackPort(redirectUri))
    ) {
      throw new Refusal(400, 'invalid_request', 'The redirect address is not registered.')
    }
    const challenge = query.get('code_challenge')
    if (query.get('response_type') !== 'code' || !challenge || query.get('code_challenge_method') !== 'S256') {
      throw new Refusal(400, 'invalid_request', 'Use the code flow with an S256 challenge.')
    }
    this.#checkResource(query)
    const ask = { client, redirectUri, challenge, state: query.get('state'), scope: query.get('scope') ?? SCOPE }
    const id = randomId()
    this.#asks.set(id, { ask, expires: this.#settings.now() + CONSENT_MS })
    return { id, client }
  }

  /**
   * @param {string} askId
   * @param {Access | undefined} access Undefined when the user refuses.
   * @returns {string} Where to send the browser.
   */
  decide(askId, access) {
    const ask = this.#take(this.#asks, askId)?.ask
    if (!ask) throw new Refusal(400, 'invalid_request', 'This page has expired. Sign in again from the app.')
    const target = new URL(ask.redirectUri)
    if (access) {
      const code = randomId()
      this.#codes.set(code, { ask, access, expires: this.#settings.now() + CONSENT_MS })
      target.searchParams.set('code', code)
    } else {
      target.searchParams.set('error', 'access_denied')
    }
    if (ask.state !== null) target.searchParams.set('state', ask.state)
    target.searchParams.set('iss', this.#settings.origin)
    return target.href
  }

  /**
   * @param {URLSearchParams} form
   * @param {string | undefined} authorization The header.
   */
  token(form, authorization) {
    const client = this.#authenticate(form, authorization)
    this.#checkResource(form)
    const type = form.get('grant_type')
    if (type === 'authorization_code') return this.#issue(this.#redeem(client, form))
    if (type === 'refresh_token') return this.#issue(this.#rotate(client, form.get('refresh_token') ?? ''))
    throw new Refusal(400, 'unsupported_grant_type', 'Use authorization_code or refresh_token.')
  }

  /**
   * RFC 7009. Either token ends the whole grant.
   * @param {URLSearchParams} form
   * @param {string | undefined} authorization The header.
   */
  revoke(form, authorization) {
    const client = this.#authenticate(form, authorization)
    const token = form.get('token') ?? ''
    const grant = (this.#refreshTokens.get(token) ?? this.#accessTokens.get(token))?.grant
    if (grant?.client === client) this.grants.delete(grant.id)
  }

  /**
   * The grant behind a live bearer token.
   * @param {string | undefined} authorization The header.
   */
  verify(authorization) {
    const record = this.#accessTokens.get(/^Bearer (.+)$/i.exec(authorization ?? '')?.[1] ?? '')
    if (!record || record.expires <= this.#settings.now()) return undefined
    return this.clients.has(record.grant.client.id) ? this.grants.get(record.grant.id) : undefined
  }

  /**
   * @param {URLSearchParams} form
   * @param {string | undefined} authorization
   */
  #authenticate(form, authorization) {
    const basic = /^Basic (.+)$/i.exec(authorization ?? '')?.[1]
    const [id, secret] = basic
      ? Buffer.from(basic, 'base64').toString().split(':')
      : [form.get('client_id'), form.get('client_secret')]
    const client = this.clients.get(id ?? '')
    if (client && (client.secret === undefined || sha256(client.secret) === sha256(secret ?? ''))) return client
    throw new Refusal(401, 'invalid_client', 'The client is unknown or deactivated.')
  }

  /** @param {URLSearchParams} parameters */
  #checkResource(parameters) {
    const { resource } = this.#settings
    if (parameters.get('resource') !== resource) throw new Refusal(400, 'invalid_target', `Ask for ${resource}.`)
  }

  /**
   * @param {Client} client
   * @param {URLSearchParams} form
   */
  #redeem(client, form) {
    const code = this.#take(this.#codes, form.get('code') ?? '')
    const valid =
      code?.ask.client === client &&
      code.ask.redirectUri === form.get('redirect_uri') &&
      code.ask.challenge === sha256(form.get('code_verifier') ?? '')
    if (!valid) throw new Refusal(400, 'invalid_grant', 'The code is used, expired, or not for this request.')
    const grant = { id: randomId(), client, scope: code.ask.scope, access: code.access }
    this.grants.set(grant.id, grant)
    return grant
  }

  /**
   * @param {Client} client
   * @param {string} token
   */
  #rotate(client, token) {
    const now = this.#settings.now()
    const record = this.#refreshTokens.get(token)
    // A rotated token that comes back late may have been stolen, so its whole grant ends.
    if (record?.rotated !== undefined && now >= record.rotated + this.#settings.refreshGraceMs) {
      this.grants.delete(record.grant.id)
    }
    if (record?.grant.client !== client || record.expires <= now || !this.grants.has(record.grant.id)) {
      throw new Refusal(400, 'invalid_grant', 'The refresh token is no longer valid.')
    }
    record.rotated ??= now
    return record.grant
  }

  /** @param {Grant} grant */
  #issue(grant) {
    const now = this.#settings.now()
    const tokens = { access_token: randomId(), refresh_token: randomId() }
    this.#accessTokens.set(tokens.access_token, { grant, expires: now + ACCESS_TOKEN_MS })
    this.#refreshTokens.set(tokens.refresh_token, { grant, expires: now + REFRESH_TOKEN_MS })
    return { ...tokens, token_type: 'Bearer', expires_in: ACCESS_TOKEN_MS / 1000, scope: grant.scope }
  }

  /**
   * @template {{ expires: number }} T
   * @param {Map<string, T>} records
   * @param {string} key
   */
  #take(records, key) {
    const record = records.get(key)
    records.delete(key)
    return record && record.expires > this.#settings.now() ? record : undefined
  }
}

/** @param {string} text */
const sha256 = (text) => createHash('sha256').update(text).digest('base64url')

/** @param {string} address */
function isSafeRedirect(address) {
  const { protocol, hostname } = new URL(address)
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.includes(hostname))
}

/**
 * A desktop app listens on whichever port is free (RFC 8252, section 7.3).
 * @param {string} address
 */
function anyLoopbackPort(address) {
  const url = new URL(address)
  if (LOOPBACK.includes(url.hostname)) url.port = ''
  return url.href
}
