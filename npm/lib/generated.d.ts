// Generated from the Rust types by `UPDATE_TYPES=1 cargo test --workspace`. Do not edit.

import type { McpPrompt, McpPromptList, McpResource, McpResourceList, McpResourceTemplateList, McpToolAnnotations, McpToolResult } from './mcp-types'

export interface Channels {
  /** Stages a package for review. Runs nothing from it, and connects to nothing that it names. */
  'plugins.inspectSource': { request: SourceRequest; reply: PreparedReply }
  /** Drops a prepared package, or cancels a running inspection. */
  'plugins.discardPrepared': { request: DiscardRequest; reply: EmptyReply }
  /** Installs a prepared package as a disabled plugin, or applies it as an update. */
  'plugins.installUser': { request: InstallRequest; reply: ResultReply }
  /** Lists the installed plugins, in order of installation. */
  'plugins.list': { request: EmptyRequest; reply: PluginsReply }
  /** One plugin, if it is installed. */
  'plugins.get': { request: PluginRequest; reply: PluginReply }
  /** Lets the selected components run. Servers start in the background. */
  'plugins.enable': { request: PluginRequest; reply: ResultReply }
  /** Withdraws context and skills at once, and ends the plugin's processes. */
  'plugins.disable': { request: PluginRequest; reply: ResultReply }
  /** Removes the plugin, with its data, assignments and MCP setup. */
  'plugins.uninstallUser': { request: PluginRequest; reply: ResultReply }
  /** Saves values for a server's declared variables. A secret among them can never be read back. */
  'plugins.configureMcp': { request: ConfigureRequest; reply: ResultReply }
  /** Saves values for the settings that a plugin's hooks are given. A secret among them can never be read back. */
  'plugins.configureHooks': { request: ConfigureHooksRequest; reply: ResultReply }
  /** Says which settings of a plugin's hooks are saved, and gives each value that holds no secret. */
  'plugins.getHookSettings': { request: PluginRequest; reply: HookSettingsReply }
  /** Checks values for a server or for hooks, and says what saving them would remove. Saves nothing. */
  'plugins.previewSetup': { request: PreviewSetupRequest; reply: PreviewSetupReply }
  /** Runs a failed or uncertain hook again, which may repeat its side effects. */
  'plugins.retryHook': { request: RetryHookRequest; reply: EmptyReply }
  /** Stages the next revision and says what it changes. */
  'plugins.reviewUpdate': { request: ReviewUpdateRequest; reply: ReviewUpdateReply }
  /** Returns, offline, to the previous revision and its setup. Turns on nothing that is off. */
  'plugins.rollback': { request: PluginRequest; reply: ResultReply }
  /** Lists the plugins that a source offers. */
  'plugins.browseSource': { request: SourceRequest; reply: BrowseReply }
  /** The icon of an installed plugin or a prepared package. */
  'plugins.readIcon': { request: IconRequest; reply: IconReply }
  /** The plugins that an installed plugin or a prepared package needs. Installs nothing, and connects to nothing. */
  'plugins.findDependencies': { request: IconRequest; reply: DependenciesReply }
  /** The files of an installed plugin or a prepared package, or the text of one, for the user to look at. */
  'plugins.readFile': { request: ReadFileRequest; reply: ReadFileReply }
  /** Checks the files of every enabled plugin now, and stops each plugin whose files have changed. */
  'plugins.checkFiles': { request: EmptyRequest; reply: EmptyReply }
  /** What the host's policy forbids. */
  'plugins.getPolicy': { request: EmptyRequest; reply: PolicyReply }
  /** Whether plugins can be confined on this computer. The first call finds out by confining a test process. */
  'plugins.sandboxSupport': { request: EmptyRequest; reply: SandboxSupportReply }
  /** Asks the plugins' repositories whether they have changed. Stages and runs nothing. */
  'plugins.checkUpdates': { request: CheckUpdatesRequest; reply: UpdatesReply }
  /** Changes which of the reviewed components may run. Needs no source. */
  'plugins.setSelection': { request: SetSelectionRequest; reply: ResultReply }
  /** What would be at stake under a selection, and which components would run. Saves nothing. */
  'plugins.previewSelection': { request: PreviewRequest; reply: PreviewReply }
  /** Says whether each path is a folder, a file or nothing, for a form that grants or chooses paths. */
  'plugins.checkPaths': { request: PathsRequest; reply: PathsReply }
  /** The plugins whose scope keeps them out of a project. */
  'plugins.checkScopes': { request: ProjectRequest; reply: ScopesReply }
  /** How much a plugin adds to every request to a model. Starts nothing. */
  'plugins.getFootprint': { request: PluginRequest; reply: FootprintReply }
  /** Which of a plugin's hooks have left a program running. */
  'plugins.checkWorkers': { request: PluginRequest; reply: WorkersReply }
  /** Limits a plugin to some project folders, or keeps it out of some. */
  'plugins.setScope': { request: SetScopeRequest; reply: ResultReply }
  /** Fetches a source's list of plugins, and saves it. Adding one again refreshes it. */
  'marketplaces.add': { request: SourceRequest; reply: MarketplaceReply }
  /** Searches the saved lists. Connects to nothing. */
  'marketplaces.list': { request: SearchRequest; reply: SearchReply }
  /** Fetches a list again. If that fails, the saved one stays. */
  'marketplaces.refresh': { request: MarketplaceRequest; reply: EmptyReply }
  /** Forgets a list. The plugins that were installed from it stay. */
  'marketplaces.remove': { request: MarketplaceRequest; reply: EmptyReply }
  /** The MCP files of other apps that exist on this computer. Reads none of them. */
  'plugins.findConfigs': { request: EmptyRequest; reply: ConfigsReply }
  /** A server's state, instructions, tools, setup and log. Starts nothing. */
  'mcp.getServer': { request: ServerRequest; reply: ServerReply }
  /** Starts an OAuth sign-in. An earlier one keeps working. The server's state changes when it ends. */
  'mcp.signIn': { request: ServerRequest; reply: SignInReply }
  /** Ends the sign-in under way, if there is one. */
  'mcp.cancelSignIn': { request: ServerRequest; reply: ResultReply }
  /** Ends the session and forgets the server's tokens. */
  'mcp.signOut': { request: ServerRequest; reply: ResultReply }
  /** Starts the server anew, also after it was given up. */
  'mcp.restart': { request: ServerRequest; reply: ResultReply }
  /** Chooses the agents that get a skill. */
  'skills.assign': { request: AssignRequest; reply: ResultReply }
  /** The saved rules about tool calls, in the order in which they were added. */
  'permissions.list': { request: EmptyRequest; reply: PermissionsReply }
  /** Saves a rule that spares the user a question, or one that forbids calls. */
  'permissions.add': { request: AddPermissionRequest; reply: ResultReply }
  /** Forgets a rule. */
  'permissions.remove': { request: RemovePermissionRequest; reply: ResultReply }
  /** Validates a renderer's call without making it, and gives the facts that the user must confirm. */
  'plugins.describe': { request: DescribeRequest; reply: DescribeReply }
  /** Runs the hooks that are due for an input, and gives all the context that holds for it. */
  'sessions.acceptInput': { request: AcceptInputRequest; reply: InputReply }
  /** Runs the `compact` and `PostCompact` hooks once, and gives the session's context. */
  'sessions.compacted': { request: CompactedRequest; reply: InputReply }
  /** Asks the `PreToolUse` hooks whether a tool may run, and with what input. */
  'sessions.beforeTool': { request: ToolCallRequest; reply: DecisionReply }
  /** Asks the `PermissionRequest` hooks, just before you would ask the user. */
  'sessions.beforePermission': { request: ToolCallRequest; reply: DecisionReply }
  /** Shows hooks a tool's output or its error. */
  'sessions.afterTool': { request: AfterToolRequest; reply: AfterToolReply }
  /** Says which tools an agent's lists and the plugins' restrictions keep from the model. */
  'sessions.filterTools': { request: FilterToolsRequest; reply: FilterToolsReply }
  /** Hides the saved secrets in any other text or JSON that you give to a model. */
  'sessions.mask': { request: MaskRequest; reply: MaskReply }
  /** Asks hooks whether the agent may stop. Do not call it when the user has cancelled the turn. */
  'sessions.beforeStop': { request: StopRequest; reply: StopReply }
  /** Tells hooks of a coming compaction, a notification or the session's end. */
  'sessions.notify': { request: NotifyRequest; reply: NotifyReply }
  /** The context that holds for a message. Runs nothing. */
  'sessions.getContext': { request: ContextRequest; reply: ContextReply }
  /** Opens a turn. While a turn is open, updates and rollbacks are refused. */
  'sessions.beginTurn': { request: TurnRequest; reply: EmptyReply }
  /** Ends one turn, or all of the session's. */
  'sessions.endTurn': { request: TurnRequest; reply: EmptyReply }
  /** Leaves plugins out of a session and of its child sessions. */
  'sessions.exclude': { request: ExcludeRequest; reply: EmptyReply }
  /** Forgets the session's hook history, so that the next input is a startup. */
  'sessions.clear': { request: SessionRequest; reply: EmptyReply }
  /** Removes all that is kept of the session and of its children. */
  'sessions.delete': { request: SessionRequest; reply: EmptyReply }
  /** The session's hook runs, including those of uninstalled plugins. */
  'sessions.listRuns': { request: SessionRequest; reply: RunsReply }
  /** The skills of enabled plugins. */
  'skills.list': { request: ListSkillsRequest; reply: SkillsReply }
  /** A skill's text, or another reviewed text file of its package. */
  'skills.read': { request: ReadSkillRequest; reply: ContentReply }
  /** The commands, agents and rules of enabled plugins. Every agent gets all of them. */
  'prompts.list': { request: ListSkillsRequest; reply: PromptsReply }
  /** A prompt's text, as written. */
  'prompts.read': { request: ReadPromptRequest; reply: ContentReply }
  /** A skill's body, ready for the model. This runs its embedded commands, if the user has allowed them. */
  'skills.render': { request: RenderSkillRequest; reply: RenderReply }
  /** The same for a command, an agent or a rule. */
  'prompts.render': { request: RenderPromptRequest; reply: RenderReply }
  /** The skills, commands and rules that the user may invoke. */
  'skills.menu': { request: ListSkillsRequest; reply: MenuReply }
  /** Renders what the user or the model asks for by name, if they may invoke it. */
  'skills.invoke': { request: InvokeRequest; reply: InvokeReply }
  /** The rules, servers' instructions and index of skills for a model's system text. Runs nothing. */
  'skills.guidance': { request: GuidanceRequest; reply: GuidanceReply }
  /** The tools of the servers that are running or idle. */
  'mcp.listTools': { request: ListToolsRequest; reply: ToolsReply }
  /** Finds tools by what they do, or by name. Starts no server. */
  'mcp.searchTools': { request: SearchToolsRequest; reply: ToolsReply }
  /** Calls a tool, and waits for its server if that is starting. A call that may have run is never repeated. */
  'mcp.callTool': { request: CallToolRequest; reply: CallToolReply }
  /** Lists a server's resources, from every page. */
  'mcp.listResources': { request: ServerListRequest; reply: McpResourceList }
  /** Lists a server's resource templates, from every page. */
  'mcp.listResourceTemplates': { request: ServerListRequest; reply: McpResourceTemplateList }
  /** Reads a resource, as the server sent it. */
  'mcp.readResource': { request: ReadResourceRequest; reply: McpResource }
  /** The MCP App that shows a tool's results, with the policy under which it may be served. */
  'mcp.readApp': { request: ReadAppRequest; reply: AppPage }
  /** Lists a server's prompts, from every page. */
  'mcp.listPrompts': { request: ServerListRequest; reply: McpPromptList }
  /** Gets a server's prompt, as the server sent it. */
  'mcp.getPrompt': { request: GetPromptRequest; reply: McpPrompt }
}

