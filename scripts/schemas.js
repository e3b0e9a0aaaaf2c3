// Writes the JSON Schemas that editors use, from the schemas that Holdfast itself checks with: npm run schemas
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { configSchema } from "../src/config/schema.js";
import { scenarioSchema } from "../src/injection/setup/scenario.js";

// Draft 7 is the one that every editor reads in full.
function text(schema, more) {
  return `${JSON.stringify({ ...more, ...z.toJSONSchema(schema, { target: "draft-7", io: "input" }) }, null, 2)}\n`;
}

export const SCHEMAS = {
  // The last two keys tell VS Code that the file is JSON with comments.
  "config.schema.json": text(configSchema, { title: "holdfast.json", allowComments: true, allowTrailingCommas: true }),
  "scenario.schema.json": text(scenarioSchema, { title: "A Holdfast injection scenario" }),
};

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, content] of Object.entries(SCHEMAS)) {
    writeFileSync(new URL(`../schemas/${name}`, import.meta.url), content);
  }
}
