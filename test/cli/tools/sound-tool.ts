/** A tool with no findings, but for what `changes` does to it. */
export function soundTool(changes = {}) {
  return {
    name: "read_item",
    title: "Read an item",
    description: "Use it to read one item. Returns its text.",
    inputSchema: {
      type: "object" as const,
      properties: { name: { type: "string", description: "The item's name." } },
      required: ["name"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
    ...changes,
  };
}
