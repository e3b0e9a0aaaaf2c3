import { fileURLToPath } from "node:url";

const at = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

// Node's arguments for each server, up to its folder.
export const HOLDFAST = [at("../../dist/holdfast.cjs"), "notes"];
export const UNWATCHED = ["--require", at("no-watcher.cjs"), ...HOLDFAST];
export const DRAFTING = [at("../../dist/holdfast.cjs"), "proxy", "--ask", "draft", "--notes"];
export const MCPVAULT = [at("node_modules/@bitbonsai/mcpvault/dist/server.js")];
export const FILESYSTEM = [at("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")];
