// The private addon. Requests are JSON text; replies are `{"value": ...}` or `{"error": ...}`.

export declare class NativeEngine {
  /** `onEvents` is called when `takeEvents` has something. It never keeps the process alive. */
  constructor(onEvents: () => void)
  open(settings: string, secretKey?: Uint8Array): Promise<string>
  invoke(callId: number, channel: string, request: string): Promise<string>
  cancel(callId: number): void
  /** A JSON array, or null. */
  takeEvents(): string | null
  close(): Promise<string>
}

export declare class NativeAuthor {
  constructor()
  /** One of the author's functions. */
  invoke(callId: number, command: string, request: string): Promise<string>
  /** The command line. `terminal` is a JSON `Terminal`; progress goes to `onProgress`. */
  main(callId: number, argv: string[], terminal: string, onProgress: (text: string) => void): Promise<string>
  cancel(callId: number): void
}
