import { FILES, NOTES } from "../config/config.js";
import { alwaysAsks, type Call, isLocal } from "../gate/call.js";
import { matches, toStrings } from "../gate/rule.js";
import { formatName, formatTool, quote } from "../gate/syntax.js";
import type { Json } from "../system/json.js";
import { BULK_TOOLS } from "../system/notes.js";

// An argument's name does not tell whether it is wording, a target or a command: `title` is a target in `delete_page`.
// So a suggested rule has a wildcard only for the tools listed here, and repeats every other call exactly.

interface RuleTemplate {
  applies(call: Call): boolean;
  /** The arguments that name a file. A rule may widen them to the files of that kind in the same folder. */
  readonly files?: RegExp;
  /** The arguments that only say what is written. */
  readonly wording: RegExp;
}

const TEMPLATES: readonly RuleTemplate[] = [
  {
    applies: ({ server, tool, args }) => server === NOTES && tool === "add_note" && Boolean(args.folder),
    wording: /^(?:title|body|tags)$/,
  },
  {
    applies: ({ server }) => server === NOTES,
    files: /^name$/,
    wording: /^(?:body|tags|text|section|under|find|replace|properties|version|line|done)$/,
  },
  {
    applies: ({ server, tool, effect }) => server === FILES && isLocal(effect) && /^(?:write|edit)_file$/.test(tool),
    files: /^path$/,
    wording: /^(?:text|find|replace|contents?|edits)$/,
  },
  {
    applies: ({ tool, effect }) => isLocal(effect) && /^(?:write|edit|create|append)_file$/.test(tool),
    files: /^(?:file_?)?path$/i,
    wording: /^(?:contents?|edits)$/,
  },
  {
    applies: ({ tool, args }) =>
      /^(?:send|post)(?:_?(?:e?mail|message))?$/i.test(tool) &&
      Object.keys(args).some((name) => /^(?:to|recipients?|channel(?:_id)?)$/.test(name)),
    wording: /^(?:subject|(?:html_?)?body|text)$/i,
  },
];

/** The narrowest rule that covers the call. None if it would need a `*` for anything but wording. */
export function narrowestRule(call: Call): string | undefined {
  const template = TEMPLATES.find(({ applies }) => applies(call));
  return writeRule(call, (name, value) => literal(value) ?? (template?.wording.test(name) ? "*" : undefined));
}

/** A rule for calls like this one: any wording, to the same recipients or in the same folder. */
export function similarRule(call: Call): string | undefined {
  const template = TEMPLATES.find(({ applies }) => applies(call));
  const widened = writeRule(call, (name, value) => {
    if (template?.wording.test(name)) return "*";
    return (template?.files?.test(name) && siblings(value)) || literal(value);
  });
  return widened ?? narrowestRule(call);
}

/** A rule for every call of the tool. Only one whose effect stays on the user's own data gets it. */
export function toolRule(call: Call): string | undefined {
  return isLocal(call.effect) && !alwaysAsks(call) && !isBulk(call) ? formatTool(call) : undefined;
}

/** `move_section` names both of its notes, so a rule can bound it as it does a move. */
function isBulk({ server, tool }: Call): boolean {
  return server === NOTES && tool !== "move_section" && Object.hasOwn(BULK_TOOLS, tool);
}

/** No rule is written for a call that always asks or for a bulk change of notes, and none that has only `*`. */
function writeRule(call: Call, patternFor: (name: string, value: Json) => string | undefined): string | undefined {
  const patterns = Object.entries(call.args).map(([name, value]) => [name, patternFor(name, value)] as const);
  const unbounded = patterns.length > 0 && patterns.every(([, pattern]) => pattern === "*");
  if (alwaysAsks(call) || isBulk(call) || unbounded || patterns.some(([, pattern]) => pattern === undefined))
    return undefined;
  return `${formatTool(call)}(${patterns.map(([name, pattern]) => `${formatName(name)}=${pattern}`).join(", ")})`;
}

/** An object or an empty list cannot be written as a literal. */
function literal(value: Json): string | undefined {
  const texts = toStrings(value);
  return texts && [...new Set(texts)].map(quote).join("|");
}

/** A glob for the files of the same kind in the value's own folder, and in no folder below it. */
function siblings(value: Json): string | undefined {
  if (typeof value !== "string" || value.length > 1024) return undefined;
  const [, folder, extension] = /^((?:[\p{L}\p{N}_./-][\p{L}\p{N}_./ -]*\/)?)[^/]+(\.\w+)$/u.exec(value) ?? [];
  const text = `${folder}*${extension}`;
  return extension && matches({ kind: "glob", text }, value) ? text : undefined;
}
