import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Restarts } from "../../src/proxy/restarts.js";
import { isRunning } from "../../src/system/process.js";
import { folderWith } from "../support/files.js";
import { BINARY, holdfast } from "../support/holdfast.js";
import { deskWith, eventually, proxyOn, textOf, traceIn, YES } from "./host.js";

test("a server that is down fails only its own calls, and comes back with its rules", async () => {
  const desk = deskWith({ notes: folderWith({ "a.md": "A\n" }), allow: ["post(to=me)"] });
  desk.put("down");
  const host = await proxyOn([...desk.flags, "--ask", "never"]);
  expect(await host.tools()).not.toContain("post");
  expect(host.trace()).toEqual([]);
  await eventually(() => expect(host.stderr).toMatch(/desk did not start[\s\S]*the desk is down[\s\S]*next try/));

  rmSync(join(desk.folder, "down"));
  await eventually(() => expect(host.told("tools/list_changed")).toHaveLength(1));
  await host.call("post", { to: "me" });
  expect(textOf(await host.call("post", { to: "them" }))).toContain('would allow it: desk/post(to="them")');
  await host.client.subscribeResource({ uri: "desk://plan" });

  desk.put("slow");
  expect(textOf(await host.call("crash"))).toMatch(/outcome is unknown.*exited with code 3/);
  expect(textOf(await host.call("post", { to: "me" }))).toMatch(/^Not run.*exited with code 3/);
  expect((await host.call("count_notes")).structuredContent).toEqual({ count: 1 });

  rmSync(join(desk.folder, "slow"));
  await eventually(() => expect(desk.seen()).toEqual(["post me", ...Array(2).fill("resources/subscribe desk://plan")]));
  expect(textOf(await host.call("echo", { text: "back" }))).toBe("back");
});

test("each restart waits twice as long, up to a minute, until the server has run steadily", () => {
  vi.useFakeTimers();
  const ending = new AbortController();
  const restarts = new Restarts(ending.signal);
  const server = { start: vi.fn() };
  const delays = Array.from({ length: 10 }, () => {
    const delay = restarts.ended(server);
    vi.advanceTimersByTime(delay);
    restarts.started(server);
    return delay / 1000;
  });
  expect(delays).toEqual([0.25, 0.5, 1, 2, 4, 8, 16, 32, 60, 60]);
  vi.advanceTimersByTime(30_000);
  expect(restarts.ended(server)).toBe(250);
  ending.abort();
  vi.runAllTimers();
  expect(server.start).toHaveBeenCalledTimes(10);
  vi.useRealTimers();
});

test("a new or changed tool reaches the host only once it is trusted, and is then gated", async () => {
  const desk = deskWith({}, { effects: false });
  const lock = join(desk.folder, "holdfast.lock.json");
  await holdfast(["trust", "--yes", ...desk.flags]);
  const host = await proxyOn(desk.flags, { capabilities: { elicitation: {} } });

  await host.call("grow");
  await eventually(() => expect(host.stderr).toContain("desk/shred is new since its server was trusted"));
  expect(await host.tools()).not.toContain("shred");
  expect(textOf(await host.call("shred"))).toContain("holdfast trust desk");
  expect([host.told("tools/list_changed"), host.asked]).toEqual([[], []]);

  // A server that `trust` starts has not grown, so the pin is made here.
  const pins = JSON.parse(readFileSync(lock, "utf8"));
  const { tools } = pins.servers.desk;
  tools.push({ ...tools.find(({ name }) => name === "hang"), name: "shred", description: "shred" });
  desk.put("holdfast.lock.json", "{ cut short");
  await eventually(() => expect(host.stderr).toContain("The pins stay as they were"));
  expect(await host.tools()).not.toContain("shred");
  desk.put("holdfast.lock.json", JSON.stringify(pins));
  await eventually(() => expect(host.told("tools/list_changed")).toHaveLength(1));
  expect(await host.tools()).toContain("shred");
  await host.call("shred");
  expect([host.asked.length, desk.seen()]).toEqual([1, []]);

  // The server comes back with another description while the user is deciding.
  host.answer = async () => {
    desk.put("changed");
    await host.call("crash");
    await eventually(async () => expect(await host.tools()).not.toContain("post"));
    return YES;
  };
  expect(textOf(await host.call("post", { to: "me" }))).toContain("the tool changed");
  expect(desk.seen()).toEqual([]);
});

/** A process that has ended may stay listed until someone collects it. */
function lives(pid: number) {
  try {
    return isRunning(pid) && !(existsSync("/proc") && / Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")));
  } catch {
    return false;
  }
}

// On Windows, Node ends its children with it, so the proxy gets no time to end the trace.
test.skipIf(process.platform === "win32")(
  "a host that is killed during a call leaves no process behind, and a whole trace",
  async () => {
    const desk = deskWith({ allow: ["hang"] });
    const home = folderWith();
    const clientInfo = {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name: "doomed", version: "1" },
    };
    const lines = [
      { id: 1, method: "initialize", params: clientInfo },
      { method: "notifications/initialized" },
      { id: 2, method: "tools/call", params: { name: "hang" } },
    ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const script = `
    const proxy = require("node:child_process").spawn(process.execPath, process.argv.slice(2));
    proxy.stdin.write(process.argv[1]);
    console.log(String(proxy.pid));`;
    const host = spawn(process.execPath, ["-e", script, lines.join(""), BINARY, "proxy", ...desk.flags], {
      env: { ...process.env, HOLDFAST_HOME: home },
    });
    const pids = [Number(String(await once(host.stdout, "data")))];
    await eventually(() => expect(desk.seen()).toEqual(["hanging"]));
    pids.push(desk.pid());
    expect(pids.map(lives)).toEqual([true, true]);

    host.kill("SIGKILL");
    await eventually(() => expect(pids.map(lives)).toEqual([false, false]));
    expect(traceIn(home)).toMatchObject([
      { kind: "proxy", model: "host:doomed" },
      { tool: "hang", outcome: "unknown" },
      { stopped: "closed" },
    ]);
  },
);
