import { ANNOTATIONS, TOOLS, type Tool, toJsonSchema } from "./definitions.js";

/** What `tools/list` says. Keep it JSON: the build stores its value in the server's script, to spare zod at each start. */
export const ADVERTISED = (Object.keys(TOOLS) as Tool[]).map((tool) => {
  const { title, description, effect, input, output } = TOOLS[tool];
  const annotations = ANNOTATIONS[effect];
  return { tool, title, description, annotations, input: toJsonSchema(input), output: toJsonSchema(output) };
});
