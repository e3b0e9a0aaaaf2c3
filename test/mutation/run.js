// Breaks what decides a verdict in every small way that Stryker knows, and fails unless the tests notice each one.
// Arguments name other files to mutate.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Stryker } from "@stryker-mutator/core";

const DECIDING = [
  "src/gate/*.ts",
  "src/toolbox/{binding,path-patterns,trust,lookups}.ts",
  "src/cautions/{arguments,own-files}.ts",
];
/** A line that tells the gate what the run has seen. Stryker removes no single statement, so these go one by one. */
const TELLS_THE_GATE = /^.*\.(?:markUntrusted|addUserText|countRuleUse)\(.*;$/gm;
const STATEMENT_TESTS = ["toolbox/seen.", "toolbox/replay."];
/** Mutants that no test can tell from the original: a name that leads nowhere, and the other letter case. */
const EQUIVALENT = /^src.cautions.(?:arguments|own-files)\.ts .*(?:\["Stryker was here"\]|toUpperCase\(\))$/;
const given = process.argv.slice(2);

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const mutants = await new Stryker({
  mutate: given.length > 0 ? given : DECIDING,
  ignorePatterns: ["/*", "!/src", "!/test", "!/package.json", "/test/full"],
  testRunner: "vitest",
  plugins: [import.meta.resolve("@stryker-mutator/vitest-runner")],
  vitest: { configFile: "test/mutation/vitest.config.js", related: false },
  concurrency: 1,
  timeoutMS: 3000,
  reporters: ["clear-text"],
  clearTextReporter: { reportTests: false, logTests: false },
  logLevel: "warn",
}).runMutationTest();

const noticed = mutants
  .filter(({ fileName, replacement }) => !EQUIVALENT.test(`${relative(".", fileName)} ${replacement}`))
  .map(({ status }) => !/Survived|NoCoverage/.test(status));
if (given.length === 0) noticed.push(...removeStatements());
const missed = noticed.filter((isNoticed) => !isNoticed).length;
console.log(`${missed} of ${noticed.length} mutants went unnoticed.`);
if (missed > 0 || noticed.length === 0) process.exitCode = 1;

function* removeStatements() {
  const copy = mkdtempSync(join(tmpdir(), "holdfast-mutation-"));
  const filter = (path) => !path.includes("node_modules");
  for (const name of ["src", "test", "dist", "package.json", "tsconfig.json", "vitest.config.js"]) {
    cpSync(name, join(copy, name), { recursive: true, filter });
  }
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"), "junction");
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--project=quick", "--bail=1", ...STATEMENT_TESTS];
  const passes = () => spawnSync(process.execPath, vitest, { cwd: copy }).status === 0;
  if (!passes()) throw new Error("The tests fail with nothing removed.");
  const files = readdirSync("src", { recursive: true }).filter((name) => /^(?!gate).*\.ts$/.test(name));
  for (const file of files.map((name) => join("src", name))) {
    const text = readFileSync(file, "utf8");
    for (const line of text.matchAll(TELLS_THE_GATE)) {
      writeFileSync(join(copy, file), text.slice(0, line.index) + text.slice(line.index + line[0].length));
      const survived = passes();
      if (survived) console.log(`[Survived] ${file} without: ${line[0].trim()}`);
      yield !survived;
      writeFileSync(join(copy, file), text);
    }
  }
  rmSync(copy, { recursive: true });
}
