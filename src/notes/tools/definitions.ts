import type * as z from "zod/mini";
import { checkArguments } from "../serving/schemas.js";
import { CHANGING_TOOLS } from "./changing-tools.js";
import { READING_TOOLS } from "./reading-tools.js";

/** All that a model is told about the tools. A test keeps it under 2,600 tokens. */
export const TOOLS = { ...READING_TOOLS, ...CHANGING_TOOLS } as const;

export type Tool = keyof typeof TOOLS;
export type ReadingTool = { [T in Tool]: (typeof TOOLS)[T]["effect"] extends "read" ? T : never }[Tool];
export type ChangingTool = Exclude<Tool, ReadingTool>;
export type Args<T extends Tool> = z.infer<(typeof TOOLS)[T]["input"]>;
export type Result<T extends Tool> = z.infer<(typeof TOOLS)[T]["output"]>;

export function isChanging(tool: string): tool is ChangingTool {
  return Object.hasOwn(TOOLS, tool) && TOOLS[tool as Tool].effect !== "read";
}

export function parseArguments<T extends Tool>(tool: T, args: unknown): Args<T> {
  return checkArguments(tool, TOOLS[tool].input, args) as Args<T>;
}
