import { type StandardSchemaV1Sync, specTypeSchemas as schemas } from "@modelcontextprotocol/client";
import { isObject } from "../system/json.js";
import type { Redactor } from "../system/redact.js";
import { truncate, visible } from "../system/visible.js";

// The SDK rejects a whole message for one fault in it. So each message is repaired first: an optional field of the
// wrong type is dropped, and an item that is broken even so is left out. What the SDK accepts is never changed, since
// a tool's definition must go on matching its pin.

type Fields = Record<string, unknown>;

type Checked =
  { readonly kind: "valid"; readonly value: Fields } | { readonly kind: "broken"; readonly reason: string };

interface ListShape {
  readonly key: string;
  readonly noun: string;
  check(item: Fields, modern: boolean): Checked;
}

const LISTS: Readonly<Record<string, ListShape>> = {
  "tools/list": { key: "tools", noun: "tool", check: checkTool },
  "prompts/list": { key: "prompts", noun: "prompt", check: (item) => check(schemas.Prompt, item) },
  "resources/list": {
    key: "resources",
    noun: "resource",
    check: (item) => check(schemas.Resource, { ...item, name: item.name ?? item.uri }),
  },
  "resources/templates/list": {
    key: "resourceTemplates",
    noun: "resource template",
    check: (item) => check(schemas.ResourceTemplate, { ...item, name: item.name ?? item.uriTemplate }),
  },
};

const CONTENT = new Map<unknown, StandardSchemaV1Sync>([
  ["text", schemas.TextContent],
  ["image", schemas.ImageContent],
  ["audio", schemas.AudioContent],
  ["resource_link", schemas.ResourceLink],
  ["resource", schemas.EmbeddedResource],
]);

const CACHEABLE = /\/list$|^resources\/read$|^server\/discover$/;
const INTERNAL_ERROR = -32603;
/** The SDK reports ten faults of a list at a time. */
const MAX_ROUNDS = 50;

/** A JSON-RPC message with only the members that its kind may have. */
export function repairEnvelope(message: Fields): Fields {
  const { id, method, params, result, error } = message;
  const head = id === undefined || id === null ? { jsonrpc: "2.0" } : { jsonrpc: "2.0", id };
  if (typeof method === "string") {
    return isObject(params) ? { ...head, method, params: dropNulls(params, "data") } : { ...head, method };
  }
  if (error) {
    const { code, message = error, data } = asFields(error);
    const known = { code: Number.isSafeInteger(code) ? code : INTERNAL_ERROR, message: asText(message) };
    return { ...head, error: data === undefined ? known : { ...known, data } };
  }
  if (result === undefined) return message;
  if (!isObject(result)) return { ...head, result: result === null ? {} : { content: result } };
  const { _meta, ...rest } = result;
  return { ...head, result: _meta === undefined || isObject(_meta) ? result : rest };
}

/** A result as the SDK accepts it. `modern` is for protocol revisions from 2026-07-28 on. */
export function repairResult(
  method: string,
  given: Fields,
  modern: boolean,
): { readonly result: Fields; readonly leftOut?: LeftOut[] } {
  if (modern && (given.resultType ?? "complete") !== "complete") return { result: given };
  const result = modern
    ? { ...given, resultType: "complete", ...(CACHEABLE.test(method) && repairCacheHints(given)) }
    : given;
  const list = LISTS[method];
  return list ? repairList(list, result, modern) : { result: repairSingle(method, result) };
}

function repairCacheHints({ ttlMs, cacheScope }: Fields): Fields {
  return {
    ttlMs: Number.isSafeInteger(ttlMs) && Number(ttlMs) > 0 ? ttlMs : 0,
    cacheScope: cacheScope === "public" ? "public" : "private",
  };
}

function repairList(
  { key, noun, check }: ListShape,
  { nextCursor, ...page }: Fields,
  modern: boolean,
): { result: Fields; leftOut: LeftOut[] } {
  const leftOut: LeftOut[] = [];
  const items = asList(page[key]).flatMap((item) => {
    const checked = check(asFields(item), modern);
    if (checked.kind === "valid") return [checked.value];
    const { name } = asFields(item);
    leftOut.push({ noun, name: typeof name === "string" ? name : undefined, reason: checked.reason });
    return [];
  });
  // A null or empty cursor is how many servers say that there is no further page.
  const more =
    (typeof nextCursor === "string" && nextCursor !== "") || (typeof nextCursor === "number" && nextCursor > 0);
  return { result: { ...page, [key]: items, ...(more && { nextCursor: String(nextCursor) }) }, leftOut };
}

