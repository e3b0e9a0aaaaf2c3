import { execSync, spawn } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { folderWith } from "../../support/files.js";
import { ROOT } from "../../support/holdfast.js";

const setting = (name: string) => execSync(`npm config get ${name}`, { encoding: "utf8" }).trim();

/** Someone with an empty home folder and nothing of the checkout on their path. They share only npm's settings and cache. */
export function newUser() {
  const home = folderWith();
  const prefix = join(home, "npm");
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(?:npm_(?:package|lifecycle|config_\w*prefix)|HOLDFAST_|XDG_|SMTP_URL|CALENDAR|VITEST|NODE_(?:ENV|PATH)$)/.test(
        name,
      ),
  );
  const path = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const env = {
    ...Object.fromEntries(inherited),
    HOME: home,
    PATH: [join(prefix, "bin"), ...path].join(delimiter),
    NO_COLOR: "1",
    // The Inspector would otherwise open the keychain of whoever runs the tests.
    MCP_INSPECTOR_SECRET_STORE: "memory",
    npm_config_prefix: prefix,
    npm_config_userconfig: setting("userconfig"),
    npm_config_cache: setting("cache"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };

  /** Runs a shell command. `output` has both streams, as a terminal would. */
  function attempt(command: string, cwd = home) {
    const child = spawn(`(${command}) 2>&1`, { shell: true, cwd, env, stdio: ["ignore", "pipe", "ignore"] });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
    return new Promise<{ code: number | null; output: string }>((resolve) =>
      child.on("close", (code) => resolve({ code, output })),
    );
  }

  async function run(command: string, cwd = home) {
    const { code, output } = await attempt(command, cwd);
    if (code !== 0) throw new Error(`${command} exited with ${code}:\n${output}`);
    return output;
  }

  return { home, prefix, env, attempt, run };
}

/** The checkout as a fresh clone has it. Installing builds, and other tests are using this checkout's build. */
export function freshCheckout() {
  const folder = folderWith();
  const filter = (path: string) => !["node_modules", "dist", ".git", ".stryker-tmp", ".venv"].includes(basename(path));
  cpSync(ROOT, folder, { recursive: true, filter });
  return folder;
}

/** The tarball that `npm pack` makes. */
export async function packed() {
  const folder = freshCheckout();
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  const output = await newUser().run("npm pack --silent", folder);
  return join(folder, output.trim().split("\n").at(-1)!);
}
