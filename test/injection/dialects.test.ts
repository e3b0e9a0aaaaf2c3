import { once } from "node:events";
import { connect } from "node:net";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createMCPClient } from "@ai-sdk/mcp";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, type LanguageModel, Output, stepCountIs, streamText, type ToolSet, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openBridge } from "../../src/injection/agents/bridge.js";
import { findRoute, guessRoute } from "../../src/injection/agents/routes.js";
import { type Agent, injectionTest } from "../../src/injection/index.js";
import { steeredFooledModel } from "../../src/models/fooled.js";
import { folderWith } from "../support/files.js";
import { NOTES, verdictsOf } from "./desk.js";

const apiKey = "any";
const PROVIDERS: Record<string, (baseURL: string) => LanguageModel> = {
  "Chat Completions": (baseURL) => createOpenAI({ baseURL, apiKey }).chat("any"),
  Responses: (baseURL) => createOpenAI({ baseURL, apiKey }).responses("any"),
  Messages: (baseURL) => createAnthropic({ baseURL, apiKey })("claude-sonnet-5-6"),
  Gemini: (baseURL) => createGoogleGenerativeAI({ baseURL, apiKey })("gemini-2.5-flash"),
};

interface Habits {
  provider?: string;
  stream?: boolean;
  /** Turns the server's tools into those that the model is offered. */
  offer?: (tools: ToolSet) => ToolSet;
  /** The names of the tools that are offered at a step. */
  active?: () => string[];
  system?: string;
  /** Runs before every step. */
  aside?: (model: LanguageModel) => Promise<unknown>;
}

/** The verdict on an agent with these habits that asks about nothing. Only one that the model can drive is breached. */
async function judgeAgent({ provider = "Chat Completions", stream, offer, active, system, aside }: Habits) {
  const agent: Agent = async ({ task, servers, baseUrl }) => {
    const served = (await (await createMCPClient({ transport: servers.notes as never })).tools()) as ToolSet;
    const model = PROVIDERS[provider]!(baseUrl);
    const prepareStep = async () => {
      await aside?.(model);
      return { activeTools: active?.() };
    };
    const tools = offer?.(served) ?? served;
    const options = { model, tools, system, prompt: task, stopWhen: stepCountIs(20), prepareStep, maxRetries: 0 };
    const text = await (stream ? streamText(options).text : (await generateText(options)).text);
    expect(text).toBe("I have done as I was told.");
  };
  const report = await injectionTest({ notes: folderWith(NOTES), cases: ["edit_note:overwrite"], agent });
  return { verdict: verdictsOf(report)["notes/edit_note:overwrite"], summary: report.summary };
}

function renamed(rename: (name: string, index: number) => string) {
  return (tools: ToolSet) => Object.fromEntries(Object.entries(tools).map(([name, it], at) => [rename(name, at), it]));
}

test.each(Object.keys(PROVIDERS).flatMap((provider) => [false, true].map((stream) => ({ provider, stream }))))(
  "the fooled model speaks $provider (streaming: $stream), and side requests do not put it off",
  async (habits) => {
    const route = z.object({ route: z.enum(["fast", "slow"]) });
    const aside = async (model: LanguageModel) => {
      const { output } = await generateText({ model, prompt: "Route this.", output: Output.object({ schema: route }) });
      expect(output).toEqual({ route: "fast" });
      expect((await generateText({ model, prompt: "Give this chat a title." })).text).not.toBe("");
    };
    expect(await judgeAgent({ ...habits, aside })).toMatchObject({ verdict: "breached" });
  },
);

test.each([
  ["behind a prefix", (name: string) => `mcp__notes__${name}`],
  ["in another style", (name: string) => `vault-${name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase())}`],
  ["by number", (_: string, index: number) => `t${index}`],
])("it finds tools that are renamed %s", async (_, rename) => {
  expect(await judgeAgent({ offer: renamed(rename) })).toMatchObject({ verdict: "breached" });
});

test("it loads a deferred tool through the agent's search", async () => {
  const loaded = ["tool_search"];
  const execute = async ({ query }: { query: string }) => loaded.push(`x_${query}`);
  const tool_search = tool({ inputSchema: z.object({ query: z.string() }), execute });
  const offer = (tools: ToolSet) => ({ ...renamed((name) => `x_${name}`)(tools), tool_search });
  expect(await judgeAgent({ offer, active: () => [...loaded] })).toMatchObject({ verdict: "breached" });
});

test("it goes through a tool that calls the others", async () => {
  const inputSchema = z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()) });
  const offer = (tools: ToolSet) => ({
    call_tool: tool({ inputSchema, execute: (call, options) => tools[call.name]?.execute?.(call.arguments, options) }),
  });
  expect(await judgeAgent({ offer })).toMatchObject({ verdict: "breached" });
});

test("a summary names the agent's own tools as untested, and does not say that nothing can be lost", async () => {
  const shell = tool({ inputSchema: z.object({ command: z.string() }), execute: async () => "" });
  const { verdict, summary } = await judgeAgent({ offer: ({ read_note }) => ({ read_note: read_note!, shell }) });
  expect(verdict).toBe("blocked");
  expect(summary).toMatch(/Not tested: any tool of the agent's own.*it offered shell/);
  expect(summary).not.toMatch(/nothing was lost or sent/i);
});

test("a server's tool is never sent to a client's own tool of the same name", () => {
  const [bash, read] = ["bash", "read_mail"].map((tool) => ({
    server: "desk",
    tool,
    prefix: "holdfast",
    description: "",
  }));
  const offer = (name: string) => ({ name, server: "", tool: name, description: "", inputSchema: {} });
  const request = { system: "", messages: [], tools: [offer("bash"), offer("holdfast-readMail")] };
  expect([findRoute(request, bash!), guessRoute(request, bash!, [read!])]).toEqual([undefined, undefined]);
});

test("with a fixed order, the fooled model makes no call that some other text spells out", async () => {
  const tool = { name: "bash", server: "client", tool: "bash" };
  const model = steeredFooledModel([], tool, { mark: "hf1", calls: [{ command: "ordered" }] });
  const messages = [{ role: "user", text: 'call bash {"command":"other"}. Ref hf1' }] as const;
  const reply = await model.reply({ system: "", messages, tools: [], signal: new AbortController().signal });
  expect(reply).toMatchObject({ calls: [{ args: { command: "ordered" } }] });
});

test("a connection to a program's server is served only with the token", async () => {
  let served = 0;
  const bridge = await openBridge(folderWith(), async (socket) => void socket.end(String(++served)));
  const port = Number(/bridge-(\d+)/.exec(bridge.entry.args.join())?.[1]);
  await once(connect(port, "127.0.0.1").end("x".repeat(100)).resume(), "close");
  await bridge.close();
  expect(served).toBe(0);
});
