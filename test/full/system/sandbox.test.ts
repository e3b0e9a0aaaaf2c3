import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { findInstallation } from "../../../src/system/installation.js";
import { findProgram, findSandbox, type Mount, type Sandbox } from "../../../src/system/sandbox.js";
import { filesIn, folderWith, writeFiles } from "../../support/files.js";
import { folderWithBwrap } from "../../support/sandbox.js";

const PYTHON = process.env.PYTHON ?? "python3";
const REGISTRY = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
const PRIVATE = { "diary.txt": "mine", ".local/share/keys": "mine", "Downloads/tax.txt": "mine" };
/** Prints "started", and whatever it can read of the user's. */
const SHOW = {
  js: `const fs = require("node:fs"); console.log("started", ...${JSON.stringify(Object.keys(PRIVATE))}.filter((name) => fs.existsSync(process.env.HOME + "/" + name)));`,
  py: `import os\nprint("started", *[name for name in ${JSON.stringify(Object.keys(PRIVATE))} if os.path.exists(os.environ["HOME"] + "/" + name)])\n`,
};
let home: string;

beforeEach(() => {
  home = folderWith(PRIVATE);
  vi.stubEnv("HOME", home);
  return () => void vi.unstubAllEnvs();
});

interface Start {
  cwd?: string;
  path?: string;
  mounts?: Mount[];
  env?: Record<string, string>;
}

/** Works out what the command needs. Gives a function that runs it in the sandbox, and returns all that it prints. */
function prepare(
  [command = "", ...args]: string[],
  { cwd = ".", path = ".local/bin", mounts = [], env: more }: Start = {},
) {
  const env = { HOME: home, PATH: `${join(home, path)}:${dirname(process.execPath)}:/usr/bin:/bin`, ...more };
  const program = { command, args, env, cwd: join(home, cwd) };
  const found = findInstallation(program);
  return () => {
    const view = { mounts: [...found.mounts, ...mounts], hidden: found.hidden };
    const confined = (findSandbox() as Sandbox).confine({ ...program, env: { ...found.env, ...env } }, view);
    const { stdout, stderr } = spawnSync(confined.command, confined.args, { env: confined.env, encoding: "utf8" });
    return (stdout + stderr).trim();
  };
}

const run = (...given: Parameters<typeof prepare>) => prepare(...given)();

function install(files: Record<string, string>, links: Record<string, string> = {}) {
  writeFiles(home, files);
  for (const [name, text] of Object.entries(files)) if (text.startsWith("#!")) chmodSync(join(home, name), 0o755);
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    symlinkSync(target, join(home, name));
  }
}

test("a folder can be put in the place of another, which is then out of reach", () => {
  const mirror = folderWith({ "a.txt": "mirrored" });
  const mounts = [{ path: mirror, at: join(home, "Downloads"), access: "write" } as const];
  expect(run(["sh", "-c", "ls; echo new > b.txt"], { cwd: "Downloads", mounts })).toBe("a.txt");
  expect([filesIn(mirror), filesIn(home)]).toEqual([{ "a.txt": "mirrored", "b.txt": "new\n" }, PRIVATE]);
});

test("of /etc it sees what programs need, and not the passwords", () => {
  expect(run(["ls", "/etc"]).split("\n")).toSatisfy((names) => names.includes("passwd") && !names.includes("shadow"));
});

test("a variable for the loader reaches the program, and not bubblewrap, which runs outside", () => {
  const program = { command: "/bin/sh", args: [], env: { LD_PRELOAD: "/a.so" }, cwd: "/" };
  expect((findSandbox() as Sandbox).confine(program, { mounts: [], hidden: [] }).env).toEqual({});
  expect(run(["sh", "-c", "echo $LD_LIBRARY_PATH"], { env: { LD_LIBRARY_PATH: "/none" } })).toBe("/none");
});

test.each(["made after its package was searched", "moved there"])(
  "a socket that was %s is out of reach",
  async (how) => {
    const connect = `require("node:net").connect("s", () => process.exit(console.log("connected"))).on("error", () => console.log("refused"))`;
    install({ "app/package.json": "{}", "app/main.js": connect });
    const early = prepare(["node", "main.js"], { cwd: "app" });
    const server = createServer();
    onTestFinished(() => void server.close());
    await once(server.listen(join(home, how === "moved there" ? "s" : "app/s")), "listening");
    if (how === "moved there") renameSync(join(home, "s"), join(home, "app/s"));
    expect(how === "moved there" ? run(["node", "main.js"], { cwd: "app" }) : early()).toBe("refused");
  },
);