function repairSingle(method: string, result: Fields): Fields {
  switch (method) {
    case "initialize":
      return salvage(schemas.InitializeResult, {
        ...result,
        capabilities: repairCapabilities(result.capabilities),
        serverInfo: { ...asFields(result.serverInfo), ...repairIdentity(asFields(result.serverInfo)) },
      });
    case "server/discover":
      return salvage(schemas.DiscoverResult, { ...result, capabilities: repairCapabilities(result.capabilities) });
    case "tools/call": {
      const { content, isError, structuredContent, ...rest } = result;
      return {
        ...rest,
        content: asList(content).map(repairContent),
        ...(structuredContent !== undefined && structuredContent !== null && { structuredContent }),
        // To drop a flag of the wrong type would turn a failure into a success.
        ...(isError !== undefined && { isError: Boolean(isError) && !/^(?:false|0)$/i.test(String(isError)) }),
      };
    }
    case "prompts/get": {
      const messages = asList(result.messages).map(asFields);
      return salvage(schemas.GetPromptResult, {
        ...result,
        messages: messages.flatMap(({ role, content }) =>
          asList(content).map((part) => ({ role: role === "assistant" ? role : "user", content: repairContent(part) })),
        ),
      });
    }
    case "resources/read":
      return { ...result, contents: asList(result.contents).map(repairResourceContents) };
    case "completion/complete": {
      const completion = asFields(result.completion);
      const values = asList(completion.values).slice(0, 100).map(asText);
      return salvage(schemas.CompleteResult, { ...result, completion: { ...completion, values } });
    }
    default:
      return result;
  }
}

function repairIdentity({ name = "", version = "" }: Fields): Fields {
  return { name: asText(name), version: asText(version) };
}

/** A server that declares nothing at all is asked for its tools, since it can hardly mean to offer nothing. */
function repairCapabilities(given: unknown): Fields {
  if (!isObject(given)) return { tools: {} };
  const declared = Object.entries(given).filter(([, value]) => value);
  return Object.fromEntries(declared.map(([name, value]) => [name, asFields(value)]));
}

function checkTool(tool: Fields, modern: boolean): Checked {
  if (asFields(tool.execution).taskSupport === "required") {
    return { kind: "broken", reason: "runs only as an MCP task, which Holdfast does not support" };
  }
  const given = tool.inputSchema ?? true;
  const schema = asFields(given);
  const isSchema = given === true || isObject(given) || (Array.isArray(given) && given.length === 0);
  if (!isSchema || !asList(schema.type ?? "object").includes("object")) {
    return { kind: "broken", reason: "has an inputSchema that does not describe an object" };
  }
  const inputSchema = { ...schema, type: "object" };
  if (modern) {
    // These revisions leave a schema's keywords unchecked, so a pin holds them as they came.
    const checked = check(schemas.Tool, { ...tool, inputSchema: { type: "object" } });
    const kept =
      schema.$schema === undefined || typeof schema.$schema === "string" ? inputSchema : omit(inputSchema, ["$schema"]);
    return checked.kind === "valid" ? { kind: "valid", value: { ...checked.value, inputSchema: kept } } : checked;
  }
  // The earlier revisions ask the same of an output schema as of an input schema.
  const { outputSchema, ...rest } = tool;
  const output = isObject(outputSchema) && check(schemas.Tool, { name: "", inputSchema: outputSchema });
  const kept = output && output.kind === "valid" && { outputSchema: output.value.inputSchema };
  return check(schemas.Tool, { ...rest, inputSchema, ...kept });
}

