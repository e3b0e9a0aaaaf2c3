// A server written by hand, with the mistakes that no SDK prevents. It serves the tools in the JSON file that it is
// given, answers each as its `behaviour` says, and logs every call beside that file.
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const file = process.argv[2];
const tools = JSON.parse(readFileSync(file, "utf8"));
const failure = (text) => ({ result: { content: [{ type: "text", text }], isError: true } });

const behaviours = {
  polite: () => failure("There is no such item at /name/0. See https://example.com/docs/items."),
  protocol: () => ({ error: { code: -32602, message: "Invalid params" } }),
  stack: () => failure(new Error("Broken").stack),
  path: () => failure("ENOENT: no such file or directory, open '/srv/data/items/x'"),
  secret: () => ({ error: { code: -32603, message: `Bad key ${process.env.API_TOKEN}\x1b[2J\x9b` } }),
  lax: () => ({ result: { content: [{ type: "text", text: "Private words about /home/me/diary" }] } }),
  crash: () => process.exit(1),
};

function reply({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "careless", version: "1" };
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") return { result: { tools: tools.map(({ behaviour, ...tool }) => tool) } };
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  appendFileSync(`${file}.calls`, `${params.name}\n`);
  return behaviours[tools.find(({ name }) => name === params.name).behaviour ?? "polite"]();
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if ("id" in request) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...reply(request) }));
}
