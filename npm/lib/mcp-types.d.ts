// MCP's own results. The engine passes them on as the server sent them, unknown fields included.

type Open = { [key: string]: unknown }

export type McpResourceContents = Open & { uri: string; mimeType?: string; text?: string; blob?: string }

export type McpContent = Open &
  (
    | { type: 'text'; text: string }
    | { type: 'image' | 'audio'; data: string; mimeType: string }
    | { type: 'resource_link'; uri: string; name: string }
    | { type: 'resource'; resource: McpResourceContents }
  )

export type McpToolResult = Open & { content: McpContent[]; structuredContent?: unknown; isError?: boolean }

export type McpToolAnnotations = Open & {
  title?: string
  readOnlyHint?: boolean
  destructiveHint?: boolean
  idempotentHint?: boolean
  openWorldHint?: boolean
}

type Described = Open & { name: string; title?: string; description?: string }

export type McpResourceList = { resources: (Described & { uri: string; mimeType?: string })[] }

export type McpResourceTemplateList = { resourceTemplates: (Described & { uriTemplate: string })[] }

export type McpResource = Open & { contents: McpResourceContents[] }

export type McpPromptList = { prompts: (Described & { arguments?: (Described & { required?: boolean })[] })[] }

export type McpPrompt = Open & {
  description?: string
  messages: { role: 'user' | 'assistant'; content: McpContent }[]
}

/** A form to fill in, or an address to open. Never open the address without the user's consent. */
export type ElicitParams = Open &
  (
    | {
        mode?: 'form'
        message: string
        requestedSchema: Open & { properties: Record<string, Open>; required?: string[] }
      }
    | { mode: 'url'; message: string; url: string; elicitationId?: string }
  )

export type ElicitResult = {
  action: 'accept' | 'decline' | 'cancel'
  /** The form's values. The engine adds the default of each field that is left out. */
  content?: Record<string, string | number | boolean | string[]>
}

// Without this, a declaration file exports its helper types too.
export {}
