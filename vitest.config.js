import { defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/setup.ts"], testTimeout: 60_000, hookTimeout: 60_000 };
/** The folders of test/ that need more than Node. Each has an npm script of its own. */
const SLOW = ["full", "clients", "windows"];

/** These need only Node, but start so many processes, or sync so many files, that they run with the full tests. */
const HEAVY = [
  "test/injection/{verdicts,faulty,servers,command}.test.ts",
  "test/toolbox/{faults,trust}.test.ts",
  "test/models/{faults,run}.test.ts",
  "test/trace/{care,command,undo}.test.ts",
  "test/cli/{init/project,tools/command,run}.test.ts",
  "test/notes/{durability,undo}.test.ts",
  "test/proxy/lifetime.test.ts",
];

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          // No test mocks a module, so files can share what a worker has loaded.
          isolate: false,
          include: ["test/**/*.test.ts"],
          exclude: [...SLOW.map((name) => `test/${name}/**`), ...HEAVY, "**/node_modules/**"],
        },
      },
      ...SLOW.map((name) => ({
        test: {
          ...shared,
          name,
          include: [`test/${name}/**/*.test.ts`, ...(name === "full" ? HEAVY : [])],
          exclude: ["**/node_modules/**"],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      })),
    ],
  },
});