/** A part that cannot be read becomes a text that says so, since the call has happened all the same. */
function repairContent(given: unknown): Fields {
  if (typeof given !== "object") return { type: "text", text: String(given) };
  const part = asFields(given);
  const { type, text } = part;
  if (type === "text" && typeof text === "string" && Object.keys(part).length === 2) return part;
  const schema = CONTENT.get(type);
  if (type === "text" || (!schema && typeof text === "string")) {
    return salvage(schemas.TextContent, { ...part, type: "text", text: asText(text ?? "") });
  }
  let filled = part;
  if (type === "resource") filled = { ...part, resource: repairResourceContents(part.resource) };
  if (type === "resource_link") filled = { ...part, name: part.name ?? part.uri };
  const checked = schema && check(schema, filled);
  if (checked?.kind === "valid") return checked.value;
  const what = typeof type === "string" ? `A part of type ${JSON.stringify(truncate(type, 50))}` : "A part";
  return { type: "text", text: `[${what} is left out: it ${checked?.reason ?? "is not of a type that MCP defines"}.]` };
}

function repairResourceContents(given: unknown): Fields {
  const { text, blob, uri, ...rest } = asFields(given);
  const head = { ...rest, uri: asText(uri ?? "") };
  const checked =
    typeof blob === "string" && typeof text !== "string"
      ? check(schemas.BlobResourceContents, { ...head, blob })
      : check(schemas.TextResourceContents, { ...head, text: text === undefined ? text : asText(text ?? "") });
  if (checked.kind === "valid") return checked.value;
  return { uri: head.uri, text: `[This content is left out: it ${checked.reason}.]` };
}

/** Drops whatever the schema objects to until it is content. An object that lacks a required field goes whole. */
function check(schema: StandardSchemaV1Sync, given: Fields): Checked {
  let value = given;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { issues } = schema["~standard"].validate(value);
    if (!issues) return { kind: "valid", value };
    const before = value;
    // Last first, so that the indices of the earlier faults stay right.
    const paths = issues.map(({ path = [] }) => path.map((step) => String(typeof step === "object" ? step.key : step)));
    for (const path of paths.reverse()) {
      const target = has(before, path) ? path : path.slice(0, -1);
      if (target.length === 0) return { kind: "broken", reason: `has no valid "${path[0] ?? "form"}"` };
      value = omit(value, target) as Fields;
      // An item of a list has gone, so the other paths may now lead elsewhere.
      if (/^\d+$/.test(target.at(-1) ?? "")) break;
    }
  }
  return { kind: "broken", reason: "has too many faults" };
}

/** Like `check`, but what is broken goes on as it is, for the SDK to report. */
function salvage(schema: StandardSchemaV1Sync, value: Fields): Fields {
  const checked = check(schema, value);
  return checked.kind === "valid" ? checked.value : value;
}

function has(value: unknown, [key, ...rest]: readonly string[]): boolean {
  if (key === undefined) return true;
  return typeof value === "object" && value !== null && Object.hasOwn(value, key) && has((value as Fields)[key], rest);
}

/** A copy without what is at the path. */
function omit(value: unknown, [key, ...rest]: readonly string[]): unknown {
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).flatMap(([name, item]): [string, unknown][] => {
    if (name !== key) return [[name, item]];
    return rest.length > 0 ? [[name, omit(item, rest)]] : [];
  });
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

function dropNulls(fields: Fields, except: string): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key, value]) => value !== null || key === except));
}

function asFields(value: unknown): Fields {
  return isObject(value) ? value : {};
}

function asList(value: unknown): unknown[] {
  return [value].flat().filter((item) => item !== null && item !== undefined);
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

const MAX_NAMED = 20;

/** A listed item that cannot be used. `reason` completes "It …". */
export interface LeftOut {
  readonly noun: string;
  readonly name: string | undefined;
  readonly reason: string;
}

/** Warnings for the user. The names are the server's own words, so they are made safe to print. */
export function describeLeftOut(server: string, items: readonly LeftOut[], redactor: Redactor): string[] {
  const named = items.slice(0, MAX_NAMED).map(({ noun, name, reason }) => {
    const item = name === undefined ? `A ${noun}` : `The ${noun} ${truncate(redactor.text(name), 100)}`;
    return `${item} of the server ${server} is left out: it ${reason}.`;
  });
  const more = items.length - named.length;
  return (more > 0 ? [...named, `The server ${server} lists ${more} more that are left out.`] : named).map(visible);
}
