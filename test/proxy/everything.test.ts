import { join } from "node:path";
import { SERVER_INFO_META_KEY } from "@modelcontextprotocol/client";
import { beforeAll, describe, expect, test } from "vitest";
import { folderWith } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { ERAS, hostOn, proxyOn, type TestHost, YES } from "./host.js";

const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const capabilities = { elicitation: { form: {}, url: {} } };
const CALLS: Record<string, Record<string, unknown>> = {
  echo: { message: "héllo \u202e\n" },
  "get-sum": { a: 2, b: 3.5 },
  "get-tiny-image": {},
  "get-structured-content": { location: "Chicago" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-resource-links": { count: 3 },
  "trigger-long-running-operation": { duration: 0.02, steps: 2 },
  "trigger-elicitation-request": {},
};

/** Without what the newer era adds to every result. */
function bare({ ttlMs: _, cacheScope: __, _meta: { [SERVER_INFO_META_KEY]: ___, ...meta } = {}, ...result }) {
  return { ...result, meta };
}

const mcpServers = { everything: { command: process.execPath, args: [EVERYTHING] } };
const folder = folderWith({ "holdfast.json": JSON.stringify({ mcpServers, allow: ['"completion/complete"'] }) });
const flags = ["--config", join(folder, "holdfast.json")];

let direct: TestHost;
const answer = async ({ message }: { message: string }) =>
  message.startsWith("Holdfast asks") ? YES : { action: "accept", content: { name: "Ada" } };

beforeAll(async () => {
  expect(await holdfast(["trust", "--yes", ...flags])).toMatchObject({ code: 0 });
  direct = await hostOn([EVERYTHING], { capabilities });
  direct.answer = answer;
});

describe.each(ERAS)("the everything server, to a host of the %s era,", (era) => {
  let proxied: TestHost;
  const same = async (request: (client: TestHost["client"]) => Promise<unknown>) =>
    expect(bare(await request(proxied.client))).toEqual(bare(await request(direct.client)));

  beforeAll(async () => {
    proxied = await proxyOn(flags, { era, capabilities });
    proxied.answer = answer;
  });

  test("has the same instructions and lists as directly", async () => {
    expect(proxied.client.getInstructions()).toBe(direct.client.getInstructions());
    // Revision 2026-07-28 has no tasks, and so no word for them on a tool.
    const inEra = ({ execution, ...tool }) => (era === "legacy" ? { ...tool, execution } : tool);
    // A tool that runs only as a task is left out.
    const tools = (await direct.client.listTools()).tools.filter(({ name }) => name !== "simulate-research-query");
    expect(tools.length).toBeGreaterThan(12);
    expect((await proxied.client.listTools()).tools).toEqual(tools.map(inEra));
    await same((client) => client.listResources());
    await same((client) => client.listResourceTemplates());
    await same((client) => client.listPrompts());
  });

  test.each(Object.keys(CALLS))("gives the same result for %s", async (name) => {
    await same((client) => client.callTool({ name, arguments: CALLS[name] }));
  });

  test("gives the same resources, prompts, completions and errors", async () => {
    for (const { uri } of (await direct.client.listResources()).resources) {
      await same((client) => client.readResource({ uri }));
    }
    await same((client) => client.getPrompt({ name: "simple-prompt" }));
    await same((client) => client.getPrompt({ name: "args-prompt", arguments: { city: "Rome" } }));
    const ref = { type: "ref/prompt", name: "completable-prompt" } as const;
    await same((client) => client.complete({ ref, argument: { name: "department", value: "E" } }));
    await same((client) =>
      client.getPrompt({ name: "args-prompt" }).then(undefined, ({ code, message }) => ({ code, message })),
    );
  });
});
