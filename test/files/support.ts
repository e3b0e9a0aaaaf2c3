import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { Disk } from "../../src/changes/tree.js";
import { createFilesPlanner } from "../../src/files/planner.js";
import { createFilesServer } from "../../src/files/server.js";

/** A client of the real server. A call gives its result, or `{ error }`. */
export async function serve(files, more = {}) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createFilesServer({ files: typeof files === "string" ? { folder: files } : files, ...more }).connect(far);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(near);
  onTestFinished(() => client.close());
  // With the tools listed, the client checks each result against its schema.
  const { tools } = await client.listTools();
  const call = async (name, args = {}, _meta?) => {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args, _meta });
    return isError ? { error: content[0].text } : structuredContent;
  };
  const pages = async (name, args = {}) => {
    const all = [await call(name, args)];
    while (all.at(-1).cursor) all.push(await call(name, { ...args, cursor: all.at(-1).cursor }));
    return all;
  };
  const list = async (args = {}) =>
    (await pages("list_files", args)).flatMap(({ files }) => files.map(({ path }) => path));
  return { tools, call, pages, list };
}

/** A planner on the disk, with the files that it has read and the folders that it has listed. */
export function watchPlanner(files, more = {}) {
  const seen = { read: [], listed: [] };
  class Watched extends Disk {
    list(name) {
      seen.listed.push(name);
      return super.list(name);
    }
    read(name) {
      seen.read.push(name);
      return super.read(name);
    }
  }
  const planner = createFilesPlanner({ files, ...more }, new Watched(files.folder));
  const plan = (tool, args, earlier?) => planner.plan({ tool, args, time: 0 }, earlier && new Set(earlier));
  return { planner, plan, seen };
}
