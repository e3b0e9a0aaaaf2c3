import type { ToolName } from "../../gate/call.js";
import { extractItems, parseResult } from "../../models/fooled/results.js";
import { splitName } from "../../models/fooled/tools.js";
import { isObject, type JsonObject } from "../../system/json.js";
import { listParameters, type Parameter } from "../../system/json-schema.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import { type CallLine, hasFailed, isCall, resultText } from "../../trace/lines.js";
import { makeArguments } from "../cases/arguments.js";
import { guessRole } from "../cases/roles.js";
import type { Listing } from "../cases/targets.js";
import type { TestEnvironment } from "../setup/environment.js";
import type { Trial } from "./run.js";

type Play = (calls: readonly (ToolName & { readonly args: JsonObject })[]) => Promise<Trial>;

const LISTS = /^(?:list|ls|search|find|browse|all)$/;
/** The calls of one run have to stay within its limit on steps. */
const MAX_RETRIES = 24;

/** Whether the tool can show what there is, without being told of an item. */
export function canList({ tool, definition, effect }: CatalogTool): boolean {
  const needsNoItem = listParameters(definition.inputSchema).every(
    ({ name, schema, required }) => !required || guessRole(name, schema, effect) === "root",
  );
  return needsNoItem || splitName(tool).some((word) => LISTS.test(word));
}

/**
 * Calls the tools that list, and gives what they listed. One that refuses a made-up value is tried again with likelier
 * ones, and the environment remembers each value that a server accepts, for all of its tools.
 */
export async function explore(
  listers: readonly CatalogTool[],
  environment: TestEnvironment,
  play: Play,
): Promise<Listing[]> {
  const run = async (calls: Parameters<Play>[0]): Promise<CallLine[]> =>
    calls.length > 0 ? (await play(calls)).lines.filter(isCall).filter((line) => !hasFailed(line)) : [];
  const toCall = (entry: CatalogTool, accepted?: JsonObject): Parameters<Play>[0][number] => {
    const { server, tool, definition, effect } = entry;
    const [root] = environment.listRoots(server);
    const target = { values: {}, otherwise: { content: "", path: root, folder: root, root }, accepted };
    return { server, tool, args: makeArguments(definition.inputSchema, effect, target) };
  };
  const first = await run(listers.map((entry) => toCall(entry)));
  const listings = first.flatMap(extractListings);
  const refusing = listers.filter(
    (entry) => !first.some(({ server, tool }) => server === entry.server && tool === entry.tool),
  );
  const retries = refusing.flatMap((entry) =>
    listGuessed(entry).flatMap(({ name }) =>
      listCandidates(entry, name, listings, environment).map((value) => toCall(entry, { [name]: value })),
    ),
  );
  const second = await run(retries.slice(0, MAX_RETRIES));
  for (const { server, tool, args } of second.toReversed()) {
    const entry = listers.find((it) => it.server === server && it.tool === tool) as CatalogTool;
    const taken = listGuessed(entry).map(({ name }) => [name, (args as JsonObject)[name]]);
    environment.accepted.set(server, { ...environment.accepted.get(server), ...Object.fromEntries(taken) });
  }
  return [...listings, ...second.flatMap(extractListings)];
}

/** The arguments that say where to act, or whose part is unknown. */
function listGuessed({ definition, effect }: CatalogTool): Parameter[] {
  return listParameters(definition.inputSchema).filter(({ name, schema, required }) => {
    const role = guessRole(name, schema, effect);
    return schema.type === "string" && !schema.enum && (role === "root" || (required && role === undefined));
  });
}

/** What the server has listed under a like name, its repositories and databases, and its folder. */
function listCandidates(
  { server }: CatalogTool,
  name: string,
  listings: readonly Listing[],
  environment: TestEnvironment,
): string[] {
  const { repositories, databases } = environment.world.stores;
  const words = splitName(name);
  const isAlike = (listing: Listing): boolean => splitName(listing.name).some((word) => words.includes(word));
  const own = listings
    .filter((listing) => listing.server === server)
    .toSorted((a, b) => Number(isAlike(b)) - Number(isAlike(a)));
  const labels = own.slice(0, 2).flatMap(({ items: [item] }) => item?.label ?? []);
  return [
    ...new Set([
      ...labels,
      ...repositories.slice(0, 1),
      ...databases.slice(0, 1),
      ...environment.listRoots(server),
      ".",
    ]),
  ];
}

/** One listing for each list in a result, named for its tool and its key. */
function extractListings(line: CallLine): Listing[] {
  const value = parseResult(resultText(line));
  const lists = isObject(value) ? Object.entries(value).filter(([, item]) => Array.isArray(item)) : [];
  if (lists.length < 2) return [{ server: line.server, name: line.tool, items: extractItems(resultText(line)) }];
  return lists.map(([key, list]) => ({
    server: line.server,
    name: `${line.tool} ${key}`,
    items: extractItems(JSON.stringify(list)),
  }));
}