/** Private to the agent kit, as is each type whose name begins with `Kit`. */
export interface KitChannels {
  /** Opens a turn, and runs the hooks that are due for its input. */
  'kit.beginTurn': { request: KitBeginRequest; reply: KitBeginReply }
  /** Expands the turn's command, waits for servers, and gives the message for the model. */
  'kit.prompt': { request: KitTurnRequest; reply: KitPromptReply }
  /** The turn's system text and tools, as they are now. */
  'kit.view': { request: KitTurnRequest; reply: KitView }
  /** Finds the tool that the model has called, and asks the guards. */
  'kit.beginCall': { request: KitCallRequest; reply: KitStep }
  /** Takes a call one step further. */
  'kit.continueCall': { request: KitAnswerRequest; reply: KitStep }
  /** Forgets a call that the app has given up, so that the calls after it can run. */
  'kit.dropCall': { request: KitTicketRequest; reply: EmptyReply }
  /** The plugins' commands, and the project's skills. */
  'kit.commands': { request: KitMenuRequest; reply: MenuReply }
  /** Asks hooks whether the agent may stop. */
  'kit.beforeStop': { request: KitStopRequest; reply: KitStopReply }
  /** Forgets the turn. */
  'kit.endTurn': { request: KitTurnRequest; reply: EmptyReply }
  /** The page of a result, with what it is to be shown. */
  'kit.openApp': { request: KitOpenAppRequest; reply: OpenedApp }
  /** Finds the tool that an app has called, and asks the guards. */
  'kit.beginAppCall': { request: KitAppCallRequest; reply: KitStep }
  /** Judges any other request of an app. */
  'kit.answerApp': { request: KitAppRequest; reply: Record<string, unknown> }
  /** The plugins' subagents, with their instructions. */
  'kit.agents': { request: ListSkillsRequest; reply: KitAgentsReply }
}

export type RendererChannel =
  | 'plugins.inspectSource'
  | 'plugins.discardPrepared'
  | 'plugins.installUser'
  | 'plugins.list'
  | 'plugins.get'
  | 'plugins.enable'
  | 'plugins.disable'
  | 'plugins.uninstallUser'
  | 'plugins.configureMcp'
  | 'plugins.configureHooks'
  | 'plugins.getHookSettings'
  | 'plugins.previewSetup'
  | 'plugins.retryHook'
  | 'plugins.reviewUpdate'
  | 'plugins.rollback'
  | 'plugins.browseSource'
  | 'plugins.readIcon'
  | 'plugins.findDependencies'
  | 'plugins.readFile'
  | 'plugins.checkFiles'
  | 'plugins.getPolicy'
  | 'plugins.sandboxSupport'
  | 'plugins.checkUpdates'
  | 'plugins.setSelection'
  | 'plugins.previewSelection'
  | 'plugins.checkPaths'
  | 'plugins.getFootprint'
  | 'plugins.checkWorkers'
  | 'plugins.setScope'
  | 'marketplaces.add'
  | 'marketplaces.list'
  | 'marketplaces.refresh'
  | 'marketplaces.remove'
  | 'plugins.findConfigs'
  | 'mcp.getServer'
  | 'mcp.signIn'
  | 'mcp.cancelSignIn'
  | 'mcp.signOut'
  | 'mcp.restart'
  | 'skills.assign'
  | 'permissions.list'
  | 'permissions.add'
  | 'permissions.remove'

export type RendererEventType =
  | 'source.progress'
  | 'plugin.changed'
  | 'permissions.changed'
  | 'hook.started'
  | 'hook.finished'
  | 'mcp.state'
  | 'mcp.listChanged'

export type AcceptInputRequest = { sessionId: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string, messageId: string, prompt: string,
/**
 * Who wrote the prompt. Prompt hooks do not run for one that a model wrote. Default `user`.
 */
by?: Invoker,
/**
 * The prompt is the `reason` of a stop hook or of a wake, so the count of those goes on.
 */
isResume?: boolean,
/**
 * The absolute path of the project, where hooks run. If null or missing, the plugin's data folder.
 */
cwd?: string | null, model?: string | null,
/**
 * Makes this a child session.
 */
parentSessionId?: SessionId | null, agentId?: string | null,
/**
 * The absolute path of the host's own transcript, which hooks then get in place of the engine's.
 */
transcriptPath?: string | null,
/**
 * Passed to hooks as `permission_mode`. Default `default`.
 */
permissionMode?: string | null, };

/**
 * The skill or agent whose front matter declares a hook. `path` is that file.
 */
export type ActiveWith = { "kind": "skill", name: string, path: string, } | { "kind": "agent", name: string, path: string, };

export type AddPermissionRequest = {
/**
 * Such as `Bash(git status *)`, `Edit(/docs/**)` or a tool's `hookName`.
 */
rule: string, effect: PermissionEffect,
/**
 * The absolute path of a folder. Without it, the rule holds in every project.
 */
project?: string, };

export type AfterToolReply = {
/**
 * Give this to the model in place of the tool's own output.
 */
output?: unknown,
/**
 * Give this to the model in place of the tool's own error, which holds a saved secret.
 */
error?: string,
/**
 * Present, and true, if a hook that could have changed the output has failed. `messages` says which, and why.
 */
guardFailed?: boolean,
/**
 * For the model.
 */
contributions: Array<Contribution>, messages: Array<HookMessage>, halt?: Halt, };

/**
 * Give `output`, or `error` if the tool failed.
 */
export type AfterToolRequest = { sessionId: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string, callId: string, toolName: string,
/**
 * The input that the tool ran with.
 */
input: object, cwd?: string | null, permissionMode?: string | null, output?: unknown, error?: string | null,
/**
 * The tool failed because the user interrupted it.
 */
isInterrupt?: boolean, };

/**
 * The origins that a page has declared and may reach.
 */
export type AppDomains = { connectDomains: Array<string>, resourceDomains: Array<string>, frameDomains: Array<string>, baseUriDomains: Array<string>, };

/**
 * Names the page that shows a tool's result.
 */
export type AppLink = {
/**
 * The call's ID, with a suffix if an earlier app of the session has that.
 */
callId: string, serverName: string,
/**
 * The tool.
 */
name: string, };

/**
 * An app's requests other than a tool call. `ping` only checks that it may still run.
 */
export type AppMethod = "ping" | "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" | "resources/read" | "ui/update-model-context" | "ui/message" | "ui/open-link" | "ui/download-file";

export type AppPage = {
/**
 * A stranger's code. Show it only in a sandboxed frame on an origin of its own.
 */
html: string, csp?: AppDomains,
/**
 * The header to serve `html` with.
 */
contentSecurityPolicy: string,
/**
 * What the page asks for. Only the user can grant it.
 */
permissions?: Partial<Record<'camera' | 'microphone' | 'geolocation' | 'clipboardWrite', object>>, prefersBorder?: boolean,
/**
 * The declared domains that are left out, each with the reason.
 */
warnings?: Array<string>, };

export type ApprovalRequest = { callId: string,
/**
 * The name under which the model is offered the tool.
 */
name: string,
/**
 * A few plain words on what the call does. For a file, they name the one that its path really leads to.
 */
title: string,
/**
 * The input that would run, after any hook's rewrite.
 */
input: Record<string, unknown>,
/**
 * Why a hook wants the user to be asked.
 */
reason?: string,
/**
 * The plugin whose hook asks, or else the one whose tool it is.
 */
pluginId?: PluginId,
/**
 * The server whose tool it is, as `<pluginId>.<declared name>`.
 */
serverName?: string,
/**
 * What that server says of its tool, such as `readOnlyHint`. Nothing checks that it is true.
 */
annotations?: Record<string, unknown>,
/**
 * The subagent that makes the call.
 */
agentId?: string,
/**
 * The `callId` of the MCP App that makes the call, if the model does not.
 */
fromApp?: string,
/**
 * What the answer `always` saves for this project. Absent if no rule could spare the question.
 */
rule?: string, };

export type AssignRequest = { pluginId: PluginId, name: string,
/**
 * Null is every agent.
 */
agentIds: string[] | null, };

export type BrowseReply = { entries: Array<CatalogueEntry>, };

export type Builtin = {
/**
 * The absolute path of the plugin's folder.
 */
path: string,
/**
 * What it starts with. The user may change it.
 */
selection: Selection, };

export type CallToolReply = { result: McpToolResult,
/**
 * Present if the server has been started anew since the session's last call, or is confined and has failed.
 * Give it to the model with the result.
 */
notice?: string,
/**
 * Present, and true, if the failure reads as if the sandbox had blocked the server.
 */
looksBlocked?: boolean, };

/**
 * Names the tool by `alias`, or by `serverName` and `name`.
 */
export type CallToolRequest = { serverName?: string, name?: string, alias?: string, arguments?: Record<string, unknown>,
/**
 * Names this call in `mcp.progress` events, and to `handlers.elicit`.
 */
callId?: string,
/**
 * Sent to the server with the call.
 */
_meta?: Record<string, unknown>,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, sessionId?: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string, };

/**
 * One plugin that a source offers. It has either `source` or `unavailable`.
 */
export type CatalogueEntry = { name: string, description?: string, source?: Source,
/**
 * Why the entry cannot be installed.
 */
unavailable?: string,
/**
 * The names under which its catalogue listed it before.
 */
formerNames?: Array<string>, };

export type ChangeKind = "added" | "removed" | "modified";

/**
 * How a prepared package differs from the installed revision.
 */
