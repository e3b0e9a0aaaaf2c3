import { parseJson, stringifyJson } from "../system/json.js";
import { type Redactor, SECRET_MARK } from "../system/redact.js";
import { isCall, type TraceLine } from "./lines.js";

// Holdfast's own words and numbers. A password such as "held" or "2026" must not make a trace unreadable.
const OWN_KEYS = [
  "step",
  "format",
  "run",
  "time",
  "date",
  "kind",
  "ask",
  "stopped",
  "outcome",
  "turn",
  "usage",
  "ms",
  "modelMs",
  "images",
];
// Nor must one such as "postgres" hide the names that resume, review and undo depend on.
const NAMES = ["server", "deny", "missing", "config", "notes", "files", "instructions"];

/** The line with no secret in it, and its JSON. */
export function redactLine<Line extends Partial<TraceLine>>(line: Line, redactor: Redactor): [Line, string] {
  const json = stringifyJson(line, (whole) => redactor.json(whole));
  if (!json.includes(SECRET_MARK)) return [line, json];
  const own = Object.entries(line).filter(([key]) => OWN_KEYS.includes(key) || NAMES.includes(key));
  const clean = { ...(parseJson(json) as Line), ...Object.fromEntries(own) };
  const whole = line as TraceLine;
  if (isCall(whole)) {
    const { reason, rule, needs } = whole.gate;
    if (whole.server) Object.assign(clean, { tool: whole.tool, name: whole.name });
    Object.assign(clean, { gate: { ...whole.gate, ...JSON.parse(redactor.json({ reason, rule, needs })) } });
  }
  return [clean, stringifyJson(clean)];
}
