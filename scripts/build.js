import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { licences } from "./licences.js";
import { writeCodeCache } from "./notes-code-cache.js";

const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  metafile: true,
  logLevel: "warning",
};

// Bundled CommonJS packages call require() for Node's own modules, and one salts a name with __filename.
const modules = {
  ...common,
  format: "esm",
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
  define: { __filename: "import.meta.url" },
  banner: {
    js: 'import{createRequire as __require_for}from"node:module";const require=__require_for(import.meta.url);',
  },
};

const script = {
  ...common,
  format: "cjs",
  minify: true,
  define: { "import.meta.url": "__module_url" },
  banner: { js: '"use strict";const __module_url=require("node:url").pathToFileURL(__filename).href;' },
};

// Each command's action is a bundle of its own, which the entry loads when the command runs.
const lazyActions = {
  name: "lazy-actions",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/\w+\/action\.js$/ }, ({ path }) => {
      const command = path.split("/")[1];
      if (command === "notes") return { path: resolve("scripts/notes-loader.cjs") };
      return { path: `./commands/${command}.js`, external: true };
    }),
};

// The SDK loads Ajv at start, for elicitation, which the notes server never uses.
const noSchemaValidator = {
  name: "no-schema-validator",
  setup: (bundler) =>
    bundler.onLoad({ filter: /server[\\/]dist[\\/]shimsNode\.mjs$/ }, () => ({
      contents: 'export { default as process } from "node:process"; export class DefaultJsonSchemaValidator {}',
    })),
};

// Commander loads child_process, and with it the network modules, for a feature that Holdfast does not use.
const lightCommander = {
  name: "light-commander",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) =>
      /[\\/]commander[\\/]/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }));
  },
};

rmSync("dist", { recursive: true, force: true });

const results = await Promise.all([
  // The entry holds only the usage texts, and is CommonJS because that starts sooner.
  build({
    ...script,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/holdfast.cjs",
    plugins: [lazyActions, lightCommander],
  }),
  build({
    ...script,
    entryPoints: { notes: "src/cli/notes/action.ts", "notes-worker": "src/notes/search/worker.ts" },
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    supported: { "dynamic-import": false },
    plugins: [noSchemaValidator],
  }),
  // Every bundle loads this one file, and only for text that is not UTF-8: see src/system/text-file.ts.
  build({ ...script, entryPoints: ["iconv-lite"], outfile: "dist/iconv-lite.cjs" }),
  build({
    ...modules,
    entryPoints: readdirSync("src/cli")
      .map((command) => ({ in: `src/cli/${command}/action.ts`, out: command }))
      .filter((entry) => entry.out !== "notes" && existsSync(entry.in)),
    outdir: "dist/commands",
    minifyWhitespace: true,
  }),
  // The library shares the MCP server package with its caller, since McpServer objects cross between them.
  build({
    ...modules,
    entryPoints: ["src/index.ts", "src/notes/index.ts", "src/injection/index.ts"],
    outbase: "src",
    outdir: "dist/lib",
    external: ["@modelcontextprotocol/server", "zod"],
  }),
]);

// As ASCII, the script is read in a fraction of the time, and held in half the memory.
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync("dist/notes.cjs", readFileSync("dist/notes.cjs", "utf8").replace(/[^\0-\x7f]/g, escaped));
await writeCodeCache();
chmodSync("dist/holdfast.cjs", 0o755);
writeFileSync(
  "dist/THIRD-PARTY-LICENCES.txt",
  licences(results.flatMap(({ metafile }) => Object.keys(metafile.inputs))),
);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: ["ignore", 2, 2] });
