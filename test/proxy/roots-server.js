// A server of the 2026-07-28 revision, which asks for the client's roots within a call.
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function create() {
  const server = new McpServer({ name: "roots", version: "1" });
  server.registerTool("where", {}, ({ mcpReq: { inputResponses } }) =>
    inputResponses
      ? { content: inputResponses.q.roots.map(({ uri }) => ({ type: "text", text: uri })) }
      : inputRequired({ inputRequests: { q: inputRequired.listRoots() } }),
  );
  return server;
}

serveStdio(create, { legacy: "reject" });