export type Changes = {
/**
 * True when the bytes, the components and the origin are all the same.
 */
unchanged: boolean, files: Array<FileChange>, name?: Transition, version?: Transition,
/**
 * A repository's address, that of the folder which holds a download, or `local`.
 */
origin?: Transition,
/**
 * The address or the path that the package is read from.
 */
place?: Transition, publisher?: Transition,
/**
 * Present, and true, if the new version number is the lower one.
 */
isDowngrade?: boolean,
/**
 * The kinds in which the update adds power, so that the user's earlier choice does not cover them.
 */
newPowers: Array<PowerKind>,
/**
 * What a review should begin with: the present selection, without the kinds in `newPowers`.
 */
selection: Selection,
/**
 * Present, and true, if the name, the publisher, the origin or the folder there differs, so that this may be
 * another plugin's package.
 */
otherPlugin?: boolean,
/**
 * Present, and true, if it is clearly somebody else's, so that it gets no saved value, sign-in or approval.
 */
changesHands?: boolean, skills: Array<ComponentChange>, prompts: Array<ComponentChange>, hooks: Array<ComponentChange>, mcpServers: Array<ComponentChange>, lspServers?: Array<ComponentChange>,
/**
 * Variables that a server did not ask for before.
 */
newVariables: Array<ServerVariables>,
/**
 * Saved values and sign-ins that the update leaves behind.
 */
needsSetup: Array<LostSetup>,
/**
 * The switches of the new components that start off, because one of their kind that was off has gone.
 */
startsOff?: Array<string>, };

export type CheckUpdatesRequest = {
/**
 * Default: every plugin.
 */
pluginIds?: Array<PluginId>, };

export type CheckedPath = { path: string, kind: PathKind, };

export type CompactedRequest = { sessionId: SessionId,
/**
 * Names the committed compaction. Its hooks run once.
 */
boundaryId: string, cwd?: string | null, model?: string | null, };

export type Compatibility = {
/**
 * Copy the target of a link that stays inside the source. Default false: links are refused.
 */
copyLinks?: boolean,
/**
 * Take a hook's plain output as context. Default false: only the JSON envelope counts.
 */
plainTextContext?: boolean, };

export type ComponentChange = {
/**
 * A skill's or server's name, a prompt's path, or a hook's ID.
 */
name: string, change: ChangeKind,
/**
 * The fields that differ, such as `command` or `url`; `files` for a skill's or prompt's contents;
 * `values` for the setup that comes with a configuration.
 */
fields: Array<string>,
/**
 * The hook's command or the server's destination, before and after.
 */
before?: string, after?: string, };

export type ComponentStatus = {
/**
 * The name of its switch, such as `skill:deploy`.
 */
name: string,
/**
 * Whether it runs in the projects where the plugin applies.
 */
runs: boolean,
/**
 * Why it does not run, in a sentence.
 */
reason?: string,
/**
 * Present, and true, if the sandbox is or may be the reason.
 */
confined?: boolean,
/**
 * Present if it runs, but cannot do all that its review said.
 */
limitation?: string, };

export type ConfigsReply = { configs: Array<FoundConfig>, };

export type ConfigureHooksRequest = { pluginId: PluginId,
/**
 * Merged into the saved values, and `null` removes one. The package's `hookVariables` lists their names.
 */
values?: Record<string, string | null>,
/**
 * Further environment variables for the hooks, merged in the same way. They are stored as secrets.
 */
env?: Record<string, string | null>, };

export type ConfigureRequest = { pluginId: PluginId,
/**
 * The server's ID, or its declared name.
 */
serverName: string,
/**
 * Merged into the saved values. `null` removes one. A variable with a `type` also takes a value of that type.
 */
values: Record<string, string | number | boolean | string[] | null>, };

export type ConfirmAction = "read-path" | "enable" | "disable" | "uninstall" | "update" | "rollback" | "retry-hook" | "configure-mcp" | "configure-hooks" | "set-selection" | "set-scope" | "add-permission" | "remove-permission";

/**
 * The facts for a confirmation dialog. They come from the engine, never from the page.
 */
export type Confirmation = { action: ConfirmAction,
/**
 * A one-line question. Control characters from the package are escaped, here and in `detail`.
 */
message: string,
/**
 * What would be read, run or reached, one item a line.
 */
detail: string,
/**
 * What is at stake under `selection`, worst first. `detail` has the same texts.
 */
risks?: Array<Risk>,
/**
 * For `read-path`.
 */
path?: string, pluginId?: PluginId,
/**
 * These four describe the revision that would run.
 */
source?: Source, digest?: string, package?: Package, selection?: Selection,
/**
 * For `configure-mcp` and `configure-hooks`: the server if any, and the names being set. Never the values.
 */
serverName?: string, variables?: Array<string>,
/**
 * The saved secrets and sign-ins that the change removes, because it sends them to another address.
 */
loses?: Array<LostSetup>,
/**
 * For `update` and `rollback`, as in the review's `changes`.
 */
otherPlugin?: boolean,
/**
 * The guards that the change stops, wherever it does, each in a line of words.
 */
stopsGuards?: Array<string>,
/**
 * For `set-scope`.
 */
scope?: ProjectScope,
/**
 * For `add-permission` and `remove-permission`.
 */
permission?: Permission, };

export type ContentReply = { content: string, };

export type ContextReply = { contributions: Array<Contribution>, };

export type ContextRequest = { sessionId: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, messageId: string, };

export type Contribution = { pluginId: PluginId, digest: string, invocationId: RunId, content: string, };

/**
 * `pass` means no opinion. Where hooks disagree, the one that is later in this list wins.
 */
export type Decision = "pass" | "allow" | "ask" | "deny";

export type DecisionReply = { decision: Decision,
/**
 * The input to run the tool with, and to show when you ask the user.
 */
input: Record<string, unknown>, reason?: string,
/**
 * Whose decision it is. Absent if the request's own lists of tools refuse the call.
 */
pluginId?: PluginId,
/**
 * Present, and true, if a guard could not decide. `messages` says which, and why.
 */
guardFailed?: boolean,
/**
 * For the model.
 */
contributions: Array<Contribution>, messages: Array<HookMessage>, halt?: Halt, };

export type DeniedKind = "hooks" | "stdio" | "remote";

export type DependenciesReply = { dependencies: Array<FoundDependency>, };

export type Dependency = { name: string,
/**
 * The name of the marketplace that lists it. Without one, that of the plugin which needs it.
 */
marketplace?: string,
/**
 * The range that its author asks for, such as `^2.1`. It is shown, and not checked.
 */
version?: string, };

export type DescribeReply = {
/**
 * Absent when the call needs no confirmation.
 */
confirmation?: Confirmation,
/**
 * Once the user has agreed to `confirmation`, pass this as the call's `confirmed` option.
 */
fingerprint?: string, };

export type DescribeRequest = { channel: string, request: unknown, };

/**
 * One run of a hook.
 */
export type Diagnostic = { invocationId: RunId, pluginId: PluginId, hookId: string,
/**
 * Present, and true, in a plugin's `diagnostics` if an update or a rollback has come since. The package may
 * then have no hook with this `hookId`.
 */
otherRevision?: boolean, event: HookEvent, sessionId: SessionId,
/**
 * Milliseconds since 1970.
 */
at: number, status: HookStatus,
/**
 * For a hook that can decide, and did not fail. For a stop hook, `deny` means that the agent had to go on.
 */
decision?: Decision,
/**
 * Present, and true, if it ended the turn.
 */
halted?: boolean,
/**
 * What went wrong, what was ignored or cut, and the hook's `systemMessage`.
 */
message?: string,
/**
 * `message` without the names of options, if it has any.
 */
plainMessage?: string,
/**
 * Present, and true, if it failed while it was confined.
 */
confined?: boolean, durationMs?: number, exitCode?: number, systemMessage?: string,
/**
 * The end of the hook's stderr.
 */
stderr?: string,
/**
 * Whether `plugins.retryHook` can run it again.
 */
retryable: boolean, };

/**
 * A package format. The variants are in order of precedence.
 */
export type Dialect = "codex" | "agent-plugins" | "claude" | "cursor" | "mcpb" | "gemini" | "skills";

export type DiffOmitted = "binary" | "too-large" | "unreadable";

export type DiscardRequest = {
/**
 * A prepared package, or the `requestId` of a running inspection.
 */
operationId: string, };

/**
 * A shell command that runs when a skill or command is rendered, and whose output takes its place.
 */
export type EmbeddedCommand = {
/**
 * The name of that skill or command.
 */
name: string,
/**
 * The file that it is written in.
 */
path: string, command: string, };

export type EmptyReply = Record<string, never>;

export type EmptyRequest = Record<symbol, never>;

export type EngineEvent = { "type": "source.progress", requestId: string, phase: SourcePhase,
/**
 * Bytes while downloading, files while extracting.
 */
done: number, total?: number, } | { "type": "plugin.changed", pluginId: PluginId, change: PluginChange, } | { "type": "permissions.changed", } | { "type": "hook.started", pluginId: PluginId, sessionId: SessionId, invocationId: RunId, event: HookEvent, statusMessage?: string, } | { "type": "hook.finished", pluginId: PluginId, sessionId: SessionId, invocationId: RunId, event: HookEvent, status: HookStatus, } | { "type": "session.wake", sessionId: SessionId, pluginId: PluginId, reason: string, } | { "type": "mcp.state", pluginId: PluginId, serverName: string, state: McpServerState, lastError?: string,
/**
 * Set if this is about the server's process for one project.
 */
cwd?: string, } | { "type": "mcp.elicitationComplete", pluginId: PluginId, serverName: string, elicitationId: string, } | { "type": "mcp.listChanged", pluginId: PluginId, serverName: string, list: McpList, } | { "type": "mcp.progress", serverName: string,
/**
 * The tool.
 */
name: string,
/**
 * The call's `callId`, or one made for it.
 */
callId: string, progress: number, total?: number, message?: string, } | { "type": "log", level: LogLevel, target: string, message: string, };

/**
 * `secretKey` travels apart from these, so that it is never part of a JSON text.
 */
export type EngineSettings = {
/**
 * Where plugins and their state are kept. Made if missing.
 */
dataDir: string,
/**
 * Names the keyring entry, and the OAuth and MCP client.
 */
appName?: string,
/**
 * Folders put first on the PATH of hooks and stdio servers.
 */
toolchainPaths?: Array<string>,
/**
 * What `node` means when the user has none. In Electron, give `process.execPath`.
 */
nodePath?: string,
/**
 * Also use the PATH of the user's login shell, read once. Linux and macOS. Default false.
 */
loginShellPath?: boolean, network?: NetworkOptions, compatibility?: Compatibility, oauth?: OAuthOptions, limits?: Partial<Limits>,
/**
 * The defaults of the other options. `strict` is the default; a new app wants `full`.
 */
preset?: Preset,
/**
 * The events that this host reports. Giving it also says that the host obeys hooks' decisions.
 */
hookEvents?: Array<HookEvent>,
/**
 * Keep a transcript of each session for hooks to read.
 */
transcripts?: boolean,
/**
 * The decision when a `PreToolUse` hook crashes, times out or cannot run. Default `ask`.
 */
onGuardFailure?: GuardFailure,
/**
 * With `lazy`, a server's tools are listed from disk and it runs only while it is used. Default `eager`.
 */
mcpStart?: McpStart,
/**
 * Tell servers that they may ask for the project's folder. Default false.
 */
mcpRoots?: boolean,
/**
 * The host can show MCP Apps, and servers are told so. Default false.
 */
apps?: boolean, policy?: Policy,
/**
 * The plugins that ship with the app.
 */
builtins?: Array<Builtin>, };

