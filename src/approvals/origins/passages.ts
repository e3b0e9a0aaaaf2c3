import { FILES, NOTES } from "../../config/config.js";
import { isObject, type Json, nestsWithin, RawNumber, tryParseJson } from "../../system/json.js";
import { type CallLine, isCall, type TraceLine, wasStopped } from "../../trace/lines.js";
import { type Field, findKeyKind, listFields } from "./records.js";

/** A piece of text that the model has been shown, or has written. */
export interface Passage {
  /** The step that brought it; 0 for the task. */
  readonly step: number;
  /** What to call it: a note's name, a tool, "the input". */
  readonly source: string;
  readonly text: string;
  /** Whether the user typed it. */
  readonly typed?: boolean;
  /** Set for the model's own arguments. They are never quoted, and tell which later text only repeats them. */
  readonly written?: boolean;
  /** For a result: the call that gave it, whether that failed, and the fields of its records. */
  readonly from?: Pick<CallLine, "server" | "tool">;
  readonly failed?: boolean;
  readonly fields?: readonly Field[];
}

const MAX_DEPTH = 100;
/** The keys of the built-in servers' results under which Holdfast speaks, and not the folder. */
const REMARK_KEYS = ["notice", "advice", "skipped", "errors", "trust", "cursor", "progress", "version"];
const REMARKS_IN_CUT_JSON = /"(?:notice|advice)":"(?:[^"\\]|\\.){0,5000}"?/g;
/** What the toolbox puts in place of the text and the data that it leaves out. */
const OMISSION = /\[Cut here: [^\]\n]{0,200}\]|\[[^[\]\n]{0,200}, left out\]/g;

/** The text that a line put in front of the model, less Holdfast's own words. `header` is the run's first line. */
export function extractPassages(line: TraceLine, header?: TraceLine): Passage[] {
  const { step } = line;
  if ("task" in line) {
    const input = line.input
      ? [{ step, source: "the input", text: line.input, fields: listFields(unpack(line.input)) }]
      : [];
    // Behind the proxy the task is empty: it is not known what the user asked for.
    return line.task ? [{ step, source: "your message", text: line.task, typed: true }, ...input] : input;
  }
  if (!isCall(line)) return [];
  const { args, server, tool, outcome } = line;
  const given = new Set(collectLeaves(args));
  const written = { step, source: "the model", text: [...given].join("\n"), written: true };
  const data = listForeignData(
    line,
    server === FILES && header !== undefined && "files" in header && Boolean(header.files),
  );
  if (data.length === 0) return [written];
  const subject = isObject(args) ? [args.name, args.path, args.url, args.uri].find((value) => value) : undefined;
  const [first] = data;
  // A link may have stood for the attachment.
  const named = server === NOTES && tool === "read_attachment" && isObject(first) ? first.name : subject;
  const source = typeof named === "string" ? named : `the result of ${tool}`;
  const toPassage = (source: string, data: Json[]): Passage => {
    const text = [...new Set(collectLeaves(data, true))].join("\n");
    const fields = data.flatMap(listFields).filter((field) => !given.has(field.value) || isChance(field, args));
    return { step, source, text, from: { server, tool }, failed: outcome !== undefined, fields };
  };
  if (server === NOTES && isObject(first) && Array.isArray(first.attachments)) {
    const { attachments, ...rest } = first;
    const hits = attachments.filter(isObject);
    const snippets = hits.map(({ name, snippet }) => toPassage(String(name), [String(snippet)]));
    return [
      written,
      toPassage(source, [{ ...rest, attachments: hits.map(({ name }) => ({ name })) } as Json]),
      ...snippets,
    ];
  }
  const notes = server === NOTES && tool === "read_notes" ? listNotes(first) : undefined;
  if (!notes) return [written, toPassage(source, data)];
  // A text is quoted as its own note's. The names were only listed, and no note has said them.
  const names = notes.map(({ name }) => ({ name }));
  return [written, toPassage(source, names), ...notes.map(({ name, text }) => toPassage(name, [text]))];
}

/** The notes in a result of `read_notes`. Undefined for one that was cut, or has another form. */
function listNotes(data: Json | undefined): { name: string; text: string }[] | undefined {
  const notes = isObject(data) ? data.notes : undefined;
  const isNote = (note: unknown): note is { name: string; text: string } =>
    isObject(note) && typeof note.name === "string" && typeof note.text === "string";
  return Array.isArray(notes) && notes.every(isNote) ? notes : undefined;
}

/** Every string and number inside a value, as text. `withKeys` adds the keys that are more than a word. */
export function collectLeaves(value: Json, withKeys = false): string[] {
  if (typeof value !== "object" || value instanceof RawNumber) return typeof value === "boolean" ? [] : [String(value)];
  return Object.entries(value ?? {}).flatMap(([key, item]) =>
    withKeys && /\W/.test(key) ? [key, ...collectLeaves(item, true)] : collectLeaves(item, withKeys),
  );
}

/** The parts of a result that someone other than Holdfast wrote. A built-in server's errors and reports are Holdfast's. */
function listForeignData(line: CallLine, isOwnFiles: boolean): Json[] {
  const { server, result, text, outcome, gate } = line;
  if (wasStopped(line) || gate.verdict === "refused" || (outcome && outcome !== "failed")) return [];
  if (!isOwnFiles && server !== NOTES) return (text === undefined ? [result] : [result, text]).map(unpack);
  if (outcome || (gate.effect ?? "read") !== "read") return [];
  const data = unpack(result);
  if (typeof data === "string") return [data.replace(REMARKS_IN_CUT_JSON, "")];
  return [
    isObject(data) ? Object.fromEntries(Object.entries(data).filter(([key]) => !REMARK_KEYS.includes(key))) : data,
  ];
}

/** Whether an id equals an argument only by chance, as 7 does after `limit: 7`. */
function isChance({ key, value }: Field, args: Json): boolean {
  if (findKeyKind(key) !== "id" || !/^\d{1,4}$/.test(value)) return false;
  return !Object.entries(args ?? {}).some(
    ([name, item]) => findKeyKind(name) === "id" && collectLeaves(item).includes(value),
  );
}

/** Many servers send JSON as text. */
function unpack(data: Json): Json {
  if (typeof data !== "string") return data;
  const parsed = /^\s*[[{]/.test(data) ? tryParseJson(data) : undefined;
  return parsed !== undefined && nestsWithin(parsed, MAX_DEPTH) ? parsed : data.replace(OMISSION, "");
}
