//! Where other apps keep their MCP servers.

/// The folder that a path starts from.
#[derive(Clone, Copy)]
pub enum Base {
    Home,
    /// `~/Library/Application Support` on macOS, `%APPDATA%` on Windows, and the XDG configuration folder elsewhere.
    AppSettings,
    /// The folder of Claude Desktop's Microsoft Store edition that stands in for `%APPDATA%`.
    ClaudeStoreSettings,
}

/// Each app's name, and the path of its file for the user.
pub const FILES: [(&str, Base, &str); 10] = [
    ("Claude Desktop", Base::AppSettings, "Claude/claude_desktop_config.json"),
    ("Claude Desktop", Base::ClaudeStoreSettings, "Claude/claude_desktop_config.json"),
    ("Claude Code", Base::Home, ".claude.json"),
    ("Cursor", Base::Home, ".cursor/mcp.json"),
    ("VS Code", Base::AppSettings, "Code/User/mcp.json"),
    ("Codex", Base::Home, ".codex/config.toml"),
    ("Gemini CLI", Base::Home, ".gemini/settings.json"),
    ("Zed", Base::Home, ".config/zed/settings.json"),
    ("Zed", Base::AppSettings, if cfg!(windows) { "Zed/settings.json" } else { "zed/settings.json" }),
    ("Windsurf", Base::Home, ".codeium/windsurf/mcp_config.json"),
];

/// The folders in which apps keep a project's own file.
pub const PROJECT_FOLDERS: [&str; 5] = [".codex", ".cursor", ".gemini", ".vscode", ".zed"];
