// A client's own settings that leave the asking to the gate, and keep the client's tools from going around it.
// Where a client cannot match a path reliably, its tool is set to ask.

import { posix, win32 } from "node:path";
import type { ClientName, Machine, Snippet } from "./clients.js";

/** The absolute paths that only Holdfast should touch. */
export interface Guarded {
  readonly notes: readonly string[];
  /** What is excluded in them now, and their trash. Absent if the user excludes nothing. */
  readonly excluded?: readonly string[];
  readonly ownFolders: readonly string[];
  readonly ownFiles: readonly string[];
}

export interface Permissions {
  /** Undefined if the client has no such file. */
  readonly settings?: Snippet;
  /** How a fooled model can still get around the gate. */
  readonly open: readonly string[];
}

const APPROVED = "Whatever you approve in its own prompts: a command, an edit or a fetch.";
const GEMINI_READS = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];
const SEARCH = "Its web search, which can carry what the model has read.";

/** `entryFile` is the file that holds the client's servers. */
export function buildPermissions(
  client: ClientName,
  guarded: Guarded,
  entryFile: string,
  machine: Machine,
): Permissions {
  const { join, dirname } = machine.platform === "win32" ? win32 : posix;
  const slashed = (path: string): string => (machine.platform === "win32" ? path.replaceAll("\\", "/") : path);
  const folders = [...guarded.notes, ...guarded.ownFolders];
  /** Every guarded path as a pattern. `inside` follows that of a folder. */
  const patterns = (toPattern: (path: string) => string, inside: string): string[] => [
    ...folders.map((folder) => toPattern(slashed(folder)) + inside),
    ...guarded.ownFiles.map((file) => toPattern(slashed(file))),
  ];
  const beside = (...names: string[]): string => join(dirname(entryFile), ...names);

  const asked = guarded.excluded ? "read and edit" : "edit";

  switch (client) {
    case "claude-desktop":
      return { open: ["Its extensions and other connectors, and any folder that you share with it.", SEARCH] };

    case "claude-code": {
      // An absolute path starts with two slashes there, and C:/ is written /c/.
      const toPattern = (path: string): string =>
        `/${path.replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`).replace(/[\\[\]*?]/g, "\\$&")}`;
      const permissions = {
        allow: ["mcp__holdfast"],
        ask: ["Bash", ...(machine.platform === "win32" ? ["PowerShell"] : []), "WebFetch"],
        deny: patterns(toPattern, "/**").flatMap((pattern) => [`Read(${pattern})`, `Edit(${pattern})`]),
      };
      return {
        settings: {
          file: join(machine.env.CLAUDE_CONFIG_DIR || join(machine.home, ".claude"), "settings.json"),
          content: { permissions },
          advice: "Every command then asks, since Claude Code cannot tell which files a script will touch.",
        },
        open: [APPROVED, SEARCH],
      };
    }

    case "cursor":
      return {
        settings: {
          file: beside("permissions.json"),
          content: { mcpAllowlist: ["holdfast:*"], terminalAllowlist: [] },
          advice:
            "They replace the allowlists in Cursor's settings. To keep its file tools off the notes, put a .cursorignore with the line * in that folder.",
        },
        open: [
          APPROVED,
          "Holdfast's own files, if they lie in a folder that you open.",
          "Any mode that runs commands unasked.",
          SEARCH,
        ],
      };

    case "vscode": {
      const toPattern = (path: string): string => path.replace(/[[\]{}*?]/g, "?");
      const asking = Object.fromEntries(patterns(toPattern, "/**").map((pattern) => [pattern, false]));
      return {
        settings: {
          file: beside("settings.json"),
          content: { "chat.tools.edits.autoApprove": asking, "chat.tools.terminal.enableAutoApprove": false },
          advice:
            'Then trust Holdfast\'s tools under "Chat: Manage Tool Approval", or VS Code asks before the gate does.',
        },
        open: [APPROVED, "Reading the notes, excluded ones too.", "Any mode that bypasses approvals."],
      };
    }

    case "codex": {
      // Codex cannot start in a folder that it may not read, and would take a path with [ or * for a glob.
      const rules = [
        ...guarded.notes.map((path) => [path, "read"] as const),
        ...[...guarded.ownFolders, ...guarded.ownFiles].map((path) => [path, "deny"] as const),
      ].filter(([path]) => !/[[\]*?]/.test(path));
      // As a glob, with `?` for each such character, a path still fits itself.
      const hidden = (guarded.excluded ?? []).map((path) => [path.replace(/[[\]*?]/g, "?"), "deny"] as const);
      // Under ":workspace", the folder that Codex starts in is writable whatever its own rule says.
      const holdfast = { extends: ":read-only", filesystem: Object.fromEntries([...rules, ...hidden]) };
      return {
        settings: {
          file: entryFile,
          content: { default_permissions: "holdfast", permissions: { holdfast } },
          advice:
            'Put default_permissions above the first [table], and take out any sandbox_mode, which overrides it. Codex then asks before it writes anywhere: to let it write in a project, add that folder as "write".',
        },
        open: [
          APPROVED,
          guarded.excluded
            ? "Reading the notes, but for those that are excluded now. Print this again when a pattern fits a new place."
            : "Reading the notes.",
          "The flags that set or bypass its sandbox.",
          SEARCH,
        ],
      };
    }

    case "gemini": {
      const toRegex = (path: string): string =>
        JSON.stringify(path)
          .slice(1, -1)
          .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      const deny = {
        toolName: ["write_file", "replace", "read_file", "list_directory", "glob", "grep_search"],
        argsPattern: `"(?:file|dir)_path":"(?:${[...folders, ...guarded.ownFiles].map(toRegex).join("|")})["/\\\\]`,
        decision: "deny",
        priority: 999,
        denyMessage: "Use Holdfast's tools for the notes.",
      };
      // At the lowest priority, so that it loosens no rule of the user's.
      const ask = {
        toolName: [
          "write_file",
          "replace",
          "run_shell_command",
          "web_fetch",
          ...(guarded.excluded ? GEMINI_READS : []),
        ],
        decision: "ask_user",
        priority: 0,
      };
      return {
        settings: {
          file: beside("policies", "holdfast.toml"),
          content: { rule: [deny, ask] },
          advice: `Every ${asked} then asks, in any mode, since a rule does not see where a relative path leads.`,
        },
        open: [
          APPROVED,
          "A tool that you have allowed for good.",
          ...(guarded.excluded ? [] : ["Reading the notes by a relative path."]),
          SEARCH,
        ],
      };
    }

    case "opencode": {
      const denied = (toPattern: (path: string) => string): object =>
        Object.fromEntries(patterns(toPattern, "/*").map((pattern) => [pattern, "deny"]));
      // It matches a file from the top of the Git repository that it starts in, or else from the root.
      const fromRoot = denied((path) => path.replace(/^(?:\w:)?\//, ""));
      const permission = {
        "holdfast_*": "allow",
        external_directory: denied(String),
        read: { ...(guarded.excluded && { "*": "ask" }), ...fromRoot },
        ...(guarded.excluded && { grep: "ask", glob: "ask", list: "ask" }),
        edit: { "*": "ask", ...fromRoot },
        bash: "ask",
        webfetch: "ask",
      };
      return {
        settings: {
          file: entryFile,
          content: { permission },
          advice: `Keep the order, as the last rule that matches wins. Every ${asked} then asks, since inside a Git repository a rule cannot name the notes.`,
        },
        open: [
          APPROVED,
          ...(guarded.excluded ? [] : ["Reading the notes, if you start it in or above them."]),
          "A project's own opencode.json, which overrides these settings.",
        ],
      };
    }
  }
}
