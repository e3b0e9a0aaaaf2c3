// The schemas that the notes' reading and changing tools share.

import * as z from "zod/mini";
import { boolean, optional, record, string } from "../serving/schemas.js";

/** Zod drops the key `__proto__` without a word, and a filter that lost a key would match more notes. */
const properties = <T extends z.ZodMiniType>(value: T) =>
  z.pipe(
    z.unknown().check(z.refine((given) => !Object.hasOwn(Object(given), "__proto__"), 'free of the key "__proto__"')),
    record(value),
  );
/** Checked in full but listed as any object, where the whole would cost a model too many tokens. */
export const abridged = <T extends z.ZodMiniType>(schema: T) => schema.check(z.meta({ additionalProperties: true }));
export const folder = optional(string, "In this folder");
export const tag = optional(string, "With this tag");
export const day = optional(string, "YYYY-MM-DD");
const scalars = [string, z.number(), boolean] as const;
const SCALAR = "a string, a number, true, false";
export const notice = optional(string);
const OPERATORS = ["<", "<=", ">", ">=", "!=", "=", "contains"] as const;
const COMPARISON = `an object with some of ${OPERATORS.join(" ")}, such as {">=": 7}`;
const comparison = z
  .partialRecord(z.enum(OPERATORS), z.union([...scalars, z.null()]), COMPARISON)
  .check(z.refine((tests) => Object.keys(tests).length > 0, COMPARISON));
export const where = abridged(
  properties(z.union([...scalars, z.null(), comparison], `${SCALAR}, null, or ${COMPARISON}`)),
);
export const values = properties(
  z.union([...scalars, z.null(), z.array(z.union(scalars))], `${SCALAR}, a list of those, or null`),
);
const items = z.optional(z.union([...scalars, z.array(z.union(scalars))]));
const listEdit = z.strictObject({ add: items, remove: items }).check(z.refine((edit) => Object.keys(edit).length > 0));
/** Values, or the items to add to a list and to remove from it. */
export const edits = abridged(
  properties(
    z.union(
      [...scalars, z.null(), z.array(z.union(scalars)), listEdit],
      `${SCALAR}, a list of those, null, or {"add": […], "remove": […]}`,
    ),
  ),
);
/** The filters of a search, for a tool that works on all the notes that they find. */
export const filters = {
  query: optional(string, "Words that must all occur"),
  tag,
  folder,
  where: optional(where, "As in search_notes"),
  modified_after: day,
  modified_before: day,
};

export type Comparison = Readonly<Partial<Record<(typeof OPERATORS)[number], string | number | boolean | null>>>;
