// An MCP client for Windows. It starts the entry that is given as JSON on stdin, deletes a note and prints the result.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "windows", version: "1" });
await client.connect(new StdioClientTransport(JSON.parse(readFileSync(0, "utf8")).mcpServers.holdfast));
console.log(JSON.stringify(await client.callTool({ name: "delete_note", arguments: { name: process.argv[2] } })));
await client.close();
