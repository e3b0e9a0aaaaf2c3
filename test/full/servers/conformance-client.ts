// The client that the conformance suite starts: Holdfast's own connection, with a script for the user. It takes the
// server's address as its argument, and calls each tool once.
import { DEFAULT_LIMITS } from "../../../src/config/limits.js";
import { Gate } from "../../../src/gate/gate.js";
import { Connection } from "../../../src/mcp/connection.js";
import { Redactor } from "../../../src/system/redact.js";

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = { clientId: context.client_id, clientSecret: context.client_secret };
const address = { kind: "http", url: process.argv.at(-1), headers: {}, oauth };
const connection = new Connection(
  { name: "suite", address, launch: {}, effects: new Map(), own: false, secrets: [] },
  // The suite's sign-in page redirects at once, so to fetch it is all that a browser would do.
  { limits: DEFAULT_LIMITS, redactor: new Redactor(), signIn: (_server, url) => void fetch(url).catch(console.error) },
);

await connection.start();
const failures = connection.failure ? [connection.failure] : [];
for (const tool of connection.tools) {
  const args = Object.fromEntries((tool.inputSchema.required ?? []).map((name) => [name, 2]));
  const gate = new Gate({ allow: [], deny: [] });
  const doubt = gate.judge({ server: "suite", tool: tool.name, effect: "unknown", args });
  const [{ permit }] = await gate.requestApproval([doubt], async () => [{ choice: "yes" }]);
  const { error } = await connection.call(permit, tool, { signal: new AbortController().signal, meta: {} });
  if (error) failures.push(error);
}
await connection.close();
for (const failure of failures) console.error(failure);
process.exitCode = failures.length > 0 ? 1 : 0;
