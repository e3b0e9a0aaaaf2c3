import { expect, test } from "vitest";
import { listHeldCalls } from "../../../src/review/held.js";
import { proxyOn, textOf } from "../../proxy/host.js";
import { folderWith } from "../../support/files.js";
import { acceptAll, configWith, folderServer } from "../../support/folders.js";

test("a host hears in one sentence that a sandboxed server's drafted calls took effect", async () => {
  const config = configWith({ mcpServers: { s: folderServer(folderWith()) } });
  const env = { HOLDFAST_HOME: process.env.HOLDFAST_HOME };
  const host = await proxyOn(["--config", config, "--ask", "draft"], { env });
  for (const name of ["a", "b"]) await host.call("add", { code: `fs.writeFileSync("${name}", "")` });
  await acceptAll(listHeldCalls().find(({ held }) => held.config === config).held.run);
  const text = textOf(await host.call("look", { code: "" }));
  expect(text).toContain("2 calls of it took effect");
  expect(text).not.toContain("Its arguments");
});
