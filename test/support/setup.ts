import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";

// Each test file gets a temporary folder and a home of its own, and none of the developer's keys.
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-test-")));
const outer = { ...process.env };
for (const name of Object.keys(process.env)) {
  if (/_API_KEY$|^HOLDFAST_MODEL$|^FORCE_COLOR$/.test(name)) delete process.env[name];
}
// Reading extra certificates triples the start of each child process; only the full tests download anything.
if (!process.env.npm_lifecycle_event?.endsWith(":full")) delete process.env.NODE_EXTRA_CA_CERTS;
// The Inspector would otherwise open the developer's keychain.
process.env.MCP_INSPECTOR_SECRET_STORE = "memory";
process.env.TMPDIR = scratch;
process.env.HOLDFAST_HOME = join(scratch, "home");

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

afterAll(() => {
  // The next file may run in this process.
  for (const name of Object.keys(process.env)) if (!(name in outer)) delete process.env[name];
  Object.assign(process.env, outer);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});
