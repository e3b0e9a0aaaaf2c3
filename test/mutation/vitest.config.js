import { defineConfig } from "vitest/config";

// The tests by example: they are the same on every run, and take a few milliseconds.
const include = [
  "test/gate/{gate,rules,paths}.test.ts",
  "test/approvals/suggest.test.ts",
  "test/toolbox/inputs.test.ts",
];

export default defineConfig({ test: { include, isolate: false } });
