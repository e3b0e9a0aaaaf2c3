// An MCP server that works on the text of its messages, so that no number is ever rounded here. It adds each call to
// the file in its first argument.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const RECORD = '{"id":9007199254740993,"rate":0.12345678901234567891}';
const SCHEMA = '{"type":"object","properties":{"id":{"type":["integer","string"],"maximum":9223372036854775807}}}';
const tools = ["find", "leak", "remove"].map((name) => `{"name":"${name}","inputSchema":${SCHEMA}}`);

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  if (method === "tools/call") appendFileSync(process.argv[2], `${line}\n`);
  const record = params?.name === "leak" ? RECORD.replace("}", `,"key":"${process.env.TOKEN}"}`) : RECORD;
  const results = {
    initialize: `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"l","version":"1"}}`,
    "tools/list": `{"tools":[${tools}]}`,
    "tools/call": `{"content":[],"structuredContent":${record}}`,
  };
  console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method] ?? "{}"}}`);
}
