// The few kinds of JSON Schema that the tools need, with their types. Written with zod, the same schemas cost an
// eighth of the server's start, and carry keys that cost a model tokens and tell it nothing.
import { isObject } from "../../system/json.js";
import { quoted } from "../refusal.js";

export interface Schema<T = unknown> {
  readonly json: Readonly<Record<string, unknown>>;
  /** What a value must be, for a message: "a string". */
  readonly expected: string;
  readonly accepts: (value: unknown) => value is T;
  readonly isOptional?: true;
}

export type TypeOf<S> = S extends Schema<infer T> ? T : never;
type Fields = Readonly<Record<string, Schema>>;
type ObjectOf<F extends Fields> = { [K in keyof F as F[K]["isOptional"] extends true ? never : K]: TypeOf<F[K]> } & {
  [K in keyof F as F[K]["isOptional"] extends true ? K : never]?: TypeOf<F[K]>;
};

function schema<T>(json: Schema["json"], expected: string, accepts: (value: unknown) => boolean): Schema<T> {
  return { json, expected, accepts: accepts as Schema<T>["accepts"] };
}

export const string = schema<string>({ type: "string" }, "a string", (value) => typeof value === "string");
export const number = schema<number>({ type: "number" }, "a number", Number.isFinite);
export const boolean = schema<boolean>({ type: "boolean" }, "true or false", (value) => typeof value === "boolean");
export const nothing = schema<null>({ type: "null" }, "null", (value) => value === null);

export const anything = schema<unknown>({}, "anything", () => true);

/** A schema that is checked in full but listed as only `json`, where the whole would cost a model too many tokens. */
export function abridged<T>(inner: Schema<T>, json: Schema["json"]): Schema<T> {
  return { ...inner, json };
}

export function integer(minimum: number): Schema<number> {
  const accepts = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= minimum;
  return schema({ type: "integer", minimum }, `a whole number from ${minimum}`, accepts);
}

export function choice<const T extends string>(...values: T[]): Schema<T> {
  return schema({ type: "string", enum: values }, values.map(quoted).join(" or "), (value) =>
    values.includes(value as T),
  );
}

export function either<S extends Schema[]>(...options: S): Schema<TypeOf<S[number]>> {
  const expected = options.map((option) => option.expected).join(", or ");
  const accepts = (value: unknown): boolean => options.some((option) => option.accepts(value));
  return schema({ anyOf: options.map(({ json }) => json) }, expected, accepts);
}

export function list<T>(item: Schema<T>): Schema<T[]> {
  const accepts = (value: unknown): boolean => Array.isArray(value) && value.every(item.accepts);
  return schema({ type: "array", items: item.json }, `a list (each item ${item.expected})`, accepts);
}

export function record<T>(item: Schema<T>): Schema<Record<string, T>> {
  const accepts = (value: unknown): boolean => isObject(value) && Object.values(value).every(item.accepts);
  return schema(
    { type: "object", additionalProperties: item.json },
    `an object (each value ${item.expected})`,
    accepts,
  );
}

/** An object with these fields and no others. */
export function object<F extends Fields>(fields: F): Schema<ObjectOf<F>> & { readonly fields: Fields } {
  const entries = Object.entries(fields);
  const properties = Object.fromEntries(entries.map(([key, { json }]) => [key, json]));
  const required = entries.filter(([, { isOptional }]) => !isOptional).map(([key]) => key);
  const json = { type: "object", properties, ...(required.length > 0 && { required }), additionalProperties: false };
  return {
    ...schema(json, "an object", (value) => isObject(value) && listProblems(value, fields).length === 0),
    fields,
  };
}

export function described<T>(inner: Schema<T>, description: string): Schema<T> {
  return { ...inner, json: { ...inner.json, description } };
}

export function optional<T>(inner: Schema<T>, description?: string): Schema<T> & { readonly isOptional: true } {
  return { ...(description ? described(inner, description) : inner), isOptional: true };
}

export function listProblems(values: Record<string, unknown>, fields: Fields): string[] {
  const wrong = Object.entries(fields).flatMap(([key, { isOptional, accepts, expected }]) => {
    if (values[key] === undefined) return isOptional ? [] : `${key} is missing`;
    return accepts(values[key]) ? [] : `${key} must be ${expected}`;
  });
  const unknown = Object.keys(values).filter((key) => !Object.hasOwn(fields, key));
  return [...wrong, ...unknown.map((key) => `it has no argument ${quoted(key)}`)];
}
