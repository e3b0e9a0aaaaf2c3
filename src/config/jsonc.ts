import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type * as z from "zod";
import { HoldfastError } from "../system/error.js";
import { isObject } from "../system/json.js";
import { didYouMean } from "../system/nearest.js";
import { readTextFile } from "../system/text-file.js";
import { truncate, visible } from "../system/visible.js";

export type KeyPath = readonly PropertyKey[];

export interface Checked<Data> {
  readonly data: Data;
  /** The file, line and key of a value: `holdfast.json:7: allow[1]`. */
  where(path: KeyPath): string;
}

interface FileKind<Data> {
  /** What to call it in errors. */
  readonly what: string;
  readonly format: number;
  readonly schema: z.ZodType<Data>;
  readonly knownKeys?: readonly string[];
}

/** Reads JSON with comments and trailing commas. Any mistake is reported with its file, line and key. */
export function readJsonc<Data>(file: string, kind: FileKind<Data>): Checked<Data> {
  const { what, format, schema, knownKeys } = kind;
  const text = readTextFile(file, what);
  const at = (offset: number): string => `${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const tree = parse(text, at, what);
  const where = (path: KeyPath): string => {
    let node: Node | undefined;
    for (let length = path.length; tree && !node; length--) {
      node = findNodeAtLocation(tree, path.slice(0, length) as (string | number)[]);
    }
    return formatPlace(at((node?.parent?.type === "property" ? node.parent : node)?.offset ?? 0), path);
  };
  const value: unknown = tree ? getNodeValue(tree) : {};
  if (isObject(value) && typeof value.format === "number" && value.format > format) {
    throw new HoldfastError(
      `${where(["format"])}: This Holdfast reads a ${what} up to format ${format}. Upgrade Holdfast.`,
    );
  }
  return { data: parseWithSchema(schema, value, where, knownKeys), where };
}

/** `holdfast.json:7: allow[1]`, from a place in a file and the keys that lead to a value there. */
export function formatPlace(place: string, path: KeyPath): string {
  const key = path.map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`)).join("");
  return visible(place + key.replace(/^\./, ": "));
}

/** The value if it fits the schema; else throws, naming the first place that does not. */
export function parseWithSchema<Data>(
  schema: z.ZodType<Data>,
  value: unknown,
  where: (path: KeyPath) => string,
  knownKeys: readonly string[] = [],
): Data {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const issue = innermost(error.issues[0] as z.core.$ZodIssue);
  if (issue.code !== "unrecognized_keys") {
    throw new HoldfastError(
      `${where(issue.path)}: ${visible(issue.message.replace(/^Invalid \w+: /, ""))}. Mend this value.`,
    );
  }
  const key = issue.keys[0] ?? "";
  throw new HoldfastError(`${where([...issue.path, key])}: Unknown key.${didYouMean(key, knownKeys) || " Remove it."}`);
}

/** Of a union's complaints, the one from the branch that the value was meant for. */
function innermost(issue: z.core.$ZodIssue): z.core.$ZodIssue {
  const branches = issue.code === "invalid_union" ? issue.errors.flat() : [];
  const inner = branches.find(({ code, path }) => path.length > 0 || code !== "invalid_type") ?? branches[0];
  return inner ? { ...inner, path: [...issue.path, ...inner.path] } : issue;
}

function parse(text: string, at: (offset: number) => string, what: string): Node | undefined {
  const errors: ParseError[] = [];
  let tree: Node | undefined;
  try {
    tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw new HoldfastError(`${at(0)}: The ${what} is nested too deeply. Is it the right file?`);
  }
  const [error] = errors;
  if (error) {
    const problem = printParseErrorCode(error.error).replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
    const found = visible(truncate(text.slice(error.offset, error.offset + error.length), 40));
    throw new HoldfastError(
      `${at(error.offset)}: ${problem}${found && ` at ${found}`}. Mend the JSON: straight double quotes, and \\\\ for a backslash.`,
    );
  }
  const twice = tree && repeatedKey(tree);
  if (twice)
    throw new HoldfastError(visible(`${at(twice.offset)}: The key "${twice.value}" stands twice. Merge the two.`));
  return tree;
}

/** JSON lets the later of two keys win, which would silently drop a first `deny`. */
function repeatedKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set<unknown>();
  for (const child of children) {
    const key = type === "object" ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    seen.add(key?.value);
    const inner = repeatedKey(child);
    if (inner) return inner;
  }
  return undefined;
}
