// The files in fixtures/format-1/stored were written by the release 6272098: a trusted server with a sign-in, and a
// run that appended to a note and held three calls. They name their own place, so the test moves them to a new one.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { filesIn, folderWith, scriptOf, writeFiles } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { reviewed } from "../support/review.js";

const STORED = filesIn(join(ROOT, "test/fixtures/format-1/stored"));
const RUN = /traces\/(.+)\.jsonl/.exec(Object.keys(STORED).join("\n"))[1];

/** All that depends on the place, with the digests as format 1 defines them. */
function placeOf(root, origin, files = STORED) {
  const sorted = (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  const digest = (value) => createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
  const [config, lock] = [files["project/holdfast.json"], files["project/holdfast.lock.json"]];
  const [file, url] = [join(root, "project/holdfast.json"), `${origin}/mcp`];
  const { launch, tools } = JSON.parse(lock).servers.web;
  const fingerprint = digest([tools[0], launch, { url, headers: {} }]);
  return [root, origin, digest([file, file]), digest([config, lock]), digest(url), fingerprint];
}

function moved(files, from, to) {
  const move = (text) => from.reduce((result, old, index) => result.replaceAll(old, to[index]), text);
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [move(name), move(text)]));
}

test.skipIf(process.platform === "win32")(
  "what the release stored opens whole: its agreement, sign-in, pins, held calls, trace and history",
  async () => {
    const posts = [];
    const factory = () => {
      const server = new McpServer({ name: "web", version: "1" });
      server.registerTool("post", {}, async () => ({ content: [{ type: "text", text: String(posts.push(1)) }] }));
      return server;
    };
    const mcp = toNodeHandler(createMcpHandler(factory));
    const server = createServer((request, response) =>
      request.headers.authorization === "Bearer sample-access-token"
        ? mcp(request, response)
        : response.writeHead(401).end(),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());

    const [root, origin] = [folderWith(), `http://127.0.0.1:${server.address().port}`];
    const before = placeOf("/srv/sample", "http://127.0.0.1:40000");
    const after = placeOf(root, origin, moved(STORED, before.slice(0, 2), [root, origin]));
    for (const part of before) expect(JSON.stringify(STORED)).toContain(part);
    writeFiles(root, moved(STORED, before, after));
    vi.stubEnv("HOLDFAST_HOME", join(root, "home"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const [cwd, notes] = [join(root, "project"), join(root, "project/notes")];

    const { servers } = JSON.parse((await holdfast(["tools", "--json"], { cwd })).stdout);
    expect(servers.map(({ name, trust, failure }) => failure ?? `${name}: ${trust}`)).toEqual([
      "notes: built in",
      "web: trusted",
    ]);
    expect(await reviewed(RUN)).toEqual(["you said yes", "you said yes", "you said yes"]);
    expect([filesIn(notes), posts]).toEqual([
      { ".trash/old.md": "Old.\n", "plan.md": "# Plan\n\nShip in June.\nTell the team.\n" },
      [1],
    ]);
    const resumed = await holdfast(["run", "And?", "--resume", RUN, "--model", scriptOf({ answer: "Done." })]);
    expect([resumed.code, resumed.stdout]).toEqual([0, "Done.\n"]);
    await holdfast(["undo", RUN, "--yes"]);
    expect(filesIn(notes)).toEqual({ "old.md": "Old.\n", "plan.md": "# Plan\n\nShip in May.\n" });
  },
);
