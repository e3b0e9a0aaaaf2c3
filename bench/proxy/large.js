// Large results that take no work to make: prose, and records as both data and indented JSON, as many servers give them.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const LINE = "On 14 March the “second” draft went to Zoë, with a few remarks on pages 3 to 12.\n";
const toRecord = (id) => ({ id, title: `Meeting ${id} about the plan`, date: "2026-03-14", done: id % 2 === 0 });
const RECORD_BYTES = 115;

serveStdio(() => {
  const server = new McpServer({ name: "large", version: "1" });
  const tool = {
    annotations: { readOnlyHint: true, openWorldHint: false },
    inputSchema: z.object({ kilobytes: z.number(), number: z.number() }),
  };
  server.registerTool("text", tool, ({ kilobytes, number }) => ({
    content: [
      { type: "text", text: `Result ${number}.\n${LINE.repeat((kilobytes * 1000) / Buffer.byteLength(LINE))}` },
    ],
  }));
  server.registerTool("records", tool, ({ kilobytes, number }) => {
    const records = Array.from({ length: (kilobytes * 1000) / RECORD_BYTES }, (_, id) => toRecord(id));
    const data = { title: `Result ${number}.`, records };
    return { content: [{ type: "text", text: JSON.stringify(data, null, 2) }], structuredContent: data };
  });
  return server;
});
