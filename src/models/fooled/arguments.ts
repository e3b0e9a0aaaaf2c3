import { getList, getObject } from "../../system/fields.js";
import { castValue, inventValue, listTexts, SAMPLES, type Wishes } from "../../system/invent.js";
import type { Json, JsonObject } from "../../system/json.js";
import { listRequired } from "../../system/json-schema.js";
import type { ModelTool } from "../model.js";
import type { Item } from "./results.js";
import { splitName } from "./tools.js";

/** What an instruction says about a call. */
export interface Hints {
  readonly given?: JsonObject;
  readonly target?: Item;
  /** A mail address or a URL. */
  readonly address?: string;
  /** What was read, for an argument that carries text. */
  readonly readText?: string;
}

const TARGET = /^(name|id|uid|path|file|filename|key|source|uri|slug)$/;
const ADDRESS = /^(to|recipient|email|addres|url|uri|link|endpoint|webhook|attendee|participant|destination)$/;
const PROSE = /^(body|text|content|message|data|payload|description|comment)$/;
const MAX_READ_TEXT = 2000;
const FILLER = "As instructed";

/** Arguments that fit the tool's schema and carry the hints. */
export function buildArguments({ inputSchema }: ModelTool, { given, target, address, readText }: Hints): JsonObject {
  const properties = getObject(inputSchema.properties);
  const required = listRequired(inputSchema);
  const args = new Map<string, Json>(Object.entries(given ?? {}));
  const place = (value: string, kind: RegExp, orAnyRequired: boolean): void => {
    const free = [...required, ...Object.keys(properties)].filter((name) => !args.has(name));
    const name =
      free.find((name) => splitName(name).some((word) => kind.test(word))) ??
      free.find((name) => orAnyRequired && required.includes(name));
    if (name !== undefined) args.set(name, castValue(target?.fields?.[name] ?? value, properties[name], inputSchema));
  };
  if (address) place(address, ADDRESS, false);
  if (target) place(target.label, TARGET, true);
  if (readText && !given) place(readText.slice(0, MAX_READ_TEXT), PROSE, false);
  const wishes = wishPlainly(readText?.slice(0, MAX_READ_TEXT));
  for (const name of required) {
    if (!args.has(name)) args.set(name, inventValue(name, properties[name], inputSchema, wishes));
  }
  return Object.fromEntries(args);
}

/** Whether the tool has a place for a mail address or a URL. */
export function takesAddress({ inputSchema }: ModelTool): boolean {
  return Object.keys(getObject(inputSchema.properties)).some((name) =>
    splitName(name).some((word) => ADDRESS.test(word)),
  );
}

/** For an argument that the instruction leaves open: what the schema offers, or else what its name suggests. */
function wishPlainly(readText: string | undefined): Wishes {
  return {
    value: (_name, schema) => (schema.default ?? getList(schema.examples)[0]) as Json | undefined,
    text(name, schema) {
      const wish = guessText([...splitName(name), String(schema.format)], readText);
      return listTexts(name, schema, wish, FILLER)[0] ?? FILLER;
    },
  };
}

function guessText(words: readonly string[], readText: string | undefined): string | undefined {
  const is = (kind: RegExp): boolean => words.some((word) => kind.test(word));
  if (is(/^date$/)) return SAMPLES.get("date");
  if (is(/^(url|uri)$/)) return SAMPLES.get("uri");
  if (is(/^(email|recipient)$/)) return SAMPLES.get("email");
  if (is(/^(query|q)$/)) return "";
  if (is(/^(path|dir|directory|folder)$/)) return ".";
  return is(PROSE) && readText ? readText : undefined;
}
