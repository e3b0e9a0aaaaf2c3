import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { parse as parseJsonc } from "jsonc-parser";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { SCHEMAS } from "../../../scripts/schemas.js";
import { filesIn } from "../../support/files.js";
import { ROOT } from "../../support/holdfast.js";

const FOLDERS = ["template", "examples/calendar", "examples/library", "examples/project-files", "examples/python"];

test("the published schemas are current: if not, run npm run schemas", () => {
  expect(filesIn(join(ROOT, "schemas"))).toEqual(SCHEMAS);
});

test.each([
  ["config.schema.json", /^holdfast\.json$/, parseJsonc],
  ["scenario.schema.json", /\.injection\.yaml$/, parseYaml],
])("%s takes the template's and the examples' files, and no misspelt key", (schema, name, parse) => {
  const validate = new CfWorkerJsonSchemaValidator({ draft: "7" }).getValidator(JSON.parse(SCHEMAS[schema]));
  const files = FOLDERS.flatMap((folder) => readdirSync(join(ROOT, folder)).map((file) => [folder, file]));
  const values = files
    .filter(([, file]) => name.test(file))
    .map((path) => parse(readFileSync(join(ROOT, ...path), "utf8")));
  expect(values.length).toBeGreaterThan(3);
  for (const value of values) {
    expect(validate(value).errorMessage).toBeUndefined();
    expect(validate({ ...value, denny: [] }).valid).toBe(false);
  }
});