export type EntryRef = { name: string,
/**
 * The entry itself, when its catalogue is in another repository.
 */
definition?: Record<string, unknown>, };

/**
 * Stable across releases. Later releases may add codes.
 */
export type ErrorCode = "INVALID_REQUEST" | "NOT_FOUND" | "PACKAGE_NOT_FOUND" | "MULTIPLE_PACKAGES" | "INVALID_MANIFEST" | "INVALID_ARCHIVE" | "UNSAFE_PATH" | "PATH_COLLISION" | "LINK_REJECTED" | "LIMIT_EXCEEDED" | "SOURCE_UNAVAILABLE" | "AUTH_REQUIRED" | "SNAPSHOT_CHANGED" | "TURN_ACTIVE" | "SECRET_STORE_UNAVAILABLE" | "DATA_DIR_LOCKED" | "CANCELLED" | "TIMEOUT" | "FORBIDDEN" | "ENGINE_CLOSED" | "IO_ERROR" | "STORE_DAMAGED" | "STORE_TOO_NEW" | "SERVER_UNAVAILABLE" | "MCP_ERROR" | "SIGN_IN_FAILED" | "STALE_REVIEW" | "POLICY_DENIED" | "SANDBOX_UNAVAILABLE" | "ADDON_UNAVAILABLE" | "INTERNAL";

export type ErrorDetails = {
/**
 * As in an error's `details`.
 */
cause: string, };

export type ExcludeRequest = { sessionId: SessionId,
/**
 * Replaces the session's earlier list.
 */
pluginIds: Array<PluginId>, };

export type FileChange = { path: string, change: ChangeKind,
/**
 * A unified diff.
 */
diff?: string,
/**
 * Why `diff` is absent or incomplete.
 */
diffOmitted?: DiffOmitted,
/**
 * The new executable bit, where it changed.
 */
executable?: boolean, };

export type FilterToolsReply = {
/**
 * The names of the tools that the model must not be offered.
 */
withheld: Array<string>, };

export type FilterToolsRequest = { sessionId?: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, tools: Array<OfferedTool>,
/**
 * Only calls that meet one of these rules may be made, as in an agent's `tools`.
 */
allowedTools?: Array<string>,
/**
 * No call that meets one of these may be made.
 */
disallowedTools?: Array<string>, };

/**
 * Something that a reviewer or an author should know about a package.
 */
export type Finding = { code: string, severity: Severity, message: string,
/**
 * A path in the package.
 */
file?: string,
/**
 * Where in that file, such as `hooks.SessionStart[0].hooks[1].timeout`.
 */
field?: string,
/**
 * The line of a syntax error, from 1.
 */
line?: number,
/**
 * What the package's author can do about it.
 */
remedy?: string, };

/**
 * What a plugin adds to every request to a model. Its hooks' context is not known in advance.
 */
export type FootprintReply = {
/**
 * The sum of the other three.
 */
bytes: number, toolBytes: number, skillBytes: number,
/**
 * Its rules and its servers' instructions.
 */
instructionBytes: number,
/**
 * All plugins' tools together are too large to be sent, so only their names count.
 */
areToolsDeferred: boolean, };

export type FoundConfig = {
/**
 * The app's name, such as `Claude Desktop`.
 */
app: string,
/**
 * The `path` for a source of the kind `config`.
 */
path: string, };

export type FoundDependency = {
/**
 * The installed plugin of that name. If a marketplace lists it, it must have come from there.
 */
installedAs?: PluginId, isEnabled?: boolean,
/**
 * Pass this to `plugins.inspectSource` to review it. Absent if no saved marketplace that is meant lists it.
 */
source?: Source, name: string,
/**
 * The name of the marketplace that lists it. Without one, that of the plugin which needs it.
 */
marketplace?: string,
/**
 * The range that its author asks for, such as `^2.1`. It is shown, and not checked.
 */
version?: string, };

