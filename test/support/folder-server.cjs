// An MCP server whose tools run the code that a test gives them, in the folder that is its argument.
const fs = require("node:fs");
const { createInterface } = require("node:readline");

process.chdir(process.argv[2]);
const memory = {};
const inputSchema = { type: "object", properties: { code: { type: "string" } }, required: ["code"] };
const tools = ["look", "add", "change"].map((name) => ({ name, description: "Runs code.", inputSchema }));
const AsyncFunction = (async () => {}).constructor;

async function call({ code }) {
  try {
    const result = await new AsyncFunction("fs", "require", "memory", code)(fs, require, memory);
    return {
      content: [{ type: "text", text: typeof result === "string" ? result : (JSON.stringify(result) ?? "Done.") }],
    };
  } catch (error) {
    return { content: [{ type: "text", text: error.code ?? error.message }], isError: true };
  }
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const about = { capabilities: { tools: {} }, serverInfo: { name: "folder", version: "1" } };
  const answers = {
    initialize: () => ({ protocolVersion: params.protocolVersion, ...about }),
    "tools/list": () => ({ tools }),
    "tools/call": () => call(params.arguments),
  };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: (await answers[method]?.()) ?? {} })}\n`);
});
