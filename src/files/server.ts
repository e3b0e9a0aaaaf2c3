import type { CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { apply } from "../changes/apply.js";
import { History } from "../changes/history.js";
import { exclusively, recover } from "../changes/recovery.js";
import { Disk } from "../changes/tree.js";
import { failure, success } from "../notes/serving/results.js";
import { advertise } from "../notes/serving/schemas.js";
import { type CallContext, serveTools } from "../notes/serving/serve.js";
import type { FilesSetup } from "../system/files.js";
import type { JsonObject } from "../system/json.js";
import { realPath } from "../system/paths.js";
import { Refusal } from "../system/refusal.js";
import { TOOLS, type Tool } from "./definitions.js";
import { createFilesPlanner, explainToModel } from "./planner.js";

/** An MCP server on a folder of any files. A change that reaches it is made at once: a gate of ours sends it none. */
export function createFilesServer(setup: FilesSetup): McpServer {
  const { folder, readOnly } = setup.files;
  const root = realPath(folder);
  const planner = createFilesPlanner(setup, new Disk(root));
  const history = new History(setup.home);

  async function call(tool: Tool, args: JsonObject, context: CallContext): Promise<CallToolResult> {
    const { origin, signal, pageBytes } = context;
    const { problem } = await recover(root, history, readOnly);
    const planAndApply = async (): Promise<CallToolResult> => {
      const plan = planner.plan({ server: "files", tool, args, time: Date.now() });
      if (typeof plan === "string") throw new Refusal(plan);
      apply({ root, ...plan }, history, origin);
      return success(plan.result);
    };
    const room = pageBytes && problem ? pageBytes - Math.min(Buffer.byteLength(problem) + 1, pageBytes / 2) : pageBytes;
    const reply = await (TOOLS[tool].effect === "read"
      ? planner.read(tool, args, room)
      : exclusively(root, history, planAndApply, signal));
    return problem ? { ...reply, content: [...reply.content, { type: "text", text: problem }] } : reply;
  }

  const { server } = serveTools({
    name: "files",
    tools: advertise(TOOLS),
    readOnly,
    answer: (tool, args, context) =>
      call(tool, args as JsonObject, context).catch((error) => failure(error, explainToModel)),
  });
  server.server.onclose = () => planner.close();
  return server;
}
