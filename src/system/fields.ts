// Reads JSON that may have any shape: what a provider sends, a tool's schema, a tool's result.

import { isObject } from "./json.js";

export function getField(value: unknown, ...path: string[]): unknown {
  return path.reduce(
    (parent, key) => (typeof parent === "object" && parent ? Reflect.get(parent, key) : undefined),
    value,
  );
}

export function getText(value: unknown, ...path: string[]): string {
  const text = getField(value, ...path);
  return typeof text === "string" ? text : "";
}

export function getList(value: unknown, ...path: string[]): unknown[] {
  const list = getField(value, ...path);
  return Array.isArray(list) ? list : [];
}

export function getObject(value: unknown, ...path: string[]): Record<string, unknown> {
  const object = getField(value, ...path);
  return isObject(object) ? object : {};
}
