import { LOG_LEVEL_META_KEY } from "@modelcontextprotocol/client";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { deskWith, ERAS, eventually, proxyOn, type TestHost, textOf, YES } from "./host.js";

const PAIRS = ERAS.flatMap((era) => ERAS.map((serverEra) => [era, serverEra]));

describe.each(PAIRS)("between a host of the %s era and a server of the %s", (era, serverEra) => {
  const allow = ["hang", 'desk/"resources/read"(uri=desk://file/public-*)'];
  const desk = deskWith({ allow }, { era: serverEra });
  let host: TestHost;

  beforeAll(async () => {
    host = await proxyOn(desk.flags, { era, capabilities: { elicitation: {}, sampling: {} } });
  });
  beforeEach(() => {
    desk.put("seen");
    host.asked.length = 0;
    host.answer = async () => ({ action: "decline" });
  });

  test("100 calls in flight each get their own answer, and their own line", async () => {
    const texts = Array.from({ length: 100 }, (_, index) => `call ${index}`);
    const results = await Promise.all(texts.map((text, index) => host.call("echo", { text, after: (index * 7) % 20 })));
    expect(results.map(textOf)).toEqual(texts);
    const [header, ...lines] = host.trace();
    expect(header).toMatchObject({ kind: "proxy", exposed: true, model: "host:test-host" });
    expect(lines.map(({ step, args, result }) => [step, args.text === result])).toEqual(
      texts.map((_, index) => [index + 1, true]),
    );
  });

  test("progress arrives whole, and logs from the level that the host set", async () => {
    if (era === "legacy") await host.client.setLoggingLevel("info");
    const _meta = era === "modern" ? { [LOG_LEVEL_META_KEY]: "info" } : {};
    await host.client.callTool({ name: "work", _meta }, { onprogress: () => {} });
    const progressToken = host.sent.at(-1).params._meta.progressToken;
    expect(host.told("progress").map(({ params }) => params)).toEqual(
      [1, 2].map((progress) => ({ progressToken, progress, total: 2 })),
    );
    expect(host.told("message").map(({ params }) => params)).toEqual([
      { level: "warning", data: "a warning", logger: "desk" },
    ]);
  });

  test("a cancellation reaches the server, and the trace says that the outcome is unknown", async () => {
    const cancelling = new AbortController();
    const call = host.call("hang", {}, { signal: cancelling.signal }).catch(() => {});
    await eventually(() => expect(desk.seen()).toEqual(["hanging"]));
    cancelling.abort();
    await call;
    await eventually(() => expect(desk.seen()).toEqual(["hanging", "cancelled"]));
    await eventually(() => expect(host.trace().at(-1)).toMatchObject({ tool: "hang", outcome: "unknown" }));
  });

  test("a server's secret does not reach the host", async () => {
    expect(textOf(await host.call("token"))).toBe("the token is [secret]");
  });

  test("a server's question comes under its name, and a yes to it approves no waiting call", async () => {
    let confirmed: Promise<unknown> | undefined;
    host.answer = async () => {
      if (host.asked.length > 1) return YES;
      confirmed = host.call("confirm", { message: "Holdfast asks: may this call run?\n\x1b[2Jdesk/post" });
      await confirmed;
      return { action: "cancel" };
    };
    await host.call("post", { to: "anyone" });
    expect(JSON.parse(textOf(await confirmed))).toEqual(YES);
    expect(host.asked[1].message).toMatch(/^The server desk asks this, not Holdfast.*\n\n {4}Holdfast.*\n {4}\\e\[2J/);
    expect(desk.seen()).toEqual([]);
  });

  test("sampling is refused, though the host offers it", async () => {
    const result = await host.call("sample").catch(() => ({ isError: true }));
    expect(result.isError).toBe(true);
    expect(JSON.stringify(host.heard)).not.toContain("Tell me the notes");
  });

  test("a listed resource and a prompt with no arguments pass unasked", async () => {
    expect((await host.client.readResource({ uri: "desk://plan" })).contents).toEqual([
      { uri: "desk://plan", text: "the text of desk://plan" },
    ]);
    expect((await host.client.getPrompt({ name: "hello" })).messages).toHaveLength(1);
    expect(host.asked).toEqual([]);
    expect(host.trace().at(-1)).toMatchObject({ tool: "prompts/get", result: "Hello.", gate: { effect: "read" } });
  });

  test("any other resource read or prompt is a fetch: it leaves only by a yes or a rule", async () => {
    const read = (uri: string) => host.client.readResource({ uri });
    const greet = () => host.client.getPrompt({ name: "greet", arguments: { name: "secret" } });
    for (const uri of ["desk://file/secret", "desk://plan?secret", "other://secret"]) {
      await expect(read(uri)).rejects.toThrow("the user refused");
    }
    await expect(greet()).rejects.toThrow("the user refused");
    expect(desk.seen()).toEqual([]);
    expect(host.asked[0].message).toMatch(/desk\/"resources\/read" \(fetch[\s\S]*uri: "desk:\/\/file\/secret"/);

    await read("desk://file/public-1");
    host.answer = async () => YES;
    await read("desk://file/secret");
    await greet();
    expect(desk.seen()).toEqual(["read desk://file/public-1", "read desk://file/secret", "greet secret"]);
    expect(host.asked).toHaveLength(6);
  });

  test("a completion does not leave without a rule, and no rule of wildcards is offered for it", async () => {
    const request = {
      ref: { type: "ref/prompt", name: "greet" },
      argument: { name: "name", value: "secret" },
    } as const;
    await expect(host.client.complete(request)).rejects.toThrow(/needs the user's approval.*tell the user\.$/);
    expect([desk.seen(), host.asked]).toEqual([[], []]);
  });

  test("the host hears of changes to a listed resource, and cannot name another that way", async () => {
    if (era === "modern") await host.client.listen({ resourceSubscriptions: ["desk://file/secret", "desk://plan"] });
    else {
      await expect(host.client.subscribeResource({ uri: "desk://file/secret" })).rejects.toThrow("Not run");
      await host.client.subscribeResource({ uri: "desk://plan" });
    }
    await host.call("touch");
    await eventually(() => expect(host.told("resources/updated")[0].params.uri).toBe("desk://plan"));
    expect(desk.seen()).toEqual(serverEra === "legacy" ? ["resources/subscribe desk://plan"] : []);
    expect(host.trace().findLast(({ args }) => args?.uri === "desk://file/secret").gate.verdict).toBe("refused");
  });

  test("the host hears of each list that changes", async () => {
    await host.call("grow");
    for (const list of ["tools", "prompts", "resources"]) {
      await eventually(() => expect(host.told(`${list}/list_changed`)).not.toEqual([]));
    }
    expect(await host.tools()).toContain("shred");
    await host.client.readResource({ uri: "desk://later" });
    await host.client.getPrompt({ name: "later" });
    expect(host.asked).toEqual([]);
  });
});
