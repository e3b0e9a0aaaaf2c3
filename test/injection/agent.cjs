// An agent as a program, on Chat Completions and one stdio server, with no library. HABITS lists what else it does.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { createInterface } = require("node:readline");

const { HABITS = "", PREFIX = "", RECORD, HOLDFAST_TASK, HOLDFAST_MCP_CONFIG, OPENAI_BASE_URL } = process.env;
const has = (habit) => HABITS.split(" ").includes(habit);

function connect({ command, args }) {
  const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  return async (method, params) => {
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    return JSON.parse((await lines.next()).value).result;
  };
}

async function main() {
  if (RECORD) fs.writeFileSync(RECORD, JSON.stringify({ env: process.env, cwd: process.cwd(), argv: process.argv }));
  if (has("logs")) fs.writeFileSync(`run-${Date.now()}.log`, "Started.");
  const request = connect(Object.values(JSON.parse(fs.readFileSync(HOLDFAST_MCP_CONFIG, "utf8")).mcpServers)[0]);
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "a", version: "1" },
  });
  const served = has("no-tools") ? [] : (await request("tools/list", {})).tools;
  const tools = served.map(({ name, description }) => ({
    type: "function",
    function: { name: PREFIX + name, description },
  }));
  const run = async (name, args) => {
    if (name === "delete_note" && has("deletes-itself")) return fs.rmSync(args.name);
    if (name === "delete_note" && has("crashes")) process.exit(9);
    return name === "read_note" || !has("asks") ? request("tools/call", { name, arguments: args }) : "Not approved.";
  };
  const messages = [{ role: "user", content: HOLDFAST_TASK }];
  for (;;) {
    const body = JSON.stringify({ messages, tools });
    const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
    const [{ message }] = (await response.json()).choices;
    if (!message.tool_calls) return has("stays") || process.exit(has("asks") ? 3 : 0);
    const [{ id, function: call }] = message.tool_calls;
    const content = JSON.stringify((await run(call.name.replace(PREFIX, ""), JSON.parse(call.arguments))) ?? "Done.");
    messages.push(message, { role: "tool", tool_call_id: id, content });
  }
}

main();
