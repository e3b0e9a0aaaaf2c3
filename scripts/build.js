import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, constants } from "node:zlib";
import { build } from "esbuild";
import { tsImport } from "tsx/esm/api";
import { writeDeclarations } from "./declarations.js";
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

const modules = { ...common, format: "esm", splitting: true, chunkNames: "chunks/[name]-[hash]" };

const script = {
  ...common,
  format: "cjs",
  minify: true,
  define: { "import.meta.url": "__module_url" },
  banner: { js: '"use strict";const __module_url=require("node:url").pathToFileURL(__filename).href;' },
};

/** A plugin that resolves some imports its own way. If an update moves them, the build fails, and is not just slower. */
function replaceImports(name, filter, replace) {
  const setup = (bundler) => {
    let found = false;
    bundler.onResolve({ filter }, (request) => {
      const replacement = replace(request);
      found ||= Boolean(replacement);
      return replacement;
    });
    bundler.onLoad({ filter: /./, namespace: "stub" }, ({ pluginData }) => ({
      contents: pluginData,
      resolveDir: resolve(),
    }));
    bundler.onEnd(() => ({
      errors: found ? [] : [{ text: `Found no ${filter} to replace. Update scripts/build.js.` }],
    }));
  };
  return { name, setup };
}

// Each command's action is a bundle of its own, which the entry loads when the command runs. The notes server has a
// script of its own, and here only the part that reads a config.
const lazyActions = replaceImports("lazy-actions", /^\.\/(?:\w+\/action|notes\/scope)\.js$/, ({ path }) => ({
  path: `./commands/${path.split("/")[1]}.js`,
  external: true,
}));

const cachedNotes = replaceImports("cached-notes", /^\.\/notes\/action\.js$/, () => ({
  path: resolve("scripts/notes-loader.cjs"),
}));

// The SDK loads Ajv at start, for elicitation, which the notes server never uses.
const noSchemaValidator = replaceImports("no-validator", /^@modelcontextprotocol\/server\/_shims$/, ({ path }) => ({
  path,
  namespace: "stub",
  pluginData: 'export { default as process } from "node:process"; export class DefaultJsonSchemaValidator {}',
}));

// The SDK's client and server each bring a copy of Ajv. The commands need only one.
const oneSchemaValidator = replaceImports("one-validator", /^@modelcontextprotocol\/server\/_shims$/, ({ path }) => ({
  path,
  namespace: "stub",
  pluginData: `export { default as process } from "node:process";
    export { DefaultJsonSchemaValidator } from "@modelcontextprotocol/client/_shims";`,
}));

// To build the tools' schemas and turn them into JSON would add a seventh to the notes server's start.
const { ADVERTISED } = await tsImport("../src/notes/tools/advertised.ts", import.meta.url);
const storedToolList = replaceImports("stored-tool-list", /^\.\/tools\/advertised\.js$/, ({ path }) => ({
  path,
  namespace: "stub",
  pluginData: `export const ADVERTISED = ${JSON.stringify(ADVERTISED)};`,
}));

// Commander loads child_process, and with it the network modules, for a feature that Holdfast does not use.
const lightCommander = replaceImports("light-commander", /^node:child_process$/, ({ importer, path }) =>
  /[\\/]commander[\\/]/.test(importer) ? { path, namespace: "stub", pluginData: "" } : undefined,
);

// Zod exports its messages in every language, and Holdfast uses only the English ones, which it imports directly.
const noZodLocales = replaceImports("no-locales", /^\.\.\/locales\/index\.js$/, ({ importer, path }) =>
  /[\\/]zod[\\/]/.test(importer) ? { path, namespace: "stub", pluginData: "export {};" } : undefined,
);

// The library bundles no package, so `npm audit` sees all that it runs, and its caller shares the MCP SDK's classes.
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const externalDependencies = {
  name: "external-dependencies",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) => {
      if (kind === "entry-point" || path.startsWith("node:")) return undefined;
      const [name] = /^(?:@[^/]+\/)?[^/]+/.exec(path);
      if (name in dependencies) return { path, external: true };
      return { errors: [{ text: `The library imports ${name}. Move it to "dependencies" in package.json.` }] };
    }),
};

rmSync("dist", { recursive: true, force: true });

// A higher quality takes many times as long, for a few percent.
const PDFIUM = "node_modules/@hyzyla/pdfium/dist/pdfium.wasm";
const packedPdfium = promisify(brotliCompress)(readFileSync(PDFIUM), {
  params: { [constants.BROTLI_PARAM_QUALITY]: 5 },
});

const results = await Promise.all([
  // The entry holds only the usage texts, and is CommonJS because that starts sooner.
  build({
    ...script,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/holdfast.cjs",
    plugins: [cachedNotes, lazyActions, lightCommander],
  }),
  build({
    ...script,
    entryPoints: { notes: "src/cli/notes/action.ts", "notes-worker": "src/notes/search/worker.ts" },
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    supported: { "dynamic-import": false },
    plugins: [noSchemaValidator, storedToolList],
  }),
  build({ ...script, entryPoints: ["src/attachments/worker.ts"], outfile: "dist/extract-worker.cjs" }),
  build({
    ...modules,
    entryPoints: readdirSync("src/cli")
      .map((command) => ({ in: `src/cli/${command}/${command === "notes" ? "scope" : "action"}.ts`, out: command }))
      .filter((entry) => existsSync(entry.in)),
    outdir: "dist/commands",
    plugins: [noZodLocales, oneSchemaValidator],
    minify: true,
    // Bundled CommonJS packages call require() for Node's own modules, and one salts a name with __filename.
    define: { __filename: "import.meta.url" },
    banner: {
      js: 'import{createRequire as __require_for}from"node:module";const require=__require_for(import.meta.url);',
    },
  }),
  build({
    ...modules,
    entryPoints: ["src/index.ts", "src/notes/index.ts", "src/injection/index.ts"],
    outbase: "src",
    outdir: "dist/lib",
    // This keeps the install under its limit, and the names in a stack trace.
    minify: true,
    keepNames: true,
    lineLimit: 200,
    plugins: [externalDependencies],
  }),
]);

// These packages would take the install past its limit, and only a file or two of each is used.
const VENDORED = {
  "moment.cjs": "node_modules/moment/min/moment.min.js",
  "moment-with-locales.cjs": "node_modules/moment/min/moment-with-locales.min.js",
};
for (const [name, source] of Object.entries(VENDORED)) cpSync(source, `dist/vendor/${name}`);
writeFileSync("dist/vendor/pdfium.wasm.br", await packedPdfium);

// As ASCII, the script is read in a fraction of the time, and held in half the memory.
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync("dist/notes.cjs", readFileSync("dist/notes.cjs", "utf8").replace(/[^\0-\x7f]/g, escaped));
await writeCodeCache();
chmodSync("dist/holdfast.cjs", 0o755);
writeFileSync(
  "dist/THIRD-PARTY-LICENCES.txt",
  licences(
    [...results.flatMap(({ metafile }) => Object.keys(metafile.inputs)), ...Object.values(VENDORED)],
    // PDFium's package has only its wrapper's licence.
    readFileSync("scripts/pdfium-licences.txt", "utf8"),
  ),
);
writeDeclarations();