export type GetPromptRequest = { serverName: string, name: string, arguments?: Record<string, string>, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type GuardFailure = "pass" | "ask" | "deny";

export type GuidanceReply = { sections: Array<GuidanceSection>,
/**
 * One line for each skill, command or rule that the model may invoke, within `limits.skillIndexBytes`.
 */
index: string,
/**
 * Present if the index was cut. It says how, in a sentence for the model.
 */
indexCut?: string,
/**
 * For each enabled plugin's ID, a name that no other plugin has.
 */
pluginNames: Record<string, string>, };

export type GuidanceRequest = {
/**
 * The `qualifiedName` of an output style. Default: the one that a plugin applies by itself, if any.
 */
outputStyle?: string, agentId?: string, sessionId?: SessionId, cwd?: string, };

/**
 * A rule that always applies, or a running server's instructions.
 */
export type GuidanceSection = { pluginId: PluginId, kind: SectionKind,
/**
 * `<plugin name>:<its name>`
 */
name: string, content: string, };

/**
 * A hook asks for the turn to end.
 */
export type Halt = { pluginId: PluginId, reason?: string, };

export type Hook = {
/**
 * It follows what the hook runs, so it stays the same through an update that does not change that.
 */
id: string, type: HookType, event: HookEvent,
/**
 * The event's name in the package, where that differs from `event`, as Cursor's do.
 */
declaredEvent?: string, matcher?: string,
/**
 * A rule such as `Bash(git push *)`, which a tool call must also meet.
 */
if?: string,
/**
 * What it can do. This is fixed at review.
 */
can: Array<HookPower>,
/**
 * What it is shown. This is fixed at review.
 */
sees: Array<HookSight>,
/**
 * For an `http` hook this is its address, and for a `prompt` or `agent` hook what the model is asked.
 */
command: string, commandWindows?: string,
/**
 * With `args`, `command` is a program and no shell is used.
 */
args?: Array<string>,
/**
 * The shell on Linux and macOS. Absent when none is used.
 */
shell?: Shell,
/**
 * The shell on Windows. Absent when none is used.
 */
shellWindows?: Shell,
/**
 * The shell on Windows if `shellWindows` is not installed.
 */
shellWindowsFallback?: Shell,
/**
 * It starts in the plugin's root, and not in the session's folder.
 */
startsInRoot?: boolean,
/**
 * In seconds.
 */
timeout: number, statusMessage?: string,
/**
 * It runs in the background.
 */
async?: boolean,
/**
 * Its exit code 2 becomes a `session.wake` event.
 */
asyncRewake?: boolean,
/**
 * Opens the reason of that event.
 */
rewakeMessage?: string,
/**
 * If it fails, the action is refused.
 */
failClosed?: boolean,
/**
 * How often it may make the agent go on for one input.
 */
loopLimit?: number,
/**
 * It runs only once this has been loaded in the session.
 */
activeWith?: ActiveWith,
/**
 * It runs no more in the session once it has succeeded.
 */
once?: boolean,
/**
 * Its plugin's hooks of the same event run one after the other.
 */
sequential?: boolean,
/**
 * Further variables for its command.
 */
env?: { [key in string]: string }, headers?: { [key in string]: string },
/**
 * The variables that `headers` may send.
 */
allowedEnvVars?: Array<string>,
/**
 * The model that it would like to ask.
 */
model?: string,
/**
 * A `prompt` hook's objection to a tool call goes to the model, and does not end the turn.
 */
continueOnBlock?: boolean, };

/**
 * A point in a conversation at which hooks run. The names are Claude Code's.
 */
export type HookEvent = "SessionStart" | "UserPromptSubmit" | "SubagentStart" | "PreToolUse" | "PermissionRequest" | "PostToolUse" | "PostToolUseFailure" | "Stop" | "SubagentStop" | "PreCompact" | "PostCompact" | "Notification" | "SessionEnd" | "UserPromptExpansion" | "Setup" | "StopFailure" | "PermissionDenied";

/**
 * Text for the user: a hook's `systemMessage`, or word of a hook that failed. Show it as plain text.
 */
export type HookMessage = { pluginId: PluginId, text: string, };

/**
 * What a hook can do. `block` covers refusing a prompt or a tool, refusing to let the agent stop, and ending the turn.
 */
export type HookPower = "context" | "block" | "rewrite" | "approve";

export type HookReason = { pluginId: PluginId, reason: string, };

export type HookSettingsReply = {
/**
 * The names of the further variables that are saved. Their values can never be read back.
 */
env?: Array<string>, variables: Array<McpVariableState>, };

/**
 * What a hook is shown, besides IDs and the session's folder.
 */
export type HookSight = "prompt" | "tools" | "transcript";

export type HookStatus = "started" | "completed" | "failed" | "uncertain";

export type HookType = "command" | "http" | "prompt" | "agent";

export type IconReply = {
/**
 * A `data:` address for an `<img>`, where an SVG is inert. Absent without an icon.
 */
dataUrl?: string, };

/**
 * Names either an installed plugin or a prepared package.
 */
export type IconRequest = { pluginId?: PluginId, operationId?: string, };

export type InputReply = {
/**
 * For the model.
 */
contributions: Array<Contribution>,
/**
 * Without `hookEvents` or `preset: 'full'`, it is present only if there is one.
 */
messages?: Array<HookMessage>, halt?: Halt,
/**
 * Do not send the prompt to the model. Show the user the reason.
 */
blocked?: HookReason,
/**
 * Present, and true, if a hook that could have refused the prompt could not decide. `messages` says which, and
 * why.
 */
guardFailed?: boolean, };

export type InstallRequest = { operationId: string, selection: Selection,
/**
 * Updates this plugin instead of installing a new one.
 */
pluginId?: PluginId, };

export type InvokeReply = { pluginId: PluginId,
/**
 * The full name of what was invoked.
 */
name: string, content: string, messages: Array<HookMessage>,
/**
 * The tools that its author forbids while it is followed. Withhold them for the rest of the turn.
 */
disallowedTools?: Array<string>, };

export type InvokeRequest = { by: Invoker,
/**
 * A name from the menu or the index. Its plugin's part may be left out if only one plugin has the rest.
 */
name: string,
/**
 * Gives this supporting file as it is, and renders nothing.
 */
path?: string, agentId?: string,
/**
 * The message that asks for it. If that is sent again, its embedded commands do not run a second time.
 */
messageId?: string,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string,
/**
 * What the user or the model wrote after the name.
 */
arguments?: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type Invoker = "user" | "model";

export type KitAgent = { pluginId: PluginId, name: string, description: string, instructions: string, tools?: Array<string>, disallowedTools?: Array<string>, frontMatter: Record<string, unknown>, };

export type KitAgentsReply = { agents: Array<KitAgent>, };

/**
 * It has the answer to what the last step asked for, if that asked for anything.
 */
export type KitAnswerRequest = { turnId: string, ticket: number, approval?: KitApproval, output?: unknown,
/**
 * The message of what the app's code threw.
 */
error?: string, };

/**
 * The call goes on under `turn.turnId` and the ticket 0, and `kit.endTurn` must follow.
 */
export type KitAppCallRequest = { turn: KitBeginRequest, callId: string, name: string, input?: unknown, };

export type KitAppRequest = { place: ListSkillsRequest, callId: string, method: AppMethod, params?: unknown, };

export type KitApproval = { allow: boolean, always: boolean, message?: string, };

export type KitBeginReply = { blocked?: string, messages: Array<HookMessage>,
/**
 * A hook's reason for ending the turn.
 */
halted?: string, };

export type KitBeginRequest = { turnId: string, sessionId: SessionId, parentSessionId?: SessionId, cwd?: string, agentId?: string, model?: string, messageId: string, text: string, isResume?: boolean,
/**
 * The `callId` of the app that wrote `text`.
 */
fromApp?: string,
/**
 * The app's own tools.
 */
tools: Array<OfferedTool>, allowedTools?: readonly string[], disallowedTools?: readonly string[], maxTools?: number, serverWaitMs?: number, outputStyle?: string, permissionMode?: string, transcriptPath?: string, workspace?: WorkspaceOptions, project?: ProjectOptions, canRunAgents: boolean, canAskUser: boolean,
/**
 * The session is one that a step's `spawn` has named.
 */
isSubagent: boolean, };

export type KitCallRequest = { turnId: string,
/**
 * Names the call within its turn, since a model's own IDs need not be unique.
 */
ticket: number, id: string, name: string, input?: unknown,
/**
 * The app makes this call from `approve`, so a session with a workspace refuses it.
 */
isFromApproval?: boolean, };

export type KitMenuRequest = { place: ListSkillsRequest, project?: ProjectOptions, };

export type KitOpenAppRequest = { place: ListSkillsRequest, callId: string, };

export type KitPromptReply = { prompt: string,
/**
 * The command is followed by a subagent. Go on with this under the ticket 0, and add its result to `prompt`.
 */
fork?: KitStep, system: string,
/**
 * Those of the app's own tools that the model is offered.
 */
ownTools: Array<string>, tools: Array<KitTool>, messages: Array<HookMessage>,
/**
 * A hook's reason for ending the turn.
 */
halted?: string, };

export type KitSpawn = { sessionId: SessionId, agentId: string, prompt: string, instructions: string, model?: string, maxTurns?: number, };

/**
 * Without the call's `result`, do what it asks for, if anything, and go on.
 */
export type KitStep = { result?: McpToolResult,
/**
 * It comes with a `result` that has a page.
 */
app?: AppLink,
/**
 * It takes the place of `result` for an app's call.
 */
wholeResult?: McpToolResult, ask?: ApprovalRequest,
/**
 * Run this tool of the app's.
 */
execute?: KitToolUse, spawn?: KitSpawn, questions?: Array<UserQuestion>, messages: Array<HookMessage>,
/**
 * A hook's reason for ending the turn.
 */
halted?: string, };

export type KitStopReply = {
/**
 * The next message for the model.
 */
prompt?: string, messages: Array<HookMessage>,
/**
 * A hook's reason for ending the turn.
 */
halted?: string, };

export type KitStopRequest = { turnId: string, lastMessage?: string, usage?: TokenUsage, };

export type KitTicketRequest = { turnId: string, ticket: number, };

export type KitTool = { name: string, description: string, inputSchema: object, };

export type KitToolUse = { name: string, input: Record<string, unknown>, };

export type KitTurnRequest = { turnId: string, };

export type KitView = { system: string,
/**
 * Those of the app's own tools that the model is offered.
 */
ownTools: Array<string>, tools: Array<KitTool>, messages: Array<HookMessage>,
/**
 * A hook's reason for ending the turn.
 */
halted?: string, };

/**
 * A server of the Language Server Protocol, as declared. Strings keep their `${...}` placeholders.
 */
export type LanguageServer = { name: string, command: string, args?: Array<string>, env?: Record<string, string>,
/**
 * Such as `{ ".ts": "typescript" }`.
 */
extensionToLanguage: Record<string, string>, initializationOptions?: unknown, settings?: unknown,
/**
 * In milliseconds.
 */
startupTimeout?: number, maxRestarts?: number, restartOnCrash?: boolean,
/**
 * With `false`, the model is not told of the errors that it finds.
 */
diagnostics?: boolean, };

/**
 * Every limit of the engine. Each is a positive whole number.
 */
export type Limits = {
/**
 * Size of a ZIP file, or of what one Git fetch downloads. Default 200 MiB.
 */
archiveBytes: number,
/**
 * Files and folders in a package. Default 4096.
 */
entries: number,
/**
 * Size of one file. Default 64 MiB.
 */
fileBytes: number,
/**
 * Size of all the files of a package. Default 256 MiB.
 */
extractedBytes: number,
/**
 * Files and folders looked at in a source while finding its packages. Default 200,000.
 */
sourceEntries: number,
/**
 * Size of a manifest, hooks file, MCP file or SKILL.md. Default 2 MiB.
 */
configBytes: number,
/**
 * Size of a catalogue, where this is more than `configBytes`. Default 16 MiB.
 */
catalogueBytes: number,
/**
 * Size of another app's file from which MCP servers are read. Default 16 MiB.
 */
importBytes: number,
/**
 * Hooks, embedded commands or MCP servers in one package. Default 64.
 */
components: number,
/**
 * How long a Git server may stay silent. Default 30,000.
 */
stallMs: number,
/**
 * Packages awaiting review. The oldest makes room for a new one. Default 8.
 */
preparedPackages: number,
/**
 * How long a package awaits review. Default 30 minutes.
 */
preparedTtlMs: number,
/**
 * Timeout of a hook that declares none. Default 5,000.
 */
hookTimeoutMs: number,
/**
 * The longest timeout that a hook may declare. Default 30,000.
 */
hookMaxTimeoutMs: number,
/**
 * Time for all the hooks of one boundary, from its admission. Default 10,000.
 */
boundaryMs: number,
/**
 * Size of a hook's input. Default 1 MiB.
 */
hookInputBytes: number,
/**
 * Size of a hook's stdout, and of its stderr. Default 64 KiB.
 */
hookOutputBytes: number,
/**
 * Context accepted from one boundary. Default 8 KiB.
 */
contextBytes: number,
/**
 * Boundaries that run hooks at the same time. Default 32.
 */
concurrentBoundaries: number,
/**
 * Hooks and embedded commands that run at the same time, apart from async hooks. The rest wait. Default 32.
 */
hookProcesses: number,
/**
 * Async hooks that run at the same time. Default 32.
 */
asyncHooks: number,
/**
 * Records kept for each plugin of its tool, stop and other hooks that cannot be retried. Default 1,000.
 */
hookOutcomes: number,
/**
 * How often in a row stop hooks may make the agent go on with no tool call between. Default 8.
 */
stopResumes: number,
/**
 * How often stop hooks may make the agent go on for one input. Default 100.
 */
stopResumesPerInput: number,
/**
 * Size of one session's transcript. Default 16 MiB.
 */
transcriptBytes: number,
/**
 * Size of the index of skills that a model is given. Default 16 KiB.
 */
skillIndexBytes: number,
/**
 * Size of the definitions of servers' tools that the agent kit gives a model. Past it, the model searches for
 * them instead. Default 24 KiB.
 */
toolDefinitionBytes: number,
/**
 * Size of the text of one tool result that the agent kit gives a model. Default 48 KiB.
 */
toolResultBytes: number,
/**
 * Size of all the results that are kept because they were cut. The oldest make room. Default 256 MiB.
 */
keptResultBytes: number,
/**
 * How deep subagents may start further subagents. With 1, only the main agent starts any. Default 3.
 */
agentDepth: number,
/**
 * Subagents that one turn may start, with those that they start. Default 64.
 */
agentsPerTurn: number,
/**
 * Commands of one session that run in the background, or have left a process behind. Default 16.
 */
backgroundCommands: number,
/**
 * Time for an MCP server to start, unless it declares its own. Default 120,000.
 */
mcpStartupMs: number,
/**
 * How long an MCP call may go without an answer or progress, unless its server declares a time. Default 60,000.
 */
mcpIdleMs: number,
/**
 * The longest MCP call, even with progress. Default 1 hour.
 */
mcpCallMs: number,
/**
 * Requests that one plugin's servers may make of the app's model in an hour. Default 60.
 */
samplingRequests: number,
/**
 * Tokens that those may use in an hour. Each counts with its input and its longest answer. Default 200,000.
 */
samplingTokens: number,
/**
 * The longest answer to one of them, in tokens. Default 4,096.
 */
samplingAnswerTokens: number,
/**
 * Requests that one MCP App may make in a minute. Default 300.
 */
appRequestsPerMinute: number,
/**
 * How many of those may be messages, links and downloads. Default 10.
 */
appInterruptionsPerMinute: number,
/**
 * Requests to its server that one MCP App may have under way. Default 8.
 */
appOpenRequests: number,
/**
 * Size of one request of an MCP App. A download may be as large as `mcpMessageBytes`. Default 1 MiB.
 */
appRequestBytes: number,
/**
 * Size of the text that an MCP App gives the model as a message or as context. Default 16 KiB.
 */
appTextBytes: number,
/**
 * Size of one MCP message, and of all the pages of one list. Default 16 MiB.
 */
mcpMessageBytes: number,
/**
 * Pages of one MCP list. Default 1,000.
 */
mcpPages: number,
/**
 * Restarts in a row before a server is given up. Default 5.
 */
mcpRestarts: number,
/**
 * Delay before the first restart. It doubles each time, up to 64 times as long. Default 500.
 */
mcpRestartDelayMs: number,
/**
 * How long a lazy server, or a server's process for one project, runs on without a call. Default 5 minutes.
 */
mcpQuietMs: number,
/**
 * How long after its latest call a session counts as in use, and keeps the servers that it called running. Default
 * 1 hour.
 */
sessionIdleMs: number,
/**
 * Processes of local servers that are lazy or serve one project. Default 32.
 */
mcpProcesses: number,
/**
 * Lazy local servers that start at the same time. Default 4.
 */
mcpConcurrentStarts: number,
/**
 * How often a running remote server is asked whether it is still there. Default 60,000.
 */
mcpPingMs: number,
/**
 * Time for the user to finish signing in. Default 10 minutes.
 */
signInMs: number,
/**
 * How long the record of a hook run, and any prompt saved for its retry, is kept. Default: no limit.
 */
retainMs?: number,
/**
 * How many records of hook runs are kept, over all plugins and sessions. Default: no limit.
 */
retainRuns?: number, };

export type ListSkillsRequest = {
/**
 * Without it, the skills of every agent.
 */
agentId?: string,
/**
 * For a child session that has had no input yet, so that its parent's exclusions hold.
 */
parentSessionId?: SessionId, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type ListToolsRequest = {
/**
 * Waits up to this long for servers that are starting. Default: does not wait.
 */
waitMs?: number,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, sessionId?: SessionId, };

export type ListedPrompt = { pluginId: PluginId, kind: PromptKind, name: string, qualifiedName: string, description: string,
/**
 * For an agent, the tools that it may use. Absent if it may use all.
 */
tools?: Array<string>,
/**
 * For an agent, the tools that it may not use.
 */
disallowedTools?: Array<string>, frontMatter: Record<string, unknown>,
/**
 * What to write after its name, for a menu.
 */
argumentHint?: string, modelInvocable: boolean, userInvocable: boolean, };

export type ListedSkill = { pluginId: PluginId, name: string,
/**
 * `<plugin name>:<skill name>`, made unique where two plugins share a name.
 */
qualifiedName: string, description: string,
/**
 * The skill's own folder.
 */
root: string, frontMatter: Record<string, unknown>,
/**
 * What to write after its name, for a menu.
 */
argumentHint?: string, modelInvocable: boolean, userInvocable: boolean, };

export type ListedTool = { pluginId: PluginId, serverName: string, name: string,
/**
 * Stable, unique, and accepted by model providers.
 */
alias: string,
/**
 * The tool's name as Claude Code spells it, which is how hooks know it.
 */
hookName: string, title?: string, description?: string, inputSchema: { type: 'object'; [key: string]: unknown }, outputSchema?: Record<string, unknown>, annotations?: McpToolAnnotations, _meta?: Record<string, unknown>, };

export type LogLevel = "debug" | "info" | "warn" | "error";

export type LostSetup = { serverName: string, variables: Array<string>, signIn: boolean, };

export type Marketplace = { id: string, name: string, source: Source,
/**
 * When its list was fetched, in milliseconds since 1970.
 */
refreshedAt: number,
/**
 * Why the latest refresh failed, or why the policy forbids it. Starts with the error's code.
 */
error?: string, errorDetails?: ErrorDetails,
/**
 * The plugins that were installed from it, and that it no longer lists.
 */
delisted?: Array<PluginId>, };

export type MarketplaceEntry = { marketplaceId: string, installedAs?: PluginId, name: string, description?: string, source?: Source,
/**
 * Why the entry cannot be installed.
 */
unavailable?: string,
/**
 * The names under which its catalogue listed it before.
 */
formerNames?: Array<string>, };

export type MarketplaceReply = { marketplace: Marketplace, };

export type MarketplaceRequest = { marketplaceId: string, };

export type MaskReply = { value: unknown, };

export type MaskRequest = { value: unknown, };

export type McpList = "tools" | "resources" | "prompts";

/**
 * An MCP server as declared. Strings keep their `${...}` placeholders and never hold a saved value.
 */
export type McpServer = { name: string, type: McpTransport,
/**
 * The entry has an address and no type. If Streamable HTTP is refused there, the older SSE is tried.
 */
typeIsGuessed?: boolean, command?: string, args?: Array<string>, env?: Record<string, string>, cwd?: string,
/**
 * It has no `cwd`, and starts in `PLUGIN_DATA` instead of the plugin's root.
 */
startsInData?: boolean, url?: string, headers?: Record<string, string>,
/**
 * The variables that must be set before the server starts.
 */
requiredVariables: Array<string>,
/**
 * Every variable that `plugins.configureMcp` accepts. Absent when there is none.
 */
variables?: Array<McpVariable>,
/**
 * Only `${PLUGIN_ROOT}` and `${PLUGIN_DATA}` expand, and only in `args`, `env` and `cwd`.
 */
literal?: boolean,
/**
 * In seconds.
 */
startupTimeout?: number,
/**
 * In seconds.
 */
toolTimeout?: number, enabledTools?: Array<string>, disabledTools?: Array<string>, oauth?: OAuthSettings, };

export type McpServerDetails = { state: McpServerState, lastError?: string,
/**
 * What the server says about how to use it.
 */
instructions?: string, tools: Array<ListedTool>,
/**
 * The tools that are switched off. Absent when there is none.
 */
toolsOff?: Array<ListedTool>, variables: Array<McpVariableState>,
/**
 * Its latest stderr and log messages, oldest first: masked, and without terminal codes.
 */
log: Array<string>, };

export type McpServerState = "stopped" | "needs-setup" | "needs-auth" | "starting" | "running" | "failed" | "idle";

export type McpServerStatus = {
/**
 * `<pluginId>.<declared name>`
 */
serverId: string, enabled: boolean, running: boolean, lastError?: string, state: McpServerState,
/**
 * Present, and true, while the server is reached with an OAuth grant.
 */
signedIn?: boolean,
/**
 * Present, and true, if the state is `needs-auth` because a saved key was refused. A sign-in is not what is
 * needed.
 */
keyRefused?: boolean,
/**
 * Tools that were set aside, and why.
 */
warnings?: Array<string>,
/**
 * Present, and true, if `lastError` is that of a confined process.
 */
confined?: boolean,
/**
 * The program that it needs and that is not installed.
 */
missingProgram?: string,
/**
 * What the latest call said that failed as if the sandbox had blocked it.
 */
confinedFailure?: string,
/**
 * Present, and true, while a sign-in waits for the user.
 */
signingIn?: boolean,
/**
 * Why the latest sign-in did not succeed.
 */
signInFailure?: SignInFailure, };

export type McpStart = "eager" | "lazy";

export type McpTransport = "stdio" | "http" | "sse";

export type McpValueType = "string" | "number" | "boolean" | "directory" | "file";

export type McpVariable = { name: string, required: boolean,
/**
 * A sensitive value is masked, and can never be read back.
 */
sensitive: boolean, title?: string, description?: string,
/**
 * For a list, its items with a line break between them.
 */
default?: string,
/**
 * Where this is given, setup refuses a value of another type.
 */
type?: McpValueType,
/**
 * The value is a list. As a whole argument, it gives one argument for each item.
 */
multiple?: boolean, min?: number, max?: number, choices?: Array<string>,
/**
 * While it has no value, an environment variable or an argument that uses it is left out.
 */
omitIfUnset?: boolean,
/**
 * It has the name of a placeholder for one of the user's folders. A value takes the place of that folder.
 */
replacesFolder?: boolean, };

export type McpVariableState = { name: string, saved: boolean,
/**
 * The saved value, if it holds no secret.
 */
value?: string, };

/**
 * An entry of a slash menu.
 */
export type MenuCommand = { pluginId: PluginId,
/**
 * What the user types after the slash.
 */
name: string, description: string, argumentHint?: string, };

export type MenuReply = { commands: Array<MenuCommand>, };

/**
 * For Git, MCP and OAuth alike.
 */
export type NetworkOptions = {
/**
 * Certificates to trust besides the system's.
 */
extraCaPem?: Array<string>,
/**
 * An HTTP, HTTPS or SOCKS proxy's address. Default: `handlers.resolveProxy`, or else the system's settings.
 */
proxy?: string,
/**
 * Hosts, domains and IP ranges reached without any proxy.
 */
noProxy?: Array<string>, };

export type NotifyReply = {
/**
 * A `PreCompact` hook asks you not to compact.
 */
blocked?: HookReason,
/**
 * For the model.
 */
contributions: Array<Contribution>, messages: Array<HookMessage>, halt?: Halt, };

export type NotifyRequest = { sessionId: SessionId, event: 'PreCompact' | 'Notification' | 'SessionEnd' | 'UserPromptExpansion' | 'Setup' | 'StopFailure' | 'PermissionDenied',
/**
 * Added to the hooks' input, such as `trigger` or `reason`.
 */
fields?: Record<string, unknown>,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

/**
 * It is used ahead of a client that the package names.
 */
export type OAuthClient = { clientId?: string, clientSecret?: string,
/**
 * The redirect address is then `http://localhost:<port>/callback`.
 */
callbackPort?: number,
/**
 * The one issuer to accept, even if its metadata is found at another address.
 */
issuer?: string,
/**
 * The authorization server's metadata document, where discovery would not find it.
 */
metadataUrl?: string, scopes?: Array<string>,
/**
 * Gets tokens as the app itself, with no user and no browser. It needs `clientSecret` or `privateKey`.
 */
clientCredentials?: boolean,
/**
 * Proves the client with a signed assertion, where tokens are got without a browser.
 */
privateKey?: OAuthPrivateKey,
/**
 * Gets tokens with no browser, for the user whose ID token `handlers.identityToken` gives.
 */
identityProvider?: OAuthIdentityProvider, };

export type OAuthIdentityProvider = { tokenEndpoint: string,
/**
 * The app's client at the identity provider.
 */
clientId: string, clientSecret?: string, };

export type OAuthOptions = {
/**
 * The HTTPS address of the app's Client ID Metadata Document, for servers that accept one.
 */
clientMetadataUrl?: string,
/**
 * The app's own OAuth clients, by the origin of the MCP server that each is for.
 */
clients?: { [key in string]: OAuthClient }, };

export type OAuthPrivateKey = {
/**
 * In PKCS #8.
 */
pem: string, algorithm: 'ES256' | 'ES384' | 'RS256' | 'RS384' | 'RS512' | 'PS256' | 'PS384' | 'PS512' | 'EdDSA', };

export type OAuthSettings = { clientId?: string, clientSecret?: string, callbackPort?: number, scopes?: Array<string>,
/**
 * The RFC 8707 resource indicator, where it is not the server's own address.
 */
resource?: string,
/**
 * The authorization server's metadata document, where discovery would not find it.
 */
metadataUrl?: string, };

export type OfferedTool = {
/**
 * The name under which the model would know it. For a plugin's tool, that is its `alias`.
 */
name: string,
/**
 * The name by which hooks know one of your own tools, if that differs.
 */
hookName?: string, };

export type OpenedApp = { pluginId: PluginId, pluginName: string, serverName: string, tool: { name: string; title?: string; description?: string; inputSchema: { type: 'object'; [key: string]: unknown } },
/**
 * What the tool ran with.
 */
input: Record<string, unknown>,
/**
 * The server's whole result, as hooks have left it.
 */
result: McpToolResult,
/**
 * The engine refuses a larger request of the app, unless it is a download.
 */
maxRequestBytes: number,
/**
 * A stranger's code. Show it only in a sandboxed frame on an origin of its own.
 */
html: string, csp?: AppDomains,
/**
 * The header to serve `html` with.
 */
contentSecurityPolicy: string,
/**
 * What the page asks for. Only the user can grant it.
 */
permissions?: Partial<Record<'camera' | 'microphone' | 'geolocation' | 'clipboardWrite', object>>, prefersBorder?: boolean,
/**
 * The declared domains that are left out, each with the reason.
 */
warnings?: Array<string>, };

/**
 * What a package holds, whatever its dialect. This value is what the user reviews, what is stored
 * as their consent, and all that ever runs.
 */
export type Package = { name: string,
/**
 * A label only. `unversioned` if the manifest has none.
 */
version: string, publisher: string, description: string, dialect: Dialect, display: PackageDisplay, skills: Array<Skill>,
/**
 * Commands, agents and rules, offered as text under the skills selection.
 */
prompts: Array<Prompt>, hooks: Array<Hook>,
/**
 * The settings that the hooks are given. `plugins.configureHooks` saves their values.
 */
hookVariables?: Array<McpVariable>,
/**
 * The shell commands that its skills and commands embed. They run only under the hooks selection.
 */
embeddedCommands?: Array<EmbeddedCommand>,
/**
 * The tool calls that it refuses, or has the user asked about, wherever it is enabled.
 */
toolRestrictions?: Array<ToolRestriction>,
/**
 * The programs in its `bin` folder. Under the hooks selection, the agent's shell finds them on its `PATH`.
 */
programs?: Array<string>,
/**
 * Present, and true, if its start hooks set variables for the agent's shell, through `CLAUDE_ENV_FILE`.
 */
setsEnvironment?: boolean,
/**
 * The `allowed-tools` of its skills and commands. They count only under the selection's `approveTools`.
 */
toolGrants?: Array<ToolGrant>,
/**
 * The first of the scripts that its skills and commands have the agent run. The engine never runs them itself.
 */
skillScripts?: Array<string>, mcpServers: Array<McpServer>,
/**
 * They run only under the selection's `lsp`.
 */
lspServers?: Array<LanguageServer>,
/**
 * The other plugins that it needs. None is installed unasked.
 */
dependencies?: Array<Dependency>, findingDetails: Array<Finding>,
/**
 * The messages of `findingDetails`.
 */
findings: Array<string>, };

/**
 * For a listing. Links are always http(s) addresses.
 */
export type PackageDisplay = { name?: string,
/**
 * An image file in the package. `plugins.readIcon` gives its bytes.
 */
icon?: string, license?: string, homepage?: string, repository?: string, documentation?: string, support?: string, privacyPolicy?: string, termsOfService?: string, };

export type PackageFileInfo = { path: string, size: number, executable: boolean, };

export type PathKind = "folder" | "file" | "missing" | "pattern";

export type PathsReply = { paths: Array<CheckedPath>, };

export type PathsRequest = { paths: Array<string>, };

export type Permission = { id: string, rule: string, effect: PermissionEffect, project?: string,
/**
 * The plugin whose tools it allows.
 */
pluginId?: PluginId,
/**
 * The aliases of those that it no longer allows, because their description or schema has changed.
 */
changedTools?: Array<string>,
/**
 * How each of those has changed.
 */
changes?: Array<ToolChange>, };

export type PermissionEffect = "allow" | "deny";

export type PermissionsReply = { rules: Array<Permission>, };

export type Plugin = { id: PluginId, name: string, version: string, publisher: string, installed: true, enabled: boolean,
/**
 * Why the plugin cannot run, even if it is enabled. Starts with the error's code.
 */
activationError?: string,
/**
 * The selected servers.
 */
mcpServers: Array<McpServerStatus>, userPlugin: UserPlugin, };

export type PluginChange = "installed" | "updated" | "enabled" | "disabled" | "configured" | "removed";

/**
 * Names an installed plugin, as `user.<uuid>`.
 */
export type PluginId = string;

export type PluginReply = { plugin?: Plugin, };

export type PluginRequest = { pluginId: PluginId, };

export type PluginUpdate = { pluginId: PluginId, status: UpdateStatus,
/**
 * Why the check failed. Starts with the error's code.
 */
error?: string, errorDetails?: ErrorDetails, };

export type PluginsReply = { plugins: Array<Plugin>, };

/**
 * It also binds the plugins that are installed already.
 */
export type Policy = {
/**
 * If given, every source must start with one of these addresses, by whole path parts. `local` allows folders,
 * files and pasted text.
 */
allowSources?: string[],
/**
 * The same form. It wins over `allowSources`.
 */
denySources?: string[],
/**
 * The digests of packages that may not run.
 */
denyDigests?: string[],
/**
 * The kinds of component that never run. `hooks` includes embedded commands, and `remote` includes `http` hooks.
 */
deny?: Array<DeniedKind>,
/**
 * Hooks, embedded commands and local servers run only for a plugin whose selection has a `sandbox`.
 */
requireSandbox?: boolean, };

/**
 * What the host's policy forbids, in the host's own spelling. Its list of forbidden digests is not shown.
 */
export type PolicyReply = {
/**
 * Absent if every source that is not denied is allowed.
 */
allowSources?: Array<string>, denySources: Array<string>, deny: Array<DeniedKind>, requireSandbox: boolean,
/**
 * Present if the host has a model that servers can be allowed to ask.
 */
offersSampling?: boolean, };

export type PowerKind = "hooks" | "mcp" | "lsp" | "approveTools";

/**
 * A package that is staged and awaits the user's decision.
 */
export type Prepared = { operationId: string, source: Source,
/**
 * SHA-256 over the package's paths, bytes and executable bits.
 */
digest: string, package: Package,
/**
 * What is at stake if all of it is allowed and none of it is confined, worst first.
 */
risks: Array<Risk>,
/**
 * The installed plugin that has this origin, folder, name and publisher. Pass it as `pluginId` to update that one.
 */
installedAs?: PluginId,
/**
 * Otherwise, one with this name and publisher from another place. Anyone can claim both, so ask the user.
 */
installedElsewhereAs?: PluginId,
/**
 * Otherwise, one with this name from another publisher.
 */
sameNameAs?: PluginId,
/**
 * For each server's declared name, the variables whose values came with the configuration.
 */
suppliedVariables?: Record<string, string[]>,
/**
 * How many other plugins a catalogue beside this one lists. Offer `plugins.browseSource` for them.
 */
otherPlugins?: number, };

export type PreparedReply = { prepared: Prepared, };

export type Preset = "strict" | "full";

export type PreviewReply = {
/**
 * Worst first.
 */
risks: Array<Risk>,
/**
 * Whether the selection and the policy let each run, once the plugin is enabled.
 */
components: Array<ComponentStatus>,
/**
 * The switches of the components that may run now and would not run then. One that is only edited is no loss.
 */
losses: Array<string>, };

/**
 * Names a prepared package, an installed plugin, or both for an update.
 */
export type PreviewRequest = { operationId?: string, pluginId?: PluginId,
/**
 * Default: the plugin's own. A prepared package needs one.
 */
selection?: Selection, };

/**
 * What saving some values would remove besides, because they send the secrets to another address.
 */
export type PreviewSetupReply = { lostVariables: Array<string>, losesSignIn: boolean, };

export type PreviewSetupRequest = { pluginId: PluginId,
/**
 * The server's ID, or its declared name. Without it, the values are the settings of the plugin's hooks.
 */
serverName?: string, values: Record<string, string | number | boolean | string[] | null>, };

export type ProjectAccess = "none" | "read" | "write";

export type ProjectOptions = {
/**
 * Puts the project's `AGENTS.md`, `CLAUDE.md` and `.claude/CLAUDE.md` into the system text.
 */
rules?: boolean,
/**
 * Offers the skills in its `.agents/skills` and `.claude/skills`.
 */
skills?: boolean, };

export type ProjectRequest = {
/**
 * The project's folder.
 */
cwd: string, };

/**
 * Each folder is absolute, has no link in it, and stands for all that is below it.
 */
export type ProjectScope = {
/**
 * If present, the plugin applies only in these folders.
 */
only?: Array<string>,
/**
 * It never applies in these. They win over `only`.
 */
except: Array<string>, };

export type Prompt = { kind: PromptKind, name: string,
/**
 * Its file in the package. With `content`, that is the manifest.
 */
path: string, description: string,
/**
 * The text of a command that is written out in the manifest.
 */
content?: string,
/**
 * Front matter that the manifest gives it. This wins over the front matter in its text.
 */
declaredFrontMatter?: Record<string, unknown>, };

export type PromptKind = "command" | "agent" | "rule" | "style";

export type PromptsReply = { prompts: Array<ListedPrompt>, };

export type ReadAppRequest = { serverName: string,
/**
 * The tool.
 */
name: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

/**
 * It has `content` if the request has a `path`, and otherwise `files`.
 */
export type ReadFileReply = { files?: Array<PackageFileInfo>, content?: string, };

/**
 * Names either an installed plugin or a prepared package.
 */
export type ReadFileRequest = { pluginId?: PluginId, operationId?: string,
/**
 * Without it, the reply lists the files.
 */
path?: string, };

export type ReadPromptRequest = { pluginId: PluginId, kind: PromptKind, name: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type ReadResourceRequest = { serverName: string, uri: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type ReadSkillRequest = { pluginId: PluginId, name: string,
/**
 * Relative to the skill's folder, and inside the package. Default `SKILL.md`.
 */
path?: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type RemovePermissionRequest = { id: string, };

export type RenderPromptRequest = { pluginId: PluginId, kind: PromptKind, name: string,
/**
 * What the user or the model wrote after the name.
 */
arguments?: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type RenderReply = {
/**
 * The body, ready for the model.
 */
content: string, frontMatter: Record<string, unknown>,
/**
 * For the user. Present if an embedded command failed or was not run.
 */
messages?: Array<HookMessage>, };

export type RenderSkillRequest = { pluginId: PluginId, name: string,
/**
 * What the user or the model wrote after the name.
 */
arguments?: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type Result = { ok: boolean, status?: Plugin, error?: string, code?: ErrorCode,
/**
 * The error's `details`, if it has any.
 */
details?: Record<string, unknown>,
/**
 * The change was made, but the user should be told this.
 */
warning?: string, };

export type ResultReply = { result: Result, };

export type RetryHookRequest = { pluginId: PluginId, invocationId: RunId, };

export type ReviewUpdateReply = { prepared: Prepared, changes: Changes, };

export type ReviewUpdateRequest = { pluginId: PluginId, requestId: string,
/**
 * A replacement. Default: the source that the plugin was installed from.
 */
source?: Source, };

/**
 * One thing that is at stake for the user.
 */
export type Risk = { code: RiskCode, level: RiskLevel,
/**
 * One or two sentences for someone who is no developer.
 */
text: string,
/**
 * Present, and true, if an update brings it or adds to it.
 */
isNew?: boolean, };

/**
 * Later releases may add codes.
 */
export type RiskCode = "runs-programs" | "skill-scripts" | "downloads-code" | "sees-conversation" | "sends-data" | "approves-tools" | "uses-model" | "changes-shell" | "steers-agent";

export type RiskLevel = "high" | "medium" | "low";

/**
 * Names one run of a hook.
 */
export type RunId = string;

export type RunsReply = {
/**
 * The session's latest 1,000 hook runs, newest first.
 */
runs: Array<Diagnostic>, };

/**
 * What a confined plugin gets besides the system, its toolchains and its own folders.
 */
export type Sandbox = {
/**
 * TCP and UDP, to any address.
 */
network: boolean,
/**
 * What it may do in the folder of the project that it runs for. Default `read`.
 */
project?: ProjectAccess,
/**
 * Absolute paths of further files or folders that it may read.
 */
read?: Array<string>,
/**
 * The same for those that it may also change.
 */
write?: Array<string>, };

export type SandboxSupportReply = { available: boolean,
/**
 * What a confined process is kept from: `files`, `network`, `unix-sockets`, `signals`, `tracing`, `io_uring`.
 */
enforces: Array<string>,
/**
 * Why it is not available, and what can be done about that.
 */
reason?: string, };

export type ScopesReply = { leftOut: Array<PluginId>, };

export type SearchReply = { marketplaces: Array<Marketplace>,
/**
 * With a query, those that match by name come first.
 */
entries: Array<MarketplaceEntry>, };

export type SearchRequest = {
/**
 * Keeps the entries that have each of its words in their name or description, in any case.
 */
query?: string, };

export type SearchToolsRequest = {
/**
 * Some words for what the tool should do, or its name.
 */
query: string,
/**
 * Default 8.
 */
limit?: number,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, sessionId?: SessionId, };

export type SectionKind = "rule" | "server";

/**
 * The components that the user agreed to.
 */
export type Selection = { skills: boolean, hooks: boolean, mcp: boolean,
/**
 * Lets the plugin's hooks and `allowed-tools` approve a tool call, so that the user is not asked. Default false.
 */
approveTools?: boolean,
/**
 * Lets the plugin's remote servers learn the path of the project. Default false.
 */
shareProject?: boolean,
/**
 * Lets the plugin's language servers run. They may run code that the project chooses. Default false.
 */
lsp?: boolean,
/**
 * Lets the plugin's servers put questions of their own to the app's model. Default false.
 */
sampling?: boolean,
/**
 * The names of the servers that do not stop for being quiet.
 */
keepRunning?: Array<string>,
/**
 * What is switched off: `skill:NAME`, `command:NAME`, `agent:NAME`, `rule:NAME`, `style:NAME`, `hook:ID`,
 * `server:NAME`, `lsp:NAME` or `tool:SERVER/NAME`.
 */
off?: Array<string>,
/**
 * Confines the plugin's hooks, embedded commands and local servers. Without it, they have all the user's rights.
 */
sandbox?: Sandbox, };

/**
 * Replaces a whole `Selection`, its `off` included. Only a `sandbox` that is left out stays as it is.
 */
export type SelectionChange = { skills: boolean, hooks: boolean, mcp: boolean, approveTools?: boolean, shareProject?: boolean, sampling?: boolean, lsp?: boolean, keepRunning?: Array<string>, off?: Array<string>,
/**
 * Null lifts the sandbox.
 */
sandbox?: Sandbox | null, };

export type ServerListRequest = { serverName: string,
/**
 * Where to start. Every later page is read too.
 */
cursor?: string, sessionId?: SessionId,
/**
 * The project's folder. Default: that of the session's last input.
 */
cwd?: string, };

export type ServerReply = { server: McpServerDetails, };

export type ServerRequest = {
/**
 * `<pluginId>.<declared name>`
 */
serverName: string, };

export type ServerVariables = { serverName: string, variables: Array<string>, };

/**
 * Names a conversation. The host chooses it, as 1 to 1024 bytes of text.
 */
export type SessionId = string;

export type SessionRequest = { sessionId: SessionId, };

/**
 * Each folder is absolute, and stands for all that is below it. A list that is left out stays as it is.
 */
export type SetScopeRequest = { pluginId: PluginId,
/**
 * Null is every project.
 */
only?: string[] | null, except?: Array<string>, };

export type SetSelectionRequest = { pluginId: PluginId, selection: SelectionChange, };

export type Severity = "info" | "warning" | "error";

export type Shell = "sh" | "bash" | "cmd" | "powershell";

export type SignInFailure = { cause: 'refused' | 'failed', message: string, };

export type SignInReply = {
/**
 * Always http(s). Open it in the user's browser.
 */
authorizationUrl: string, };

export type Skill = { name: string,
/**
 * Its folder in the package, or `.` for the package's own folder.
 */
path: string, description: string, };

export type SkillsReply = { skills: Array<ListedSkill>, };

/**
 * Where a package comes from.
 */
export type Source = {
/**
 * The package's folder inside the source.
 */
subdirectory?: string,
/**
 * Which manifest to read when the package has several.
 */
dialect?: Dialect,
/**
 * Set by `plugins.browseSource` where a catalogue entry may stand in for the manifest.
 */
entry?: EntryRef, } & ({ "kind": "git", url: string,
/**
 * A branch, a tag or a commit ID.
 */
ref?: string,
/**
 * In a request, pins the fetch. In a reply, the commit that was fetched.
 */
commit?: string, } | { "kind": "zip", path: string, } | { "kind": "directory", path: string, } | { kind: 'archive', url: string, sha256?: string, path?: undefined } | { "kind": "config",
/**
 * A JSON or TOML snippet, an address or a command line. In a reply, the servers without their secrets.
 */
text?: string,
/**
 * Another app's file.
 */
path?: string,
/**
 * Picks one of several servers. Default: all of them.
 */
server?: string,
/**
 * Names the plugin. Default: the names of its servers.
 */
name?: string, });

export type SourcePhase = "connecting" | "downloading" | "extracting" | "reading";

export type SourceRequest = { source: Source,
/**
 * Names this call in `source.progress` events, and to cancel it.
 */
requestId: string, };

export type StopReply = {
/**
 * Go on, with `reason` as the next message.
 */
resume?: HookReason,
/**
 * For the model.
 */
contributions: Array<Contribution>, messages: Array<HookMessage>, halt?: Halt, };

export type StopRequest = { sessionId: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string,
/**
 * The text with which the model ended its turn.
 */
lastMessage?: string | null,
/**
 * What the model has used since the last stop. It goes into the transcript, where some plugins count it.
 */
usage?: TokenUsage, cwd?: string | null, };

export type TokenUsage = {
/**
 * Without those that were read from the provider's cache or written to it.
 */
inputTokens?: number, outputTokens?: number, cacheReadTokens?: number, cacheWriteTokens?: number, };

export type ToolCallRequest = { sessionId: SessionId,
/**
 * The turn that the call belongs to. If that has ended, the call rejects with `CANCELLED`.
 */
turnId?: string, callId: string,
/**
 * Claude Code's name for the tool if it has one, such as `Bash`, or an `alias` from `mcp.listTools`.
 */
toolName: string, input: object,
/**
 * The name under which the model knows the tool, if that is not `toolName`. The two lists may use either.
 */
offeredAs?: string,
/**
 * Only calls that meet one of these rules may be made, as in an agent's `tools`.
 */
allowedTools?: Array<string>,
/**
 * No call that meets one of these may be made.
 */
disallowedTools?: Array<string>,
/**
 * Default: that of the session's last input.
 */
cwd?: string | null, permissionMode?: string | null, };

export type ToolChange = {
/**
 * The server's own name for the tool.
 */
name: string,
/**
 * A unified diff of its description and its schema.
 */
diff: string, };

/**
 * The tool calls that run unasked for the rest of a turn, once a skill or command has been invoked in it.
 */
export type ToolGrant = {
/**
 * The name of that skill or command.
 */
name: string,
/**
 * The file that it is written in.
 */
path: string, rules: Array<string>, };

/**
 * A call must meet all of its conditions.
 */
export type ToolRestriction = { decision: 'ask' | 'deny',
/**
 * Any of these rules, each written as in an agent's `disallowedTools`.
 */
tools: Array<string>,
/**
 * A regular expression for the start of a shell command.
 */
commandPattern?: string,
/**
 * A regular expression for the input as JSON, with its keys in order and no spaces.
 */
inputPattern?: string,
/**
 * The permission modes in which it holds. Absent if it holds in all.
 */
modes?: Array<string>,
/**
 * The one agent that it holds for.
 */
agent?: string,
/**
 * The author's reason.
 */
message?: string, };

export type ToolsReply = { tools: Array<ListedTool>, };

export type Transition = { from: string, to: string, };

export type TurnRequest = { sessionId: SessionId,
/**
 * Without it, `endTurn` ends every turn of the session.
 */
turnId?: string, };

export type UpdateStatus = "available" | "current" | "pinned" | "unknown";

export type UpdatesReply = { updates: Array<PluginUpdate>, };

export type UserChoice = { label: string, description: string, };

export type UserPlugin = { source: Source, digest: string,
/**
 * The revision that `plugins.rollback` returns to. Absent if its files are damaged, or the policy forbids it.
 */
previousDigest?: string,
/**
 * The version of that revision.
 */
previousVersion?: string, package: Package, selection: Selection,
/**
 * While it has no sandbox: the grants that it had when that was last lifted.
 */
liftedSandbox?: Sandbox,
/**
 * Absent when the plugin applies in every project.
 */
scope?: ProjectScope,
/**
 * Present, and true, if it ships with the app.
 */
builtin?: boolean,
/**
 * Present, and true, if it is enabled and has a guard, so that a page's disable or uninstall is confirmed.
 */
guards?: boolean,
/**
 * Every component of the package, and whether it runs.
 */
components: Array<ComponentStatus>,
/**
 * Why some of the selected components do not run, in one sentence for each kind.
 */
withheldByPolicy?: Array<string>,
/**
 * For each server's ID, the variables still missing.
 */
setup: Record<string, string[]>,
/**
 * For each skill that is not for every agent, its agents.
 */
assignments: Record<string, string[]>,
/**
 * The settings that the hooks require and that have no value. Absent when there is none.
 */
hookSetup?: Array<string>,
/**
 * Present if this app supports more of the plugin's hooks than its review covered. It says so in a sentence.
 */
reviewAgain?: string,
/**
 * The latest 50 hook runs, newest first.
 */
diagnostics: Array<Diagnostic>, };

export type UserQuestion = { question: string,
/**
 * A label of a word or two.
 */
header: string, options: Array<UserChoice>, multiSelect: boolean, };

export type WorkersReply = {
/**
 * The hooks that have a process running.
 */
hookIds: Array<string>, };

export type WorkspaceOptions = {
/**
 * Confines the shell, and keeps the file tools to the same paths.
 */
sandbox?: Sandbox,
/**
 * Gives only these of `Bash`, `Read`, `Write`, `Edit`, `Glob`, `Grep`, `TodoWrite` and `LSP`.
 */
tools?: readonly string[], };
