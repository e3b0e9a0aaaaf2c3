import { expect, onTestFinished, test, vi } from "vitest";
import { findSandbox } from "../../src/system/sandbox.js";
import { folderWith } from "../support/files.js";
import { folderWithBwrap } from "../support/sandbox.js";

test.skipIf(process.platform !== "linux")(
  "a bubblewrap that is missing or fails is no sandbox, and the cause is told",
  () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("PATH", folderWith());
    expect(findSandbox()).toEqual({ kind: "missing", cause: "bubblewrap is not installed" });
    vi.stubEnv("PATH", folderWithBwrap());
    expect(findSandbox()).toEqual({ kind: "missing", cause: expect.stringContaining("uid map: Permission denied") });
  },
);
