// Runs one loop for a number of steps, and prints the CPU time of this process at each turn of its model.
import { fileURLToPath } from "node:url";

const [name, count] = process.argv.slice(2);
const steps = Number(count);
const server = { command: process.execPath, args: [fileURLToPath(new URL("server.js", import.meta.url))] };
const marks = [];

/** The scripted model that all loops share: the number of the item to ask for, or undefined to answer. */
function next() {
  const { user, system } = process.cpuUsage();
  return marks.push((user + system) / 1000) <= steps ? marks.length : undefined;
}

async function holdfast(effect, allow) {
  const { runAgent } = await import("../../dist/lib/index.js");
  const reply = async () => {
    const n = next();
    return { kind: "turn", text: "", calls: n ? [{ id: `call_${n}`, name: "item", args: { n } }] : [] };
  };
  const servers = { bench: { ...server, effects: { item: effect } } };
  const run = await runAgent({ task: "Go.", model: { name: "script", reply }, servers, allow, maxSteps: steps + 1 });
  return run.steps;
}

async function aiLoop(tools) {
  const { generateText, stepCountIs } = await import("ai");
  const doGenerate = async () => {
    const n = next();
    const call = { type: "tool-call", toolCallId: `call_${n}`, toolName: "item", input: JSON.stringify({ n }) };
    const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };
    return {
      content: [n ? call : { type: "text", text: "Done." }],
      finishReason: { unified: n ? "tool-calls" : "stop" },
      usage,
      warnings: [],
    };
  };
  const model = { specificationVersion: "v4", provider: "script", modelId: "script", supportedUrls: {}, doGenerate };
  const result = await generateText({
    model,
    tools,
    prompt: "Go.",
    stopWhen: stepCountIs(steps + 1),
  });
  return result.steps.map(({ toolResults }) => toolResults);
}

async function gatedAiLoop(options) {
  const gate = await (await import("../../dist/lib/index.js")).openGate({ task: "Go.", ...options });
  return aiLoop(gate.tools).finally(gate.close);
}

/** The server's tool as a plain function, which costs next to nothing. */
async function functions() {
  const z = await import("zod");
  return { item: { effect: "read", inputSchema: z.object({ n: z.number() }), execute: ({ n }) => `Item ${n}.` } };
}

/** Each gives its record of the run. */
const loops = {
  async bare() {
    const { Client } = await import("@modelcontextprotocol/client");
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    const client = new Client({ name: "bare", version: "1" });
    await client.connect(new StdioClientTransport(server));
    await client.listTools();
    const history = [];
    for (let n = next(); n; n = next()) history.push(await client.callTool({ name: "item", arguments: { n } }));
    await client.close();
    return history;
  },

  holdfast: () => holdfast("read", []),

  "holdfast-effect": () => holdfast("destroy", ["item(n=*)"]),

  async ai() {
    const { createMCPClient } = await import("@ai-sdk/mcp");
    const { Experimental_StdioMCPTransport } = await import("@ai-sdk/mcp/mcp-stdio");
    const client = await createMCPClient({ transport: new Experimental_StdioMCPTransport(server) });
    return aiLoop(await client.tools()).finally(() => client.close());
  },

  "ai-gate": () => gatedAiLoop({ servers: { bench: { ...server, effects: { item: "read" } } } }),

  "ai-function": async () => aiLoop(await functions()),

  "ai-function-gate": async () => gatedAiLoop({ tools: await functions() }),

  async agents() {
    const { Agent, MCPServerStdio, Runner, setTracingDisabled, Usage } = await import("@openai/agents");
    setTracingDisabled(true);
    const mcp = new MCPServerStdio({ ...server, cacheToolsList: true });
    await mcp.connect();
    const getResponse = async () => {
      const n = next();
      const call = {
        type: "function_call",
        callId: `call_${n}`,
        name: "item",
        arguments: JSON.stringify({ n }),
        status: "completed",
      };
      const answer = {
        type: "message",
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text: "Done." }],
      };
      return { usage: new Usage(), output: [n ? call : answer] };
    };
    const agent = new Agent({ name: "bench", model: { getResponse }, mcpServers: [mcp] });
    const result = await new Runner({ tracingDisabled: true }).run(agent, "Go.", { maxTurns: steps + 1 });
    await mcp.close();
    return result.history;
  },
};

const items = new Set(JSON.stringify(await loops[name]()).match(/Item \d+\./g));
if (items.size !== steps) throw new Error(`${name} got ${items.size} of ${steps} results.`);
console.log(JSON.stringify(marks));