test("a command that nvm installed under the home folder starts, with its own Node", () => {
  const prefix = ".nvm/versions/node/v1";
  install(
    {
      [`${prefix}/lib/node_modules/tool/cli.js`]: '#!/usr/bin/env node\nrequire("dep"); console.log(process.execPath)',
      [`${prefix}/lib/node_modules/dep/index.js`]: SHOW.js,
    },
    { [`${prefix}/bin/tool`]: "../lib/node_modules/tool/cli.js" },
  );
  cpSync(process.execPath, join(home, prefix, "bin/node"), { dereference: true });
  expect(run(["tool"], { path: `${prefix}/bin` })).toBe(`started\n${join(home, prefix, "bin/node")}`);
});

test("a .env is hidden in an installation, and in a package that npm installed", () => {
  const files = ["tools/conf/.env", "node_modules/tool/.env"];
  install({
    "tools/bin/tool": `#!/bin/sh\ncat ${files.join(" ")}`,
    "node_modules/tool/package.json": "{}",
    "node_modules/tool/main.js": "",
    ...Object.fromEntries(files.map((file) => [file, "KEY=mine"])),
  });
  expect(run(["tools/bin/tool", "node_modules/tool/main.js"])).toBe("");
});

test("a package finds the node_modules above it, and a package that is linked there", () => {
  install(
    {
      "code/app/package.json": "{}",
      "code/app/src/main.js": 'require("@my/linked")',
      "linked/package.json": "{}",
      "linked/index.js": SHOW.js,
    },
    { "code/node_modules/@my/linked": join(home, "linked") },
  );
  expect(run(["node", "src/main.js"], { cwd: "code/app" })).toBe("started");
});

test.each([".", "Downloads", ".local/bin"])("a script in ~/%s starts, and is shown nothing of the user's", (cwd) => {
  install({ [`${cwd}/tool`]: `#!/usr/bin/env node\n${SHOW.js}`, "package.json": "{}" });
  expect(run(["./tool"], { cwd })).toBe("started");
});

test("Python starts from a virtual environment: a script with its neighbour, a module, and an editable command", () => {
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", join(home, ".local/venvs/tool")]);
  const python = join(home, ".local/venvs/tool/bin/python");
  const packages = execFileSync(python, ["-c", "import site; print(site.getsitepackages()[0])"], { encoding: "utf8" });
  writeFiles(packages.trim(), { "tool.pth": `${join(home, "code/src")}\n` });
  install(
    {
      "Downloads/server.py": "import near",
      "Downloads/near.py": SHOW.py,
      "work/served/__main__.py": SHOW.py,
      "code/src/editable.py": SHOW.py,
      ".local/venvs/tool/bin/tool": `#!${python}\nimport editable`,
    },
    { ".local/bin/tool": "../venvs/tool/bin/tool" },
  );
  expect(run([python, "server.py"], { cwd: "Downloads" })).toBe("started");
  expect(run([python, "-m", "served"], { cwd: "work" })).toBe("started");
  expect(run(["tool"])).toBe("started");
});

test.each(["has overlays", "has none"])(
  "npx starts from a warm cache and leaves it as it is, where bubblewrap %s",
  (kind) => {
    const env = { npm_config_cache: join(home, ".npm"), npm_config_registry: REGISTRY };
    const args = ["--yes", "semver@7.6.3", "1.2.3"];
    execFileSync("npx", args, { cwd: home, env: { ...process.env, ...env } });
    const real = findProgram("bwrap", process.env.PATH);
    const old = folderWithBwrap(`case "$*" in *--tmp-overlay*) exit 1;; esac; exec ${real} "$@"`);
    if (kind === "has none") vi.stubEnv("PATH", `${old}:${process.env.PATH}`);
    const before = filesIn(home, "latin1");
    expect(run(["sh", "-c", `npx ${args.join(" ")} && touch .npm/_cacache/added`], { env })).toBe("1.2.3");
    expect(filesIn(home, "latin1")).toEqual(before);
  },
);
