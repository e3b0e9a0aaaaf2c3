import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { folderWith } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith } from "../support/puppet.js";
import { ERAS, eventually, proxyOn, textOf, YES } from "./host.js";

const FILESYSTEM = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const effects = { list_allowed_directories: "read", read_text_file: "read", write_file: "destroy" };
const filesystem = (more) => ({ command: process.execPath, args: [FILESYSTEM], effects, ...more });

/** A client that has one folder open, and can open another. */
async function clientOn(
  entry,
  era,
  { capabilities = { elicitation: {} }, config = configWith({ servers: { s: entry } }) } = {},
) {
  let folder = folderWith({ "a.txt": "first" });
  const host = await proxyOn(["--config", config], {
    era,
    capabilities: { roots: { listChanged: true }, ...capabilities },
    listRoots: () => ({ roots: [{ uri: pathToFileURL(folder).href }] }),
  });
  const open = async (other) => {
    folder = other;
    if (era === "legacy") await host.client.notification({ method: "notifications/roots/list_changed" });
  };
  return { host, first: folder, open };
}

describe.each(ERAS)("a client of the %s revision", (era) => {
  test("gives the filesystem server its roots before the first call, and new ones before the next", async () => {
    const { host, first, open } = await clientOn(filesystem({ roots: true }), era);
    expect(textOf(await host.call("read_text_file", { path: "a.txt" }))).toBe("first");
    await open(folderWith({ "a.txt": "second" }));
    expect(textOf(await host.call("read_text_file", { path: "a.txt" }))).toBe("second");
    expect(textOf(await host.call("read_text_file", { path: join(first, "a.txt") }))).toContain("Access denied");
    expect(host.stderr).toBe("");
  });

  test("gives its roots to a server that asks within a call", async () => {
    const entry = { command: process.execPath, args: [join(ROOT, "test/proxy/roots-server.js")], roots: true };
    const { host, first, open } = await clientOn({ ...entry, effects: { where: "read" } }, era);
    expect(textOf(await host.call("where"))).toBe(pathToFileURL(first).href);
    await open(ROOT);
    expect(textOf(await host.call("where"))).toBe(pathToFileURL(ROOT).href);
  });

  test("keeps its roots from a server whose entry does not ask for them, and the log says how", async () => {
    const own = folderWith();
    const { host } = await clientOn(filesystem({ args: [FILESYSTEM, own] }), era);
    expect(textOf(await host.call("list_allowed_directories"))).toBe(`Allowed directories:\n${own}`);
    await eventually(() => expect(host.stderr).toContain('add "roots": true'));
  });

  test("can approve a call under the roots that it was asked under, and under no others", async () => {
    const { host, first, open } = await clientOn(filesystem({ roots: true }), era);
    host.answer = async () => YES;
    await host.call("write_file", { path: "a.txt", content: "approved" });
    expect(readFileSync(join(first, "a.txt"), "utf8")).toBe("approved");
    const second = folderWith({ "a.txt": "second" });
    host.answer = async () => {
      await open(second);
      await host.call("list_allowed_directories");
      return YES;
    };
    expect(textOf(await host.call("write_file", { path: "a.txt", content: "lost" }))).toContain("roots changed");
    expect(readFileSync(join(second, "a.txt"), "utf8")).toBe("second");
  });
});

test("a call is not held for a review that would run it under other roots", async () => {
  const { host } = await clientOn(filesystem({ roots: true }), "legacy", { capabilities: {} });
  expect(textOf(await host.call("write_file", { path: "a.txt", content: "" }))).toContain("cannot be held");
  expect(existsSync(join(host.home, "held"))).toBe(false);
});

test("turning roots on needs trust anew, which also pins the tools that only a client with roots sees", async () => {
  const everything = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const entry = { command: process.execPath, args: [everything] };
  const config = configWith({ servers: { s: entry } });
  await holdfast(["trust", "--yes", "--config", config]);
  writeFileSync(config, JSON.stringify({ servers: { s: { ...entry, roots: true } } }));
  const { host } = await clientOn(entry, "legacy", { config });
  expect(await host.tools()).toEqual([]);
  await holdfast(["trust", "s", "--yes", "--config", config]);
  await eventually(async () => expect(await host.tools()).toContain("get-roots-list"));
});
