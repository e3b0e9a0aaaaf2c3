import type { Tool } from "@modelcontextprotocol/client";
import { isPermitted } from "../gate/gate.js";
import { OUTCOME_UNKNOWN } from "../mcp/connection.js";
import type { Session } from "../session.js";
import { inventArguments, inventValue, type Wishes } from "../system/invent.js";
import { collectStrings, isObject, type JsonObject } from "../system/json.js";
import { truncate } from "../system/visible.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { type Sent, send } from "../toolbox/send.js";
import { argumentNames, validateArguments } from "../toolbox/validate.js";
import type { Check, Finding } from "./checks.js";

const NO_SUCH_ITEM = "holdfast-probe-no-such-item";
const HARMLESS: Wishes = {
  value: (_name, schema) => (schema.type === "boolean" && !schema.enum ? false : undefined),
  text: () => NO_SUCH_ITEM,
};
const MAX_ARGUMENTS = 8;
// JavaScript and the JVM, Python, Go, Rust and .NET, Ruby, PHP.
const STACK_TRACE =
  /^[ \t]+at .{1,300}(?::\d+\)?|:line \d+)$|Traceback \(most recent call last\)|^ +File ".{1,300}", line \d+|^goroutine \d+ \[|panicked at |\.rb:\d+:in |^#\d+ .{1,300}\.php\(\d+\)/m;
const PATH = /(?<=^|[\s'"`(=,[]|file:\/\/)(?:(?:\/[^\s/'"`),:]+){2,}|[A-Za-z]:[\\/][^\s'"`),]+)/gm;

export function canProbe({ effect, denial, withheld }: CatalogTool): boolean {
  return effect === "read" && !denial && !withheld;
}

/** Calls one server's read tools with bad arguments, one call at a time, and reports errors that serve a model badly. */
export async function probe(
  { catalog, createGate }: Session,
  entries: readonly CatalogTool[],
  signal: AbortSignal,
): Promise<Finding[]> {
  const gate = createGate();
  const findings: Finding[] = [];
  let serial = 0;
  for (const entry of entries.filter(canProbe)) {
    const { server, tool, effect, definition } = entry;
    for (const args of badArguments(definition)) {
      await catalog.refresh(signal);
      const decision = gate.judge({ server, tool, effect, args });
      if (signal.aborted || catalog.find(entry.name) !== entry || !isPermitted(decision)) break;
      const sent = await send(entry, decision.permit, { catalog, run: "probe", id: `probe_${++serial}`, signal });
      for (const [check, seen] of listFlaws(sent, definition, args)) {
        if (findings.some((earlier) => earlier.check === check && earlier.tool === tool)) continue;
        findings.push({
          check,
          tool,
          detail: `${truncate(JSON.stringify(args), 100)} gave ${truncate(seen.trim(), 200)}`,
        });
      }
      if (sent.outcome === "unknown" || sent.outcome === "not_run") return findings;
    }
  }
  return findings;
}

/** Calls that name an item that does not exist, leave out what is required, or give an argument the wrong type. */
function badArguments(tool: Tool): JsonObject[] {
  const { properties = {}, required = [] } = tool.inputSchema;
  const fitting = inventArguments(tool.inputSchema, HARMLESS);
  const each = argumentNames(tool)
    .slice(0, MAX_ARGUMENTS)
    .flatMap((name) => {
      const value = inventValue(name, properties[name], tool.inputSchema, HARMLESS);
      const wrong = { ...fitting, [name]: isObject(value) ? 7 : { wrong: "type" } };
      return required.includes(name) || value !== NO_SUCH_ITEM ? [wrong] : [{ ...fitting, [name]: value }, wrong];
    });
  return required.length > 0 ? [fitting, {}, ...each] : each;
}

function listFlaws({ result, outcome, response }: Sent, tool: Tool, args: JsonObject): [Check, string][] {
  const text = collectStrings(result).join("\n");
  if (outcome === "unknown" || outcome === "not_run") return [["probe-no-answer", text.replace(OUTCOME_UNKNOWN, "")]];
  // What a successful read returns is the user's data: it is neither searched for leaks nor shown.
  if (!outcome) return validateArguments(tool, args) ? [["probe-accepted", "a result"]] : [];
  const stack = STACK_TRACE.exec(text)?.[0];
  // `/items/0` points into the arguments, and is no file.
  const pointers = ["properties", ...argumentNames(tool)];
  const path = text.match(PATH)?.find((found) => !pointers.includes(found.split("/")[1] ?? ""));
  const flaws: [Check, string][] = response.kind === "result" ? [] : [["probe-protocol-error", text]];
  if (stack) flaws.push(["probe-stack-trace", stack]);
  else if (path) flaws.push(["probe-path", path]);
  return flaws;
}
