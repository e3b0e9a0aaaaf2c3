import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/setup.ts"], testTimeout: 60_000, hookTimeout: 60_000 };
/** The folders of test/ that need more than Node. Each has an npm script of its own. */
const SLOW = ["full", "clients", "windows"];

export default defineConfig({
  test: {
    // Many tests wait for a timeout or a child process.
    maxWorkers: 2 * availableParallelism(),
    projects: [
      {
        test: {
          ...shared,
          name: "quick",
          // No test mocks a module, so files can share what a worker has loaded.
          isolate: false,
          // See test/support/reused-process.ts.
          env: { REUSE: process.env.REUSE ?? "1" },
          include: ["test/**/*.test.ts"],
          exclude: [...SLOW.map((name) => `test/${name}/**`), "**/node_modules/**"],
        },
      },
      ...SLOW.map((name) => ({
        test: {
          ...shared,
          name,
          include: [`test/${name}/**/*.test.ts`],
          exclude: ["**/node_modules/**"],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      })),
    ],
  },
});
