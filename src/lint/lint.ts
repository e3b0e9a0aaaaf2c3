import type { Tool } from "@modelcontextprotocol/client";
import { listOptions } from "../system/json-schema.js";
import { pluralize, visible, visibleProse } from "../system/visible.js";
import { contradiction, missingHints } from "./annotations.js";
import { type Check, estimateToolTokens, type Finding } from "./checks.js";

const MAX_TOOL_TOKENS = 1000;
const MAX_SERVER_TOKENS = 10_000;
const MAX_DEPTH = 32;

const SNAKE_CASE = /^(?=.{1,64}$)[a-z][a-z0-9]*(?:_[a-z0-9]+)*$/;
const UNSTABLE = /(?:^|[_.-])(?:v\d+|beta|20\d\d(?:\d{4})?|(?=[a-f]*\d)[\da-f]{8,})(?=$|[_.-])/i;
const SAYS_WHEN =
  /\b(?:use|useful|call (?:it|this)|when(?:ever)?|before|prefer|instead of|if (?:you|the user)|(?:good|great|best|ideal|perfect|essential) for)\b/i;
const SAYS_RESULT = /\b(?:return(?:s|ed|ing)?|gives?|yields?|responds?|results?|outputs?|comes back)\b/i;
// Joiners and emoji selectors belong in other scripts and in emoji, but not in a row or after a plain letter.
const STRAY_JOINERS = /(?<=[A-Za-z \n])(?:\u200c|\u200d|\ufe0e|\ufe0f)|(?:\u200c|\u200d|\ufe0e|\ufe0f){3}/;

/** The flaws in a server's instructions and tool definitions. Calls nothing. */
export function lint(tools: readonly Tool[], instructions = ""): Finding[] {
  const findings = tools.flatMap(lintTool);
  const hidden = findHidden(instructions, "instructions");
  if (hidden) findings.push({ check: "invisible", detail: hidden });
  const tokens = tools.reduce((sum, tool) => sum + estimateToolTokens(tool), 0);
  if (tokens > MAX_SERVER_TOKENS) findings.push({ check: "tokens", detail: `about ${pluralize(tokens, "token")}` });
  return findings;
}

function lintTool(tool: Tool): Finding[] {
  const { name } = tool;
  const description = tool.description?.trim() ?? "";
  const tokens = estimateToolTokens(tool);
  const seen: Partial<Record<Check, string | boolean>> = {
    "name-case": !SNAKE_CASE.test(name),
    "name-unstable": UNSTABLE.test(name),
    title: !(tool.title ?? tool.annotations?.title)?.trim(),
    description: !description,
    "description-when": isEnglish(description) && !SAYS_WHEN.test(description),
    "description-result": isEnglish(description) && !SAYS_RESULT.test(description),
    "argument-description": undescribed(tool.inputSchema).join(", "),
    "annotations-missing": missingHints(tool).join(", "),
    "annotations-contradict": contradiction(tool),
    invisible: findHidden(tool, ""),
    tokens: tokens > MAX_TOOL_TOKENS && `about ${pluralize(tokens, "token")}`,
  };
  return Object.entries(seen).flatMap(([check, detail]) =>
    detail ? { check: check as Check, tool: name, detail: detail === true ? undefined : detail } : [],
  );
}

/** The wording checks know only English, so they leave alone what is plainly something else. */
function isEnglish(text: string): boolean {
  const count = (letters: RegExp): number => text.match(letters)?.length ?? 0;
  return count(/[a-z]/gi) > 40 * count(/(?![a-z])\p{L}/giu);
}

function undescribed(root: Tool["inputSchema"]): string[] {
  // An optional argument is often written as a choice between the described type and null.
  const described = (schema: unknown): boolean =>
    listOptions([schema], root).some(({ description }) => typeof description === "string" && description.trim() !== "");
  return Object.entries(root.properties ?? {}).flatMap(([name, schema]) => (described(schema) ? [] : name));
}

/** The first hidden character in a value's keys and strings, and where it is. */
function findHidden(value: unknown, path: string, depth = 0): string | undefined {
  if (typeof value === "string") {
    const text = value.replaceAll("\r\n", "\n");
    const shown = path === "name" ? visible : visibleProse;
    const hidden =
      shown(text) === text
        ? STRAY_JOINERS.exec(text)?.[0]
        : [...text].find((character) => shown(character) !== character);
    return hidden && `${visible(hidden)} in ${path}`;
  }
  if (typeof value !== "object" || value === null) return undefined;
  if (depth > MAX_DEPTH) return findHidden(JSON.stringify(value), path);
  for (const [key, inner] of Object.entries(value)) {
    const place = path ? `${path}.${key}` : key;
    const hidden = findHidden(key, place) ?? findHidden(inner, place, depth + 1);
    if (hidden) return hidden;
  }
  return undefined;
}
